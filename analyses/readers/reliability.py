"""Split-half reliability: does the geometry on one half of the queries resemble that on the other?"""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.records import TRANSIENT, Record
from .missing import mean_of_defined
from .splits import LEAST_PAIRS, TIE, correlate, distances
from .terms import DistanceTerms, pair_places


@dataclass(frozen=True, repr=False)
class Spread(Record):
    """The median over splits, and their 2.5 and 97.5 percentiles. None where no split is defined."""

    median: float | None
    split_range: tuple[float, float] | None

    @staticmethod
    def of(values: Floats) -> "Spread":
        """Summarise `values` (splits,), in which NaN is undefined."""
        defined = values[~np.isnan(values)]
        if not len(defined):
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
def _pairs_of_each_reader(readers: int) -> Ints:
    """Return the (readers - 1, readers) places of the pairs that each reader is in."""
    return pair_places(readers)[~np.eye(readers, dtype=bool)].reshape(readers, -1).T


def _nearest_kept(first: Floats, second: Floats, readers: int) -> float | None:
    """Return the share of readers whose nearest is the same in both halves (pairs, splits). Ties share."""

    def is_nearest(half: Floats) -> Bools:
        to_others = half.astype(np.float32)[_pairs_of_each_reader(readers)]  # (readers - 1, readers, splits)
        return np.asarray(to_others <= np.fmin.reduce(to_others, axis=0) + np.float32(TIE))

    def count(nearest: Bools) -> Any:
        return nearest.sum(axis=0, dtype=np.uint16)

    in_first = is_nearest(first)
    in_second = is_nearest(second)
    ways_to_choose = count(in_first) * count(in_second).astype(np.float64)
    known = ways_to_choose > 0
    if not known.any():
        return None
    return float(np.mean(count(in_first & in_second)[known] / ways_to_choose[known]))


def _undefined_note(first: Floats, second: Floats, undefined: Bools) -> str | None:
    """Return the main reason that the `undefined` splits (splits,) have no correlation, or None if all have one."""
    if not undefined.any():
        return None
    too_few_pairs = np.sum(~np.isnan(first + second), axis=0)[undefined] < LEAST_PAIRS
    if too_few_pairs.mean() >= 0.5:
        cause = "fewer than three reader pairs have a distance in both halves"
    else:
        cause = "the geometry is constant: every reader pair is equally far apart"
    return f"Undefined on {undefined.sum():,} of {len(undefined):,} splits, because {cause}."


def _reliability(first: Floats, second: Floats, readers: int | None) -> Reliability:
    """Summarise how the two halves' distances, each (pairs, splits), agree."""
    splits = correlate(first, second)
    spread = Spread.of(splits)
    undefined = np.isnan(splits)
    spearman_brown = None
    nearest_neighbour = None
    if spread.median is not None:
        of_half = max(spread.median, 0)
        spearman_brown = 2 * of_half / (1 + of_half)
        if readers is not None:
            nearest_neighbour = _nearest_kept(first, second, readers)
    return Reliability(
        reliability=spread.median,
        split_range=spread.split_range,
        undefined_splits=int(undefined.sum()),
        spearman_brown=spearman_brown,
        nearest_neighbour=nearest_neighbour,
        note=_undefined_note(first, second, undefined),
        splits=splits,
    )


def split_reliability(terms: DistanceTerms, halves: Bools, aggregate: str, readers: int | None) -> Reliability:
    """Return the reliability of `terms` over the splits `halves` (queries, splits).

    Without the number of `readers`, nearest neighbours are left out, and the terms need not be of unordered pairs.
    """
    return _reliability(distances(terms, halves, aggregate), distances(terms, ~halves, aggregate), readers)


def balanced_reliability(
    terms: DistanceTerms, halves: Bools, strata: Ints, aggregate: str, readers: int
) -> Reliability:
    """Return the label-balanced reliability: a pair's distance is its mean over the `strata` where it has one."""

    def mean_over_strata(half: Bools) -> Floats:
        in_each = [distances(terms, half & (strata == code)[:, None], aggregate) for code in np.unique(strata)]
        return mean_of_defined(np.array(in_each), axis=0)

    return _reliability(mean_over_strata(halves), mean_over_strata(~halves), readers)
