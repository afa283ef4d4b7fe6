"""The settings and checks that every split-half study shares, and `snrfloor.split_half`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...adapters.readers.tensor import array_tensor
from ...analyses.readers.reliability import Reliability, split_reliability
from ...analyses.readers.splits import AGGREGATES, draw_halves, stratum_codes
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...core.arrays import Bools, Labels
from ...core.errors import InputError, check_choice, check_number, check_whole, listing
from ...core.readers import TOLERANCE, UtilityTensor
from ...core.seeds import check_seed

LEAST_READERS = 3
LEAST_QUERIES = 4
#: A null draw's cost grows with the square of the number of pairs, so large panels use fewer splits for it.
_NULL_SPLITS = 100
_NULL_COMPARISONS = 3_000_000


@dataclass(frozen=True, kw_only=True)
class Splitting:
    aggregate: str = "pooled"
    n_splits: int = 1000
    n_resamples: int = 499
    alpha: float = 0.05
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("aggregate", self.aggregate, AGGREGATES)
        check_whole("n_splits", self.n_splits, 1)
        check_whole("n_resamples", self.n_resamples, 1)
        check_number("alpha", self.alpha, 0, 1, strict=True)
        check_seed(self.seed)

    def halves(self, readers: int, queries: int, strata: Labels | None) -> tuple[Bools, Bools]:
        """All the splits, and the first few of them, which the data and each null draw are compared on."""
        if readers < LEAST_READERS:
            raise InputError(
                f"Too few readers: there are {readers}, and a geometry compares reader pairs, so it takes at least "
                f"{LEAST_READERS} (better 6 or more). To compare two systems, use snrfloor audit."
            )
        if queries < LEAST_QUERIES:
            raise InputError(f"Too few queries: there are {queries}, and halving them takes at least {LEAST_QUERIES}.")
        halves = draw_halves(stratum_codes(strata, queries), self.n_splits, self.seed)
        few = int(np.clip(_NULL_COMPARISONS // (readers * (readers - 1) // 2) ** 2, 4, _NULL_SPLITS))
        return halves, halves[:, :few]


def usable(tensor: UtilityTensor, tolerance: float, notes: list[str]) -> UtilityTensor:
    """Without rounding noise or anything that has no cell, and in an order fixed by the content."""
    check_number("tolerance", tolerance, 0)
    seen = ~np.isnan(tensor.utility)
    if not seen.any():
        raise InputError("No cell has a utility. Check that scores and baselines name the same readers and queries.")
    kept = [np.flatnonzero(seen.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    for kind, places in zip(("readers", "queries", "documents"), kept, strict=True):
        labels = getattr(tensor, kind)
        if empty := [labels[at] for at in np.setdiff1d(np.arange(len(labels)), places)]:
            notes.append(f"Left out, with no utility at all: {len(empty):,} {kind} ({listing(empty, 3)}).")
    return tensor.take(*kept).without_rounding(tolerance).sorted()


def split_half(
    utility: Any,
    geometry: str = "signed",
    aggregate: str = "pooled",
    n_splits: int = 1000,
    seed: int = 0,
    *,
    strata: Any = None,
    tolerance: float = TOLERANCE,
) -> Reliability:
    """How well the distances between readers on one half of the queries predict those on the other half.

    Args:
        utility: a (readers, queries, documents) array with NaN for missing cells, or a `UtilityTensor`.
        geometry: "activity" (do the same documents move them?), "ordinal" (do they order documents alike?) or
            "signed" (where both move, is it the same way?).
        aggregate: "pooled" over queries, or the "median" query as in arXiv 2608.17781.
        strata: (queries,) labels to balance the halves on. A tensor brings its own.
        tolerance: utilities no larger than this count as zero.

    The result's `reliability` is None, and its `note` says why, if no split has a defined correlation.

    >>> kinds = np.array([0, 0, 1, 1, 1])  # two kinds of reader, each with its own view of every document
    >>> round(split_half(np.random.default_rng(0).normal(size=(2, 50, 4))[kinds]).reliability, 6)
    1.0
    """
    check_choice("geometry", geometry, GEOMETRIES)
    settings = Splitting(aggregate=aggregate, n_splits=n_splits, seed=seed)
    if isinstance(utility, UtilityTensor) and strata is not None:
        raise InputError("A UtilityTensor brings its own strata. Leave them out, or pass its .utility array.")
    tensor = usable(utility if isinstance(utility, UtilityTensor) else array_tensor(utility, strata), tolerance, [])
    halves, _ = settings.halves(len(tensor.readers), len(tensor.queries), tensor.strata)
    return split_reliability(query_terms(tensor.utility, geometry), halves, aggregate, len(tensor.readers))
