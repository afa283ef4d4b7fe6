"""What a plan scores, costs, keeps and saves."""

import math
from dataclasses import dataclass

from ...core.arrays import Ints
from ...core.plans import Outcomes
from ...core.records import Estimate, Record
from ...core.scores import ScoreTable
from ...core.summary import Values, summarise
from ..effects.mean import mean_cost, mean_score
from ..inference.worst_case import MeanLimits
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


def plan_value(
    priced: PricedSystems, reference: int, plan: Outcomes, alpha: float, *, share_seen: float | None = None
) -> PlanValue:
    """Return the value of a plan beside the `reference` system, from what it scores and costs on each example."""
    table, groups = priced.table, priced.groups
    alone = priced.systems[reference]
    saved = alone.cost - plan.cost
    saving = ratio(saved, alone.cost, groups, alpha, share_seen)
    return PlanValue(
        score=mean_score(table, plan.score, alpha, share_seen),
        cost=mean_cost(table, plan.cost, alpha, share_seen),
        kept=kept_share(table, plan.score, alone.score, groups, alpha, share_seen),
        saving=None if saving is None else saving.within(-math.inf, 1.0),
        dollars_saved=MeanLimits.of(saved, groups).interval(alpha, share_seen),
    )


def kept_share(
    table: ScoreTable,
    own: Values,
    reference: Values,
    groups: Ints | None,
    alpha: float,
    share_seen: float | None = None,
) -> Estimate | None:
    """Return the `kept` of a `PlanValue`, from a plan's scores (n,) and the reference's on some of the table's rows."""
    part, whole = (0.0 - reference, 0.0 - own) if table.lower_is_better else (own, reference)
    kept = ratio(part, whole, groups, alpha, share_seen)
    return kept.within(0.0, math.inf) if kept is not None and table.scale.low == 0 else kept


def ratio(
    part: Values, whole: Values, groups: Ints | None, alpha: float, share_seen: float | None = None
) -> Estimate | None:
    """Return the ratio of two means (n,) by the delta method, or None if the second is not above zero."""
    whole_mean = summarise(whole).mean
    if whole_mean <= 0:
        return None
    share = summarise(part).mean / whole_mean
    return MeanLimits.of((part - whole * share) / whole_mean + share, groups).interval(alpha, share_seen)
