"""Noise types: how the two rewards scatter around each example's expected effect.

Each has a `tune` step on the host, which solves for whatever makes the world hit its settings, and a `draw`
step in JAX. A draw receives standard normals that already hold any correlation within users, so groups
combine with every noise and leave each row's distribution as it was.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from scipy import optimize

from ...core.arrays import Floats
from .population import Population
from .world import RewardWorld

Knobs = dict[str, Any]
Rewards = tuple[jax.Array, jax.Array]


class Unreachable(Exception):
    """No world of this noise has the SNR and heterogeneity asked for. The text names what would help."""


class Tuning(NamedTuple):
    """The effect's sd in the draw's units, the factor from those to reward units, and the draw's knobs."""

    sd: float
    scale: float
    knobs: Knobs


class Draws(NamedTuple):
    """What a noise draws from: (n,) arrays, and `spare` (k, n) standard normals that are always independent."""

    normal: jax.Array
    spare: jax.Array
    effect: jax.Array
    first_feature: jax.Array


@dataclass(frozen=True, eq=False)
class Noise:
    """`defaults` also lists which of the world's optional settings this noise reads."""

    tune: Callable[[RewardWorld, Mapping[str, float], Population], Tuning]
    draw: Callable[[Draws, Knobs], Rewards]
    defaults: Mapping[str, float]
    spares: Callable[[Mapping[str, float]], int] = lambda settings: 1


def single(knobs: Knobs) -> Knobs:
    """In single precision, whatever JAX's global setting."""
    return {name: np.asarray(value, dtype=np.float32) for name, value in knobs.items()}


def noise_sd(world: RewardWorld, sd: float) -> float:
    return float(sd / np.hypot(1, world.heterogeneity))


def expected_effect(world: RewardWorld, sd: float, signal: Floats) -> Floats:
    return world.snr * sd + world.heterogeneity * noise_sd(world, sd) * signal


def _pair(draws: Draws, delta: jax.Array) -> Rewards:
    return draws.spare[0], draws.spare[0] + delta


def tune_additive(world: RewardWorld, settings: Mapping[str, float], people: Population) -> Tuning:
    slope = settings["variance_slope"]
    size = noise_sd(world, 1) / np.sqrt(np.mean(np.exp(2 * slope * people.first_feature)))
    return Tuning(1.0, settings["sd"], {"size": size, "slope": slope, "skew": settings.get("skew", 0.0)})


def _additive(unit: jax.Array, draws: Draws, knobs: Knobs) -> Rewards:
    return _pair(draws, draws.effect + knobs["size"] * jnp.exp(knobs["slope"] * draws.first_feature) * unit)


def gaussian(draws: Draws, knobs: Knobs) -> Rewards:
    return _additive(draws.normal, draws, knobs)


def heavy(draws: Draws, knobs: Knobs) -> Rewards:
    """Student's t on three degrees of freedom, scaled to unit variance."""
    return _additive(draws.normal / jnp.sqrt((draws.spare[1:4] ** 2).sum(axis=0)), draws, knobs)


def skewed(draws: Draws, knobs: Knobs) -> Rewards:
    """A standardised lognormal, which becomes a normal as `skew` goes to zero."""
    sigma = jnp.maximum(jnp.abs(knobs["skew"]), 1e-4)
    unit = jnp.expm1(sigma * draws.normal - sigma**2 / 2) / jnp.sqrt(jnp.expm1(sigma**2))
    return _additive(jnp.where(knobs["skew"] < 0, -unit, unit), draws, knobs)


def tune_sparse(world: RewardWorld, settings: Mapping[str, float], people: Population) -> Tuning:
    moved = 1 - settings["zero_share"]
    square = np.mean(expected_effect(world, 1, people.signal) ** 2)
    variance = (noise_sd(world, 1) ** 2 - square * (1 - moved) / moved) / moved
    if variance < 0:
        raise Unreachable("lower zero_share")
    return Tuning(1.0, settings["sd"], {"moved": moved, "size": np.sqrt(variance)})


def sparse(draws: Draws, knobs: Knobs) -> Rewards:
    """Most rows are unchanged, and the rest carry the whole effect."""
    moved = ndtr(draws.spare[1]) < knobs["moved"]
    return _pair(draws, jnp.where(moved, draws.effect / knobs["moved"] + knobs["size"] * draws.normal, 0))


def tune_binary(world: RewardWorld, settings: Mapping[str, float], people: Population) -> Tuning:
    rate = settings["disagreement"]
    sd = float(np.sqrt(rate) / np.hypot(1, world.snr))
    size = np.abs(expected_effect(world, sd, people.signal))
    if size.mean() > rate:
        raise Unreachable("raise disagreement")
    if size.max() > 1:
        raise Unreachable("choose a bounded shape such as clusters")
    least = optimize.brentq(lambda least: np.maximum(least, size).mean() - rate, 0, 1)
    return Tuning(sd, 1.0, {"least": least, "limits": np.array([-1.0, 1.0])})


def binary(draws: Draws, knobs: Knobs) -> Rewards:
    """Right or wrong. Where the two answers agree, they are right seven times in ten."""
    differ = jnp.maximum(knobs["least"], jnp.abs(draws.effect))
    level = ndtr(draws.normal)
    win, loss = level > 1 - (differ + draws.effect) / 2, level < (differ - draws.effect) / 2
    right = ndtr(draws.spare[0]) < 0.7
    return (loss | (right & ~win)).astype(jnp.float32), (win | (right & ~loss)).astype(jnp.float32)
