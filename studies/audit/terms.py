"""The user's own terms for an audit: what the two systems are called, and the units of their scores."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.amounts import change_between, percent_between, roughly, score_between
from ...core.records import Estimate
from ...core.scores import BASE, COSTLY, ScoreTable

#: The names that a table gives two systems which the user did not name.
_UNNAMED = ("base", "costly")


@dataclass(frozen=True)
class Terms:
    """Writes scores and gains. Answers that are right or wrong are given `in_points`, which are percentage points."""

    base: str = "the base system"
    costly: str = "the costly system"
    in_points: bool = False
    lower_is_better: bool = False

    @staticmethod
    def of(table: ScoreTable) -> "Terms":
        """Return the terms of a table of two systems."""
        scores = table.in_users_sign(table.scores)
        right_or_wrong = (-1, 0, 1) if table.relative else (0, 1)
        units = Terms(in_points=bool(np.isin(scores, right_or_wrong).all()), lower_is_better=table.lower_is_better)
        if tuple(table.systems) == _UNNAMED:
            return units
        return replace(units, base=table.systems[BASE], costly=table.systems[COSTLY])

    def score(self, value: Estimate) -> str:
        """Return a system's mean score with its interval, such as "80.6% [79.9, 81.2]"."""
        return percent_between(value, decimals=1) if self.in_points else score_between(value)

    def gain(self, value: Estimate) -> str:
        """Return a gain with its interval, such as "+12.5 points [+11.7, +13.3]"."""
        if self.in_points:
            return change_between(value.times(100), unit=" points", decimals=1)
        return change_between(value)

    def size(self, value: Estimate) -> str:
        """Return how large a gain or a loss is, without its sign or its interval, such as "12.5 points"."""
        if self.in_points:
            return self.amount(abs(value.estimate))
        return roughly(value).removeprefix("-")

    def amount(self, value: float) -> str:
        """Return an amount of score that has no interval, such as a cost or a limit."""
        if not self.in_points:
            return f"{value:.3g}"
        points = 100 * value
        return f"{points:.1f} points" if abs(points) >= 0.1 else f"{points:.1g} points"
