"""A request that a system does not answer counts against it."""

import numpy as np
import pandas as pd
import pytest

import snrfloor

N = 600


def calls(status, count, scores=(1.0, 0.0), seed=0):
    """Both systems are right on all but a few requests, and the small one does not answer the first `count`."""
    right, wrong = scores
    rows = pd.DataFrame({"id": np.arange(N).repeat(2), "system": ["small", "large"] * N, "cost": [0.001, 0.01] * N})
    rows["score"] = np.where(np.random.default_rng(seed).random(2 * N) < 0.03, wrong, right)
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
    router = snrfloor.choose(calls(status, 0, seed=1), keep=0.9, of="large").router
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


@pytest.mark.parametrize(("placeholder", "lower_is_better"), [(1, False), (-1, False), (0, True)])
def test_a_number_beside_a_refusal_is_no_score(placeholder, lower_is_better):
    table = snrfloor.load_scores(calls("refused", 240).fillna(placeholder), lower_is_better=lower_is_better)
    assert (table.in_users_sign(table.scores[:240, 0]) == lower_is_better).all()
    assert any("240 of them had a score" in warning for warning in table.notes.warnings)


def test_a_number_beside_a_graders_failure_is_no_score():
    assert snrfloor.load_scores(calls("unscored", 150).fillna(0)).notes.left_out == {"unscored": 150}


def test_a_verdict_has_to_survive_the_lowest_score_for_fragments_that_were_scored():
    results = [snrfloor.choose(calls("cut_off", count).fillna(1), keep=0.9) for count in (3, 150)]
    assert [(each.n, each.verdict.in_doubt) for each in results] == [(N, False), (N, True)]


@pytest.fixture
def streamed(tmp_path, monkeypatch):
    monkeypatch.setenv("SNRFLOOR_MAX_HELD_ROWS", str(N))
    monkeypatch.setattr("snrfloor.adapters.large.samples.SAMPLE_ROWS", N // 4)

    def save(rows):
        rows.to_parquet(tmp_path / "calls.parquet")
        return tmp_path / "calls.parquet"

    return save


@pytest.mark.parametrize(("count", "in_doubt"), [(3, False), (150, True)])
def test_a_streams_verdict_has_to_survive_the_failed_calls(streamed, count, in_doubt):
    router = snrfloor.choose(calls("failed", 0, seed=1), keep=0.9, of="large").router
    file = streamed(calls("failed", count))
    for result in (snrfloor.evaluate(router, file), snrfloor.audit(file, base="small", costly="large", cost=0.1)):
        assert any("streamed" in warning for warning in result.warnings)
        assert (result.n, result.verdict.in_doubt) == (N - count, in_doubt)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("row", [501, 803, 1199])
def test_a_streams_lowest_score_is_that_of_the_whole_file(streamed, sign, row):
    rows = calls("refused", 240, (5 * sign, 3 * sign))
    rows.loc[row, "score"] = 2 * sign
    result = snrfloor.audit(streamed(rows), base="small", costly="large", lower_is_better=sign < 0)
    means = rows["score"].fillna(2 * sign).groupby(rows["system"]).mean()
    assert result.mean_effect.estimate == pytest.approx(sign * (means["large"] - means["small"]))


@pytest.mark.parametrize(("count", "codes"), [(2, ["missing"]), (150, ["missing", "scoring"])])
def test_a_pilot_has_to_survive_the_failed_calls(count, codes):
    plan = snrfloor.plan_mean(pilot=calls("failed", count), base="small", costly="large", effect=0.05)
    assert [each.code for each in plan.cautions if each.code in ("missing", "scoring")] == codes


def test_a_refusal_of_what_is_left_names_the_calls_with_no_score():
    rows = calls("unscored", 13, (1, 1))
    with pytest.raises(snrfloor.InputError, match=r"effect is constant.*13 unscored"):
        snrfloor.audit(rows, base="small", costly="large")
    with pytest.raises(snrfloor.InputError, match=r"no noise.*13 unscored"):
        snrfloor.plan_mean(pilot=rows, base="small", costly="large", effect=0.05)
    with pytest.raises(snrfloor.InputError, match=r"too small.*596 unscored"):
        snrfloor.choose(calls("unscored", N - 4))
