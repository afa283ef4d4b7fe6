"""The register of noise types, and solving a world's settings into a draw's tuned values."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

from ...core.errors import InputError, check_choice, listing
from . import noise, slates
from .noise import Noise, NoiseSettings, Tuning, Unreachable
from .parameters import NOISE_SETTINGS, RewardParameters
from .population import Population, noise_spread, population_of
from .shapes import SHAPES

_ADDITIVE = {"sd": 1.0, "variance_slope": 0.0}

NOISES = {
    "gaussian": Noise(noise.tune_additive, noise.gaussian, _ADDITIVE),
    "heavy": Noise(noise.tune_additive, noise.heavy, _ADDITIVE, spares=lambda _: 4),
    "skewed": Noise(noise.tune_additive, noise.skewed, _ADDITIVE | {"skew": 1.0}),
    "sparse": Noise(noise.tune_sparse, noise.sparse, {"sd": 1.0, "zero_share": 0.7}, spares=lambda _: 2),
    "heteroscedastic": Noise(noise.tune_additive, noise.gaussian, _ADDITIVE | {"variance_slope": 0.5}),
    "binary": Noise(noise.tune_binary, noise.binary, {"disagreement": 0.25}),
    "ndcg": Noise(slates.tune_ndcg, slates.ndcg, {"sd": 0.2, "base_mean": 0.45, "slate": 40}, spares=slates.spares),
    "grouped": Noise(noise.tune_additive, noise.gaussian, _ADDITIVE | {"group_size": 8.0}),
}
#: A user's own noise is added afterwards, to rewards that are drawn with none.
_NO_NOISE_YET = Noise(noise.tune_additive, noise.none, {"sd": 1.0})


@dataclass(frozen=True, eq=False, kw_only=True)
class TunedWorld:
    """What drawing from a world takes, beside its settings.

    `group_size` is 1 where rows are independent. `own_noise_sd` is the raw sd of a user's own noise, if there is one.
    """

    noise: Noise
    own_noise_sd: float | None
    tuning: Tuning
    population: Population
    group_size: float
    slate: float | None
    spares: int


def tune(world: RewardParameters) -> TunedWorld:
    """Solve the world's settings. An impossible world is refused with the range that can be reached."""
    tuned = _tune_for_any_size(replace(world, n=2))  # no knob depends on the size, so all sizes share the cache
    if world.n < 2 * tuned.group_size:
        raise InputError(f"n = {world.n} holds two groups only up to group_size {world.n / 2:g}. Lower it.")
    return tuned


@lru_cache(maxsize=256)
def _tune_for_any_size(world: RewardParameters) -> TunedWorld:
    if not callable(world.shape):
        check_choice("shape", world.shape, SHAPES)
    if not callable(world.noise):
        check_choice("noise", world.noise, NOISES)
    try:
        return _solve(world)
    except Unreachable as error:
        raise InputError(
            f"The noise {world.noise!r} cannot reach snr {world.snr:g} with heterogeneity "
            f"{world.heterogeneity:g}. {_reachable_range(world)}. Stay in that range, or {error.remedy}."
        ) from None


def _solve(world: RewardParameters) -> TunedWorld:
    """Run the noise's tune step, which may raise `Unreachable`."""
    noise_type = _NO_NOISE_YET if callable(world.noise) else NOISES[world.noise]
    settings = _noise_settings(world, noise_type)
    population = population_of(world.shape, world.features, world.cells)
    if world.heterogeneity > 0 and not population.signal.any():
        raise InputError("The shape is the same on every row, so it reaches only heterogeneity 0. Choose another.")
    return TunedWorld(
        noise=noise_type,
        own_noise_sd=noise_spread(world.noise, population.features) if callable(world.noise) else None,
        tuning=noise_type.tune(world, settings, population),
        population=population,
        group_size=settings["group_size"],
        slate=settings.get("slate"),
        spares=noise_type.spares(settings),
    )


def _noise_settings(world: RewardParameters, noise_type: Noise) -> NoiseSettings:
    """Return the noise's defaults under the world's own values, refusing a setting that this noise does not read."""
    settings = {"group_size": 1.0, **noise_type.defaults}
    for name in NOISE_SETTINGS:
        value = getattr(world, name)
        if value is None:
            continue
        if name not in settings:
            others = listing(other for other, its_type in NOISES.items() if name in its_type.defaults)
            raise InputError(f"The noise {world.noise!r} has no {name}. Leave it out, or use {others}.")
        settings[name] = value
    return settings


def _is_reachable(world: RewardParameters) -> bool:
    try:
        _solve(world)
    except Unreachable:
        return False
    return True


def _reachable_range(world: RewardParameters) -> str:
    """Say how far the heterogeneity of an unreachable world can go, or its SNR if that alone is out of reach."""
    uniform = replace(world, heterogeneity=0.0)
    if _is_reachable(uniform):
        return f"At that snr, heterogeneity can go from 0 to {_furthest(world, 'heterogeneity'):g}"
    return f"With no heterogeneity, snr can go from 0 to {_furthest(uniform, 'snr'):g}"


def _furthest(world: RewardParameters, name: str) -> float:
    """Bisect for how far one setting can go from 0 towards its unreachable value, cut to three decimals."""
    reached = 0.0
    missed = float(getattr(world, name))
    while abs(missed - reached) > 1e-4 * max(abs(missed), 1):
        middle = (reached + missed) / 2
        if _is_reachable(replace(world, **{name: middle})):  # type: ignore[arg-type]
            reached = middle
        else:
            missed = middle
    return math.trunc(reached * 1000) / 1000
