"""What a plan's means hide: how each segment of the requests fares, and how slow the slowest are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.plans import Outcomes, Plan
from ...core.records import Estimate, Record
from ...core.scores import ScoreTable
from ..inference.worst_case import MeanLimits
from .limits import SLOW_SHARE, SegmentFloor, route_latency
from .priced_systems import PricedSystems
from .values import kept_share

#: A column with more labels than this is not broken down unasked.
MOST_SEGMENTS = 200
#: A smaller segment is called the worst only if it is shown to be harmed, or if all are as small.
_LEAST_NAMED = 30


@dataclass(frozen=True, repr=False)
class Segment(Record):
    """The `n` examples that have the label `name` in a `column`, and a plan's mean `score` on them.

    Attributes:
        kept: that score as a share of the reference's there, which is `reference_score`. None if that means nothing.
        harmed: whether it is shown to keep far less than the plan does overall, allowing for all segments.
    """

    name: str
    n: int
    kept: Estimate | None
    column: str
    score: float
    reference_score: float
    harmed: bool


def categories(table: ScoreTable) -> Iterator["pd.Series[str]"]:
    """Yield the features that are labels, of which there are a few. A number that is only ever 0 or 1 counts too."""
    for name, column in table.features.items():
        is_label = not pd.api.types.is_numeric_dtype(column) or column.isin((0, 1)).all()
        if name not in table.text and is_label and 1 < column.nunique() <= min(MOST_SEGMENTS, len(column) / 2):
            yield column


def segments(priced: PricedSystems, floors: list[SegmentFloor], plan: Outcomes, alpha: float) -> tuple[Segment, ...]:
    """Return the segments of each of the `floors`, from the worst on. One is harmed if it is shown to be below it."""
    table = priced.table
    level = alpha / max(sum(len(floor.names) for floor in floors), 1)
    scores = plan.answered(table.scores)
    found = []
    for floor in floors:
        for name, rows, margin in zip(floor.names, floor.members, floor.margins(priced, plan), strict=True):
            own, reference = scores[rows], table.scores[rows, floor.reference]
            groups = None if priced.groups is None else np.unique(priced.groups[rows], return_inverse=True)[1]
            kept = kept_share(table, own, reference, groups, alpha) if len(rows) > 1 else None
            harmed = kept is not None and margin.upper(level) < 0
            means = (table.in_users_sign(float(each.mean())) for each in (own, reference))
            found.append(Segment(name, len(rows), kept, floor.column, next(means), next(means), harmed))

    def rank(each: Segment) -> tuple[bool, bool, float, float]:
        change = table.in_users_sign(each.score - each.reference_score)
        return not each.harmed, each.n < _LEAST_NAMED, math.inf if each.kept is None else each.kept.estimate, change

    return tuple(sorted(found, key=rank))


def p95_latency(priced: PricedSystems, plan: Plan, alpha: float) -> Estimate | None:
    """Return the time that one request in twenty exceeds, or None if too many times are unknown.

    The interval is that of the share of slow requests, turned into times (Woodruff, 1952).
    """
    if priced.table.latency is None:
        return None
    times: Floats = np.array([route_latency(priced.table, route) for route in plan.by_route])
    chances = np.array(list(plan.by_route.values()))

    def exceeded_by(share: float) -> float:
        taken = chances > 0
        return float(np.quantile(times[taken], 1 - share, weights=chances[taken], method="inverted_cdf"))

    p95 = exceeded_by(SLOW_SHARE)
    slow = MeanLimits.of((chances * (times > p95)).sum(axis=0), priced.groups, lowest=0.0, highest=1.0)
    fewest, most = np.clip(np.array(slow.interval(alpha).ci) + SLOW_SHARE - slow.mean, 0, 1).tolist()
    low, high = exceeded_by(most), exceeded_by(fewest)
    return Estimate(p95, (low, high), se=(high - low) / 4, p_value=0.0) if math.isfinite(high) else None
