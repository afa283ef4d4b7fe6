"""The packaged scores of small local readers."""

import re
from importlib import resources

import pytest

import snrfloor
from snrfloor.adapters.runs import packaged
from snrfloor.studies.papers.readers.analysis import FEATURES, audit_retrieval, retrieval_rewards

RUNS = [
    ("ramdocs", "open", "single", (6, 149, 5)),
    ("ramdocs", "choice", "single", (6, 149, 5)),
    ("ramdocs-generative", "open", "single", (6, 149, 5)),
    ("ramdocs-generative", "choice", "single", (6, 149, 5)),
    ("hotpotqa", "open", "loo", (5, 50, 10)),
    ("raguard-smoke", "verdict", "single", (4, 20, 5)),
]


@pytest.mark.parametrize(("run", "arm", "operator", "shape"), RUNS)
def test_each_run_is_whole_and_its_rewards_follow_from_its_scores(run, arm, operator, shape):
    scores, rewards = (packaged(run).table(f"{kind}-{arm}") for kind in ("scores", "rewards"))
    assert tuple(scores[["reader", "query", "condition"]].nunique()) == shape
    assert len(scores) == shape[0] * shape[1] * shape[2]
    assert (scores["score"].notna() == (scores["status"] == "ok")).all()
    again = retrieval_rewards(scores, rewards[["query", *FEATURES]].drop_duplicates(), operator)
    assert again["with_evidence"].to_numpy() == pytest.approx(
        rewards["with_evidence"].to_numpy(), abs=1e-6
    )  # as rounded
    assert [model["name"] for model in packaged(run).record["models"]] == list(scores["reader"].unique())


def test_no_table_holds_dataset_text():
    tables = list(resources.files("snrfloor.results").glob("*/*-*.csv"))
    assert len(tables) == 13
    for table in tables:
        assert not re.search(r" (?![AB]\b)", table.read_text()), table  # a stratum may be "gold A"


def test_a_router_whose_gain_is_not_shown_displaces_always_only_under_a_budget():
    rewards = packaged("ramdocs").table("rewards-open").query("reader == 't5-small'")
    free = audit_retrieval(rewards, 0)
    assert (free.verdict.action, free.routing.detected, free.best_router.gain.positive) == ("always", True, False)
    assert "not shown to beat the same split at random" in str(free.verdict)
    limited = snrfloor.audit(rewards, base="closed_book", costly="with_evidence", features=FEATURES, budget=0.2).verdict
    assert (limited.action, "a gain over a random split is not shown" in str(limited)) == ("route", True)
