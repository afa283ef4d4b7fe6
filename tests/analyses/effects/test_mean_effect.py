import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.power import FTestPowerF2, GofChisquarePower, TTestPower

import snrfloor
from snrfloor.analyses.effects.mean import mean_effect
from snrfloor.analyses.inference.intervals import mean_interval


@pytest.mark.parametrize(("n", "published"), [(1263, 0.079), (650, 0.110), (498, 0.126)])
def test_floor_matches_the_paper(n, published):
    assert round(snrfloor.floor(n), 3) == published


@pytest.mark.parametrize(("n", "alpha", "power"), [(8, 0.05, 0.8), (50, 0.01, 0.9), (1263, 0.1, 0.5)])
def test_exact_floors_match_statsmodels(n, alpha, power):
    floor = snrfloor.floor(n, alpha, power, exact=True)
    assert TTestPower().power(floor, n, alpha) == pytest.approx(power, abs=1e-6)
    assert snrfloor.n_min(-floor * 1.0001, alpha, power, exact=True) == n
    second = snrfloor.routing_floor(n, 3, alpha, power, exact=True)
    assert FTestPowerF2().power(second**2, 3, n - 4, alpha) == pytest.approx(power, abs=1e-6)
    second = snrfloor.routing_floor(n, 3, alpha, power)
    assert GofChisquarePower().power(second, n, alpha, n_bins=4) == pytest.approx(power, abs=1e-6)


def test_routing_floor_on_one_feature_is_the_mean_floor():
    assert snrfloor.routing_floor(400, 1) == pytest.approx(snrfloor.floor(400), rel=1e-5)


def test_no_effect_needs_unbounded_data():
    assert snrfloor.n_min(0) == math.inf


@pytest.mark.parametrize("arguments", [(0,), (100, 1.5), (100, 0.05, 0.01), ("many",), (math.nan,)])
def test_impossible_floor_is_refused(arguments):
    with pytest.raises(snrfloor.InputError, match="must be"):
        snrfloor.floor(*arguments)


def test_mean_matches_scipy(rng):
    delta = rng.normal(0.2, 2, 150)
    ours, theirs = mean_effect(delta), stats.ttest_1samp(delta, 0)
    assert ours.p_value == pytest.approx(theirs.pvalue)
    assert ours.ci == pytest.approx(tuple(theirs.confidence_interval()))
    assert ours.snr == pytest.approx(theirs.statistic / math.sqrt(150))
    assert ours.mde == pytest.approx(2.8016 * stats.sem(delta), rel=1e-4)


def test_equal_groups_match_a_t_test_on_group_means_and_statsmodels(rng):
    groups = np.repeat(np.arange(25), 6)
    delta = rng.normal(size=25)[groups] + rng.normal(size=150)
    ours = mean_effect(delta, groups)
    assert ours.p_value == pytest.approx(stats.ttest_1samp(delta.reshape(25, 6).mean(axis=1), 0).pvalue)
    fit = sm.OLS(delta, np.ones(150)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert ours.se == pytest.approx(fit.bse[0])
    assert ours.floor == pytest.approx(snrfloor.floor(150 / ours.design_effect))


def test_copying_rows_within_groups_adds_no_evidence(rng):
    delta = rng.normal(size=40)
    copied = mean_interval(np.repeat(delta, 5), np.repeat(np.arange(40), 5), 0.05)
    assert copied.ci == pytest.approx(mean_interval(delta, None, 0.05).ci)


def test_snr_interval_matches_the_bootstrap(rng):
    delta = rng.exponential(size=3000) - 0.5
    resampled = stats.bootstrap((delta,), lambda x, axis: x.mean(axis) / x.std(axis), n_resamples=2000, rng=rng)
    assert mean_effect(delta).snr_ci == pytest.approx(tuple(resampled.confidence_interval), abs=0.003)


def test_n_min_has_no_upper_end_without_an_effect(rng):
    noise = rng.normal(size=500)
    noise -= noise.mean()
    assert mean_effect(noise + 0.01).to_dict()["n_min_ci"][1] is None
    clear = mean_effect(noise + 0.3)
    assert clear.n_min_ci[0] < clear.n_min == snrfloor.n_min(clear.snr) < clear.n_min_ci[1] < math.inf
