"""Noise that is made of a real table's own pairs of scores, around any expected effect.

Rows are sorted into a few levels of noisiness. A drawn row takes the scores of another row of its level, so the way
the noise's size depends on the features is kept, and any real pattern in its mean is lost.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ...core.arrays import Floats, Ints


class RealNoise(Protocol):
    """A way to draw real scores. Effects are (rows,), with a value for every row of the real table."""

    def within_reach(self, effect: Floats) -> Floats:
        """Return the nearest expected effects that the scores allow."""

    def mean_square(self, effect: Floats) -> Floats:
        """Return each row's expected squared difference of the two scores."""

    def draw(self, rows: Ints, effect: Floats, uniform: Floats) -> Floats:
        """Return the two scores (tables, n, 2) of the `rows` (n,). A higher `uniform` (tables, n) gains more."""


@dataclass(frozen=True, eq=False)
class _Donors:
    """Pairs of scores (donors, 2), from the lowest difference to the highest."""

    pairs: Floats

    @staticmethod
    def of(pairs: Floats) -> "_Donors":
        return _Donors(pairs[np.argsort(pairs[:, 1] - pairs[:, 0], kind="stable")])

    @cached_property
    def differences(self) -> Floats:
        return self.pairs[:, 1] - self.pairs[:, 0]

    @cached_property
    def mean(self) -> float:
        return float(self.differences.mean())

    @cached_property
    def mean_square(self) -> float:
        return float(np.mean(self.differences**2))

    def at(self, quantiles: Floats) -> Floats:
        """Return the pairs (..., 2) at these quantiles."""
        count = len(self.pairs)
        return self.pairs[np.clip(quantiles * count, 0, count - 1).astype(np.int64)]


@dataclass(frozen=True, eq=False)
class _Level:
    """The rows of one level where the call lost, tied and gained, and the share of rows that it changed."""

    losses: _Donors
    ties: _Donors
    gains: _Donors
    changed: float

    def chances(self, effect: Floats) -> tuple[Floats, Floats]:
        """Return the chances of a loss and of a gain. Ties keep their share unless the effect is too large for that."""
        loss = -self.losses.mean
        gain = self.gains.mean
        keeping_ties = (effect + self.changed * loss) / (gain + loss)
        of_gain = np.maximum(keeping_ties, np.maximum(effect, 0) / gain)
        return np.maximum((of_gain * gain - effect) / loss, 0), of_gain

    def draw(self, effect: Floats, uniform: Floats) -> Floats:
        of_loss, of_gain = self.chances(effect)
        tiny = np.finfo(np.float64).eps
        as_loss = self.losses.at(uniform / np.maximum(of_loss, tiny))
        as_tie = self.ties.at((uniform - of_loss) / np.maximum(1 - of_loss - of_gain, tiny))
        as_gain = self.gains.at(1 - (1 - uniform) / np.maximum(of_gain, tiny))
        loses = (uniform < of_loss)[..., None]
        gains = (uniform >= 1 - of_gain)[..., None]
        return np.where(loses, as_loss, np.where(gains, as_gain, as_tie))


@dataclass(frozen=True, eq=False)
class Reweighted:
    """Real `pairs` (rows, 2) as they are, with gains made more or less likely than losses. `levels` is (rows,).

    Every score that is drawn is a real one, so right or wrong stays right or wrong.
    """

    pairs: Floats
    levels: Ints

    @cached_property
    def _by_level(self) -> list[_Level]:
        signs = np.sign(self.pairs[:, 1] - self.pairs[:, 0])

        def donors(level: int, sign: int) -> _Donors:
            """Return the level's rows of this sign, or all such rows, or the opposite ones with scores exchanged."""
            for rows in ((signs == sign) & (self.levels == level), signs == sign):
                if rows.any():
                    return _Donors.of(self.pairs[rows])
            return _Donors.of(self.pairs[:, [0, 0]] if sign == 0 else self.pairs[signs == -sign, ::-1])

        return [
            _Level(donors(level, -1), donors(level, 0), donors(level, 1), np.mean(signs[self.levels == level] != 0))
            for level in range(self.levels.max() + 1)
        ]

    def within_reach(self, effect: Floats) -> Floats:
        lowest = np.array([level.losses.mean for level in self._by_level])
        highest = np.array([level.gains.mean for level in self._by_level])
        return np.asarray(effect.clip(lowest[self.levels], highest[self.levels]))

    def mean_square(self, effect: Floats) -> Floats:
        squares = np.empty(len(effect))
        for number, level in enumerate(self._by_level):
            own = self.levels == number
            of_loss, of_gain = level.chances(effect[own])
            squares[own] = of_loss * level.losses.mean_square + of_gain * level.gains.mean_square
        return squares

    def draw(self, rows: Ints, effect: Floats, uniform: Floats) -> Floats:
        drawn = np.empty((*uniform.shape, 2))
        for number, level in enumerate(self._by_level):
            own = self.levels[rows] == number
            drawn[:, own] = level.draw(effect[rows[own]], uniform[:, own])
        return drawn


@dataclass(frozen=True, eq=False)
class Shifted:
    """Real `pairs` (rows, 2) whose difference is moved to the expected effect. It suits continuous scores.

    The two scores stay within the real range, wherever their difference fits into it.
    """

    pairs: Floats
    levels: Ints

    @cached_property
    def _by_level(self) -> list[_Donors]:
        return [_Donors.of(self.pairs[self.levels == level]) for level in range(self.levels.max() + 1)]

    def within_reach(self, effect: Floats) -> Floats:
        return effect

    def mean_square(self, effect: Floats) -> Floats:
        variances = np.array([donors.differences.var() for donors in self._by_level])
        return np.asarray(variances[self.levels] + effect**2)

    def draw(self, rows: Ints, effect: Floats, uniform: Floats) -> Floats:
        drawn = np.empty((*uniform.shape, 2))
        for number, donors in enumerate(self._by_level):
            own = self.levels[rows] == number
            drawn[:, own] = donors.at(uniform[:, own])
            drawn[:, own, 1] += effect[rows[own]] - donors.mean
        too_high = np.maximum(drawn.max(axis=2, keepdims=True) - self.pairs.max(), 0)
        too_low = np.maximum(self.pairs.min() - drawn.min(axis=2, keepdims=True), 0)
        return np.asarray(drawn - too_high + too_low)
