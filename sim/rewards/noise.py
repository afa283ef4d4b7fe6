"""Noise types: how the two rewards scatter around each example's expected effect.

Each has a `tune` step on the host, which solves for whatever makes the world hit its settings, and a `draw`
step in JAX. A draw receives standard normals that already hold any correlation within users, so groups
combine with every noise and leave each row's distribution as it was.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy
from jax.scipy.special import ndtr

from ...core.arrays import Floats
from ..generator import Array
from .parameters import RewardParameters
from .population import Population

#: The world's settings that a noise reads, with its defaults filled in.
NoiseSettings = Mapping[str, float]
#: What a noise's tune step hands to its draw step. Each noise has its own names.
TunedValues = dict[str, Any]

#: Where two right-or-wrong answers agree, how often they are right.
_RIGHT_WHEN_AGREEING = 0.7


class Unreachable(Exception):
    """No world of this noise has the SNR and heterogeneity asked for. `remedy` names what would help."""

    def __init__(self, remedy: str) -> None:
        super().__init__(remedy)
        self.remedy = remedy


class Tuning(NamedTuple):
    """What a tune step solves for.

    Attributes:
        sd: the effect's sd, in the draw's units.
        scale: the factor from the draw's units to the reward's.
        effect_limits: the lowest and highest expected effect that bounded rewards allow, in the draw's units.
    """

    sd: float
    tuned_values: TunedValues
    scale: float = 1.0
    effect_limits: tuple[float, float] = (-math.inf, math.inf)


class Rewards(NamedTuple):
    """The rewards without the call and with it, and their difference, each (n,)."""

    base: Array
    costly: Array
    delta: Array

    @staticmethod
    def of(base: Array, costly: Array) -> "Rewards":
        """Return the two rewards with their difference."""
        return Rewards(base, costly, costly - base)


class Draws(NamedTuple):
    """What a noise draws from: (n,) arrays, and `spare` (k, n) standard normals that are always independent."""

    normal: jax.Array
    spare: jax.Array
    effect: jax.Array
    first_feature: jax.Array


@dataclass(frozen=True, eq=False)
class Noise:
    """One noise type.

    Attributes:
        defaults: the world's settings that it reads, each with its default.
        spares: how many rows of `Draws.spare` its draw needs.
    """

    tune: Callable[[RewardParameters, NoiseSettings, Population], Tuning]
    draw: Callable[[Draws, TunedValues], Rewards]
    defaults: NoiseSettings
    spares: Callable[[NoiseSettings], int] = lambda settings: 1


def noise_sd(world: RewardParameters, sd: float) -> float:
    """Return the sd of the part that no feature predicts, in an effect whose whole sd is `sd`."""
    return float(sd / np.hypot(1, world.heterogeneity))


def expected_effect(world: RewardParameters, sd: float, signal: Floats) -> Floats:
    """Return the expected effect at each value of the standardised `signal`, where the effect's whole sd is `sd`."""
    return world.snr * sd + world.heterogeneity * noise_sd(world, sd) * signal


def _rewards_apart_by(delta: jax.Array, draws: Draws) -> Rewards:
    """Return a standard normal base reward, and the costly one that is `delta` (n,) above it."""
    base = draws.spare[0]
    return Rewards(base, base + delta, delta)


def tune_additive(world: RewardParameters, settings: NoiseSettings, population: Population) -> Tuning:
    """Solve for the size of the noise, whose sd is proportional to exp(slope * first feature)."""
    slope = settings.get("variance_slope", 0.0)
    size = noise_sd(world, 1) / np.sqrt(np.mean(np.exp(2 * slope * population.first_feature)))
    return Tuning(
        sd=1.0, scale=settings["sd"], tuned_values={"size": size, "slope": slope, "skew": settings.get("skew", 0.0)}
    )


def _additive(unit_noise: jax.Array, draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Add `unit_noise` (n,), of mean 0 and variance 1, to the expected effect at the tuned size."""
    slope = tuned_values["slope"]
    # Where the parameters are constants, the choice lets XLA see that no feature need be drawn.
    sd = tuned_values["size"] * jnp.where(slope == 0, 1, jnp.exp(slope * draws.first_feature))
    return _rewards_apart_by(draws.effect + sd * unit_noise, draws)


def none(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw rewards that differ by exactly the expected effect."""
    return _rewards_apart_by(draws.effect, draws)


def gaussian(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw normal noise."""
    return _additive(draws.normal, draws, tuned_values)


def heavy(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw Student's t on three degrees of freedom, scaled to unit variance."""
    chi_squared = (draws.spare[1:4] ** 2).sum(axis=0)
    return _additive(draws.normal / jnp.sqrt(chi_squared), draws, tuned_values)


def skewed(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw a standardised lognormal, which becomes a normal as `skew` goes to zero."""
    sigma = jnp.maximum(jnp.abs(tuned_values["skew"]), 1e-4)
    right_tailed = jnp.expm1(sigma * draws.normal - sigma**2 / 2) / jnp.sqrt(jnp.expm1(sigma**2))
    return _additive(jnp.where(tuned_values["skew"] < 0, -right_tailed, right_tailed), draws, tuned_values)


def tune_sparse(world: RewardParameters, settings: NoiseSettings, population: Population) -> Tuning:
    """Solve for the noise on the rows that move. Which rows move already supplies some of the variance."""
    moved_share = 1 - settings["zero_share"]
    mean_square = np.mean(expected_effect(world, 1, population.signal) ** 2)
    variance_from_moving = mean_square * (1 - moved_share) / moved_share
    variance = (noise_sd(world, 1) ** 2 - variance_from_moving) / moved_share
    if variance < 0:
        raise Unreachable("lower zero_share")
    return Tuning(sd=1.0, scale=settings["sd"], tuned_values={"moved_share": moved_share, "size": np.sqrt(variance)})


def sparse(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw rewards where most rows are unchanged, and the rest carry the whole effect."""
    moved = ndtr(draws.spare[1]) < tuned_values["moved_share"]
    delta_if_moved = draws.effect / tuned_values["moved_share"] + tuned_values["size"] * draws.normal
    return _rewards_apart_by(jnp.where(moved, delta_if_moved, 0), draws)


def tune_binary(world: RewardParameters, settings: NoiseSettings, population: Population) -> Tuning:
    """Solve for the least chance of disagreeing. A row disagrees at least as often as the size of its effect."""
    disagreement = settings["disagreement"]
    sd = float(np.sqrt(disagreement) / np.hypot(1, world.snr))
    effect_size = np.abs(expected_effect(world, sd, population.signal))
    if effect_size.mean() > disagreement:
        raise Unreachable("raise disagreement")
    if effect_size.max() > 1:
        raise Unreachable("choose a bounded shape such as clusters")
    least = scipy.optimize.brentq(lambda least: np.maximum(least, effect_size).mean() - disagreement, 0, 1)
    return Tuning(sd=sd, tuned_values={"least_disagreement": least}, effect_limits=(-1.0, 1.0))


def binary(draws: Draws, tuned_values: TunedValues) -> Rewards:
    """Draw right or wrong answers. The call wins more often than it loses by the expected effect."""
    disagreement = jnp.maximum(tuned_values["least_disagreement"], jnp.abs(draws.effect))
    uniform = ndtr(draws.normal)
    call_wins = uniform > 1 - (disagreement + draws.effect) / 2
    call_loses = uniform < (disagreement - draws.effect) / 2
    right_if_agreeing = ndtr(draws.spare[0]) < _RIGHT_WHEN_AGREEING
    base = call_loses | (right_if_agreeing & ~call_wins)
    costly = call_wins | (right_if_agreeing & ~call_loses)
    return Rewards.of(base.astype(jnp.float32), costly.astype(jnp.float32))
