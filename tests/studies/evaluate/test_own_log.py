"""A table of only the calls that a plan made, with its reference on every request."""

import pytest

import snrfloor
from property_tests.watch_trials import population, serve
from snrfloor import InputError


@pytest.fixture(scope="module")
def log():
    return serve([(population(), 1000)])


def as_table(calls):
    features = calls[calls["is_used"]].set_index("id").filter(like="features.").rename(columns=lambda name: name[9:])
    own = calls[["id", "system", "score", "cost", "signals.confidence"]]
    return own.rename(columns={"signals.confidence": "confidence"}).join(features, on="id")


@pytest.mark.parametrize("drop", [False, True])
def test_it_gives_what_the_plan_did(log, drop):
    result, calls = snrfloor.evaluate(log.router, as_table(log.calls), drop=drop), log.calls
    assert (result.n, result.holds, result.dropped) == (1000, True, {})
    assert result.score.estimate == pytest.approx(calls.loc[calls["is_used"], "score"].mean(), abs=0.002)
    assert result.cost.estimate == pytest.approx(calls.query("role == 'plan'")["cost"].sum() / 1000, rel=0.01)


def test_a_call_that_the_plan_makes_may_not_be_missing(log):
    first_calls = log.calls.drop_duplicates("id").query("role == 'plan' and is_used").index[:3]
    rows = as_table(log.calls).drop(first_calls)
    with pytest.raises(InputError, match="3 of 1,000 examples lack a call that the plan makes"):
        snrfloor.evaluate(log.router, rows)
    assert snrfloor.evaluate(log.router, rows, drop=True).n == 997


def test_a_reference_that_ran_only_where_the_plan_sent_it_is_refused_even_with_drop():
    log = serve([(population("scores", keep=0.99), 1000)], shadow=0)
    assert 50 < (log.calls["system"] == "s4").sum() < 800
    with pytest.raises(InputError, match="only for requests that the plan sent to it"):
        snrfloor.evaluate(log.router, as_table(log.calls), drop=True)
