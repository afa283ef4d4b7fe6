"""NDCG@10 of simulated slates with one clicked candidate.

Two rankers score the same candidates with correlated normal scores. The clicked one has an advantage, which
the costly ranker changes by just enough to give the example's expected effect.
"""

from functools import cache, lru_cache

import jax
import jax.numpy as jnp
import numpy as np
import scipy

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.seeds import stream
from ..generator import single_precision
from .noise import Draws, NoiseSettings, Rewards, TunedValues, Tuning, Unreachable, expected_effect
from .parameters import RewardParameters
from .population import Population

_TOP = 10
#: The grid of the clicked candidate's advantage, in sds of the scores.
_ADVANTAGES = np.linspace(-4, 7, 1101)
#: Slates that are drawn at each point of the population, to solve for the sd.
_SLATES_PER_POINT = 2


@lru_cache(maxsize=8)
def _expected_ndcg(slate: int) -> Floats:
    """Return the mean NDCG@10 at each of `_ADVANTAGES`, by quadrature over the clicked candidate's score."""
    nodes = np.linspace(-7, 7, 141)
    chance_of_rival_above = scipy.stats.norm.sf(_ADVANTAGES[:, None] + nodes)
    gains = sum(
        scipy.stats.binom.pmf(above, slate - 1, chance_of_rival_above) / np.log2(above + 2) for above in range(_TOP)
    )
    density = scipy.stats.norm.pdf(nodes)
    return np.asarray(gains @ density / density.sum())


def spares(settings: NoiseSettings) -> int:
    """Return how many spare normals a row needs: two for each candidate, less the one that every noise gets."""
    return 2 * int(settings["slate"]) - 1


def ndcg(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw a slate for each row, and return the NDCG@10 of the two rankers."""
    # What parts the rankers and what they share, each (slate, n). The clicked candidate comes first.
    differing, shared = jnp.split(jnp.concatenate([draws.normal[None, :], draws.spare]), 2)

    def reward(side: int, mean_ndcg: jax.Array) -> jax.Array:
        scores = jnp.sqrt(1 - tuned_values["apart"] ** 2) * shared + side * tuned_values["apart"] * differing
        clicked = scores[0] + jnp.interp(mean_ndcg, tuned_values["means"], tuned_values["advantages"])
        above = (scores[1:] > clicked[None, :]).sum(axis=0).astype(jnp.float32)
        return jnp.where(above < _TOP, 1 / jnp.log2(above + 2), 0)

    base = reward(-1, tuned_values["base_mean"])
    costly = reward(1, tuned_values["base_mean"] + draws.effect)
    return Rewards.of(base, costly)


def tune_ndcg(world: RewardParameters, settings: NoiseSettings, population: Population) -> Tuning:
    """Solve, on a fixed sample of slates, for how far apart the rankers must be to give the wanted sd."""
    sd = settings["sd"]
    base_mean = settings["base_mean"]
    slate = int(settings["slate"])
    means = _expected_ndcg(slate)
    if not means[0] < base_mean < means[-1]:
        raise InputError(f"A slate of {slate} reaches base_mean {means[0]:.3f} to {means[-1]:.3f}. Stay inside.")
    lowest_effect, highest_effect = means[[0, -1]] - base_mean
    effect = expected_effect(world, sd, population.signal)
    if effect.min() < lowest_effect or effect.max() > highest_effect:
        raise Unreachable("lower sd")

    tuned_values = {"means": means, "advantages": _ADVANTAGES, "base_mean": base_mean}
    effects = jnp.asarray(np.tile(effect, _SLATES_PER_POINT), jnp.float32)
    normal, spare = _tuning_normals(len(effects), spares(settings))
    draws = Draws(normal=normal, spare=spare, effect=effects, first_feature=effects)  # `ndcg` reads no feature
    apart = _solve_apart(sd, draws, tuned_values)
    return Tuning(sd=sd, tuned_values={**tuned_values, "apart": apart}, effect_limits=(lowest_effect, highest_effect))


def _solve_apart(sd: float, draws: Draws, tuned_values: TunedValues) -> float:
    """Return how far apart the rankers must be, from 0 to 1, for their difference on `draws` to have this sd."""

    @cache
    def sd_at(apart: float) -> float:
        base, costly, _ = jax.jit(ndcg)(draws, single_precision({**tuned_values, "apart": apart}))
        return float(np.std(np.asarray(costly - base, dtype=np.float64)))

    if sd_at(1.0) < sd:
        raise InputError(f"NDCG@10 differences reach an sd of at most {sd_at(1.0):.3f} here, not {sd:g}. Lower sd.")
    if sd_at(0.0) > sd:
        raise Unreachable("raise sd")
    return float(scipy.optimize.brentq(lambda apart: sd_at(apart) - sd, 0, 1, xtol=1e-5))


@lru_cache(maxsize=1)
def _tuning_normals(rows: int, spare_count: int) -> tuple[jax.Array, jax.Array]:
    """Return fixed standard normals, (rows,) and (spare_count, rows)."""
    normals = stream(0, "slate tuning").standard_normal((spare_count + 1, rows), dtype=np.float32)
    return jnp.asarray(normals[0]), jnp.asarray(normals[1:])
