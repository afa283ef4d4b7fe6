"""The best single system, and the best fixed mix, that is shown to meet a goal.

Each system gets a lower limit for its margin, and the limits hold for all of them at once. A mix's margin is the mix
of its systems' margins, so the limits then hold for every mix, however it was picked.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...core.arrays import Floats
from ...core.records import Estimate
from ..inference.intervals import mean_interval
from .goals import Goal, lower_limit
from .priced_systems import PricedSystems

#: Shares are rounded, on the safe side, to this many parts.
_PARTS = 100


def contenders(priced: PricedSystems, alpha: float) -> list[int]:
    """Return the systems that are not shown to be worse than a fixed mix of the same cost."""
    gains = [priced.over_best_mix(priced.systems[system]) for system in range(len(priced.mean_costs))]
    shown_worse = [mean_interval(gain, priced.groups, alpha / len(gains)).negative for gain in gains]
    return [system for system, worse in enumerate(shown_worse) if system in priced.hull or not worse]


def rivals(priced: PricedSystems, goal: Goal, alpha: float) -> int:
    """Return the number of systems whose luck could make a plan seem to meet the goal."""
    found = set(contenders(priced, alpha))
    if goal.name == "keep":  # the reference cannot fail that goal
        found.discard(goal.reference)
    return len(found)


def level_after_picking(alpha: float, among: float) -> float:
    """Return the error rate of two-sided intervals whose lower ends hold for whichever of several is picked.

    This is Bonferroni's rule on one side, and is never laxer than a plain interval.
    """
    return 2 * alpha / max(among, 2)


@dataclass(frozen=True, eq=False)
class Mixes:
    """The fixed plans for a goal. `margins` has each system's own, at the error rate `level`."""

    priced: PricedSystems
    goal: Goal
    level: float
    margins: tuple[Estimate, ...]

    @staticmethod
    def of(priced: PricedSystems, goal: Goal, level: float) -> "Mixes":
        systems = range(len(priced.mean_costs))
        return Mixes(priced, goal, level, tuple(goal.margin(priced, priced.systems[at], level) for at in systems))

    def best_single(self, times_the_rows: float = 1.0) -> Floats | None:
        """Return the shares (k,) of the best system that meets the goal alone, if any does."""
        alone = np.eye(len(self.margins))
        return self._best(list(alone[self._limits(times_the_rows) >= 0]))

    def best_mix(self, times_the_rows: float = 1.0) -> Floats | None:
        """Return the shares (k,) of the best mix of a system that meets the goal with one that does not."""
        limits = self._limits(times_the_rows)
        mixes = []
        for safe, short in product(np.flatnonzero(limits > 0), np.flatnonzero(limits < 0)):
            parts = math.floor(_PARTS * limits[safe] / (limits[safe] - limits[short]))
            if 0 < parts < _PARTS:
                shares = np.zeros(len(limits))
                shares[short] = parts / _PARTS
                shares[safe] = (_PARTS - parts) / _PARTS
                mixes.append(shares)
        return self._best(mixes)

    def nearest(self) -> Floats:
        """Return the shares (k,) of the one system that comes closest to the goal."""
        return np.asarray(np.eye(len(self.margins))[np.argmax([margin.estimate for margin in self.margins])])

    def _limits(self, times_the_rows: float) -> Floats:
        return np.array([lower_limit(margin, times_the_rows) for margin in self.margins])

    def _best(self, mixes: list[Floats]) -> Floats | None:
        def standing(shares: Floats) -> tuple[float, float, float]:
            score = float(self.priced.mean_scores @ shares)
            cost = float(self.priced.mean_costs @ shares)
            return self.goal.merit(score, cost), score, -cost

        return max(mixes, key=standing, default=None)
