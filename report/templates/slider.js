for (const slider of document.querySelectorAll(".snrfloor .slider")) {
  const input = slider.querySelector("input");
  const stops = [...slider.querySelectorAll(".stop")];
  const ring = slider.parentElement.querySelector(".ring");
  input.oninput = () => {
    const shown = stops[input.valueAsNumber];
    for (const stop of stops) stop.hidden = stop !== shown;
    slider.querySelector("output").textContent = shown.dataset.level;
    input.setAttribute("aria-valuetext", shown.dataset.level);
    ring.style.left = `${shown.dataset.left}%`;
    ring.style.bottom = `${shown.dataset.bottom}%`;
  };
  input.oninput();
  slider.hidden = false;
  ring.hidden = false;
}
