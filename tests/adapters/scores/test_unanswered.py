"""A request that a system does not answer counts against it."""

import numpy as np
import pandas as pd
import pytest

import snrfloor

N = 600


def calls(status, count, scores=(1.0, 0.0)):
    """Both systems are right on all but a few requests, and the small one does not answer the first `count`."""
    right, wrong = scores
    rows = pd.DataFrame({"id": np.arange(N).repeat(2), "system": ["small", "large"] * N, "cost": [0.001, 0.01] * N})
    rows["score"] = np.where(np.random.default_rng(0).random(2 * N) < 0.03, wrong, right)
    is_unanswered = (rows["system"] == "small") & (rows["id"] < count)
    return rows.assign(score=rows["score"].mask(is_unanswered), status=np.where(is_unanswered, status, "ok"))


@pytest.mark.parametrize("status", ["Refused", "too long"])
@pytest.mark.parametrize(
    ("scores", "lower_is_better"), [((1, 0), False), ((5, 2), False), ((0, 1), True), ((3, 9), True)]
)
def test_a_refusal_gets_the_lowest_score_and_is_paid_for(status, scores, lower_is_better):
    rows = calls(status, 240, scores)
    table = snrfloor.load_scores(rows, lower_is_better=lower_is_better)
    assert table.in_users_sign(table.scores).ravel().tolist() == rows["score"].fillna(scores[1]).tolist()
    assert table.costs[:, 0] == pytest.approx(0.001)


def test_no_plan_rests_on_a_system_that_refuses():
    choice = snrfloor.choose(calls("refused", 240), keep=0.9).choice
    assert choice.calls.get("small", 0) <= 0.25


@pytest.mark.parametrize("status", ["cut_off", "Failed", "rate limit"])
@pytest.mark.parametrize("given_as", [pd.DataFrame, snrfloor.load_scores])
def test_a_verdict_is_firm_only_if_it_survives_the_failed_calls(status, given_as):
    few, many = (given_as(calls(status, count)) for count in (3, 150))
    router = snrfloor.choose(calls(status, 0), keep=0.9, of="large").router
    for run in (
        lambda data: snrfloor.choose(data, keep=0.9),
        lambda data: snrfloor.evaluate(router, data),
        lambda data: snrfloor.audit(data, base="small", costly="large", cost=0.1),
    ):
        assert [(each.n, each.verdict.in_doubt) for each in map(run, (few, many))] == [(N - 3, False), (N - 150, True)]


@pytest.mark.parametrize("given_as", [pd.DataFrame, lambda rows: snrfloor.load_scores(rows, logged=True)])
def test_a_logs_verdict_has_to_survive_them_too(given_as):
    for count, in_doubt in [(4, False), (200, True)]:
        log = calls("failed", count).iloc[2 * np.arange(N) + np.random.default_rng(1).integers(2, size=N)]
        result = snrfloor.audit(given_as(log), base="small", costly="large", logged=True, cost=0.1)
        assert result.verdict.in_doubt == ("scoring" in [each.code for each in result.cautions]) == in_doubt


def test_the_text_of_a_failed_call_is_no_answer():
    rows = calls("failed", 150)
    rows["score"] = rows["score"].map({1: "Oslo", 0: "Rome"}).fillna("Error 429")
    table = snrfloor.load_scores(rows.assign(gold="Oslo"), reference="gold")
    assert (len(table), table.notes.left_out) == (N - 150, {"failed": 150})


def test_a_graders_failure_is_only_a_missing_score():
    result = snrfloor.choose(calls("unscored", 150), keep=0.9)
    assert (result.n, result.verdict.in_doubt, result.dropped) == (N - 150, False, {"unscored": 150})
