"""The register of noise types, and solving a world's settings into a draw's knobs."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ...core.errors import InputError, check_choice, listing
from . import noise, slates
from .noise import Noise, Tuning, Unreachable
from .population import Population, population
from .shapes import SHAPES
from .world import OPTIONAL, RewardWorld

_ADDITIVE = {"sd": 1.0, "variance_slope": 0.0}

NOISES = {
    "gaussian": Noise(noise.tune_additive, noise.gaussian, _ADDITIVE),
    "heavy": Noise(noise.tune_additive, noise.heavy, _ADDITIVE, lambda _: 4),
    "skewed": Noise(noise.tune_additive, noise.skewed, _ADDITIVE | {"skew": 1.0}),
    "sparse": Noise(noise.tune_sparse, noise.sparse, {"sd": 1.0, "zero_share": 0.7}, lambda _: 2),
    "heteroscedastic": Noise(noise.tune_additive, noise.gaussian, _ADDITIVE | {"variance_slope": 0.5}),
    "binary": Noise(noise.tune_binary, noise.binary, {"disagreement": 0.25}),
    "ndcg": Noise(slates.tune_ndcg, slates.ndcg, {"sd": 0.2, "base_mean": 0.45, "slate": 40}, slates.spares),
    "grouped": Noise(noise.tune_additive, noise.gaussian, _ADDITIVE | {"group_size": 8.0}),
}


@dataclass(frozen=True, eq=False)
class Tuned:
    tuning: Tuning
    people: Population
    group_size: float
    spares: int


def _settings(world: RewardWorld) -> dict[str, float]:
    settings = {"group_size": 1.0, **NOISES[world.noise].defaults}
    for name in (*OPTIONAL, "slate"):
        if (value := getattr(world, name)) is not None:
            if name not in settings:
                readers = listing(kind for kind, each in NOISES.items() if name in each.defaults)
                raise InputError(f"The noise {world.noise!r} has no {name}. Leave it out, or use {readers}.")
            settings[name] = value
    return settings


def tune(world: RewardWorld) -> Tuned:
    """Refuses an impossible world, naming the range that can be reached."""
    tuned = _tune(replace(world, n=2))  # no knob depends on the size
    if world.n < 2 * tuned.group_size:
        raise InputError(f"n = {world.n} holds two groups only up to group_size {world.n / 2:g}. Lower it.")
    return tuned


@lru_cache(maxsize=256)
def _tune(world: RewardWorld) -> Tuned:
    check_choice("shape", world.shape, SHAPES)
    check_choice("noise", world.noise, NOISES)
    kind = NOISES[world.noise]
    settings, people = _settings(world), population(world.shape, world.features, world.cells)

    def reaches(trial: RewardWorld) -> bool:
        try:
            kind.tune(trial, settings, people)
        except Unreachable:
            return False
        return True

    def limit(trial: RewardWorld, name: str) -> float:
        reached, missed = 0.0, float(getattr(trial, name))
        while abs(missed - reached) > 1e-4 * max(abs(missed), 1):
            middle = (reached + missed) / 2
            if reaches(replace(trial, **{name: middle})):  # type: ignore[arg-type]
                reached = middle
            else:
                missed = middle
        return int(reached * 1000) / 1000

    try:
        return Tuned(kind.tune(world, settings, people), people, settings["group_size"], kind.spares(settings))
    except Unreachable as remedy:
        flat = replace(world, heterogeneity=0.0)
        if reaches(flat):
            reach = f"At that snr, heterogeneity can go from 0 to {limit(world, 'heterogeneity'):g}"
        else:
            reach = f"With no heterogeneity, snr can go from 0 to {limit(flat, 'snr'):g}"
        raise InputError(
            f"The noise {world.noise!r} cannot reach snr {world.snr:g} with heterogeneity "
            f"{world.heterogeneity:g}. {reach}. Stay in that range, or {remedy}."
        ) from None
