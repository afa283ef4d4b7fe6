"""Each system's own score and cost."""

from dataclasses import dataclass

from ...core.records import Estimate, Record
from ...core.scores import ScoreTable
from ...core.summary import Values
from ..inference.intervals import cautious_interval


@dataclass(frozen=True, repr=False)
class SystemSummary(Record):
    """A system's mean score per example, and its mean cost if that is known."""

    name: str
    score: Estimate
    cost: Estimate | None


def system_summaries(table: ScoreTable, alpha: float, *, share_seen: float | None = None) -> tuple[SystemSummary, ...]:
    """Return a summary of each system, with its score in the user's sign."""

    def mean(values: Values) -> Estimate:
        summary = table.summary(values)
        return cautious_interval(summary, None, alpha, span=summary.span, share_seen=share_seen)

    summaries = []
    for at, name in enumerate(table.systems):
        own = table.alone(at)
        cost = None if table.costs is None else mean(own.cost)
        summaries.append(SystemSummary(name, mean(table.in_users_sign(own.score)), cost))
    return tuple(summaries)
