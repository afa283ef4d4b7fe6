"""Each system's own score and cost."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.records import Estimate, Record
from ...core.scores import ScoreTable
from ..inference.intervals import cautious_interval


@dataclass(frozen=True, repr=False)
class SystemSummary(Record):
    """A system's mean score per example, and its mean cost if that is known."""

    name: str
    score: Estimate
    cost: Estimate | None


def system_summaries(
    table: ScoreTable, alpha: float, *, lower_is_better: bool = False, share_seen: float | None = None
) -> tuple[SystemSummary, ...]:
    """Return a summary of each system. If `lower_is_better`, the table's scores get their users' sign back."""
    groups = table.group_codes()

    def mean(values: Floats) -> Estimate:
        return cautious_interval(values, groups, alpha, span=float(np.ptp(values)), share_seen=share_seen)

    scores = 0.0 - table.scores if lower_is_better else table.scores
    return tuple(
        SystemSummary(name, mean(scores[:, at]), None if table.costs is None else mean(table.costs[:, at]))
        for at, name in enumerate(table.systems)
    )
