"""`--up-to`: its arithmetic, its verdicts, and its error rates with a look every 20 rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from property_tests import looking_trials as trials
from property_tests.reward_trials import EXCHANGEABLE, NOT_EXCHANGEABLE, world_of
from snrfloor import InputError, RewardWorld
from snrfloor.analyses.inference.folds import folds_by_arrival

NOISES = EXCHANGEABLE | NOT_EXCHANGEABLE


def rows_of(n, mean=0.0, slope=0.0):
    """Rows whose noise has exactly zero mean."""
    x, noise = np.random.default_rng(0).normal(size=(2, n))
    return pd.DataFrame({"x": x, "d": mean + slope * x + noise - noise.mean()})


def test_the_interval_is_the_flat_boundarys():
    rows = rows_of(3000, 0.02)
    low, high = snrfloor.audit(rows, delta="d", up_to=8000).mean_effect.ci
    constant = stats.norm.isf(0.05 / 4)
    assert constant == pytest.approx(2.2414, abs=1e-4)
    assert (high - low) / 2 == pytest.approx(constant * rows["d"].std() * np.sqrt(8000) / 3000, rel=1e-3)


def test_the_trials_decide_as_an_audit_does():
    rows = rows_of(400, mean=0.2, slope=0.22)
    seen = set()
    for n in (60, 160, 400):
        result = snrfloor.audit(rows[:n], delta="d", features="x", policies="ridge", up_to=400)
        part = (rows[["x"]].to_numpy()[:n], rows["d"].to_numpy()[:n], None, 400)
        assert result.options[1].value.positive == trials.mean_is_shown(*part)
        assert result.routing.detected == trials.routing_is_shown(*part)
        seen.add(result.routing.detected)
    assert seen == {True, False}


def test_it_asks_for_more_until_the_named_size_and_then_says_what_is_ruled_out():
    rows = rows_of(500)
    early, last, late = (snrfloor.audit(rows[:n], delta="d", features="x", up_to=400) for n in (100, 400, 500))
    assert (early.verdict.action, early.verdict.more_rows) == ("collect", 300)
    assert (last.verdict.action, last.verdict.more_rows) == ("stop", None)
    assert f"rule out a mean effect above {last.mean_effect.ci[1]:.3g}" in str(last.verdict)
    assert (late.n, late.verdict) == (400, last.verdict)
    assert "first 400 of 500" in late.warnings[0]


def test_options_for_one_look_are_refused():
    with pytest.raises(InputError, match="one look only"):
        snrfloor.audit(rows_of(50), delta="d", up_to=100, controls=True)


def test_more_rows_change_no_earlier_rows_fold():
    groups = np.repeat(np.random.default_rng(0).permutation(200), 5)
    whole = folds_by_arrival(1000, groups, 1000).labels
    assert np.array_equal(folds_by_arrival(335, groups[:335], 1000).labels, whole[:335])
    assert np.bincount(whole).tolist() == [20, 20, 40, 80, *[100] * 8, 40]


@pytest.mark.parametrize("noise", ["skewed", "binary", "unequal groups"])
def test_looking_every_20_rows_keeps_the_error_rate(noise):
    world = world_of(200, NOISES[noise], snr=0, features=3)
    assert not trials.stopping(world, 1000, trials.mean_is_shown)[0].above(0.05)
    assert not trials.stopping(world, 200, trials.routing_is_shown)[0].above(0.05)


def test_it_keeps_its_power_and_stops_early():
    plan = snrfloor.plan_mean(0.15)
    power, used = trials.stopping(RewardWorld(n=plan.up_to, snr=0.15, features=1), 600, trials.mean_is_shown)
    assert not power.below(0.8)
    assert used < 0.87 * plan.n
    assert trials.stopping(RewardWorld(n=plan.up_to, snr=0.3, features=1), 200, trials.mean_is_shown)[1] < 0.5 * plan.n
    strong = RewardWorld(n=400, features=3, heterogeneity=0.3)
    assert not trials.stopping(strong, 100, trials.routing_is_shown)[0].below(0.9)
