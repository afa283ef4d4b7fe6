"""What a plan scores, costs, keeps and saves, in the user's own sign."""

from dataclasses import dataclass

from ...core.arrays import Ints
from ...core.plans import Outcomes
from ...core.records import Estimate, Record
from ...core.summary import Values, summarise
from ..inference.intervals import mean_interval
from .goals import Goal
from .priced_systems import PricedSystems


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


def plan_value(priced: PricedSystems, goal: Goal, plan: Outcomes, alpha: float) -> PlanValue:
    """Return the value of a plan, from what it scores and costs on each example."""
    reference = priced.systems[goal.reference]
    groups = priced.groups
    if goal.lower_is_better:
        score = 0.0 - plan.score
        kept = ratio(0.0 - reference.score, score, groups, alpha)
    else:
        score = plan.score
        kept = ratio(score, reference.score, groups, alpha)
    saved = reference.cost - plan.cost
    return PlanValue(
        score=mean_interval(score, groups, alpha),
        cost=mean_interval(plan.cost, groups, alpha),
        kept=kept,
        saving=ratio(saved, reference.cost, groups, alpha),
        dollars_saved=mean_interval(saved, groups, alpha),
    )


def ratio(part: Values, whole: Values, groups: Ints | None, alpha: float) -> Estimate | None:
    """Return the ratio of two means (n,) by the delta method, or None if the second is not above zero."""
    whole_mean = summarise(whole).mean
    if whole_mean <= 0:
        return None
    share = summarise(part).mean / whole_mean
    return mean_interval((part - whole * share) / whole_mean + share, groups, alpha)
