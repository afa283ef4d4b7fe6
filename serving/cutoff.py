"""Spending a budget on the highest scores."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats


@dataclass(frozen=True)
class Cutoff:
    """Call above `threshold`, and on the share `tie_share` of the rows exactly at it."""

    threshold: float
    tie_share: float

    def calls(self, scores: Floats) -> Floats:
        """(n,) the chance of calling on each row."""
        return np.where(scores == self.threshold, self.tie_share, scores > self.threshold)


def cutoff(scores: Floats, budget: float, *, only_helpful: bool = False) -> Cutoff:
    """The cutoff that calls on exactly the share `budget` of `scores` (n,), ties sharing what is left.

    With `only_helpful` the budget is a cap, and a row whose predicted effect is not positive is never called.
    """
    wanted = budget * len(scores)
    if only_helpful and np.sum(scores > 0) <= wanted:
        return Cutoff(0.0, 0.0)
    at = len(scores) - min(max(int(np.ceil(wanted)), 1), len(scores))
    threshold = float(np.partition(scores, at)[at])
    return Cutoff(threshold, float((wanted - np.sum(scores > threshold)) / np.sum(scores == threshold)))


def top_share(scores: Floats, budget: float) -> Floats:
    """(n,) the chance of calling on each row. Its mean is `budget`."""
    return cutoff(scores, budget).calls(scores)
