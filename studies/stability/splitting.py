"""The settings and checks that every split-half study shares, and `snrfloor.split_half`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...adapters.readers.tensor import array_tensor
from ...analyses.readers.reliability import Reliability, split_reliability
from ...analyses.readers.splits import AGGREGATES, QuerySplits, draw_halves, stratum_codes
from ...analyses.readers.terms import GEOMETRIES, query_terms
from ...core.arrays import Labels
from ...core.errors import InputError, check_choice, check_number, check_whole, listing
from ...core.readers import TOLERANCE, UtilityTensor
from ...core.seeds import check_seed
from .settings import ListStabilitySettings, StabilitySettings

LEAST_READERS = 3
LEAST_QUERIES = 4
DEFAULT_DRAWS = 499
#: A null draw's cost grows with the square of the number of pairs, so large panels use fewer splits for it.
_NULL_COMPARISONS = 3_000_000
_LEAST_NULL_SPLITS = 4
_MOST_NULL_SPLITS = 100


@dataclass(frozen=True, kw_only=True)
class Splitting:
    """How queries are split and nulls are drawn. Studies, plans and validations share it, and it checks them all.

    With `stop_at`, a null's draws end once its test is settled at that level.
    """

    aggregate: str = "pooled"
    n_splits: int = 1000
    n_resamples: int = DEFAULT_DRAWS
    alpha: float = 0.05
    seed: int = 0
    stop_at: float | None = None

    def __post_init__(self) -> None:
        check_choice("aggregate", self.aggregate, AGGREGATES)
        check_whole("n_splits", self.n_splits, 1)
        check_whole("n_resamples", self.n_resamples, 1)
        check_number("alpha", self.alpha, 0, 1, strict=True)
        check_seed(self.seed)

    @staticmethod
    def of(settings: StabilitySettings | ListStabilitySettings, aggregate: str) -> "Splitting":
        """Return the splitting that a command's settings ask for."""
        return Splitting(
            aggregate=aggregate,
            n_splits=settings.n_splits,
            n_resamples=DEFAULT_DRAWS if settings.n_resamples is None else settings.n_resamples,
            alpha=settings.alpha,
            seed=settings.seed,
        )

    def halves(self, readers: int, queries: int, strata: Labels | None) -> QuerySplits:
        """Return the splits for a panel of this size, balanced on `strata` (queries,). Too small a one is refused."""
        if readers < LEAST_READERS:
            raise InputError(
                f"Too few readers: there are {readers}, and a geometry compares reader pairs, so it takes at least "
                f"{LEAST_READERS} (better 6 or more). To compare two systems, use snrfloor audit."
            )
        if queries < LEAST_QUERIES:
            raise InputError(f"Too few queries: there are {queries}, and halving them takes at least {LEAST_QUERIES}.")
        every = draw_halves(stratum_codes(strata, queries), self.n_splits, self.seed)
        pair_count = readers * (readers - 1) // 2
        null_splits = int(np.clip(_NULL_COMPARISONS // pair_count**2, _LEAST_NULL_SPLITS, _MOST_NULL_SPLITS))
        return QuerySplits(every=every, for_nulls=every[:, :null_splits])


def scored_part(tensor: UtilityTensor) -> UtilityTensor:
    """Return the tensor without the readers, queries and documents that have no cell, and with a note of them."""
    seen = ~np.isnan(tensor.utility)
    if not seen.any():
        raise InputError("No cell has a utility. Check that scores and baselines name the same readers and queries.")
    scored = {"readers": seen.any(axis=(1, 2)), "queries": seen.any(axis=(0, 2)), "documents": seen.any(axis=(0, 1))}
    notes = tensor.notes.copy()
    for kind, has_cell in scored.items():
        if unscored := [getattr(tensor, kind)[at] for at in np.flatnonzero(~has_cell)]:
            notes.caution(
                "dropped", f"Left out, with no utility at all: {len(unscored):,} {kind} ({listing(unscored, 3)})."
            )
    return replace(tensor.take(*map(np.flatnonzero, scored.values())), notes=notes)


def usable(tensor: UtilityTensor, tolerance: float) -> UtilityTensor:
    """Return the tensor's `scored_part` without rounding noise, in an order fixed by its content."""
    check_number("tolerance", tolerance, 0)
    return scored_part(tensor).without_rounding(tolerance).sorted()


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
    """Say how well the distances between readers on one half of the queries predict those on the other half.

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
    splitting = Splitting(aggregate=aggregate, n_splits=n_splits, seed=seed)
    if not isinstance(utility, UtilityTensor):
        utility = array_tensor(utility, strata)
    elif strata is not None:
        raise InputError("A UtilityTensor brings its own strata. Leave them out, or pass its .utility array.")
    tensor = usable(utility, tolerance)
    halves = splitting.halves(len(tensor.readers), len(tensor.queries), tensor.strata)
    return split_reliability(query_terms(tensor.utility, geometry), halves.every, aggregate, len(tensor.readers))
