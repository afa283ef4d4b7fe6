import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.random import threefry_2x32
from scipy import stats

from property_tests.monte_carlo import SLACK, Rate
from snrfloor.sim.generator import KeyedGenerator, threefry


def test_threefry_gives_the_words_of_jaxs_own():
    words, counters = np.split(np.random.default_rng(0).integers(2**32, size=1002, dtype=np.uint32), [2])
    expected = threefry_2x32(jnp.asarray(words), jnp.asarray(np.concatenate([0 * counters, counters])))
    assert np.array_equal(np.concatenate(jax.jit(threefry)(words, counters)), expected)


def test_normals_are_normal_into_the_tails_and_independent():
    def two_calls(key):
        rng = KeyedGenerator(key)
        return rng.standard_normal((2, 250_000)), rng.standard_normal((2, 250_000))

    keys = jax.vmap(jax.random.key)(jnp.arange(2))  # seeds as near as they can be
    streams = np.asarray(jax.jit(jax.vmap(two_calls))(keys), dtype=np.float64).reshape(8, -1)
    assert stats.kstest(streams.ravel(), "norm").pvalue > 0.001
    assert abs(np.mean(streams**2) - 1) < SLACK * (2 / streams.size) ** 0.5
    for cut in (-4, -3, 3, 4):
        assert Rate.of(streams.ravel() < cut).matches(stats.norm.cdf(cut))
    with_neighbours = np.vstack([streams, np.roll(streams[0], 1)])
    for values in (with_neighbours, np.abs(with_neighbours)):  # 72 correlations, so the band is wider
        assert np.abs(np.corrcoef(values)[np.triu_indices(9, 1)]).max() < 4.5 / 250_000**0.5
