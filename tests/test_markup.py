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


def test_markup_and_control_characters_do_not_steer_the_terminal(cli):
    name = "a\x1b[2Jb.csv"
    pd.DataFrame({"d": np.arange(12) % 5, "\x1b]0;x\x07": 1, "[/bold]": 1}).to_csv(name, index=False)
    for run in (cli("audit", name, "--delta", "d"), cli("audit", name, "--delta", "none")):
        assert "\x1b" not in run.out + run.err
        assert "x1b" in run.out + run.err
        assert "[/bold]" in run.out + run.err
