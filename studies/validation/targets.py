"""The true quantities that an estimator can be held to, and the worlds that suit each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from ...analyses.inference.intervals import mean_interval
from ...analyses.readers.terms import GEOMETRIES
from ...core.readers import pair_counts
from ...sim.readers.world import STABILITIES, ReaderWorld
from ...sim.rewards.world import RewardWorld
from ..reader_truth import POPULATION_QUERIES, expected_reliability, fresh_utility
from .method import Case, Outcome, World

_MEAN = RewardWorld(n=400, features=1)
MEAN_WORLDS = {
    "no effect": _MEAN,
    "no effect, skewed": replace(_MEAN, noise="skewed"),
    "no effect, grouped": replace(_MEAN, noise="grouped"),
    "SNR 0.14": replace(_MEAN, snr=0.14),
}
_ROUTING = RewardWorld(n=1263, slices=True)
ROUTING_WORLDS = {
    "nothing to learn": _ROUTING,
    "nothing to learn, grouped": replace(_ROUTING, noise="grouped"),
    "linear 0.109": replace(_ROUTING, heterogeneity=0.109),
}
_ALIKE = ReaderWorld(scores="binary", activity=0.15, overlap=1.0, lean=10.0, decoding_noise=0.2)
READER_WORLDS = {
    "interchangeable, right/wrong": _ALIKE,
    "interchangeable, graded": ReaderWorld(),
    "stability 0.6": ReaderWorld(activity_stability=0.6, ordinal_stability=0.6, signed_stability=0.6),
}


@dataclass(frozen=True)
class Target:
    about: str
    kind: type[World]
    truth: Callable[[Case], Outcome]
    null: Callable[[Case], bool | None]
    worlds: Mapping[str, World]


def no_mean(case: Case) -> bool:
    return bool(case.world.snr == 0)


def no_pattern(case: Case) -> bool:
    return bool(case.world.heterogeneity == 0)


def no_test(case: Case) -> None:
    return None


def interchangeable(case: Case) -> bool:
    world: ReaderWorld = case.world
    lasting = any(world.stability(name).any() for name in STABILITIES)
    return not (lasting or world.skill_spread or np.ptp(world.activity))


def reliability(geometry: str, case: Case) -> Outcome:
    if interchangeable(case):
        return {"truth": 0.0}
    found = expected_reliability(case.world, geometry, "pooled")
    return {"truth": found.estimate, "truth_se": found.se}


@lru_cache(maxsize=64)
def _shares(world: ReaderWorld) -> dict[str, Outcome]:
    conflict, both, one = pair_counts(fresh_utility(world, POPULATION_QUERIES, "population"))
    shares: dict[str, Outcome] = {}
    for name, part, whole in (("sign_conflict", conflict, both), ("activity_asymmetry", one, one + both)):
        share, size = part.sum() / max(whole.sum(), 1), whole.mean() or 1
        shares[name] = {"truth": share, "truth_se": mean_interval(part - share * whole, None, 0.05).se / size}
    return shares


def _share(name: str, case: Case) -> Outcome:
    return _shares(case.world)[name]


def _reward(about: str, truth: Callable[[Case], float], *, routing: bool) -> Target:
    null, worlds = (no_pattern, ROUTING_WORLDS) if routing else (no_mean, MEAN_WORLDS)
    return Target(about, RewardWorld, lambda case: {"truth": truth(case)}, null, worlds)


TARGETS = {
    "mean": _reward("the mean effect", lambda case: case.truth.mean, routing=False),
    "snr": _reward("the SNR", lambda case: case.truth.snr, routing=False),
    "heterogeneity": _reward("the heterogeneity", lambda case: case.truth.heterogeneity, routing=True),
    "best_gain": _reward("the best gain over random", lambda case: case.truth.best_gain(case.budget), routing=True),
    **{
        name: Target(f"{name} reliability", ReaderWorld, partial(reliability, name), interchangeable, READER_WORLDS)
        for name in GEOMETRIES
    },
    **{
        name: Target(name.replace("_", " "), ReaderWorld, partial(_share, name), no_test, READER_WORLDS)
        for name in ("sign_conflict", "activity_asymmetry")
    },
}
