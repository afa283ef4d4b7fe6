"""The true quantities that an estimator can be held to, and the worlds that suit each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from ...analyses.inference.intervals import mean_interval
from ...analyses.readers.terms import GEOMETRIES
from ...core.arrays import Floats
from ...core.readers import pair_counts
from ..worlds import KINDS
from ..worlds.outputs import WrongWorld, fact, stated
from ..worlds.protocol import World
from ..worlds.readers import POPULATION_QUERIES, ReadersWithTruth, ReaderTruth, ReaderWorld
from ..worlds.rewards import RewardWorld
from ..worlds.systems import SystemWorld
from .method import OWN_TARGET, Case, Outcome

_MEAN = RewardWorld(n=400, features=1)
#: In each set of worlds, the first has nothing to find and the last has a signal.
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
_SYSTEMS = SystemWorld(n=1000, confidence=0.0, cost_spread=0.5)
SYSTEM_WORLDS = {
    "nothing to learn": _SYSTEMS,
    "useful features and confidence": replace(_SYSTEMS, heterogeneity=0.8, confidence=0.6),
}
SHARES = ("sign_conflict", "activity_asymmetry")


@dataclass(frozen=True, kw_only=True)
class Target:
    """A true quantity that an estimator can be held to.

    Attributes:
        truth: gives a case's "truth", and its "truth_se" if that is itself simulated.
        null: whether a rejection on a case is a false alarm, or None if the target has no null.
        worlds: by label, where its estimators are tried unless others are given.
        name: its key in `TARGETS`, if it has one.
    """

    about: str
    kind: str
    truth: Callable[[Case], Outcome]
    null: Callable[[Case], bool | None]
    worlds: Mapping[str, World]
    name: str = OWN_TARGET


def of_built_in_world(kind: str, name: str, case: Case) -> bool:
    """Return the property `name` of the built-in world behind a case, for a null that depends on its settings."""
    holds = getattr(getattr(case.truth, "world", None), name, None)
    if holds is None:
        needed = KINDS[kind].class_name
        raise WrongWorld(f"This method reads the settings of a {needed}. Give one, or choose another method.")
    return bool(holds)


def true_best_gain(case: Case) -> float:
    """Return the most that a policy can gain over random at the case's budget."""
    best = fact(case.truth, "best_gain")
    return float(best(case.budget) if callable(best) else best)


def no_mean(case: Case) -> bool:
    """Return whether the call has no effect on average."""
    return bool(fact(case.truth, "mean") == 0)


def no_pattern(case: Case) -> bool:
    """Return whether the features predict nothing of the effect."""
    return bool(fact(case.truth, "heterogeneity") == 0)


def no_test(case: Case) -> None:
    """Stand for the null of a method that tests nothing."""
    return


def interchangeable(case: Case) -> bool:
    """Return whether the readers differ in nothing that lasts: taste, skill or activity."""
    return bool(fact(case.truth, "interchangeable"))


def true_reliability(geometry: str, case: Case) -> Outcome:
    """Return the expected split-half reliability of a geometry, as a truth. A user's world need not state it."""
    if interchangeable(case):
        return {"truth": 0.0}
    if not isinstance(case.truth, ReaderTruth):
        value = stated(case.truth, geometry)
        return {} if value is None else {"truth": value}
    expected = case.truth.reliability(geometry)
    return {"truth": expected.estimate, "truth_se": expected.se}


def share_counts(utility: Floats) -> dict[str, tuple[Any, Any]]:
    """Return each of `SHARES` as its numerator and denominator by query (queries,)."""
    conflict, both_move, one_moves = pair_counts(utility)
    return {"sign_conflict": (conflict, both_move), "activity_asymmetry": (one_moves, one_moves + both_move)}


def true_share(name: str, case: Case) -> Outcome:
    """Return one of `SHARES` among very many queries, as a truth."""
    if not isinstance(case.truth, ReaderTruth):
        return {"truth": fact(case.truth, name)}
    return _population_shares(case.truth.world)[name]


@lru_cache(maxsize=64)
def _population_shares(world: ReadersWithTruth) -> dict[str, Outcome]:
    truths: dict[str, Outcome] = {}
    for name, (part, whole) in share_counts(world.fresh_utility(POPULATION_QUERIES, "population")).items():
        share = part.sum() / max(whole.sum(), 1)
        se = mean_interval(part - share * whole, None, 0.05).se  # a ratio's, by the delta method
        if whole.any():
            se /= whole.mean()
        truths[name] = {"truth": share, "truth_se": se}
    return truths


def _mean_target(about: str, value: Callable[[Case], float]) -> Target:
    return Target(
        about=about, kind="rewards", truth=lambda case: {"truth": value(case)}, null=no_mean, worlds=MEAN_WORLDS
    )


def _routing_target(about: str, value: Callable[[Case], float]) -> Target:
    return replace(_mean_target(about, value), null=no_pattern, worlds=ROUTING_WORLDS)


_reader_target = partial(Target, kind="readers", worlds=READER_WORLDS)

TARGETS = {
    "mean": _mean_target("the mean effect", lambda case: fact(case.truth, "mean")),
    "snr": _mean_target("the SNR", lambda case: fact(case.truth, "snr")),
    "heterogeneity": _routing_target("the heterogeneity", lambda case: fact(case.truth, "heterogeneity")),
    "best_gain": _routing_target("the best gain over random", true_best_gain),
    "best_saving": Target(
        about="the best saving that keeps enough of the best score",
        kind="systems",
        truth=lambda case: {"truth": case.truth.best_saving(case.keep)},
        null=no_test,
        worlds=SYSTEM_WORLDS,
    ),
    **{
        name: _reader_target(about=f"{name} reliability", truth=partial(true_reliability, name), null=interchangeable)
        for name in GEOMETRIES
    },
    **{
        name: _reader_target(about=name.replace("_", " "), truth=partial(true_share, name), null=no_test)
        for name in SHARES
    },
}
