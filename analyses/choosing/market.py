"""A table of priced systems, and the best that can be done with it by mixing them at random."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.parts import Parts, Values
from ...core.plans import Outcomes
from ...core.score_columns import OutcomeValues, ScoreColumns
from ...core.scores import ScoreTable

#: A gain below this share of the range of the scores comes from rounding.
_ROUNDING = 1e-12


class FixedMixes(ABC):
    """What can be done by mixing systems at random, which depends only on their means."""

    @property
    @abstractmethod
    def mean_scores(self) -> Floats:
        """(k,) each system's mean score."""

    @property
    @abstractmethod
    def mean_costs(self) -> Floats:
        """(k,) each system's mean cost."""

    @cached_property
    def hull(self) -> list[int]:
        """The systems that the best fixed mixes use, from the cheapest to the best."""
        return upper_hull(self.mean_costs, self.mean_scores)

    @property
    def best(self) -> int:
        """The system with the highest mean score, and of several the cheapest."""
        return self.hull[-1]

    def best_mix(self, spend: float) -> tuple[Floats, float]:
        """Return the shares (k,) that score most for at most this spend, and the score that a dollar more would add."""
        shares = np.zeros(len(self.mean_costs))
        above = int(np.searchsorted(self.mean_costs[self.hull], spend))
        if above in (0, len(self.hull)):
            shares[self.hull[0] if above == 0 else self.best] = 1
            return shares, 0.0
        cheap = self.hull[above - 1]
        dear = self.hull[above]
        extra_cost = self.mean_costs[dear] - self.mean_costs[cheap]
        shares[dear] = (spend - self.mean_costs[cheap]) / extra_cost
        shares[cheap] = 1 - shares[dear]
        return shares, float((self.mean_scores[dear] - self.mean_scores[cheap]) / extra_cost)


@dataclass(frozen=True, eq=False)
class Market(FixedMixes):
    """A score table whose costs are dollars."""

    table: ScoreTable

    @property
    def costs(self) -> Floats:
        """(n, k) each call's cost."""
        assert self.table.costs is not None
        return self.table.costs

    @cached_property
    def groups(self) -> Ints | None:
        """(n,) each example's group, or None if examples are independent."""
        return self.table.group_codes()

    @cached_property
    def mean_scores(self) -> Floats:
        """(k,) each system's mean score."""
        return np.asarray(self.table.scores.mean(axis=0))

    @cached_property
    def mean_costs(self) -> Floats:
        """(k,) each system's mean cost."""
        return np.asarray(self.costs.mean(axis=0))

    @cached_property
    def score_range(self) -> float:
        """The distance from the lowest score to the highest."""
        return float(np.ptp(self.table.scores))

    def alone(self, system: int) -> Outcomes:
        """Return what one system scores and costs on each example."""
        return Outcomes(self.table.scores[:, system], self.costs[:, system])

    def values(self, plan: Outcomes) -> OutcomeValues:
        """Return a plan's outcomes with their groups, as intervals take them."""
        return OutcomeValues.held(self._parts, plan)

    @cached_property
    def _parts(self) -> Parts:
        return Parts.whole(len(self.table), self.groups)

    def mixed(self, shares: Floats) -> Outcomes:
        """Return the same for a fixed mix with these shares (k,)."""
        return Outcomes(self.table.scores @ shares, self.costs @ shares)

    def over_best_mix(self, plan: Outcomes) -> Floats:
        """Return (n,) the plan's gain over the best fixed mix of equal spend."""
        shares, rate = self.best_mix(float(plan.cost.mean()))
        return np.asarray(_gain_over(plan, self.mixed(shares), rate))


@dataclass(frozen=True, eq=False)
class ColumnMarket(FixedMixes):
    """The same market, from `columns` that need not be in memory."""

    columns: ScoreColumns

    @cached_property
    def mean_scores(self) -> Floats:
        return np.array([scores.mean for scores in self.columns.scores])

    @cached_property
    def mean_costs(self) -> Floats:
        assert self.columns.costs is not None
        return np.array([costs.mean for costs in self.columns.costs])

    def over_best_mix(self, plan: OutcomeValues) -> Values:
        """Return the plan's gain on each example over the best fixed mix of equal spend."""
        shares, rate = self.best_mix(plan.cost.mean)
        gain: Values = _gain_over(plan, self.columns.outcomes(shares.tolist(), shares.tolist()), rate)
        if gain.size < _ROUNDING * self.columns.score_range:  # the plan is that very mix
            return gain.map(np.zeros_like)
        return gain


def _gain_over(plan: Any, mix: Any, rate: float) -> Any:
    """Return one set of outcomes less another, as arrays or as `Values`.

    The spends are equal only on these examples, so each example's difference in cost is charged at the mix's `rate`.
    """
    return plan.score - mix.score - (plan.cost - mix.cost) * rate


def upper_hull(costs: Floats, scores: Floats) -> list[int]:
    """Return the places of the points on the rising part of their upper concave hull, from the cheapest up."""
    hull: list[int] = []

    def slope(start: int, end: int) -> float:
        return float((scores[end] - scores[start]) / (costs[end] - costs[start]))

    for point in np.lexsort([-scores, costs]).tolist():
        if hull and scores[point] <= scores[hull[-1]]:
            continue
        while len(hull) > 1 and slope(hull[-2], hull[-1]) <= slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    return hull
