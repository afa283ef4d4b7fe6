"""Per-query distances between readers. Every geometry is an aggregate of these."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints
from ...core.readers import largest_size
from ..backends import Array, kernel, namespace_for, namespace_of

#: Queries per kernel call. One compiled shape then serves any number of queries.
_CHUNK = 128
#: From this many comparisons of two readers' cells on, JAX repays its start.
_LARGE_CELLS = 20_000_000
#: The whole number that the largest utility becomes.
_RESOLUTION = 1e9
#: The whole number that stands for a missing cell.
_MISSING = np.iinfo(np.int32).min


class DistanceTerms(NamedTuple):
    """A pair's distance on a query is `amount / weight`, and undefined where the weight is zero.

    Both are (..., queries, pairs), with pairs in the order of `pairs`. Pooling sums each over queries.
    Weights are whole numbers.
    """

    amount: NDArray[np.float32]
    weight: NDArray[np.float32]

    def only(self, kept: Bools) -> "DistanceTerms":
        """Return the terms with every distance undefined but where `kept`, which broadcasts to (queries, pairs)."""
        return DistanceTerms(self.amount * kept, self.weight * kept)


def pairs(readers: int) -> tuple[Ints, Ints]:
    """Return the first and the second reader (pairs,) of every unordered pair."""
    first, second = np.triu_indices(readers, 1)
    return first, second


def square(values: Floats, readers: int, diagonal: float = 0.0) -> Floats:
    """Return the symmetric (readers, readers, ...) matrix of `values` (pairs, ...)."""
    first, second = pairs(readers)
    matrix = np.full((readers, readers, *values.shape[1:]), diagonal)
    matrix[first, second] = values
    matrix[second, first] = values
    return matrix


def pair_places(readers: int) -> Ints:
    """Return the (readers, readers) place of every two readers among the `pairs`. The diagonal means nothing."""
    pair_count = readers * (readers - 1) // 2
    return square(np.arange(pair_count, dtype=np.float64), readers).astype(np.int64)


# Each geometry takes two readers' utilities as whole numbers, and where both have a cell, all three
# (documents, pairs, queries). It returns the amount and the weight of `DistanceTerms`, each (pairs, queries).


def activity(a: Array, b: Array, both: Array) -> tuple[Array, Array]:
    """Return the share of documents whose signs differ, zeros included."""
    xp = namespace_of(a)
    shared = both.sum(axis=0)
    differing = ((xp.sign(a) != xp.sign(b)) & both).sum(axis=0)
    return differing / xp.maximum(shared, 1), shared > 0


def ordinal(a: Array, b: Array, both: Array) -> tuple[Array, Array]:
    """Return one minus Spearman's correlation."""
    ranks_a = _centred_ranks(a, both)
    ranks_b = _centred_ranks(b, both)
    squares = (ranks_a * ranks_a).sum(axis=0) * (ranks_b * ranks_b).sum(axis=0)
    return _rank_distance((ranks_a * ranks_b).sum(axis=0), squares)


def _centred_ranks(codes: Array, counted: Array) -> Array:
    """Return how many `counted` documents are below each one, less how many are above it."""
    xp = namespace_of(codes)
    balance = sum(xp.sign(codes - other[None]) * seen[None] for other, seen in zip(codes, counted, strict=True))
    return xp.where(counted, balance, 0).astype(xp.float32)


def _rank_distance(products: Array, squares: Array) -> tuple[Array, Array]:
    """Return the ordinal terms, from the sum of two readers' rank products and the product of their sums of squares."""
    xp = namespace_of(squares)
    defined = squares > 0
    return xp.where(defined, 1 - products / xp.sqrt(xp.maximum(squares, 1)), 0), defined


def signed(a: Array, b: Array, both: Array) -> tuple[Array, Array]:
    """Return the number of documents with opposite signs, out of those that move both readers."""
    xp = namespace_of(a)
    product = xp.sign(a) * xp.sign(b) * both
    return (product < 0).sum(axis=0), (product != 0).sum(axis=0)


Geometry = Callable[[Array, Array, Array], tuple[Array, Array]]
GEOMETRIES: dict[str, Geometry] = {"activity": activity, "ordinal": ordinal, "signed": signed}

#: Why a pair can have no distance in each geometry.
UNDEFINED_WHEN = {
    "activity": "they share no scored document",
    "ordinal": "on every query one of them rates all documents alike",
    "signed": "no document moves both of them",
}


@kernel(0)
def _chunk_terms(geometry: Geometry, codes: Array) -> Array:
    """Return the amounts and weights (2, queries, pairs) of `codes` (documents, readers, queries)."""
    xp = namespace_of(codes)
    first, second = pairs(codes.shape[1])
    seen = codes != _MISSING
    parts = geometry(codes[:, first], codes[:, second], seen[:, first] & seen[:, second])
    return xp.stack([part.astype(xp.float32).T for part in parts])


@kernel()
def _ordinal_on_same_cells(codes: Array) -> Array:
    """Return the ordinal `_chunk_terms` of readers who all have the same cells, and so need ranking only once."""
    xp = namespace_of(codes)
    first, second = pairs(codes.shape[1])
    ranks = _centred_ranks(codes, codes != _MISSING)
    squares = (ranks * ranks).sum(axis=0)
    products = sum(of_document[first] * of_document[second] for of_document in ranks)
    parts = _rank_distance(xp.asarray(products), squares[first] * squares[second])
    return xp.stack([part.astype(xp.float32).T for part in parts])


def whole_numbers(utility: Floats) -> NDArray[np.int32]:
    """Return the utilities as whole numbers, at a billionth of the largest.

    Single precision then loses no order, and 0.3 - 0.1 ties with 0.5 - 0.3.
    """
    sizes = np.maximum(np.round(np.abs(utility) / largest_size(utility) * _RESOLUTION), 1)  # no sign is rounded away
    return np.where(np.isnan(utility), _MISSING, np.sign(utility) * sizes).astype(np.int32)


def query_terms(utility: Floats, geometry: str) -> DistanceTerms:
    """Return each pair's distance on each query, from `utility` (readers, queries, documents) with NaN for missing."""
    return terms_of_codes(whole_numbers(utility), geometry)


def terms_of_codes(codes: NDArray[np.int32], geometry: str) -> DistanceTerms:
    """Return the `query_terms` of utilities that are already `whole_numbers`."""
    readers, queries, documents = codes.shape
    padded = np.full((documents, readers, math.ceil(queries / _CHUNK) * _CHUNK), _MISSING, dtype=np.int32)
    padded[..., :queries] = codes.transpose(2, 0, 1)
    missing = codes == _MISSING
    of_chunk: Callable[[Array], Array] = partial(_chunk_terms, GEOMETRIES[geometry])
    if geometry == "ordinal" and (missing == missing[0]).all():
        of_chunk = _ordinal_on_same_cells
    xp = namespace_for(large=codes.size * readers >= _LARGE_CELLS)
    chunks = [of_chunk(xp.asarray(padded[..., start : start + _CHUNK])) for start in range(0, queries, _CHUNK)]
    amount, weight = np.concatenate(chunks, axis=1)[:, :queries]
    return DistanceTerms(amount, weight)
