"""A verdict says only what is shown, and the numbers on its page add up."""

import numpy as np
import pandas as pd
import pytest

import snrfloor

QUICK = {"policies": "ridge", "n_resamples": 99, "controls": False}


def rows_of(rng, n, effect, noise=1.0):
    rows = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "z"])
    residual = rng.normal(size=n)
    return rows.assign(d=effect(rows) + noise * (residual - residual.mean()))


def test_never_is_not_said_beside_a_pattern_whose_value_is_unsettled(rng):
    results = [
        snrfloor.audit(rows_of(rng, 300, lambda rows: 0.35 * rows["x"] - 0.25), delta="d", features="x", **QUICK)
        for _ in range(12)
    ]
    losing = [each for each in results if each.options[1].value.negative and each.routing.detected]
    assert {each.verdict.action for each in losing} <= {"route", "collect"}
    unsettled = [each.verdict for each in losing if each.verdict.action == "collect"]
    assert unsettled
    assert all("on some examples" in each.summary and "picking rows" in str(each) for each in unsettled)


def test_a_pattern_that_only_a_boosted_model_finds_keeps_routing_open(rng):
    rows = rows_of(rng, 2000, lambda rows: 1.2 * np.sign(rows["x"] * rows["z"]) - 0.3)
    result = snrfloor.audit(rows, delta="d", features=["x", "z"], **QUICK)
    assert result.options[1].value.negative
    assert result.routing.boosted.vs_never.positive
    assert result.verdict.action == "collect"
    assert result.routing.allowed.gain >= 0.2 * 1.2


def test_where_groups_are_short_it_counts_groups(rng):
    rows = pd.DataFrame({"g": np.arange(4000) % 2, "d": rng.normal(size=4000)}).eval("d = d + g - 0.4")
    verdict = snrfloor.audit(rows, delta="d", group="g").verdict
    assert verdict.more_groups >= 28
    assert f"{verdict.more_groups} more groups" in verdict.summary


def test_the_price_that_always_holds_under_is_one_at_which_no_gate_wins(rng):
    rows = rows_of(rng, 8000, lambda rows: np.where(rows["x"] > 0, 0.2, 0.06), noise=0.5)
    result = snrfloor.audit(rows, delta="d", gate="x > 0", **QUICK | {"policies": None})
    assert result.verdict.action == "always"
    assert "costs under" not in str(result.verdict)
    assert snrfloor.audit(rows, delta="d", gate="x > 0", cost=0.1).verdict.action == "gate"

    flat = snrfloor.audit(rows_of(rng, 8000, lambda rows: 0.13, noise=0.5), delta="d", gate="x > 0")
    limit = min(flat.gate.inside.ci[0], flat.gate.outside.ci[0])
    assert f"costs under {limit:.3g}" in str(flat.verdict)


def test_a_routers_values_add_up_with_those_of_always_and_the_gate(rng):
    rows = rows_of(rng, 1000, lambda rows: 0.4 + 0.5 * rows["x"])
    result = snrfloor.audit(rows, delta="d", features="x", cost=0.1, gate="z > 0", **QUICK)
    router = result.best_router
    always = result.options[1].value.estimate
    assert router.vs_never.estimate - always == pytest.approx(router.vs_always.estimate)
    assert router.vs_never.estimate - result.gate.vs_never.estimate == pytest.approx(router.vs_gate.estimate)
    assert router.vs_never.estimate - router.share * always == pytest.approx(router.gain.estimate)


def sampled(rng, mean):
    effect = rng.normal(size=60)
    effect = (effect - effect.mean() + mean).repeat(10)
    return pd.DataFrame({"qid": np.arange(600) // 10, "d": effect + 0.1 * rng.normal(size=600)})


def test_a_verdict_that_does_not_survive_the_suspected_grouping_is_not_given(rng):
    rows = sampled(rng, 0.15)
    assert snrfloor.audit(rows[["d"]], delta="d").verdict.action == "always"
    result = snrfloor.audit(rows, delta="d")
    (caution,) = result.cautions
    assert (result.verdict.action, result.verdict.in_doubt, result.groups) == ("collect", True, 60)
    assert (caution.code, "--group qid" in caution.message) == ("repeats", True)


def test_a_verdict_that_survives_it_says_so(rng):
    result = snrfloor.audit(sampled(rng, 1.0), delta="d")
    assert (result.verdict.action, result.verdict.in_doubt) == ("always", False)
    assert "survives" in result.cautions[0].message


def test_each_system_has_its_own_score_in_the_users_sign(rng):
    rows = pd.DataFrame({"small": 0.3 + rng.random(200), "large": rng.random(200)})
    result = snrfloor.audit(rows, base="small", costly="large", lower_is_better=True)
    assert {each.name: each.score.estimate for each in result.systems} == pytest.approx(rows.mean().to_dict())
    assert result.verdict.action == "always"
