"""Comparing a router with someone else's choices or scores, at equal spend."""

import numpy as np
import pandas as pd

from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.inference.intervals import mean_interval
from ...core.arrays import Floats
from ...core.cells import matches
from ...core.plans import Outcomes, Plan, router
from ...core.values import refuse, to_labels, try_numbers
from ...serving.cutoff import top_share
from .promises import PlanOnRows
from .result import Rivalry

_HALVINGS = 40


def rivalry(found: PlanOnRows, theirs: Outcomes, name: str) -> Rivalry:
    """Return the paired differences. Each plan is first set against the best fixed mix of its own spend."""
    priced, ours = found.priced, found.plan
    gain, score, cost = (
        mean_interval(values, priced.groups, found.alpha, share_seen=found.share_seen)
        for values in (
            priced.over_best_mix(ours) - priced.over_best_mix(theirs),
            ours.score - theirs.score,
            ours.cost - theirs.cost,
        )
    )
    return Rivalry(name=name, gain=gain, score=score.times(priced.table.in_users_sign(1.0)), cost=cost)


def plan_in_column(priced: PricedSystems, column: "pd.Series[str]", spend: float) -> Plan:
    """Return the plan in a column of systems' names, or of scores that are higher where the dearer system is wanted.

    Of two systems, true and false, or 1 and 0, are choices of the dearer and of the cheaper.
    """
    costs = priced.costs
    systems = list(priced.table.systems)
    labels = to_labels(column)
    places = {label: matches(systems, label) for label in set(labels)}
    is_name = np.array([len(places[label]) == 1 for label in labels])
    numbers, _ = try_numbers(column)
    if is_name.all():
        return router(np.eye(len(systems))[[places[label][0] for label in labels]])
    unreadable = ~is_name if is_name.any() else ~np.isfinite(numbers)
    refuse(column, unreadable, "is neither a system nor a number", "Give every example a system's name, or a score.")

    cheap, dear = _pair_around(priced, spend)
    is_choice = len(systems) == 2 and np.isin(numbers, (0, 1)).all()
    wants_dear = numbers if is_choice else _top_within(numbers, costs[:, cheap], costs[:, dear], spend)
    chances = np.zeros(costs.shape)
    chances[:, cheap] = 1 - wants_dear
    chances[:, dear] += wants_dear
    return router(chances)


def _pair_around(priced: PricedSystems, spend: float) -> tuple[int, int]:
    """Return the cheaper and the dearer system that the best fixed mix of this spend is between."""
    hull = priced.hull
    if len(priced.mean_costs) == 2 or len(hull) == 1:
        by_cost = np.argsort(priced.mean_costs, kind="stable")
        return int(by_cost[0]), int(by_cost[-1])
    above = int(np.clip(np.searchsorted(priced.mean_costs[hull], spend), 1, len(hull) - 1))
    return hull[above - 1], hull[above]


def _top_within(scores: Floats, cheap: Floats, dear: Floats, spend: float) -> Floats:
    """Return (n,) the chance of the dearer system, when the highest scores get it until the spend is reached."""
    low = 0.0
    high = 1.0
    for _ in range(_HALVINGS):
        share = (low + high) / 2
        if np.mean(cheap + top_share(scores, share) * (dear - cheap)) > spend:
            high = share
        else:
            low = share
    return top_share(scores, low)
