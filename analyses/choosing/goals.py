"""What a user may ask of a plan, and what a plan scores, costs, keeps and saves.

Each goal has something that must be shown, and something to make the most of.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.arrays import Ints
from ...core.plans import Outcomes
from ...core.records import Estimate, Record
from ...core.summary import Values, summarise
from ..inference.intervals import cautious_interval, mean_interval
from .priced_systems import PricedSystems

#: A more complex plan must do better by this share of the reference's cost, or of the range of the systems' scores.
_WORTH_THE_TROUBLE = 0.01
_CERTAIN = Estimate(estimate=0.0, ci=(0.0, 0.0), se=0.0, p_value=1.0)


@dataclass(frozen=True)
class Goal(ABC):
    """A `target` as the user gave it, and the place of the `reference` system.

    With `lower_is_better`, the user's scores are losses, and the table holds them with their sign turned.
    """

    name: ClassVar[str]

    target: float
    reference: int
    lower_is_better: bool = False

    @abstractmethod
    def margin(
        self, priced: PricedSystems, plan: Outcomes, alpha: float, *, share_seen: float | None = None
    ) -> Estimate:
        """Return by how much the plan meets the goal. It is shown to, if the interval reaches no lower than zero."""

    def merit(self, score: float, cost: float) -> float:
        """Return how good a plan is that meets the goal with this mean score and cost."""
        return -cost

    def least_step(self, priced: PricedSystems) -> float:
        """Return the gain in merit that justifies a more complex plan."""
        return _WORTH_THE_TROUBLE * float(priced.mean_costs[self.reference])


@dataclass(frozen=True)
class Keep(Goal):
    """The cheapest plan that keeps this share of the reference's score. A loss may grow to the reference's over it."""

    name = "keep"

    def margin(
        self, priced: PricedSystems, plan: Outcomes, alpha: float, *, share_seen: float | None = None
    ) -> Estimate:
        reference = priced.systems[self.reference]
        share = 1 / self.target if self.lower_is_better else self.target
        values = plan.score - reference.score * share
        change = plan.score - reference.score
        if summarise(change).size == 0 and summarise(plan.cost - reference.cost).size == 0:
            mean = summarise(values).mean  # the reference keeps all of its own score
            return Estimate(mean, (mean, mean), se=0.0, p_value=0.0)
        return cautious_interval(
            values, priced.groups, alpha, span=priced.score_range, before_cost=change, share_seen=share_seen
        )


@dataclass(frozen=True)
class Quality(Goal):
    """The cheapest plan whose mean score is at least this."""

    name = "quality"

    def margin(
        self, priced: PricedSystems, plan: Outcomes, alpha: float, *, share_seen: float | None = None
    ) -> Estimate:
        least = -self.target if self.lower_is_better else self.target
        return cautious_interval(
            plan.score - least, priced.groups, alpha, span=priced.score_range, share_seen=share_seen
        )


@dataclass(frozen=True)
class Spend(Goal):
    """The best plan that costs at most this many dollars a request."""

    name = "spend"

    def margin(
        self, priced: PricedSystems, plan: Outcomes, alpha: float, *, share_seen: float | None = None
    ) -> Estimate:
        return mean_interval(-plan.cost + self.target, priced.groups, alpha, share_seen=share_seen)

    def merit(self, score: float, cost: float) -> float:
        return score

    def least_step(self, priced: PricedSystems) -> float:
        return _WORTH_THE_TROUBLE * float(np.ptp(priced.mean_scores))


@dataclass(frozen=True)
class Worth(Goal):
    """The plan that earns most, when a unit of score is worth this many dollars. There is nothing to promise."""

    name = "worth"

    def margin(
        self, priced: PricedSystems, plan: Outcomes, alpha: float, *, share_seen: float | None = None
    ) -> Estimate:
        return _CERTAIN

    def merit(self, score: float, cost: float) -> float:
        return self.target * score - cost


GOALS: dict[str, type[Goal]] = {goal.name: goal for goal in (Keep, Quality, Spend, Worth)}


def lower_limit(value: Estimate, times_the_rows: float = 1.0) -> float:
    """Return the lower end of the interval, or where it would be with more rows if the estimate stayed."""
    if times_the_rows == 1:
        return value.ci[0]
    return float(value.estimate - (value.estimate - value.ci[0]) / times_the_rows**0.5)


@dataclass(frozen=True, repr=False, kw_only=True)
class PlanValue(Record):
    """A plan's means per request.

    Attributes:
        kept: its score as a share of the reference's, or for losses, the reference's loss as a share of its own.
            None if either is not above zero.
        saving: the share of the reference's cost that it saves. None if the reference is free.
        dollars_saved: the same in dollars.
    """

    score: Estimate
    cost: Estimate
    kept: Estimate | None
    saving: Estimate | None
    dollars_saved: Estimate


def plan_value(
    priced: PricedSystems, goal: Goal, plan: Outcomes, alpha: float, *, share_seen: float | None = None
) -> PlanValue:
    """Return the value of a plan, from what it scores and costs on each example."""
    reference = priced.systems[goal.reference]
    groups = priced.groups
    if goal.lower_is_better:
        score = 0.0 - plan.score
        kept = ratio(0.0 - reference.score, score, groups, alpha, share_seen)
    else:
        score = plan.score
        kept = ratio(score, reference.score, groups, alpha, share_seen)
    saved = reference.cost - plan.cost
    return PlanValue(
        score=mean_interval(score, groups, alpha, share_seen=share_seen),
        cost=mean_interval(plan.cost, groups, alpha, share_seen=share_seen),
        kept=kept,
        saving=ratio(saved, reference.cost, groups, alpha, share_seen),
        dollars_saved=mean_interval(saved, groups, alpha, share_seen=share_seen),
    )


def ratio(
    part: Values, whole: Values, groups: Ints | None, alpha: float, share_seen: float | None = None
) -> Estimate | None:
    """Return the ratio of two means (n,) by the delta method, or None if the second is not above zero."""
    whole_mean = summarise(whole).mean
    if whole_mean <= 0:
        return None
    share = summarise(part).mean / whole_mean
    return mean_interval((part - whole * share) / whole_mean + share, groups, alpha, share_seen=share_seen)
