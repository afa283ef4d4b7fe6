"""Redraw the manual's pictures, and rewrite the tutorials' output and the notebook.

Run: python -m docs.tools.refresh. One of the README's pictures is of real data, so it also needs SNRFLOOR_DATA.
"""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import nbformat

import snrfloor
from docs.tools import tutorials

PICTURES = Path(__file__).parent.parent / "pictures"


def real_choice(data: Path) -> Any:
    """Return the decision that the README shows."""
    runs = data / "cascades" / "mmlu-runs.csv.gz"
    return snrfloor.choose(runs, system="model", score="correct", confidence="raw_confidence", keep=0.95)


def refresh_phases() -> None:
    """Draw the picture of the README's `validate` command."""
    command = re.search(r"`(snrfloor validate .*?)`", (PICTURES.parents[1] / "README.md").read_text())
    assert command is not None
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        tutorials.follow(f"```sh\n{command[1]}\n```\n")
        shutil.copyfile("phases/phases.png", PICTURES / "phases.png")


def refresh_tutorial(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        page = tutorials.follow(path.read_text())
        for name, drawn in tutorials.drawn_pictures(page).items():
            shutil.copyfile(drawn, PICTURES / name)
    path.write_text(page)


if __name__ == "__main__":
    for path in tutorials.PAGES:
        refresh_tutorial(path)
    refresh_phases()
    first = tutorials.NOTEBOOK.with_suffix(".md").read_text()
    nbformat.write(tutorials.notebook_of(first), tutorials.NOTEBOOK)
    if data := os.environ.get("SNRFLOOR_DATA"):
        result = real_choice(Path(data))
        snrfloor.plot(result).savefig(PICTURES / "mmlu.png", dpi=150)
        print(f"The README should say: {result.verdict}")
    else:
        print("The README's picture was left as it is, since SNRFLOOR_DATA is not set.")
