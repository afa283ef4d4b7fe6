"""The tutorials run, and show what they print. After a change to either, run: python -m docs.tools.refresh"""

import re

import nbformat
import pytest

from docs.tools import tutorials
from docs.tools.refresh import real_choice

README = tutorials.FOLDER.parent.parent / "README.md"


def words(text):
    """Leave out numbers and layout, since last digits can differ between machines."""
    return re.findall(r"[A-Za-z]\w*", text)


@pytest.mark.parametrize("path", tutorials.PAGES, ids=lambda path: path.stem)
def test_a_tutorial_prints_what_it_quotes_and_draws_its_pictures(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = path.read_text()
    assert words(tutorials.follow(page)) == words(page)
    assert tutorials.drawn_pictures(page)


def test_the_notebook_agrees_with_its_page_and_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(tutorials.NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    assert notebook.cells == tutorials.notebook_of(tutorials.NOTEBOOK.with_suffix(".md").read_text()).cells

    names = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    assert names["result"].choice.kind == "cascade"
    assert names["value"].kept >= 0.95
    assert names["check"].holds


def test_the_readme_quotes_the_real_decision(real_data):
    readme = " ".join(README.read_text().replace("\n> ", " ").split())
    result = real_choice(real_data)
    assert result.verdict.summary in readme
    assert "keeps {:.0%} to {:.0%}".format(*result.choice.kept.ci) in readme
    assert f"saves {result.choice.saving.estimate:.0%}" in readme
