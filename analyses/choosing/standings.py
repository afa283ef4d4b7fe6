"""How the systems stand against each other."""

from dataclasses import dataclass

import numpy as np

from ...core.plans import single
from ...core.records import Estimate
from ..effects.mean import SystemSummary, system_summaries
from ..inference.intervals import mean_interval
from .breakdown import p95_latency
from .goals import Goal
from .priced_systems import PricedSystems


@dataclass(frozen=True, repr=False)
class Standing(SystemSummary):
    """A system beside the others.

    Attributes:
        difference, cost_difference: its score and cost less the reference's, paired by example. The intervals hold for
            all systems at once, and the p-values are for one comparison. The reference has None.
        dominated_by: the best system that costs no more and scores no worse on these examples, if there is one.
        shown_dominated: whether that system is shown to score better, allowing for all pairs.
        on_frontier: whether some best fixed mix uses it.
        excluded: whether no plan may call it.
        p95: the time that one of its calls in twenty exceeds, if that is known.
    """

    difference: Estimate | None
    cost_difference: Estimate | None
    dominated_by: str | None
    shown_dominated: bool
    on_frontier: bool
    excluded: bool = False
    p95: Estimate | None = None


def standings(priced: PricedSystems, goal: Goal, alpha: float, *, reference_was_named: bool) -> tuple[Standing, ...]:
    """Return each system's standing, from the cheapest to the dearest."""
    table = priced.table
    count = len(table.systems)
    of_any_pair = alpha / (count * (count - 1) / 2)
    # A reference that was picked for its score could have been any system, so every pair counts.
    level = alpha / (count - 1) if reference_was_named else of_any_pair

    def lead(system: int, other: int, error_rate: float) -> Estimate:
        return table.possible_gain(priced.lead(system, other, error_rate))

    found = []
    summaries = system_summaries(table, alpha)
    for system in np.argsort(priced.mean_costs, kind="stable").tolist():
        difference = None
        cost_difference = None
        if system != goal.reference:
            difference = lead(system, goal.reference, level).times(-1 if goal.lower_is_better else 1)
            extra_cost = priced.costs[:, system] - priced.costs[:, goal.reference]
            cost_difference = mean_interval(extra_cost, priced.groups, level)
        better = _dominating(priced, system)
        found.append(
            Standing(
                **vars(summaries[system]),
                difference=difference,
                cost_difference=cost_difference,
                dominated_by=None if better is None else table.systems[better],
                shown_dominated=better is not None and lead(better, system, of_any_pair).positive,
                on_frontier=system in priced.hull,
                excluded=system in priced.excluded,
                p95=p95_latency(priced, single(table, system), alpha),
            )
        )
    return tuple(found)


def _dominating(priced: PricedSystems, system: int) -> int | None:
    extra_score = priced.mean_scores - priced.mean_scores[system]
    extra_cost = priced.mean_costs - priced.mean_costs[system]
    dominates = (extra_score >= 0) & (extra_cost <= 0) & ((extra_score > 0) | (extra_cost < 0))
    dominates[list(priced.excluded)] = False
    return int(np.argmax(np.where(dominates, extra_score, -1))) if dominates.any() else None
