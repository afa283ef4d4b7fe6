"""Every sh, python and toml example in the docs runs, and every link holds."""

import re
import shlex
from pathlib import Path

import pytest

import snrfloor
from snrfloor.studies.run.entry import STUDIES, load_study
from tests import ROOT

PAGES = sorted((ROOT / "docs").rglob("*.md"))
EXAMPLES = [
    pytest.param(kind, code, id=f"{page.stem}-{kind}")
    for page in PAGES
    if page.parent.name != "tutorials"  # their steps build on one another, so test_tutorials.py runs them
    for kind, code in re.findall(r"```(sh|python|toml)\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize(("kind", "code"), EXAMPLES)
def test_example_runs(cli, capsys, kind, code):
    if kind == "sh":
        for line in code.splitlines():
            run = cli(*shlex.split(line)[1:])
            assert run.code == 0, run.err
    elif kind == "toml" and "[sweep]" in code:
        Path("study.toml").write_text(code)
        assert cli("run", "study.toml", "--json").json["cells"]
    elif kind == "toml" and (table := re.search(r"\[(collect|recommend)]", code)):  # running these takes models
        Path("study.toml").write_text(code)
        assert isinstance(load_study("study.toml"), STUDIES[table[1]])
    elif kind == "toml":
        Path("world.toml").write_text(code)
        assert len(snrfloor.simulate("world.toml")[0].to_frame())
    else:
        exec(code, {})
        assert capsys.readouterr().out or any(Path().iterdir())


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.stem)
def test_every_link_within_the_project_leads_somewhere(page):
    broken = []
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text()):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readmes_commands_run(cli):
    """`collect` is left out, since it needs models."""
    for seed, name in enumerate(("runs.csv", "new_runs.csv")):
        snrfloor.simulate(snrfloor.SystemWorld(n=300), seed)[0].to_frame().to_csv(name)
    snrfloor.simulate(snrfloor.ReaderWorld(readers=3, queries=30, documents=3))[0].to_frame().to_csv("scores.csv")
    commands = re.findall(r"\| `snrfloor (?!collect)(.*?)`", (ROOT / "README.md").read_text())
    assert len(commands) == 6
    for command in commands:
        run = cli(*command.split(), *(["--trials", 20] if command.startswith("validate") else []))
        assert run.code == 0, run.err
