"""Spending a budget on the highest scores."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats


@dataclass(frozen=True)
class Cutoff:
    """Call above `threshold`, and on the share `tie_share` of the rows exactly at it."""

    threshold: float
    tie_share: float

    def calls(self, scores: Floats) -> Floats:
        """Return the chance of calling on each row (n,), given its score (n,)."""
        chance = np.where(scores > self.threshold, 1.0, 0.0)
        chance[scores == self.threshold] = self.tie_share
        return chance


def cutoff(scores: Floats, budget: float, *, only_helpful: bool = False) -> Cutoff:
    """Return the cutoff that calls on exactly the share `budget` of `scores` (n,), ties sharing what is left.

    With `only_helpful` the budget is a cap, and a row whose predicted effect is not positive is never called.
    """
    return cutoff_of_sorted(np.sort(scores), budget, only_helpful=only_helpful)


def cutoff_of_sorted(ordered: Floats, budget: float, *, only_helpful: bool = False) -> Cutoff:
    """Return the `cutoff` of scores (n,) that are in rising order."""
    count = len(ordered)
    wanted_calls = budget * count
    if only_helpful and count - np.searchsorted(ordered, 0, side="right") <= wanted_calls:
        return Cutoff(threshold=0.0, tie_share=0.0)
    rows_reached = min(max(math.ceil(wanted_calls), 1), count)
    threshold = float(ordered[count - rows_reached])
    below = np.searchsorted(ordered, threshold)
    not_above = np.searchsorted(ordered, threshold, side="right")
    calls_left = wanted_calls - (count - not_above)
    return Cutoff(threshold=threshold, tie_share=float(calls_left / (not_above - below)))


def top_share(scores: Floats, budget: float) -> Floats:
    """Return the chance of calling on each row (n,) when the highest scores go first. Its mean is `budget`."""
    return cutoff(scores, budget).calls(scores)
