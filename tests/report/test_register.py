"""The register of reports, and `save` on every result."""

import doctest
import inspect
import json
import re
import shlex
from html import unescape
from importlib import import_module
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest

import snrfloor
from snrfloor.report.register import REPORTS, Report, entry_of
from snrfloor.studies.result import Result
from tests.endpoint import completion

WITH_RESULTS = [
    *("audit", "choose", "evaluate", "stability", "list_stability", "validate", "reproduce", "run", "collect"),
    *(name for name in snrfloor.__all__ if name.startswith("plan_")),
]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def next_commands(page):
    commands = re.findall(r'<div class="next">.*?<code>(.*?)</code>', Path(page).read_text())
    return [unescape(re.sub(r"</?span>", "", command)) for command in commands]


@pytest.fixture
def choice(cli):
    assert cli("simulate", "systems", "--systems", 3, "--n", 300, "--out", "runs.csv").code == 0
    return snrfloor.choose("runs.csv", keep=0.9)


@pytest.mark.parametrize("name", WITH_RESULTS)
def test_whatever_a_public_function_returns_can_be_saved(name):
    returned = inspect.signature(getattr(snrfloor, name), eval_str=True).return_annotation
    for kind in get_args(returned) or [returned]:
        assert issubclass(kind, Result)
        assert entry_of(kind) is not None


@pytest.mark.parametrize("kind", REPORTS)
def test_each_entry_names_a_report(kind):
    module, name = REPORTS[kind].home.split(".")
    assert isinstance(getattr(import_module(f"snrfloor.report.{module}"), name), Report)


def test_the_example_of_save_runs(cli):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(Result.save), {}, "save", None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


def test_a_saved_choice_has_the_commands_files_and_a_next_step_that_runs(cli, choice):
    assert cli("choose", "runs.csv", "--keep", 0.9, "--out", "typed").code == 0
    assert choice.save("saved")[:3] == [Path("saved", name) for name in ("report.html", "result.json", "router.json")]
    typed, saved = files_in("typed"), files_in("saved")
    assert typed.keys() == saved.keys()
    for name in ("result.json", "router.json"):
        assert json.loads(typed[name]) == json.loads(saved[name])

    (command,) = next_commands("saved/report.html")
    assert command == "snrfloor route saved/router.json requests.csv"
    Path("requests.csv").write_text(Path("runs.csv").read_text())
    assert cli(*shlex.split(command)[1:]).code == 0


def test_a_saved_plan_has_the_commands_files_for_a_paper(cli):
    assert cli("plan", "mean", "--snr", 0.1, "--out", "typed").code == 0
    paths = snrfloor.plan_mean(snr=0.1).save("saved")
    assert {path.name for path in paths} == files_in("saved").keys() == files_in("typed").keys()
    assert files_in("saved")["methods.txt"] == files_in("typed")["methods.txt"]


def test_save_takes_a_pages_name_and_replaces_nothing_unasked(choice):
    assert [path.name for path in choice.save("a.html")] == ["a.html", "a.result.json", "a.router.json"]
    Path("b.router.json").write_text("mine")
    with pytest.raises(snrfloor.InputError, match=r"b\.router\.json already exists"):
        choice.save("b.html")
    assert (Path("b.html").exists(), Path("b.router.json").read_text()) == (False, "mine")
    choice.save("b.html", force=True)
    assert snrfloor.load_router("b.router.json").to_dict() == choice.router.to_dict()


def test_a_forced_save_removes_a_router_that_the_result_does_not_replace(choice):
    choice.save("out")
    audit = snrfloor.audit("runs.csv", base="s0", costly="s2", controls=False)
    names = {path.name for path in audit.save("out", force=True)}
    assert files_in("out").keys() == names
    assert names.isdisjoint({"router.json", "frontier.pdf", "systems.tex"})
    assert not any("route" in command for command in next_commands("out/report.html"))


def test_a_save_that_fails_writes_nothing(choice, monkeypatch):
    synced = []

    def fsync(file):
        synced.append(file)
        if len(synced) == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fsync)
    with pytest.raises(snrfloor.InputError, match="No space left"):
        choice.save("out")
    assert files_in("out") == {}


def test_an_evaluation_is_saved_with_no_command_to_repeat(choice):
    page, *_ = snrfloor.evaluate(choice.router, "runs.csv").save("out")
    assert next_commands(page) == []


def test_a_sweep_is_saved_as_its_run_was_and_so_is_its_dry_run(cli):
    Path("study.toml").write_text('schema_version = 1\n[sweep]\nmethods = ["mean"]\ntrials = 20')
    page, result = snrfloor.run("study.toml", dry_run=True).save("dry")
    assert "Dry run. 4 cells and 80 trials" in page.read_text()
    assert json.loads(result.read_text())["to_run"] == 80

    snrfloor.run("study.toml", out="run", cache="cache.sqlite").save("saved")
    assert files_in("saved") == files_in("run")
    assert b"Sweep over simulated worlds" in files_in("saved")["report.html"]


def test_collected_answers_are_saved_with_their_scores_which_are_not_replaced_unasked(cli, endpoint):
    endpoint.script = lambda body: completion("4")
    rows = pd.DataFrame({"question": ["2 + 2?", "3 + 4?"], "answer": [4, 7]})
    options = {"model": "m", "text": "question", "reference": "answer", "base_url": endpoint.url}
    dry = snrfloor.collect(rows, dry_run=True, **options)
    assert [path.name for path in dry.save("dry")] == ["report.html", "result.json"]

    result = snrfloor.collect(rows, out="run", cache="cache.sqlite", **options)
    result.save("saved")
    assert files_in("saved") == files_in("run")
    Path("a.scores.csv").write_text("mine")
    with pytest.raises(snrfloor.InputError, match=r"a\.scores\.csv already exists"):
        result.save("a.html")
    with pytest.raises(snrfloor.InputError, match="Cannot plot a Collected"):
        snrfloor.plot(result)
