"""Follow a tutorial as a reader would, and make its notebook.

A tutorial's `sh` and `python` blocks run in order, in one folder and one namespace. An "Output" block after one quotes
what it prints. Each picture on the page is a file of that name which the tutorial writes.
"""

import contextlib
import io
import os
import re
import shlex
import textwrap
from pathlib import Path
from typing import Any
from unittest import mock

import nbformat

from snrfloor.cli.main import main

FOLDER = Path(__file__).parent.parent / "tutorials"
PAGES = sorted(FOLDER.glob("*.md"))
NOTEBOOK = FOLDER / "cut-a-model-bill.ipynb"

STEP = re.compile(
    r'```(?P<language>sh|python)\n(?P<code>.*?)```\n(?:\n```text title="Output"\n(?P<output>.*?)```\n)?', re.DOTALL
)
PICTURE = re.compile(r"!\[.*?]\(\.\./pictures/(.+?)\)\n")

#: Commands then print as in a plain terminal of this width, which fits the page.
_WIDTH = 80
_TERMINAL = {"TTY_COMPATIBLE": "1", "TERM": "dumb", "COLUMNS": str(_WIDTH)}


def follow(page: str) -> str:
    """Run the page's steps in the current folder, and return the page with what they printed in its Output blocks."""
    names: dict[str, Any] = {}

    def run(step: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed, mock.patch.dict(os.environ, _TERMINAL):
            if step["language"] == "sh":
                _run_commands(step["code"])
            else:
                exec(step["code"], names)
        if step["output"] is None:
            return step[0]
        before_output = page[step.start() : step.start("output")]
        return f"{before_output}{_wrapped(printed.getvalue())}\n```\n"

    return STEP.sub(run, page)


def _run_commands(code: str) -> None:
    for line in code.replace("\\\n", " ").splitlines():
        try:
            main(shlex.split(line)[1:])
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"This exited with {stop.code}: {line}") from None


def _wrapped(text: str) -> str:
    lines = [textwrap.fill(line.rstrip(), _WIDTH, break_on_hyphens=False) for line in text.splitlines()]
    return "\n".join(lines).strip("\n")


def drawn_pictures(page: str) -> dict[str, Path]:
    """Return the file that following the page has written for each of its pictures."""
    written = {path.name: path for path in Path().rglob("*.png")}
    return {name: written[name] for name in PICTURE.findall(page)}


def notebook_of(page: str) -> nbformat.NotebookNode:
    """Return the page as a notebook that has not been run. Each Python block is a cell, and the rest is text."""
    cells = []
    start = 0
    for step in STEP.finditer(page):
        if step["language"] == "python":
            cells.append(_text_cell(page[start : step.start()]))
            cells.append(nbformat.v4.new_code_cell(step["code"].strip()))
            start = step.end()
    cells.append(_text_cell(page[start:]))
    cells = [cell for cell in cells if cell.source]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # they are random otherwise
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def _text_cell(text: str) -> nbformat.NotebookNode:
    """A notebook may be far from the manual, so links become their words. It draws its own pictures."""
    without_links = re.sub(r"\[([^]]+)]\([^)]+\)", r"\1", PICTURE.sub("", text))
    return nbformat.v4.new_markdown_cell(without_links.strip())
