"""How many more examples, or groups, would settle an audit that cannot decide."""

import math
from dataclasses import dataclass

from ...analyses.effects.floors import floor_constant
from ...analyses.inference.intervals import FEW_GROUPS
from ...core.records import Estimate
from ...core.wording import rounded
from .evidence import Evidence

#: A smaller top-up than this share of the sample would rarely change the answer.
_LEAST_GROWTH = 0.25


@dataclass(frozen=True)
class Collection:
    """About how many more `rows`, in how many more `groups`, would reach the `aim`, which is in words."""

    rows: int
    groups: int | None
    aim: str


@dataclass(frozen=True)
class _Need:
    """How many times the sample's size it takes to reach an aim."""

    times: float
    aim: str


def what_to_collect(evidence: Evidence) -> Collection:
    """Return the smallest collection that would settle a question on which the verdict hangs."""
    need = min(_needs(evidence), key=lambda each: each.times)
    growth = max(need.times - 1, _LEAST_GROWTH)
    if evidence.groups is None:
        return Collection(rounded(evidence.n * growth), None, need.aim)
    groups = max(rounded(evidence.groups * growth), FEW_GROUPS - evidence.groups)
    return Collection(rounded(groups * evidence.n / evidence.groups), groups, need.aim)


def _needs(evidence: Evidence) -> list[_Need]:
    alpha = evidence.settings.alpha
    alpha_each = alpha / max(len(evidence.routing.policies), 1)
    if not evidence.always.negative:
        needs = [_to_detect(evidence, "a mean effect", evidence.always, alpha)]
        router = evidence.best_router
        if router is not None and router.vs_never.estimate > 0 and router.vs_never.se > 0:
            needs.append(_to_detect(evidence, "a router's value", router.vs_never, alpha_each))
        return needs
    if evidence.unsettled:
        best = max((each.vs_never for each in evidence.unsettled), key=lambda value: value.estimate)
        return [_to_detect(evidence, "a gain from picking rows", best, alpha_each)]
    times = 1 + _LEAST_GROWTH
    while evidence.room_for_a_router(times) > evidence.margin / math.sqrt(times):
        times *= 1 + _LEAST_GROWTH
    return [_Need(times, "either find a router or rule one out")]


def _to_detect(evidence: Evidence, measure: str, value: Estimate, alpha: float) -> _Need:
    """Plan for the estimate, or for one standard error if that is larger: near zero, N would have no bound."""
    size = max(abs(value.estimate), value.se)
    errors = size / value.se if value.se > 0 else 1.0
    power = evidence.settings.power
    aim = (
        f"detect {measure} of {evidence.terms.amount(size)} with a chance of {power:.0%}, and a smaller one needs more"
    )
    return _Need((floor_constant(alpha, power) / errors) ** 2, aim)
