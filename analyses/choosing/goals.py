"""What a user may ask of a plan. Each goal has something that must be shown, and something to make the most of."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...core.arrays import Floats
from ...core.plans import Outcomes
from ...core.records import Estimate
from ...core.summary import summarise
from ..inference.worst_case import MeanLimits
from .limits import Limit, SegmentFloor, lead_range
from .priced_systems import PricedSystems

#: A more complex plan must do better by this share of the reference's cost, or of the range of the systems' scores.
_WORTH_THE_TROUBLE = 0.01


@dataclass(frozen=True)
class Goal(ABC):
    """A `target` as the user gave it, and the place of the `reference` system.

    With `lower_is_better`, the user's scores are losses, and the table holds them with their sign turned. A goal that
    compares a plan with the reference must also be met against the `rivals`, any of which may truly be the best system.
    The plan must keep any `limits`, and any floor for its `segments`, too. All those tests have to pass, so their
    number needs no allowance.
    """

    name: ClassVar[str]

    target: float
    reference: int
    lower_is_better: bool = False
    rivals: tuple[int, ...] = ()
    limits: tuple[Limit, ...] = ()
    segments: SegmentFloor | None = None

    def margins(self, priced: PricedSystems, plan: Outcomes, protected: Floats | None = None) -> list[MeanLimits]:
        """Return the means that must all be at least zero for the plan to meet the goal, within its limits.

        `protected` has the share of each segment that the plan is known to send to the fallback.
        """
        of_segments = [] if self.segments is None else self.segments.margins(priced, plan, protected)
        return [*self.own_margins(priced, plan), *(each.margin(priced, plan) for each in self.limits), *of_segments]

    @abstractmethod
    def own_margins(self, priced: PricedSystems, plan: Outcomes) -> list[MeanLimits]:
        """Return those of the goal itself."""

    def meanwhile(self, priced: PricedSystems, alpha: float) -> int:
        """Return the system to use if no plan is shown to meet the goal: by default, the one that comes closest."""
        closest = [min(each.mean for each in self.own_margins(priced, priced.systems[at])) for at in priced.allowed]
        return int(priced.allowed[np.argmax(closest)])

    def margin(
        self, priced: PricedSystems, plan: Outcomes, alpha: float, *, share_seen: float | None = None
    ) -> Estimate:
        """Return by how much the plan meets the goal where it is weakest, with half of `alpha` in each tail."""
        intervals = [each.interval(alpha, share_seen) for each in self.margins(priced, plan)]
        return min(intervals, key=lambda each: each.ci[0])

    def merit(self, score: float, cost: float) -> float:
        """Return how good a plan is that meets the goal with this mean score and cost. Arrays will do too."""
        return -cost

    def least_step(self, priced: PricedSystems) -> float:
        """Return the gain in merit that justifies a more complex plan."""
        return _WORTH_THE_TROUBLE * float(priced.mean_costs[self.reference])

    @property
    def _compared_with(self) -> list[int]:
        return list(dict.fromkeys([self.reference, *self.rivals]))


def least_limit(margins: Sequence[MeanLimits], level: float, times_the_rows: float = 1.0) -> float:
    """Return the lowest of the margins' lower limits. The goal is shown to be met if that is at least zero."""
    return min(each.lower(level, times_the_rows) for each in margins)


@dataclass(frozen=True)
class Keep(Goal):
    """The cheapest plan that keeps this share of the reference's score. A loss may grow to the reference's over it."""

    name = "keep"

    def own_margins(self, priced: PricedSystems, plan: Outcomes) -> list[MeanLimits]:
        share = 1 / self.target if self.lower_is_better else self.target
        return [_lead(priced, plan, other, share=share) for other in self._compared_with]

    def meanwhile(self, priced: PricedSystems, alpha: float) -> int:
        """Return the dearest system that may be best, since a cheap one may lead by luck."""
        may_be_best = [at for at in priced.may_be_best(alpha) if at not in priced.excluded]
        return max(may_be_best, key=lambda at: priced.mean_costs[at], default=priced.best)


@dataclass(frozen=True)
class Quality(Goal):
    """The cheapest plan whose mean score is at least this."""

    name = "quality"

    def own_margins(self, priced: PricedSystems, plan: Outcomes) -> list[MeanLimits]:
        least = -self.target if self.lower_is_better else self.target
        low, high = priced.possible_scores
        more = priced.reach_of_gaps(plan, None, priced.possible_scores)
        return [
            MeanLimits.of(plan.score - least, priced.groups, lowest=low - least - more, highest=high - least + more)
        ]


@dataclass(frozen=True)
class Spend(Goal):
    """The best plan that costs at most this many dollars a request."""

    name = "spend"

    def own_margins(self, priced: PricedSystems, plan: Outcomes) -> list[MeanLimits]:
        unspent = -plan.cost + self.target
        if plan.shares is not None and (priced.cost_tails[plan.shares > 0] == 1).all():  # the prices are fixed
            return [MeanLimits(summarise(unspent).bounds[1])]
        return [MeanLimits.of(unspent, priced.groups, lowest=self.target - priced.dearest_call(plan))]

    def merit(self, score: float, cost: float) -> float:
        return score

    def least_step(self, priced: PricedSystems) -> float:
        return _WORTH_THE_TROUBLE * float(np.ptp(priced.mean_scores))


@dataclass(frozen=True)
class Worth(Goal):
    """The plan that earns most, and no less than the reference, when a unit of score is worth this many dollars."""

    name = "worth"

    def own_margins(self, priced: PricedSystems, plan: Outcomes) -> list[MeanLimits]:
        return [_lead(priced, plan, other, worth=self.target) for other in self._compared_with]

    def merit(self, score: float, cost: float) -> float:
        return self.target * score - cost

    def meanwhile(self, priced: PricedSystems, alpha: float) -> int:
        """Return the system that earns most, since the worth already prices the risk."""
        earnings = self.target * priced.mean_scores - priced.mean_costs
        return int(priced.allowed[earnings[priced.allowed].argmax()])


GOALS: dict[str, type[Goal]] = {goal.name: goal for goal in (Keep, Quality, Spend, Worth)}


def _lead(
    priced: PricedSystems, plan: Outcomes, system: int, *, share: float = 1.0, worth: float | None = None
) -> MeanLimits:
    """Return the plan's score less a `share` of the system's, or with a `worth`, its earnings less the system's."""
    other = priced.systems[system]
    changes = plan.score - other.score
    saved = other.cost - plan.cost
    lead = plan.score - other.score * share if worth is None else changes * worth + saved
    if plan.shares is None:
        shared_calls = float(summarise(changes).size == 0 and summarise(saved).size == 0)
    else:
        shared_calls = float(plan.shares[system])
    if shared_calls == 1:  # a system keeps all of its own score
        return MeanLimits(max(summarise(lead).mean, 0.0))

    scale = priced.possible_scores
    low, high = lead_range(scale, share, shared_calls, priced.reach_of_gaps(plan, system, scale))
    if worth is not None and math.isfinite(low):
        low, high = (worth * end + summarise(saved).mean for end in (low, high))
    limits = MeanLimits.of(lead, priced.groups, lowest=low, highest=high, changes=changes)
    if worth is None:
        return limits
    # A runaway call to the system itself costs both sides alike, so only the plan's other calls can lose by one.
    other_calls = plan
    if plan.shares is not None:
        other_shares = plan.shares.copy()
        other_shares[system] = 0
        other_calls = priced.mixed(other_shares)
    runaway = priced.dearest_call(other_calls) - summarise(other_calls.cost).mean
    return replace(limits, below=max(limits.below, runaway))
