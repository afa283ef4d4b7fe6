"""Split-half reliability: does the geometry on one half of the queries resemble that on the other?"""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.records import TRANSIENT, Record
from .splits import TIE, correlate, distances
from .terms import Terms, square


@dataclass(frozen=True, repr=False)
class Spread(Record):
    """The median over splits, and their 2.5 and 97.5 percentiles. None where no split is defined."""

    median: float | None
    split_range: tuple[float, float] | None

    @staticmethod
    def of(values: Floats) -> "Spread":
        if not len(defined := values[~np.isnan(values)]):
            return Spread(None, None)
        low, middle, high = np.percentile(defined, [2.5, 50, 97.5]).tolist()
        return Spread(middle, (low, high))


@dataclass(frozen=True, repr=False)
class Reliability(Record):
    """Spearman's correlation between the two halves' distances, across reader pairs.

    Attributes:
        reliability: the median over splits. None if no split is defined, and then `note` says why.
        split_range: the middle 95% of splits of this one data set. It is not a confidence interval.
        undefined_splits: splits where a half's geometry is constant or has under three pairs.
        spearman_brown: the reliability to expect of the geometry on all the queries; 0 if none is seen.
        nearest_neighbour: the share of readers with the same nearest reader in both halves. Ties share.
        splits: (n_splits,) each split's correlation.
    """

    reliability: float | None
    split_range: tuple[float, float] | None
    undefined_splits: int
    spearman_brown: float | None
    nearest_neighbour: float | None
    note: str | None
    splits: Floats = field(metadata=TRANSIENT, compare=False)


@lru_cache(maxsize=8)
def _pairs_of(readers: int) -> Ints:
    """(readers - 1, readers) the pairs that each reader is in."""
    index = square(np.arange(readers * (readers - 1) // 2, dtype=np.float64), readers).astype(np.int64)
    return index[~np.eye(readers, dtype=bool)].reshape(readers, -1).T


def _nearest_kept(a: Floats, b: Floats, readers: int) -> float | None:
    def nearest(half: Floats) -> Bools:
        own = half.astype(np.float32)[_pairs_of(readers)]
        return np.asarray(own <= np.fmin.reduce(own, axis=0) + np.float32(TIE))

    x, y = nearest(a), nearest(b)
    choices = x.sum(axis=0, dtype=np.uint16) * y.sum(axis=0, dtype=np.uint16).astype(np.float64)
    known = choices > 0
    return float(np.mean((x & y).sum(axis=0, dtype=np.uint16)[known] / choices[known])) if known.any() else None


def summarise(a: Floats, b: Floats, readers: int | None) -> Reliability:
    """From the halves' distances (pairs, splits). Without `readers`, the rows need not be unordered pairs."""
    splits = correlate(a, b)
    spread, undefined, note = Spread.of(splits), int(np.isnan(splits).sum()), None
    if undefined:
        few = np.sum(~np.isnan(a + b), axis=0)[np.isnan(splits)] < 3
        cause = (
            "fewer than three reader pairs have a distance in both halves"
            if few.mean() >= 0.5
            else "the geometry is constant: every reader pair is equally far apart"
        )
        note = f"Undefined on {undefined:,} of {len(splits):,} splits, because {cause}."
    if spread.median is None:
        return Reliability(None, None, undefined, None, None, note, splits)
    full = 2 * max(spread.median, 0) / (1 + max(spread.median, 0))
    nearest = None if readers is None else _nearest_kept(a, b, readers)
    return Reliability(spread.median, spread.split_range, undefined, full, nearest, note, splits)


def split_reliability(terms: Terms, halves: Bools, aggregate: str, readers: int | None) -> Reliability:
    return summarise(distances(terms, halves, aggregate), distances(terms, ~halves, aggregate), readers)


def balanced_reliability(terms: Terms, halves: Bools, strata: Ints, aggregate: str, readers: int) -> Reliability:
    """Label-balanced: a pair's distance is the mean of its distances in the strata where it has one."""

    def mean_over_strata(half: Bools) -> Floats:
        each = np.array([distances(terms, half & (strata == code)[:, None], aggregate) for code in np.unique(strata)])
        known = (~np.isnan(each)).sum(axis=0)
        return np.where(known > 0, np.nansum(each, axis=0) / np.maximum(known, 1), np.nan)

    return summarise(mean_over_strata(halves), mean_over_strata(~halves), readers)
