"""The best single system, and the best fixed mix of two, that is shown to meet a goal."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..inference.intervals import mean_interval
from ..inference.worst_case import MeanLimits
from .goals import Goal, least_limit
from .priced_systems import PricedSystems

#: Shares are whole numbers of this many parts.
_PARTS = 100


def contenders(priced: PricedSystems, spend: float, alpha: float) -> int:
    """Return how many systems are not shown to be a worse buy than those of the best fixed mix at this spend."""
    gains = [priced.over_best_mix(priced.systems[at], spend) for at in priced.allowed]
    return sum(not mean_interval(gain, priced.groups, alpha / len(gains)).negative for gain in gains)


@dataclass(frozen=True, eq=False)
class Mixes:
    """The fixed plans for a goal. A `level` is the error rate of each one-sided test."""

    priced: PricedSystems
    goal: Goal

    @cached_property
    def margins(self) -> list[list[MeanLimits]]:
        """Each allowed system's margins, if it is used alone."""
        return [self.goal.margins(self.priced, self.priced.systems[at]) for at in self.priced.allowed]

    @property
    def _alone(self) -> Floats:
        """(allowed, k) the shares of each allowed system alone."""
        return np.eye(len(self.priced.systems))[self.priced.allowed]

    def best_single(self, level: float, times_the_rows: float = 1.0) -> Floats | None:
        """Return the shares (k,) of the best system that meets the goal alone, if any does."""
        return self._best(self._alone[self._limits(level, times_the_rows).min(axis=1) >= 0])

    def best_mix(self, level: float, times_the_rows: float = 1.0) -> Floats | None:
        """Return the shares (k,) of the best mix of two systems that meets the goal.

        The systems' own limits, mixed, pick the pair. The mix's limits are tighter than those, and settle its shares.
        """
        guess = self._best(self._mixes_passing_on_mixed_limits(self._limits(level, times_the_rows)))
        if guess is None or np.count_nonzero(guess) == 1:
            return None
        safe, wanted = sorted(np.flatnonzero(guess).tolist(), key=lambda at: self._standing(np.eye(len(guess))[at]))

        def mix(parts: int) -> Floats:
            shares = np.zeros(len(guess))
            shares[[safe, wanted]] = (_PARTS - parts) / _PARTS, parts / _PARTS
            return shares

        def passes(parts: int) -> bool:
            margins = self.goal.margins(self.priced, self.priced.mixed(mix(parts)))
            return least_limit(margins, level, times_the_rows) >= 0

        passing, failing = round(guess[wanted] * _PARTS), _PARTS
        if not passes(passing):
            passing, failing = 0, passing
        while failing - passing > 1:
            middle = (passing + failing) // 2
            passing, failing = (middle, failing) if passes(middle) else (passing, middle)
        return mix(passing) if passing else None

    def in_doubt(self, alpha: float, to_beat: float) -> int:
        """Return how many systems may or may not meet the goal alone, of those with more merit than `to_beat`."""
        level = alpha / len(self.margins)
        count = 0
        for margins, shares in zip(self.margins, self._alone, strict=True):
            if self._standing(shares)[0] > to_beat:
                shown_to_meet = least_limit(margins, level) >= 0
                shown_to_miss = any(each.upper(level) < 0 for each in margins)
                count += not (shown_to_meet or shown_to_miss)
        return count

    def _limits(self, level: float, times_the_rows: float) -> Floats:
        """Return (k, m) the lower limit of each system's margins."""
        return np.array([[each.lower(level, times_the_rows) for each in margins] for margins in self.margins])

    def _mixes_passing_on_mixed_limits(self, limits: Floats) -> Floats:
        """Return (any, k) for each pair of systems, the two outermost mixes whose mixed `limits` (k, m) pass."""
        alone = self._alone
        steps = np.arange(_PARTS + 1) / _PARTS
        found = [alone[:0]]
        for first in range(len(limits)):
            mixed = np.multiply.outer(steps, limits[:first]) + np.multiply.outer(1 - steps, limits[[first]])
            passes = mixed.min(axis=2) >= 0
            others = np.flatnonzero(passes.any(axis=0))
            for place in (passes[:, others].argmax(axis=0), _PARTS - passes[::-1, others].argmax(axis=0)):
                found.append(np.outer(1 - steps[place], alone[first]) + steps[place, None] * alone[others])
        return np.concatenate(found)

    def _standing(self, shares: Floats) -> tuple[Any, Any, Any]:
        """Return the merit of the shares (k,) or (any, k), and what breaks a tie."""
        score: Any = shares @ self.priced.mean_scores
        cost: Any = shares @ self.priced.mean_costs
        return self.goal.merit(score, cost), score, -cost

    def _best(self, mixes: Floats) -> Floats | None:
        return np.asarray(mixes[np.lexsort(self._standing(mixes)[::-1])[-1]]) if len(mixes) else None
