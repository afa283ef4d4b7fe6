"""Noise that is made of a real table's own pairs of scores, around any expected effect.

Rows are sorted into a few levels of noisiness. A drawn row takes the scores of another row of its level, so the way
the noise's size depends on the features is kept, and any real pattern in its mean is lost.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Floats, Ints
from ..generator import Array

_TINY = float(np.finfo(np.float64).eps)


class DonorTable(NamedTuple):
    """The real scores that each row may take, given its expected effect.

    Attributes:
        pairs: (donors, 2) pairs of scores, in runs from the lowest difference to the highest.
        first, size: (rows, 3) where the runs of a row's losses, ties and gains start, and their lengths.
        of_loss, of_gain: (rows,) the chances of a loss and of a gain.
        shift: (rows,) what is added to the second score.
        lowest, highest: the range that shifted scores are moved back into.
    """

    pairs: Array
    first: Array
    size: Array
    of_loss: Array
    of_gain: Array
    shift: Array
    lowest: Array
    highest: Array

    def draw(self, rows: Array, uniform: Array) -> Array:
        """Return the two scores (tables, n, 2) of the `rows` (n,). A higher `uniform` (tables, n) gains more."""
        xp = uniform.__array_namespace__()
        rows = rows[None, :]
        of_loss, of_gain = self.of_loss[rows], self.of_gain[rows]
        loses, gains = uniform < of_loss, uniform >= 1 - of_gain
        as_loss = uniform / xp.maximum(of_loss, _TINY)
        as_tie = (uniform - of_loss) / xp.maximum(1 - of_loss - of_gain, _TINY)
        as_gain = 1 - (1 - uniform) / xp.maximum(of_gain, _TINY)
        quantile = xp.where(loses, as_loss, xp.where(gains, as_gain, as_tie))
        run = xp.where(loses, 0, xp.where(gains, 2, 1))
        size = self.size[rows, run]
        donor = self.first[rows, run] + xp.clip(quantile * size, 0, size - 1).astype(size.dtype)
        base, costly = self.pairs[:, 0][donor], self.pairs[:, 1][donor] + self.shift[rows]
        too_high = xp.maximum(xp.maximum(base, costly) - self.highest, 0)
        too_low = xp.maximum(self.lowest - xp.minimum(base, costly), 0)
        return xp.stack([base - too_high + too_low, costly - too_high + too_low], axis=-1)


class RealNoise(Protocol):
    """A way to draw real scores. Effects are (rows,), with a value for every row of the real table."""

    def within_reach(self, effect: Floats) -> Floats:
        """Return the nearest expected effects that the scores allow."""

    def mean_square(self, effect: Floats) -> Floats:
        """Return each row's expected squared difference of the two scores."""

    def donors(self, effect: Floats) -> DonorTable:
        """Return what each row draws its scores from."""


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


def _donor_table(
    runs: list[tuple[_Donors, _Donors, _Donors]], levels: Ints, chances: Floats, shift: Floats
) -> DonorTable:
    """Return the table of each level's `runs` of losses, ties and gains, with each row's `chances` (2, rows)."""
    in_order = [run.pairs for of_level in runs for run in of_level]
    sizes = np.array([len(pairs) for pairs in in_order])
    first = np.cumsum(sizes) - sizes
    pairs = np.concatenate(in_order)
    return DonorTable(
        pairs=pairs,
        first=first.reshape(-1, 3)[levels],
        size=sizes.reshape(-1, 3)[levels],
        of_loss=chances[0],
        of_gain=chances[1],
        shift=shift,
        lowest=pairs.min(),
        highest=pairs.max(),
    )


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

    def donors(self, effect: Floats) -> DonorTable:
        chances = np.empty((2, len(effect)))
        for number, level in enumerate(self._by_level):
            own = self.levels == number
            chances[:, own] = level.chances(effect[own])
        runs = [(level.losses, level.ties, level.gains) for level in self._by_level]
        return _donor_table(runs, self.levels, chances, shift=np.zeros(len(effect)))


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

    def donors(self, effect: Floats) -> DonorTable:
        """Every row counts as a tie, and draws from its whole level."""
        runs = [(_Donors(level.pairs[:1]), level, _Donors(level.pairs[-1:])) for level in self._by_level]
        means = np.array([level.mean for level in self._by_level])
        return _donor_table(runs, self.levels, np.zeros((2, len(effect))), shift=effect - means[self.levels])
