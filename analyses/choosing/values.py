"""What a plan scores, costs, keeps and saves, in the user's own sign."""

from dataclasses import dataclass

from ...core.arrays import Floats, Ints
from ...core.parts import Values
from ...core.plans import Outcomes
from ...core.records import Estimate, Record
from ...core.score_columns import OutcomeValues
from ..inference.intervals import mean_interval
from .goals import Goal
from .market import Market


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


def plan_value(market: Market, goal: Goal, plan: Outcomes, alpha: float) -> PlanValue:
    """Return the value of a plan, from what it scores and costs on each example."""
    return value_beside(market.values(plan), market.values(market.alone(goal.reference)), goal, alpha)


def value_beside(plan: OutcomeValues, reference: OutcomeValues, goal: Goal, alpha: float) -> PlanValue:
    """Return the value of a plan, beside the goal's `reference` system on the same examples."""
    if goal.lower_is_better:
        score = -plan.score
        kept = ratio(-reference.score, score, None, alpha)
    else:
        score = plan.score
        kept = ratio(score, reference.score, None, alpha)
    saved = reference.cost - plan.cost
    return PlanValue(
        score=mean_interval(score, None, alpha),
        cost=mean_interval(plan.cost, None, alpha),
        kept=kept,
        saving=ratio(saved, reference.cost, None, alpha),
        dollars_saved=mean_interval(saved, None, alpha),
    )


def ratio(part: Floats | Values, whole: Floats | Values, groups: Ints | None, alpha: float) -> Estimate | None:
    """Return the ratio of two means (n,) by the delta method, or None if the second is not above zero."""
    part = Values.of(part, groups)
    whole = Values.of(whole, groups)
    if whole.mean <= 0:
        return None
    share = part.mean / whole.mean
    return mean_interval((part - whole * share) / whole.mean + share, None, alpha)
