"""Users' text stays text: in a browser, in figures and in the terminal."""

import base64
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import snrfloor


@pytest.fixture
def browser():
    program = os.environ.get("SNRFLOOR_BROWSER") or shutil.which("chromium")
    if not program:
        pytest.skip("install Chromium, or set SNRFLOOR_BROWSER to it, to run this test")
    with sync_playwright() as driver:
        quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield driver.chromium.launch(executable_path=program, args=quiet)


def test_a_report_of_labels_full_of_markup_shows_them_and_runs_nothing(cli, browser, endpoint, rng):
    labels = [
        "<script>ran=1</script>",
        f'"><img src="{endpoint.url}" onerror="ran=1">',
        "$5 or $\\frac{ & co",
        "[/bold]{{7*7}}",
    ]
    cells = pd.MultiIndex.from_product([labels, range(24), range(3)], names=["reader", "query", "document"])
    pd.DataFrame({"utility": rng.normal(size=len(cells))}, cells).to_csv("<b>scores.csv")
    run = cli("stability", "<b>scores.csv", "--n-splits", 20, "--n-resamples", 19, "--no-controls", "--out", "out")
    assert run.code == 0, run.err

    # The page forbids scripts and requests itself. That is switched off here, so that the escaping is what is tested.
    tab, requests = browser.new_page(bypass_csp=True), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(address := Path("out/report.html").resolve().as_uri())
    assert all(label in tab.text_content("body") for label in (*labels, "<b>scores.csv"))
    assert tab.evaluate("[typeof ran, document.scripts.length]") == ["undefined", 0]
    assert ([url for url in requests if not url.startswith("data:")], endpoint.bodies) == ([address], [])
    images = tab.evaluate("[...document.images].map(image => [image.naturalWidth, image.src])")
    assert len(images) >= 3
    assert all(width > 0 for width, _ in images)
    drawn = {
        text
        for _, source in images
        for text in ElementTree.fromstring(base64.b64decode(source.partition(",")[2])).itertext()
    }
    assert {labels[2], labels[3]} <= drawn


@pytest.fixture
def choice_page(cli, endpoint):
    """The address of the page of a choice among systems whose names are markup, those names, and the result."""
    names = ["</script><script>ran=1</script>", f'"><img src="{endpoint.url}" onerror="ran=1">', "$5 <b>{{7*7}}"]
    runs = snrfloor.simulate(snrfloor.SystemWorld(n=400, systems=3))[0].to_frame()
    runs["system"] = runs["system"].map(dict(zip(("s0", "s1", "s2"), names, strict=True)))
    runs.to_csv("<i>runs.csv")
    result = cli("choose", "<i>runs.csv", "--keep", 0.9, "--out", "out", "--json").json
    return Path("out/report.html").resolve().as_uri(), names, result


@pytest.mark.parametrize("bypass_csp", [False, True], ids=["under the page's policy", "by escaping alone"])
def test_the_slider_moves_along_the_frontier_and_markup_stays_inert(browser, choice_page, endpoint, bypass_csp):
    address, names, result = choice_page
    tab = browser.new_page(bypass_csp=bypass_csp)
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto(address)
    slider = tab.get_by_role("slider")
    stop = tab.locator(".stop:visible")
    assert "carries the promise" in stop.inner_text()
    assert tab.inner_text("output") == f"{result['choice']['kept']['estimate']:.1%}"

    slider.press("Home")
    assert f"Use {names[0]} alone" in stop.inner_text()
    assert "saves $2,900 (97%)" in stop.inner_text()  # the world's prices are $100 and $3,000 a million
    shown = []
    for _ in range(tab.locator(".stop").count()):
        shown.append((float(tab.inner_text("output")[:-1]), tab.locator(".ring").bounding_box(), stop.inner_text()))
        slider.press("ArrowRight")
    levels, rings, texts = zip(*shown, strict=True)
    assert (list(levels), levels[-1]) == (sorted(levels), 100)
    assert (np.diff([ring["x"] for ring in rings]) > 0).all()
    assert (np.diff([ring["y"] for ring in rings]) < 0).all()
    assert f"Use {names[2]} alone" in texts[-1]
    assert any(names[1] in text for text in texts)
    assert sum("no promise" in text for text in texts) == len(texts) - 1

    assert "'<i>runs.csv'" in tab.inner_text(".next")
    assert tab.evaluate("[typeof ran, document.scripts.length]") == ["undefined", 1]
    assert ([url for url in requests if not url.startswith("data:")], endpoint.bodies) == ([address], [])


def test_a_page_reads_with_scripts_off_on_a_phone_and_in_print(browser, choice_page):
    address, _, result = choice_page
    tab = browser.new_page(java_script_enabled=False, viewport={"width": 360, "height": 740})
    tab.goto(address)
    assert tab.inner_text(".callout strong") == result["verdict"]["summary"]
    assert not tab.locator(".slider").is_visible()
    picture = tab.locator(".first img").bounding_box()
    assert picture["width"] > 300
    assert picture["x"] + picture["width"] <= 360

    evidence = tab.locator(".section table").first
    assert not evidence.is_visible()
    tab.emulate_media(media="print")
    folded = tab.locator(".section").first
    assert folded.bounding_box()["height"] > 2 * folded.locator("summary").bounding_box()["height"]
    tab.emulate_media(media="screen")
    tab.get_by_text("Which plans meet the goal?").click()
    assert evidence.is_visible()


def test_markup_and_control_characters_do_not_steer_the_terminal(cli):
    name = "a\x1b[2Jb.csv"
    pd.DataFrame({"d": np.arange(12) % 5, "\x1b]0;x\x07": 1, "[/bold]": 1}).to_csv(name, index=False)
    for run in (cli("audit", name, "--delta", "d"), cli("audit", name, "--delta", "none")):
        assert "\x1b" not in run.out + run.err
        assert "x1b" in run.out + run.err
        assert "[/bold]" in run.out + run.err
