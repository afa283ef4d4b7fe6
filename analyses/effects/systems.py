"""Each system's own score and cost."""

from dataclasses import dataclass

from ...core.parts import Values
from ...core.records import Estimate, Record
from ...core.score_columns import ScoreColumns
from ...core.scores import ScoreTable
from ..inference.intervals import cautious_interval


@dataclass(frozen=True, repr=False)
class SystemSummary(Record):
    """A system's mean score per example, and its mean cost if that is known."""

    name: str
    score: Estimate
    cost: Estimate | None


def system_summaries(
    table: ScoreTable | ScoreColumns, alpha: float, *, lower_is_better: bool = False, share_seen: float | None = None
) -> tuple[SystemSummary, ...]:
    """Return a summary of each system. If `lower_is_better`, the table's scores get their users' sign back."""
    columns = ScoreColumns.of(table)

    def mean(values: Values) -> Estimate:
        return cautious_interval(values, None, alpha, span=values.span, share_seen=share_seen)

    scores = [-each for each in columns.scores] if lower_is_better else columns.scores
    return tuple(
        SystemSummary(name, mean(scores[at]), None if columns.costs is None else mean(columns.costs[at]))
        for at, name in enumerate(columns.systems)
    )
