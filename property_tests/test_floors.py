import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import snrfloor
from property_tests.monte_carlo import Rate
from property_tests.reward_trials import EXCHANGEABLE, NOT_EXCHANGEABLE, f_test_rate, mean_test_rate, world_of
from snrfloor import RewardWorld

# A few sizes, because each one compiles the simulator again.
sizes = st.sampled_from([12, 60, 400])
alphas = st.floats(0.005, 0.2)
powers = st.floats(0.4, 0.95)


def draws(world, trials):
    sample, parameters = snrfloor.sampler(world)
    drawn = jax.vmap(sample, (0, None))(jax.random.split(jax.random.key(0), trials), parameters)
    return jax.tree.map(lambda values: np.asarray(values, dtype=np.float64), drawn)


@settings(max_examples=15)
@given(sizes, alphas, powers, st.sampled_from([-1, 1]))
def test_power_at_the_mean_floor_is_as_promised(n, alpha, power, sign):
    def rate(times):
        snr = sign * times * snrfloor.floor(n, alpha, power, exact=True)
        delta = draws(RewardWorld(n=n, snr=snr, features=1), 4000).delta
        return Rate.of(stats.ttest_1samp(delta, 0, axis=1).pvalue <= alpha)

    assert rate(1).matches(power)
    assert rate(0.8).below(power)
    assert rate(1.25).above(power)


@settings(max_examples=12)
@given(st.sampled_from([(20, 2), (60, 8), (300, 4)]), alphas, powers)
def test_power_at_the_routing_floor_is_as_promised(size, alpha, power):
    n, features = size

    def rate(times):
        heterogeneity = times * snrfloor.routing_floor(n, features, alpha, power, exact=True)
        return f_test_rate(draws(RewardWorld(n=n, features=features, heterogeneity=heterogeneity), 3000), alpha)

    assert rate(1).matches(power)
    assert rate(0.8).below(power)
    assert rate(1.25).above(power)


@given(st.integers(10, 20_000))
def test_the_rule_of_thumb_approaches_both_exact_floors(n):
    def gaps(rows):
        exact = np.array([snrfloor.floor(rows, exact=True), snrfloor.routing_floor(rows, 1, exact=True)])
        return exact / (2.8 / rows**0.5) - 1

    assert (gaps(2 * n) > 0).all()
    assert (gaps(2 * n) < gaps(n)).all()
    assert (gaps(n) < 0.0006 + 2 / n).all()  # 2.8 is 2.8016 rounded


@given(st.floats(0.005, 1.5), alphas, powers, st.booleans())
def test_n_min_is_the_first_size_whose_floor_is_reached(snr, alpha, power, exact):
    n = snrfloor.n_min(snr, alpha, power, exact=exact)
    assert snrfloor.floor(n, alpha, power, exact=exact) <= snr * (1 + 1e-8)
    assert n <= 2 or snrfloor.floor(n - 1, alpha, power, exact=exact) > snr


@pytest.mark.parametrize("noise", [EXCHANGEABLE["gaussian"], NOT_EXCHANGEABLE["unequal groups"]])
def test_the_mean_test_holds_its_level(noise):
    assert mean_test_rate(world_of(400, noise), 2000).matches(0.05)
