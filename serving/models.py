"""Fitted models, which turn a row of the encoded matrix into the predicted effect of the call."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..core.arrays import Floats, Ints
from .stored import Thresholds, require, require_shape, require_table

#: BLAS rounds a product by the shape of the matrices. So rows meet the centres in blocks of this one size, and a row
#: that lies between two centres gets the same one alone as in a batch. It is scikit-learn's size too.
_BLOCK_ROWS = 256
#: Rows whose distances are held at once: enough to hide Python's overhead, and few enough for the CPU's cache.
_ROWS_AT_ONCE = 4 * _BLOCK_ROWS
#: No fitted curve is higher than this, or has knots nearer than its inverse. Within it, a product cannot overflow.
_LARGEST_CURVE = 1e40


class EffectModel(Protocol):
    """What a fitted policy gives: a score for each row."""

    def score(self, features: Floats) -> Floats:
        """Return the predicted effect (n,) of features (n, d). Budgets use its order and costs use its level."""
        ...


@dataclass(frozen=True)
class StorableModel(ABC):
    """A fitted model that a router file can hold, once it is in `MODELS`. Its fields are floats, Floats or Ints."""

    @abstractmethod
    def score(self, features: Floats) -> Floats:
        """Return the predicted effect (n,) of features (n, d)."""

    @abstractmethod
    def check(self, width: int) -> None:
        """Raise `DamagedError` if the fields, as read from a file, cannot score features (n, width)."""


@dataclass(frozen=True)
class LinearModel(StorableModel):
    """Scores features @ weights (d,) + intercept."""

    weights: Floats
    intercept: float

    def score(self, features: Floats) -> Floats:
        # Not a matrix product: BLAS rounds a row by its position, which would split ties between equal rows.
        return np.asarray((features * self.weights).sum(axis=1) + self.intercept)

    def check(self, width: int) -> None:
        require_shape("weights", self.weights, width)


def nearest_centre(features: Floats, centres: Floats) -> Ints:
    """Return which of the `centres` (cells, d) is nearest to each row of `features` (n, d). The first wins a tie.

    K-means can leave centres that differ only by rounding, and then rounding decides which of them gets the rows. So
    this takes the steps of scikit-learn's `pairwise_distances_argmin` in their order, as saved routers assume. With
    several hundred features, BLAS's rounding also depends on its number of threads.
    """
    centres = np.ascontiguousarray(centres)
    centre_squares = np.vecdot(centres, centres)
    nearest = np.empty(len(features), dtype=np.int64)
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows = np.ascontiguousarray(features[start : start + _ROWS_AT_ONCE])
        squared_distances = _products_by_block(rows, centres)
        squared_distances *= -2
        squared_distances += np.vecdot(rows, rows)[:, None]
        squared_distances += centre_squares
        np.maximum(squared_distances, 0, out=squared_distances)
        nearest[start : start + len(rows)] = squared_distances.argmin(axis=1)
    return nearest


def _products_by_block(rows: Floats, centres: Floats) -> Floats:
    """Return rows @ centres.T, (n, cells), with the last block filled up by zeros."""
    blocks = np.zeros((math.ceil(len(rows) / _BLOCK_ROWS), _BLOCK_ROWS, rows.shape[1]))
    blocks.reshape(-1, rows.shape[1])[: len(rows)] = rows
    return (blocks @ centres.T).reshape(-1, len(centres))[: len(rows)]


@dataclass(frozen=True)
class ClusterModel(StorableModel):
    """Gives a row the entry of `means` (cells,) for the nearest of the `centres` (cells, d)."""

    centres: Floats
    means: Floats

    def score(self, features: Floats) -> Floats:
        return self.means[nearest_centre(features, self.centres)]

    def check(self, width: int) -> None:
        require_table("centres", self.centres)
        require_shape("centres", self.centres, len(self.centres), width)
        require_shape("means", self.means, len(self.centres))


def _find(values: Floats | Ints, among: Floats | Ints) -> Ints:
    """Return each value's position (n,) in the sorted array `among`, or -1 if it is not there."""
    at = np.minimum(np.searchsorted(among, values), len(among) - 1)
    return np.where(among[at] == values, at, -1)


def _matching_rows(features: Floats, known: Floats) -> Ints:
    """Return which of the distinct rows `known` (regimes, d) equals each row of `features` (n, d), or -1.

    Column by column, each row is numbered by the start that it shares with a known row.
    """
    row_starts = np.zeros(len(features), dtype=np.int64)
    known_starts = np.zeros(len(known), dtype=np.int64)
    for row_values, known_values in zip(features.T, known.T, strict=True):
        levels, known_levels = np.unique(known_values, return_inverse=True)
        starts, known_starts = np.unique(known_starts * len(levels) + known_levels, return_inverse=True)
        row_levels = _find(row_values, levels)
        # A row that was lost at an earlier column has a negative number here, and so stays lost.
        row_starts = _find(row_starts * len(levels) + row_levels, starts)
        row_starts[row_levels < 0] = -1
    return np.where(row_starts < 0, -1, np.argsort(known_starts)[row_starts])


@dataclass(frozen=True)
class RegimeModel(StorableModel):
    """Gives a row the entry of `means` for the row of `regimes` (regimes, d) that it equals.

    `means` has one more entry, at the end: the overall mean, for a regime never seen.
    """

    regimes: Floats
    means: Floats

    def score(self, features: Floats) -> Floats:
        return self.means[_matching_rows(features, self.regimes)]

    def check(self, width: int) -> None:
        require_table("regimes", self.regimes)
        require_shape("regimes", self.regimes, len(self.regimes), width)
        require(len(set(map(tuple, self.regimes.tolist()))) == len(self.regimes), "'regimes' has a repeat")
        require_shape("means", self.means, len(self.regimes) + 1)


def tree_leaves(features: Floats, columns: Ints, thresholds: Floats) -> Ints:
    """Return the leaf (n,) that each row reaches, given a `TreeModel`'s columns and thresholds (nodes,)."""
    rows = np.arange(len(features))
    node = np.zeros(len(features), dtype=np.int64)
    depth = len(columns).bit_length()
    for _ in range(depth):
        goes_right = features[rows, columns[node]] > thresholds[node]
        node = 2 * node + np.where(goes_right, 2, 1)
    return node - len(columns)


@dataclass(frozen=True)
class TreeModel(StorableModel):
    """A full binary tree in level order. A row goes right where its column is above the threshold.

    `columns` and `thresholds` are (2^depth - 1,), and the leaves' `means` are (2^depth,).
    """

    columns: Ints
    thresholds: Thresholds
    means: Floats

    def leaves(self, features: Floats) -> Ints:
        """Return the leaf (n,) that each row of `features` (n, d) reaches."""
        return tree_leaves(features, self.columns, self.thresholds)

    def score(self, features: Floats) -> Floats:
        return self.means[self.leaves(features)]

    def check(self, width: int) -> None:
        leaves = 2 ** self.columns.size.bit_length()
        require_shape("columns", self.columns, leaves - 1)
        require_shape("thresholds", self.thresholds, leaves - 1)
        require_shape("means", self.means, leaves)
        require(((self.columns >= 0) & (self.columns < width)).all(), "the tree reads a column that is not there")


@dataclass(frozen=True)
class SplineTerms:
    """Products of curves. `products` (terms, 3) says which curves each term multiplies.

    A curve reads its entry of `columns` (curves,). It is straight between its `knots`, where it has its `values`,
    both (curves, knots), and is level beyond them.
    """

    columns: Ints
    knots: Floats
    values: Floats
    products: Ints

    @cached_property
    def _grids(self) -> tuple[Ints, Ints]:
        """One curve for each distinct column and knots, and which of those each curve (curves,) shares them with."""
        both = np.column_stack([self.columns, self.knots])
        _, first, shared = np.unique(both, axis=0, return_index=True, return_inverse=True)
        return first, shared.ravel()

    def curves(self, features: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield some rows of `features` (n, d) at a time, and their curves (curves, rows)."""
        first, shared = self._grids
        places = np.arange(self.knots.shape[1], dtype=np.float64)
        rises = np.diff(self.values, append=self.values[:, -1:])
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            curves = np.empty((len(shared), len(features[rows])))
            for number, curve in enumerate(first):
                place = np.interp(features[rows, self.columns[curve]], self.knots[curve], places)
                knot = place.astype(np.intp)
                own = shared == number
                curves[own] = self.values[own].take(knot, axis=1) + rises[own].take(knot, axis=1) * (place - knot)
            yield rows, curves

    def blocks(self, features: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield the same rows, and their terms (terms, rows)."""
        for rows, curves in self.curves(features):
            terms = curves[self.products[:, 0]]
            for factor in self.products.T[1:]:
                terms *= curves[factor]
            yield rows, terms

    def take(self, terms: Ints) -> "SplineTerms":
        """Return these terms alone, with only the curves that they use."""
        used, products = np.unique(self.products[terms], return_inverse=True)
        return SplineTerms(self.columns[used], self.knots[used], self.values[used], products.reshape(len(terms), -1))


@dataclass(frozen=True)
class SplineModel(SplineTerms, StorableModel):
    """Scores its terms @ weights (terms,) + intercept."""

    weights: Floats
    intercept: float

    def score(self, features: Floats) -> Floats:
        scores = np.empty(len(features))
        for rows, terms in self.blocks(features):
            # Each row is summed on its own, so that it gets the same score alone as in a batch.
            scores[rows] = np.multiply(terms.T, self.weights, order="C").sum(axis=1)
        return scores + self.intercept

    def check(self, width: int) -> None:
        require_table("knots", self.knots)
        require_shape("values", self.values, *self.knots.shape)
        require_shape("columns", self.columns, len(self.knots))
        require_table("products", self.products)
        require_shape("weights", self.weights, len(self.products))
        require_shape("products", self.products, len(self.weights), 3)
        require(((self.columns >= 0) & (self.columns < width)).all(), "a curve reads a column that is not there")
        require(
            ((self.products >= 0) & (self.products < len(self.knots))).all(), "a term has a curve that is not there"
        )
        gaps = np.diff(self.knots)
        require(((gaps == 0) | (gaps > 1 / _LARGEST_CURVE)).all(), "a curve's 'knots' do not rise")
        require((np.abs(self.values) < _LARGEST_CURVE).all(), "'values' has a number that is too large")


#: Fitted models by the name that router files know them under. The names and fields are a stored format.
MODELS: dict[str, type[StorableModel]] = {
    "linear": LinearModel,
    "clusters": ClusterModel,
    "regimes": RegimeModel,
    "tree": TreeModel,
    "splines": SplineModel,
}
