"""Differences that come from how two systems' scores were stored: as float32, or with fewer digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.errors import InputError
from ...core.notes import Notes

#: A few roundings to float32 move a number by at most this share of its size.
_FLOAT32_NOISE = 4 * float(np.finfo(np.float32).eps)
#: Such noise must also be under this share of the scores' range, so that 1e9 and 1e9 + 1 still differ.
_NEGLIGIBLE = 1e-4
#: Rounding that moves a score by more than this share of the range is too coarse to tell from a real difference.
_FINE = 0.02
#: Past this share of the range it is no rounding at all, as with scores of 0 or 1, or of 1 to 5.
_COARSE = 0.1
#: Differences up to this many times the largest rounding error are small, and rounding must explain most of them.
_SMALL = 3
_LEAST_EXPLAINED = 0.9
_FEWEST_ROWS = 5
_MOST_ROWS_TRIED = 2000
_MOST_DECIMALS = 12
_SIGNIFICANT_DIGITS = range(2, 8)
_STANDARD_ERRORS = 4


@dataclass(frozen=True, kw_only=True)
class _Precision:
    """A guess that the system at `side`, 0 or 1, was saved with this many decimals or `significant` digits."""

    side: int
    digits: int
    significant: bool

    def described(self, names: Sequence[str]) -> str:
        kind = "significant digits" if self.significant else "decimal places"
        return f"{names[self.side]} to {self.digits} {kind}"

    def steps(self, rewards: Floats) -> Floats:
        """Return (n,) the distance between the numbers that could be saved, at each row's score."""
        if not self.significant:
            return np.full(rewards.shape[1], 10.0**-self.digits)
        size = np.maximum(np.abs(rewards).min(axis=0), 1e-100)
        return np.asarray(10.0 ** (np.floor(np.log10(size)) + 1 - self.digits))

    def explains(self, rewards: Floats) -> Bools:
        """Return (n,) where the two rewards (2, n) differ, and one is the other rounded."""
        saved, full = rewards[[self.side, 1 - self.side]] / self.steps(rewards)
        is_round = np.abs(saved - np.round(saved)) <= 1e-12 * np.abs(saved)
        return np.asarray(is_round & (saved != full) & (np.abs(saved - full) <= 0.5001))


def without_rounding(scores: Floats, systems: Sequence[str], notes: Notes, *, must_differ: bool) -> Floats:
    """Return the scores (n, k) made equal wherever a system's differ from the first one's only by rounding.

    If they `must_differ`, systems that are left with no difference are refused.
    """
    by_system = scores.T.copy()
    for at in range(1, len(systems)):
        rewards = by_system[[0, at]]
        if not np.array_equal(*rewards):
            rounding = Rounding.shown_by(rewards, float(np.ptp(rewards)))
            by_system[[0, at]] = evened = rounding.evened(rewards)
            names = whose_scores(systems, at, must_differ=must_differ)
            rounding.report(notes, names, *rounding.counts(rewards, evened), must_differ=must_differ)
    return by_system.T


def whose_scores(systems: Sequence[str], at: int, *, must_differ: bool) -> Sequence[str]:
    """Return what messages call the first system's scores, and those of the system `at` this place."""
    if must_differ:
        return "the base scores", "the costly scores"
    return [f"the scores of {systems[each]!r}" for each in (0, at)]


def evened_scores(scores: Floats, roundings: Sequence[tuple[int, "Rounding"]]) -> Floats:
    """Return the scores (n, k) without the rounding that is known between each of some systems and the first."""
    by_system = scores.T.copy()
    for at, rounding in roundings:
        by_system[[0, at]] = rounding.evened(by_system[[0, at]])
    return by_system.T


@dataclass(frozen=True)
class Rounding:
    """How two systems' scores were rounded, where they lie within a `spread`.

    Attributes:
        undone: a precision whose errors are fine and even, and so count as no difference.
        suspected: one that explains differences, but is too coarse or too one-sided to be sure of.
    """

    spread: float
    undone: _Precision | None = None
    suspected: _Precision | None = None

    @staticmethod
    def shown_by(rewards: Floats, spread: float) -> "Rounding":
        """Return the rounding that rewards (2, n) show. Only the rows in which they differ matter."""
        evened = Rounding(spread).evened(rewards)
        precision = _likeliest_precision(evened, spread)
        if precision is None:
            return Rounding(spread)
        if _is_fine_and_even(precision, evened[:, precision.explains(evened)], spread):
            return Rounding(spread, undone=precision)
        return Rounding(spread, suspected=precision)

    def reach(self, bounds: Sequence[float]) -> float:
        """Return a difference beyond which this rounding explains none, between scores within these `bounds`."""
        size = max(map(abs, bounds))
        precision = self.undone or self.suspected
        step = 0.0 if precision is None else float(precision.steps(np.full((2, 1), size))[0])
        return max(min(_FLOAT32_NOISE * size, _NEGLIGIBLE * self.spread), step)

    def evened(self, rewards: Floats) -> Floats:
        """Return the rewards (2, n) made equal wherever they differ only by this rounding."""
        noise = np.minimum(_FLOAT32_NOISE * np.abs(rewards).max(axis=0), _NEGLIGIBLE * self.spread)
        evened = _evened(rewards, np.abs(rewards[1] - rewards[0]) <= noise, kept=0)
        if self.undone is None:
            return evened
        return _evened(evened, self.undone.explains(evened), kept=1 - self.undone.side)

    def counts(self, rewards: Floats, evened: Floats) -> tuple[int, int, int]:
        """Return in how many rows the rewards (2, n) were `evened`, still differ, and differ as is suspected."""
        changed = np.count_nonzero((evened != rewards).any(axis=0))
        differing = np.count_nonzero(evened[0] != evened[1])
        explained = 0 if self.suspected is None else np.count_nonzero(self.suspected.explains(evened))
        return int(changed), int(differing), int(explained)

    def report(
        self, notes: Notes, names: Sequence[str], changed: int, differing: int, explained: int, *, must_differ: bool
    ) -> None:
        """Remark on the `counts`. `names` say whose the two systems' scores are."""
        cause = "floating-point numbers" if self.undone is None else self.undone.described(names)
        if differing == 0 and must_differ:
            raise InputError(
                f"There is no difference between the two systems: their scores are the same on every row, but for the "
                f"rounding of {cause}. Check that they come from different systems."
            )
        if self.suspected is not None and explained == differing > 0:
            suspect = self.suspected.described(names)
            message = f"Every difference could come from the rounding of {suspect}. Save both with the same digits."
            notes.caution("scale", message)
        if changed:
            notes.remark(f"In {changed:,} rows the scores differ only by the rounding of {cause}, and count as equal.")


def _evened(rewards: Floats, rows: Bools, *, kept: int) -> Floats:
    """Return the rewards (2, n), with both systems given the score of the one at `kept` in these `rows` (n,)."""
    return np.where(rows, rewards[kept], rewards)


def _likeliest_precision(rewards: Floats, spread: float) -> _Precision | None:
    """Return the precision that explains the most differences, of those that explain nearly all the small ones."""
    differing = rewards[:, rewards[0] != rewards[1]]
    tried = differing[:, :: differing.shape[1] // _MOST_ROWS_TRIED + 1]
    gaps = np.abs(tried[1] - tried[0])
    best = None
    most = _FEWEST_ROWS - 1
    for precision in _precisions():
        largest_errors = precision.steps(tried) / 2
        explained = precision.explains(tried)
        count = int(explained.sum())
        small = np.sum(gaps <= _SMALL * largest_errors)
        if count > most and count >= _LEAST_EXPLAINED * small and largest_errors[explained].max() <= _COARSE * spread:
            best = precision
            most = count
    return best


def _precisions() -> list[_Precision]:
    """Return the precisions to try, the finest first, so that it wins a tie."""
    decimals = [(digits, False) for digits in range(_MOST_DECIMALS, -1, -1)]
    significant = [(digits, True) for digits in reversed(_SIGNIFICANT_DIGITS)]
    kinds = decimals + significant
    return [_Precision(side=side, digits=digits, significant=kind) for digits, kind in kinds for side in (0, 1)]


def _is_fine_and_even(precision: _Precision, rounded: Floats, spread: float) -> bool:
    """Return whether the rewards (2, n) that a precision explains are finely rounded, and as much up as down.

    Over different scores, rounding errors are near uniform about zero. A small real gain leans one way.
    """
    distinct = np.unique(rounded, axis=1)
    steps = precision.steps(distinct)
    errors = (distinct[1] - distinct[0]) / steps
    standard_error = np.sqrt(1 / 12 / len(errors))
    return bool(steps.max() / 2 <= _FINE * spread and abs(errors.mean()) <= _STANDARD_ERRORS * standard_error)
