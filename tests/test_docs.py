"""Every sh, python and toml example in the docs runs, and every link holds."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor.studies.run.entry import STUDIES, load_study

ROOT = Path(__file__).parent.parent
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


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_every_link_within_the_project_leads_somewhere(page):
    broken = []
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text()):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        broken += [f"{file}#{anchor}"] * (not target.exists() or bool(anchor and anchor not in anchors))
    assert broken == []


def test_the_readmes_commands_run(cli, rng):
    """The other three need a model, a download or a minute. `make release-check` runs the last."""
    hard = rng.random(300) < 0.5
    rows = pd.DataFrame(
        {"prompt": np.where(hard, "prove it", "greet me"), "small": ~hard, "large": rng.random(300) < 0.8}
    )
    rows.to_csv("results.csv")
    rows.to_csv("new_rows.csv")
    snrfloor.simulate(snrfloor.ReaderWorld(queries=16))[0].to_frame().to_csv("scores.csv")
    for seed, name in enumerate(("runs.csv", "new_runs.csv")):
        snrfloor.simulate(snrfloor.SystemWorld(n=300), seed)[0].to_frame().to_csv(name)
    for name, design in (("log.csv", {"logging": 1}), ("judged.csv", {"labelled": 0.2})):
        snrfloor.simulate(snrfloor.SystemWorld(n=1000, systems=2, **design))[0].to_frame().to_csv(name)
    Path("my_module.py").write_text("def my_estimator(data, seed):\n    return data.delta.mean()\n")
    commands = re.findall(r"\| `snrfloor (?!collect|data|reproduce)(.*?)`", (ROOT / "README.md").read_text())
    assert len(commands) == 9
    for command in commands:
        run = cli(*command.split())
        assert run.code == 0, run.err
