"""Drawing tables from a world of many priced systems."""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Floats
from ...core.scores import ScoreTable
from ..keys import as_key, key_data
from .world import SystemWorld

#: The sigma of the lognormal behind skewed noise.
_SKEW = 0.75
#: The share of a cost's unpredictable variance that all systems have in common, as they do a prompt's length.
_COMMON_COST = 0.8


@dataclass(frozen=True, eq=False)
class Drawn:
    """A `table`, and the `scores` and `costs` (n, k) that its features lead one to expect."""

    table: ScoreTable
    scores: Floats
    costs: Floats


@partial(jax.jit, static_argnames=("n", "width", "group_size"))
def _normals(key: jax.Array, correlation: float, n: int, width: int, group_size: int) -> jax.Array:
    """Return (n, width) standard normals, which runs of `group_size` rows have this `correlation` in."""
    drawn = jax.random.normal(as_key(key), (2, n, width), jnp.float32)
    if group_size == 1:
        return drawn[0]
    of_groups = drawn[1][jnp.arange(n) // group_size]
    return jnp.sqrt(correlation) * of_groups + jnp.sqrt(1 - correlation) * drawn[0]


def _blend(shared: Floats, own: Floats, share: float) -> Floats:
    """Return standard normals that have this `share` of their variance from `shared`."""
    return np.asarray(np.sqrt(share) * shared + np.sqrt(1 - share) * own)


def draw_systems(world: SystemWorld, seed: int, number: int = 0, use: str = "systems") -> Drawn:
    """Draw the replicate with this number."""
    k = world.systems
    widths = [world.features, 1, 1, k, k, k]
    (key,) = key_data(seed, use, [number])
    normals = np.asarray(_normals(key, world.group_correlation, world.n, sum(widths), world.group_size), np.float64)
    features, common_luck, length, own_luck, noise, own_cost = np.hsplit(normals, np.cumsum(widths)[:-1])

    carriers = features[:, :2]
    difficulty = 2 * special.ndtr(carriers.sum(axis=1, keepdims=True) / np.sqrt(carriers.shape[1])) - 1
    expected = world.qualities - (world.difficulty + world.heterogeneity * (world.best - world.qualities)) * difficulty
    luck = _blend(common_luck, own_luck, world.agreement)

    spread = world.cost_spread
    predictable = spread * np.sqrt(world.predictable_cost)
    unpredictable = spread * np.sqrt(1 - world.predictable_cost)
    expected_costs = world.prices * np.exp(predictable * features[:, -1:] - predictable**2 / 2)
    costs = expected_costs * np.exp(unpredictable * _blend(length, own_cost, _COMMON_COST) - unpredictable**2 / 2)

    table = ScoreTable(
        systems=world.names,
        scores=_scores(world, expected, luck),
        costs=costs,
        signals=None if world.confidence is None else _blend(luck, noise, world.confidence**2)[..., None],
        features=pd.DataFrame(features).add_prefix("x"),
        groups=None if world.group_size == 1 else np.arange(world.n) // world.group_size,
        arrival=np.arange(world.n),
    )
    return Drawn(table, expected, expected_costs)


def _scores(world: SystemWorld, expected: Floats, luck: Floats) -> Floats:
    """Return scores (n, k) with the `expected` means, which rise with the standard normal `luck`."""
    if world.noise == "binary":
        return np.where(special.ndtr(-luck) < expected, 1.0, 0.0)
    if world.noise == "gaussian":
        return expected + world.noise_sd * luck
    failure = (np.exp(-_SKEW * luck - _SKEW**2 / 2) - 1) / np.sqrt(np.expm1(_SKEW**2))
    return np.asarray(expected - world.noise_sd * failure)
