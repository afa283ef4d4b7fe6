"""Every result writes tables, figures and a paragraph that is true of its own run."""

import re
from pathlib import Path

import pandas as pd
import pytest

import snrfloor
from snrfloor import ReaderWorld, RewardWorld, SystemWorld
from snrfloor.report.methods import audit as of_audit
from snrfloor.report.methods import choose as of_choice
from snrfloor.report.register import REPORTS
from tests.endpoint import completion

QUICK = {"n_resamples": 19, "controls": False}


def paragraph(result, folder="out"):
    """Save the result, check what every paper's files have in common, and return its paragraph."""
    files = {path.name: path.read_bytes() for path in result.save(folder)}
    tables = {name: text.decode() for name, text in files.items() if name.endswith(".tex") and name != "methods.tex"}
    figures = [name for name in files if name.endswith(".pdf")]
    assert min(len(tables), len(figures)) > 0
    assert all(text.startswith(r"\begin{tabular}") for text in tables.values())
    assert all(files[name].startswith(b"%PDF") and b"/Type3" not in files[name] for name in figures)
    assert all(name in files["captions.txt"].decode() for name in [*tables, *figures])
    text = files["methods.txt"].decode().splitlines()[0]
    assert not re.search(r"--\w|\w = |None|\byour?\b|[a-z]_[a-z]", text)  # no option, field or screen text
    assert not any(re.search(r"[a-z]\\_[a-z]", table) for table in tables.values())
    years = set(re.findall(r"[ (]((?:19|20)\d\d)\)", text))
    assert years <= set(re.findall(r"year = \{(\d+)", files["references.bib"].decode()))
    return text


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_only_the_demo_a_rehearsal_and_a_dry_run_have_no_paragraph():
    assert {kind for kind, entry in REPORTS.items() if entry.methods is None} == {"Demo", "Rehearsal", "SweepSize"}


def test_an_audit_names_its_policies_test_and_groups():
    rows = snrfloor.simulate(RewardWorld(n=200, features=2))[0].to_frame().assign(user=lambda f: f.index // 4)
    result = snrfloor.audit(rows, features="x*", group="user", policies=["ridge", "tree"], alpha=0.1, **QUICK)
    text = paragraph(result)
    parts = ("200 simulated examples in 50 groups", "ridge regression and an honest regression tree", "90% t interval")
    assert all(part in text for part in (*parts, "19 random sign flips", "controlled at 10%"))
    assert not any(part in text for part in ("permutations", "k-means", "positive control", "every look", "judge "))
    assert (
        Path("out/captions.txt").read_text().count("The data are simulated.")
        == len(list(Path("out").glob("*.pdf"))) + len(list(Path("out").glob("*.tex"))) - 1
    )


def test_an_audit_of_real_rows_that_may_look_again_says_so_and_no_more(rng):
    text = of_audit.methods(snrfloor.audit(pd.DataFrame({"delta": rng.normal(size=80)}), up_to=400)).paragraph
    assert all(part in text for part in ("on 80 examples", "maximum of 400 examples", "did not test whether"))
    assert "simulated" not in text


@pytest.mark.parametrize(
    ("world", "said", "unsaid"),
    [
        ({"labelled": 0.2}, "prediction-powered", "doubly robust"),
        ({"logging": 1.0}, "doubly robust", "automatic judge"),
    ],
)
def test_a_log_and_a_judge_name_their_own_estimator(world, said, unsaid):
    data, _ = snrfloor.simulate(SystemWorld(n=600, systems=2, features=1, **world))
    methods = of_audit.methods(snrfloor.audit(data, policies=["ridge"]))
    assert (said in methods.paragraph, unsaid in methods.paragraph) == (True, False)
    assert "simulated" in methods.paragraph


@pytest.mark.parametrize(
    ("goal", "said"),
    [({"keep": 0.9, "of": "s1"}, "at least 90% of that of s1"), ({"quality": 0.6}, "score is at least 0.6.")],
)
def test_a_choice_states_its_goal_and_only_the_plans_that_were_tried(goal, said):
    rows = snrfloor.simulate(SystemWorld(n=300, systems=3))[0].to_frame()
    text = of_choice.methods(snrfloor.choose(rows, **goal)).paragraph
    assert said in text
    assert not any(word in text for word in ("routers", "cascades", "Learned"))


def test_a_choice_and_its_evaluation_keep_names_as_text():
    world = SystemWorld(n=400, systems=2, features=1)
    old, new = (
        snrfloor.simulate(world, seed)[0].to_frame().replace({"s0": "A&B 5%", "s1": "模型$"}) for seed in (0, 1)
    )
    choice = snrfloor.choose(old, keep=0.9, features="x0")
    assert "routers that predict each system's score and cost from 1 feature (x0)" in paragraph(choice)
    assert all(
        r"A\&B 5\%" in (text := Path("out", name).read_text()) and r"模型\$" in text
        for name in ("systems.tex", "methods.tex")
    )
    assert "400 simulated examples, without refitting" in paragraph(snrfloor.evaluate(choice.router, new), "new")


def test_a_file_is_called_simulated_only_while_it_is_what_simulate_wrote(cli):
    assert cli("simulate", "systems", "--systems", 2, "--n", 200, "--out", "runs.csv").code == 0
    assert snrfloor.choose("runs.csv").provenance.is_simulated
    pd.read_csv("runs.csv").head(300).to_csv("runs.csv", index=False)
    assert not snrfloor.choose("runs.csv").provenance.is_simulated


def test_studies_of_readers_and_their_rule():
    world = ReaderWorld(readers=4, queries=30, documents=3, operator="single")
    tensor, truth = snrfloor.simulate(world)
    result = snrfloor.stability(tensor, n_splits=20, aggregate="median", **QUICK)
    text = paragraph(result)
    assert all(part in text for part in ("4 simulated readers", "that document alone", "medians", "20 random splits"))
    assert "30 simulated queries" in paragraph(snrfloor.evaluate(result.router, snrfloor.simulate(world, 1)[0]), "new")
    assert "rank-biased" in paragraph(snrfloor.list_stability(truth.lists(), n_splits=20, n_resamples=19), "lists")


def test_collected_answers_name_their_metric(endpoint):
    endpoint.script = lambda body: completion("4")
    rows = pd.DataFrame({"question": ["2 + 2?", "3 + 4?"], "answer": [4, 7]})
    result = snrfloor.collect(rows, model="m", text="question", reference="answer", base_url=endpoint.url, out="run")
    assert "2 questions to 1 system (m)" in (text := paragraph(result))
    assert "final value" in text


def test_the_ledger_counts_its_kinds_of_evidence():
    result = snrfloor.reproduce(quick=True, only=["a-below"])
    text = paragraph(result)
    assert f"{len(result.claims)} claim" in text
    assert ("Yuan (2026)" in text, "Zhou" in text) == (True, False)


def test_a_table_of_the_users_own_is_not_replaced_unasked(cli):
    snrfloor.simulate(SystemWorld(n=200, systems=2))[0].to_frame().to_csv("runs.csv", index=False)
    Path("out").mkdir()
    Path("out/systems.tex").write_text("mine")
    assert "systems.tex already exists" in cli("choose", "runs.csv", "--out", "out").err
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"systems.tex": "mine"}


def doubter(data, seed):
    return {"p_value": 0.5}


@pytest.mark.parametrize(
    ("method", "world", "said", "unsaid"),
    [
        ("mean", RewardWorld(n=50), "estimation was the mean effect.*Bias was", "cluster|group|linear|policy"),
        (doubter, RewardWorld(n=50, noise="grouped"), "groups.*mean effect is zero.*false alarms", "Bias|estimation"),
        ("choose", SystemWorld(n=100, systems=3), "3 systems.*missed promises", "Bias|judge|group|log|null"),
    ],
)
def test_a_validation_says_only_what_was_done(method, world, said, unsaid):
    text = paragraph(snrfloor.validate(method, world, trials=20))
    assert re.search(said, text)
    assert not re.search(unsaid, text)
