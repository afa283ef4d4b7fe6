"""The bets behind the watch, against slow and obvious twins, and against their own error rates."""

from itertools import permutations

import numpy as np
import pytest

from property_tests.monte_carlo import Rate
from snrfloor.analyses.inference.betting import below_zero, confidence_sequence, falling, start_weights

STAKES = [1 / 128, 1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 0.8]


def test_each_end_of_the_interval_is_where_a_bettors_wealth_reaches_two_over_alpha(rng):
    values = rng.uniform(-1, 3, 200)
    low, high = confidence_sequence(values, -1, 3, 0.1).ci
    above = np.mean([np.prod(1 + stake * (values - low) / (low + 1)) for stake in STAKES])
    below = np.mean([np.prod(1 + stake * (high - values) / (3 - high)) for stake in STAKES])
    assert (above, below) == pytest.approx((20, 20), rel=1e-3)
    assert confidence_sequence(values - low, -1 - low, 3 - low, 0.1).p_value == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize("chance", [0.02, 0.5])
def test_the_interval_covers_at_every_look_together(rng, chance):
    def ever_misses(values):
        intervals = (confidence_sequence(values[:n], 0, 1, 0.2).ci for n in (5, 20, 50, 150, 400, 1000))
        return any(not low <= chance <= high for low, high in intervals)

    assert not Rate.of([ever_misses(1.0 * (rng.random(1000) < chance)) for _ in range(100)]).above(0.2)


def test_the_detector_is_the_sum_of_a_bet_from_every_start(rng):
    values, weights = rng.uniform(-2, 1, 30), start_weights(np.sort(rng.random(30)))
    slow = [
        np.mean(
            [sum(weights[at] * np.prod(1 - stake * values[at : end + 1]) for at in range(end + 1)) for stake in STAKES]
        )
        for end in range(30)
    ]
    assert np.exp(below_zero(values, 1.0, weights).evidence) == pytest.approx(slow)


def test_over_every_order_of_the_same_values_a_run_of_gains_on_a_fall_has_a_mean_of_one():
    gains = np.array([falling(np.array(order), np.ones(5)).gains for order in permutations([0.0, 0.0, 1.0, 0.3, -2.0])])
    for start in range(5):
        assert np.exp(gains[:, :, start:].sum(axis=2)).mean(axis=0) == pytest.approx(1)


def test_a_years_weights_add_up_to_at_most_one_however_many_values_come():
    assert 0.95 < start_weights(np.linspace(0, 1, 10**6)).sum() < 1
    assert start_weights(np.zeros(10**6)).sum() < 0.5
