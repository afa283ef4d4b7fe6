"""NDCG@10 of simulated slates with one clicked candidate.

Two rankers score the same candidates with correlated normal scores. The clicked one has an advantage, which
the costly ranker changes by just enough to give the example's expected effect.
"""

from collections.abc import Mapping
from functools import cache, lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from scipy import optimize, stats

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.seeds import stream
from .noise import Draws, Knobs, Rewards, Tuning, Unreachable, expected_effect, single
from .population import Population
from .world import RewardWorld

_TOP = 10
_ADVANTAGES = np.linspace(-4, 7, 1101)


@lru_cache(maxsize=8)
def _expected_ndcg(slate: int) -> Floats:
    """Mean NDCG@10 at each of `_ADVANTAGES`, by quadrature over the clicked candidate's score."""
    nodes = np.linspace(-7, 7, 141)
    beaten = stats.norm.sf(_ADVANTAGES[:, None] + nodes)
    gains = sum(stats.binom.pmf(above, slate - 1, beaten) / np.log2(above + 2) for above in range(_TOP))
    return np.asarray(gains @ stats.norm.pdf(nodes) / stats.norm.pdf(nodes).sum())


def spares(settings: Mapping[str, float]) -> int:
    return 2 * int(settings["slate"]) - 1


def ndcg(draws: Draws, knobs: Knobs) -> Rewards:
    # What parts the rankers and what they share, each (slate, n). The clicked candidate comes first.
    apart, shared = jnp.split(jnp.concatenate([draws.normal[None, :], draws.spare]), 2)

    def reward(side: int, mean: jax.Array) -> jax.Array:
        scores = jnp.sqrt(1 - knobs["apart"] ** 2) * shared + side * knobs["apart"] * apart
        clicked = scores[0] + jnp.interp(mean, knobs["means"], knobs["advantages"])
        above = (scores[1:] > clicked[None, :]).sum(axis=0).astype(jnp.float32)
        return jnp.where(above < _TOP, 1 / jnp.log2(above + 2), 0)

    return reward(-1, knobs["base_mean"]), reward(1, knobs["base_mean"] + draws.effect)


def tune_ndcg(world: RewardWorld, settings: Mapping[str, float], people: Population) -> Tuning:
    """Solve, on a fixed sample of slates, for how far apart the rankers must be to give the wanted sd."""
    sd, base_mean, slate = settings["sd"], settings["base_mean"], int(settings["slate"])
    means = _expected_ndcg(slate)
    if not means[0] < base_mean < means[-1]:
        raise InputError(f"A slate of {slate} reaches base_mean {means[0]:.3f} to {means[-1]:.3f}. Stay inside.")
    limits = means[[0, -1]] - base_mean
    effect = expected_effect(world, sd, people.signal)
    if effect.min() < limits[0] or effect.max() > limits[1]:
        raise Unreachable("lower sd")
    knobs = {"means": means, "advantages": _ADVANTAGES, "base_mean": base_mean, "limits": limits}
    effects = jnp.asarray(np.tile(effect, 2), jnp.float32)
    draws = Draws(*_tuning_normals(len(effects), spares(settings)), effects, effects)

    @cache
    def spread(apart: float) -> float:
        base, costly = jax.jit(ndcg)(draws, single({**knobs, "apart": apart}))
        return float(np.std(np.asarray(costly - base, dtype=np.float64)))

    if (most := spread(1.0)) < sd:
        raise InputError(f"NDCG@10 differences reach an sd of at most {most:.3f} here, not {sd:g}. Lower sd.")
    if spread(0.0) > sd:
        raise Unreachable("raise sd")
    return Tuning(sd, 1.0, {**knobs, "apart": optimize.brentq(lambda x: spread(x) - sd, 0, 1, xtol=1e-5)})


@lru_cache(maxsize=1)
def _tuning_normals(rows: int, count: int) -> tuple[jax.Array, jax.Array]:
    normals = stream(0, "slate tuning").standard_normal((count + 1, rows), dtype=np.float32)
    return jnp.asarray(normals[0]), jnp.asarray(normals[1:])
