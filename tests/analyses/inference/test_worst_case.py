"""The limits that allow for an unseen example, against exact ones and against the bound that they approximate."""

import numpy as np
import pytest
from scipy import stats

from property_tests.monte_carlo import Rate
from snrfloor.analyses.inference.worst_case import MeanLimits


@pytest.mark.parametrize(("right", "n"), [(10, 10), (0, 10), (9, 20), (1, 300), (1700, 2000)])
def test_right_or_wrong_scores_get_clopper_and_pearsons_interval(right, n):
    scores = (np.arange(n) < right).astype(float)
    found = MeanLimits.of(scores, None, lowest=0, highest=1).interval(0.05)
    assert found.ci == pytest.approx(tuple(stats.binomtest(right, n).proportion_ci()), abs=1e-9)


def test_the_p_value_is_twice_the_exact_binomial_tail():
    scores = (np.arange(30) < 22).astype(float)
    found = MeanLimits.of(scores - 0.5, None, lowest=-0.5, highest=0.5).interval(0.05)
    assert found.p_value == pytest.approx(stats.binomtest(22, 30).pvalue)


@pytest.mark.parametrize("n", [20, 200])
@pytest.mark.parametrize("shape", [(5, 1), (0.3, 0.3), (1, 6)])
def test_other_scores_get_the_quantile_of_dirichlet_weights(rng, n, shape):
    scores = rng.beta(*shape, n)
    means = rng.dirichlet(np.ones(n + 1), 20_000) @ np.append(scores, 0)
    limit = MeanLimits.of(scores, None, lowest=0).lower(0.05)
    assert Rate.of(means < limit).matches(0.05)


def test_copies_in_groups_count_once(rng):
    scores = (rng.random(100) < 0.6).astype(float)
    copied = MeanLimits.of(scores.repeat(7), np.arange(100).repeat(7), lowest=0).lower(0.05)
    assert copied == pytest.approx(MeanLimits.of(scores, None, lowest=0).lower(0.05), abs=1e-3)


def test_groups_that_are_all_right_count_as_one_example_each():
    limit = MeanLimits.of(np.ones(200), np.arange(10).repeat(20), lowest=0).lower(0.05)
    assert limit == pytest.approx(0.05 ** (1 / 10))


def test_the_limit_for_more_rows_is_that_of_the_larger_sample(rng):
    scores = rng.random(50)
    larger = MeanLimits.of(np.tile(scores, 4), None, lowest=0).lower(0.05)
    assert MeanLimits.of(scores, None, lowest=0).lower(0.05, times_the_rows=4) == pytest.approx(larger)


@pytest.mark.parametrize("unit", [1e-150, 1e-6, 1e120])
def test_the_unit_changes_nothing(rng, unit):
    values = rng.lognormal(size=40)
    found = MeanLimits.of(values * unit, None).interval(0.05).times(1 / unit)
    assert found.ci == pytest.approx(MeanLimits.of(values, None).interval(0.05).ci)
