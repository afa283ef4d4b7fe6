import numpy as np
import pytest
from scipy import stats

from snrfloor.analyses.inference.p_values import family_wise_p_values, resampling_p_value, standardised


def test_a_p_value_matches_scipys_on_the_same_draws(rng):
    one, other = rng.normal(0.3, size=(2, 30))
    theirs = stats.permutation_test(
        (one, other), lambda a, b: a.mean() - b.mean(), alternative="greater", n_resamples=199, rng=rng
    )
    assert resampling_p_value(theirs.statistic, theirs.null_distribution) == pytest.approx(theirs.pvalue)


def test_ties_count_against_undefined_draws_do_not_and_it_is_never_zero():
    null = np.array([0.0, 1 - 1e-7, np.nan, 2])
    assert [resampling_p_value(each, null) for each in (1, 5, np.nan)] == [0.75, 0.25, 1]


def test_family_wise_p_values_on_a_table_worked_by_hand():
    draws = np.array([[3.0, 0, 1, 2], [0, 40, 0, 0], [0, 0, 0, 0]])
    standard = standardised(draws, draws)
    observed, null = standard[:, :1], standard[:, 1:]
    assert family_wise_p_values(observed, null, np.empty((0, 1)), np.ones(3)).ravel().tolist() == [0.5, 1, 1]
    with_another = family_wise_p_values(observed, null, np.array([[0.01]]), np.ones(4))
    assert with_another.ravel() == pytest.approx([0.5 * 4 / 3, 1, 1, 0.04])


def test_weights_give_sidaks_weighted_p_values_for_independent_normal_statistics(rng):
    weights = np.array([8.0, 1, 1])
    alone = np.array([0.03, 0.004, 0.02])
    ours = family_wise_p_values(
        stats.norm.isf(alone)[:, None], rng.normal(size=(3, 200_000)), np.empty((0, 1)), weights
    )
    exact = [1 - np.prod(1 - weights * ratio) for ratio in alone / weights]
    assert ours.ravel() == pytest.approx(exact, abs=0.003)


def test_policies_that_are_not_resampled_share_the_error_rate_by_weight():
    none = np.empty((0, 1))
    assert family_wise_p_values(none, none, np.full((2, 1), 0.01), np.array([4.0, 1])).ravel() == pytest.approx(
        [0.0125, 0.05]
    )
