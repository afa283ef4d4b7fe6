"""A score table's numbers and a plan's outcomes as `Values`, which may be in memory or on disk."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from .arrays import Floats
from .parts import Parts, Values
from .plans import Outcomes, Plan
from .scores import ScoreTable


@dataclass(frozen=True, eq=False)
class OutcomeValues:
    """What a plan scores and costs on each example."""

    score: Values
    cost: Values

    @staticmethod
    def held(parts: Parts, plan: Outcomes) -> "OutcomeValues":
        return OutcomeValues(Values.held(parts, plan.score), Values.held(parts, plan.cost))


@dataclass(frozen=True, eq=False)
class PlanColumns:
    """Each system's chance of answering each example, and of being called, as in a `Plan`."""

    answers: Sequence[Values]
    calls: Sequence[Values]

    @staticmethod
    def held(parts: Parts, plan: Plan) -> "PlanColumns":
        return PlanColumns(held_columns(parts, plan.answers), held_columns(parts, plan.calls))


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreColumns:
    """Each system's scores, and its costs if they are known. The fields mean what they do in `ScoreTable`."""

    systems: tuple[str, ...]
    scores: Sequence[Values]
    costs: Sequence[Values] | None
    relative: bool

    @staticmethod
    def of(table: "ScoreTable | ScoreColumns") -> "ScoreColumns":
        if isinstance(table, ScoreColumns):
            return table
        parts = Parts.whole(len(table), table.group_codes())
        costs = None if table.costs is None else held_columns(parts, table.costs)
        return ScoreColumns(
            systems=table.systems, scores=held_columns(parts, table.scores), costs=costs, relative=table.relative
        )

    def __len__(self) -> int:
        return self.parts.n

    @property
    def parts(self) -> Parts:
        return self.scores[0].parts

    @property
    def groups(self) -> int | None:
        """The number of groups, or None if examples are independent."""
        return self.parts.units if self.parts.grouped else None

    @cached_property
    def effects(self) -> list[Values]:
        """Each later system's score less the first system's."""
        return [scores - self.scores[0] for scores in self.scores[1:]]

    @property
    def score_range(self) -> float:
        """The distance from the lowest score to the highest."""
        return max(scores.bounds[1] for scores in self.scores) - min(scores.bounds[0] for scores in self.scores)

    def with_cost(self, cost: float) -> "ScoreColumns":
        """Return two systems' columns, with the base system free and one `cost` for every costly call."""
        free = self.scores[0] * 0.0 + 0.0
        return replace(self, costs=[free, free + cost])

    def alone(self, system: int) -> OutcomeValues:
        """Return what one system scores and costs."""
        assert self.costs is not None
        return OutcomeValues(self.scores[system], self.costs[system])

    def outcomes(self, answers: Sequence[Values | float], calls: Sequence[Values | float]) -> OutcomeValues:
        """Return what a plan scores and costs, from each system's chance of answering and of being called."""
        assert self.costs is not None
        return OutcomeValues(_weighted(self.scores, answers), _weighted(self.costs, calls))


def held_columns(parts: Parts, matrix: Floats) -> list[Values]:
    """Return each column of a matrix (n, k) that is in memory."""
    return [Values.held(parts, column) for column in matrix.T]


def _weighted(columns: Sequence[Values], weights: Sequence[Values | float]) -> Values:
    pairs = zip(columns, weights, strict=True)
    return reduce(operator.add, [column * weight for column, weight in pairs if weight != 0])
