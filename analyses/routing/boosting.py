"""Gradient boosting of small trees (Friedman, 2001), which looks for patterns of any kind.

It is the method of scikit-learn's `HistGradientBoostingRegressor`, which takes longer to load than an audit to run.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats, Ints
from ..policies.base import Policy

TREES = 24
LEARNING_RATE = 0.15
LEAVES = 8
LEAST_LEAF_ROWS = 20
#: Splits are tried at this many quantiles of each feature.
EDGES = 32
_MOST_TRAINING_ROWS = 20_000


class _Split(NamedTuple):
    """The rows of `leaf` whose `column` is above the `threshold` become the next leaf."""

    leaf: int
    column: int
    threshold: float


class _Tree(NamedTuple):
    splits: list[_Split]
    values: Floats


@dataclass(frozen=True)
class BoostedModel:
    """The mean effect, plus the value of a row's leaf in each of the trees."""

    mean: float
    trees: list[_Tree]

    def score(self, features: Floats) -> Floats:
        by_column = np.ascontiguousarray(features.T)
        scores = np.full(len(features), self.mean)
        for splits, values in self.trees:
            leaves = np.zeros(len(features), dtype=np.uint8)
            for new, (leaf, column, threshold) in enumerate(splits, 1):
                leaves[(leaves == leaf) & (by_column[column] > threshold)] = new
            scores += values[leaves]
        return scores


class Boosting(Policy):
    """Fits each tree to what the earlier ones leave unexplained."""

    def fit(self, features: Floats, delta: Floats) -> BoostedModel:
        step = math.ceil(len(delta) / _MOST_TRAINING_ROWS)
        features, delta = features[::step], delta[::step]
        edges = np.array([_edges(values) for values in features.T])
        bins = np.column_stack([np.searchsorted(own, values) for own, values in zip(edges, features.T, strict=True)])
        bins += (EDGES + 1) * np.arange(len(edges))
        residuals = delta - delta.mean()
        return BoostedModel(float(delta.mean()), [_grow(bins, edges, residuals) for _ in range(TREES)])


def _edges(values: Floats) -> Floats:
    """Return (EDGES,) where a feature (n,) may be split: at each level if they are few, or else at quantiles."""
    levels = np.unique(values)
    ordered = levels if len(levels) <= EDGES else np.sort(values)
    return ordered[np.arange(EDGES) * len(ordered) // EDGES]


class _Leaf(NamedTuple):
    """A leaf's `rows`, their `histogram`, and its best split: the `gain` in squared error, and its flat `place`."""

    rows: Ints
    histogram: Floats
    gain: float
    place: int


def _histogram(bins: Ints, residuals: Floats) -> Floats:
    """Return (2, d, bins) the count of rows and the sum of their residuals (n,), up to each of their `bins` (n, d)."""
    features = bins.shape[1]
    totals = [np.bincount(bins.ravel(), each, features * (EDGES + 1)) for each in (None, residuals.repeat(features))]
    return np.reshape(totals, (2, features, -1)).cumsum(axis=2)


def _leaf(rows: Ints, histogram: Floats) -> _Leaf:
    counts, sums = histogram
    others = len(rows) - counts
    gains = (sums - counts * (sums[0, -1] / len(rows))) ** 2 * len(rows) / np.maximum(counts * others, 1)
    gains *= np.minimum(counts, others) >= LEAST_LEAF_ROWS
    place = int(gains.argmax())
    return _Leaf(rows, histogram, gains.flat[place], place)


def _grow(bins: Ints, edges: Floats, residuals: Floats) -> _Tree:
    """Return the tree that always takes the best split of any leaf, and take its values off the `residuals` (n,)."""
    leaves = [_leaf(np.arange(len(bins)), _histogram(bins, residuals))]
    splits = []
    while len(leaves) < LEAVES:
        best = max(range(len(leaves)), key=lambda at: leaves[at].gain)
        rows, histogram, gain, place = leaves[best]
        if gain <= 0:
            break
        column, edge = divmod(place, EDGES + 1)
        above = bins[rows, column] > place
        low, high = rows[~above], rows[above]
        fewer = min(low, high, key=len)  # the other side's histogram is what that leaves of the whole
        counted = _histogram(bins[fewer], residuals[fewer])
        leaves[best], new = (_leaf(side, counted if side is fewer else histogram - counted) for side in (low, high))
        leaves.append(new)
        splits.append(_Split(best, column, edges[column, edge]))
    values = LEARNING_RATE * np.array([leaf.histogram[1, 0, -1] / len(leaf.rows) for leaf in leaves])
    for leaf, value in zip(leaves, values, strict=True):
        residuals[leaf.rows] -= value
    return _Tree(splits, values)
