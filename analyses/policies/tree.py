"""An honest uplift tree: one half of the training rows picks the splits, the other estimates the leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ...serving.models import TreeModel, tree_leaves
from ..backends import Array, kernel, namespace_of, row_sums
from ..inference.folds import Folds
from .base import Policy, Refit, spread_or_one
from .cell_means import fit_cell_means, shrunk_means

#: A feature is cut into at most this many parts, at its octiles.
_PARTS = 8
_QUANTILES = np.arange(1, _PARTS) / _PARTS
_MOST_DEPTH = 6
#: A threshold that no row is above.
_NO_SPLIT = float(np.finfo(np.float64).max)


@dataclass(frozen=True)
class HonestTree(Policy):
    """Choose it when the effect may jump at thresholds, or depend on two features together.

    Splits are tried at each feature's octiles and must leave `min_leaf` of the picking half on each side.

    >>> features = np.repeat([[1.0], [2.0], [3.0]], 100, axis=0)
    >>> delta = np.where(features[:, 0] > 2, 1.0, -0.5)
    >>> HonestTree(depth=1).fit(features, delta).score(np.array([[1.0], [2.0], [3.0]]))
    array([-0.5, -0.5,  1. ])
    """

    depth: int = 3
    min_leaf: int = 20

    def __post_init__(self) -> None:
        check_whole("depth", self.depth, 1, _MOST_DEPTH)
        check_whole("min_leaf", self.min_leaf, 1)

    def fit(self, features: Floats, delta: Floats) -> TreeModel:
        """Return the model learned from features (n, d) and effects (n,)."""
        picking, estimating = halves(len(delta))
        picking_features = np.asfortranarray(features[picking])  # they are read a column at a time
        columns, thresholds = candidate_splits(picking_features)
        goes_right = _goes_right(picking_features, columns, thresholds)
        standard = (delta[picking] - delta.mean()) / spread_or_one(delta)
        present = np.ones((len(picking), 1), np.float32)
        levels = _grow(goes_right, present, standard[:, None].astype(np.float32), self)

        chosen = np.concatenate(levels)[:, 0]
        leaves = tree_leaves(features[estimating], columns[chosen], thresholds[chosen])
        means = fit_cell_means(leaves, delta[estimating], 2**self.depth)
        return TreeModel(columns=columns[chosen], thresholds=thresholds[chosen], means=means)

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        per_fold = [_fold_rows(features, folds, fold) for fold in range(folds.count)]
        padded = [_padded(field, folds) for field in zip(*per_fold, strict=True)]
        return partial(_refit, self, [_FoldRows(*fields) for fields in zip(*padded, strict=True)])


def halves(rows: int) -> tuple[Ints, Ints]:
    """Return the rows that pick splits, and the rows that estimate leaves. In order, they are quicker to fetch."""
    order = stream(0, "honest halves").permutation(rows)
    return np.sort(order[: rows // 2]), np.sort(order[rows // 2 :])


def candidate_splits(features: Floats) -> tuple[Ints, Floats]:
    """Return the columns and thresholds (splits,) to try. The first sends every row left, and means no split."""
    columns = [0]
    thresholds = [_NO_SPLIT]
    for column, values in enumerate(features.T):
        ordered = np.sort(values)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        cuts = distinct if len(distinct) <= _PARTS else ordered[(_QUANTILES * (len(ordered) - 1)).astype(int)]
        below = np.unique(np.searchsorted(distinct, cuts[cuts < distinct[-1]]))
        midpoints = (distinct[below] + distinct[below + 1]) / 2
        columns.extend([column] * len(midpoints))
        thresholds.extend(midpoints)
    return np.array(columns), np.array(thresholds)


def _goes_right(features: Floats, columns: Ints, thresholds: Floats) -> Bools:
    """Return where each split sends a row right, (rows, splits). Split by split needs an eighth of the memory."""
    by_column = np.asfortranarray(features).T
    return np.array([by_column[column] > at for column, at in zip(columns, thresholds, strict=True)]).T


class _Totals(NamedTuple):
    """A node's summed outcomes and its row counts, (splits, batch).

    Entry 0 covers the whole node, and each other entry the rows that its split sends right.
    """

    sums: Any
    counts: Any


def _grow(goes_right: Any, present: Any, delta: Any, tree: HonestTree) -> list[Any]:
    """Return, for each level, the split (nodes, batch) that most cuts squared error in each node.

    `goes_right` is (rows, splits), `present` (rows, 1) is zero on padding, and `delta` is (rows, batch).
    """
    xp = namespace_of(delta)
    # (splits, rows): multiplying by it gives `_Totals`.
    summing = (xp.concatenate([present > 0, goes_right[:, 1:]], axis=1) * present).T
    node = xp.zeros(delta.shape, dtype=xp.int32)
    totals = [_Totals(sums=summing @ delta, counts=summing @ present)]
    levels = [_best_splits(totals, tree.min_leaf)]
    for _ in range(1, tree.depth):
        node = _descend(goes_right, node, levels[-1])
        children = []
        for at, parent in enumerate(totals):
            in_left = (node == 2 * at).astype(delta.dtype)
            left = _Totals(sums=summing @ (in_left * delta), counts=summing @ in_left)
            right = _Totals(sums=parent.sums - left.sums, counts=parent.counts - left.counts)
            children += [left, right]
        totals = children
        levels.append(_best_splits(totals, tree.min_leaf))
    return levels


def _best_splits(nodes: Sequence[_Totals], min_leaf: int) -> Any:
    """Return each node's best split (nodes, batch), which is 0 where none is allowed."""
    xp = namespace_of(nodes[0].sums)
    best = []
    for sums, right_rows in nodes:
        node_sum = sums[:1]
        node_rows = right_rows[:1]
        left_rows = node_rows - right_rows
        excess = sums - right_rows * node_sum / xp.maximum(node_rows, 1)
        allowed = xp.minimum(right_rows, left_rows) >= min_leaf
        error_cut = excess**2 / xp.maximum(right_rows * left_rows, 1)  # divided by the node's rows
        best.append(xp.argmax(xp.where(allowed, error_cut, 0), axis=0))
    return xp.stack(best)


def _descend(goes_right: Any, node: Any, chosen: Any) -> Any:
    """Return each row's node (rows, batch) one level down, given that level's chosen splits (nodes, batch)."""
    xp = namespace_of(node)
    split = chosen[0][None, :]
    for other in range(1, len(chosen)):
        split = xp.where(node == other, chosen[other][None, :], split)
    side = xp.take_along_axis(goes_right, split, axis=1).astype(node.dtype)  # 0 for left and 1 for right
    return 2 * node + side


class _FoldRows(NamedTuple):
    """The rows that one fold's tree is grown on and applied to.

    Attributes:
        picking_slots, estimating_slots: (rows,) positions in the folds' flat layout, from 1, since 0 is padding.
        picking_right, estimating_right, held_out_right: (rows, splits) where each split sends a row right.
    """

    picking_slots: Any
    estimating_slots: Any
    picking_right: Any
    estimating_right: Any
    held_out_right: Any


def _fold_rows(features: Floats, folds: Folds, fold: int) -> _FoldRows:
    training = np.flatnonzero(folds.labels != fold)
    picking, estimating = (training[half] for half in halves(len(training)))
    columns, thresholds = candidate_splits(features[picking])
    goes_right = np.ascontiguousarray(_goes_right(features, columns, thresholds))
    return _FoldRows(
        picking_slots=folds.slots[picking] + 1,
        estimating_slots=folds.slots[estimating] + 1,
        picking_right=goes_right[picking],
        estimating_right=goes_right[estimating],
        held_out_right=goes_right[folds.rows[fold]],
    )


def _padded(arrays: Sequence[Any], folds: Folds) -> list[Array]:
    """Return the folds' arrays, each padded with zeros to one shape, so that all share a kernel."""
    shape = np.array([folds.padded(size) for size in np.max([array.shape for array in arrays], axis=0).tolist()])
    return [folds.xp.asarray(np.pad(array, [(0, short) for short in shape - array.shape])) for array in arrays]


def _refit(tree: HonestTree, fold_rows: Sequence[_FoldRows], delta: Array) -> Array:
    """Return out-of-fold scores for `delta` (folds, width, batch)."""
    xp = namespace_of(delta)
    _, width, batch = delta.shape
    outcomes = xp.pad(delta.reshape(-1, batch), ((1, 0), (0, 0)))  # slot 0 is padding
    return xp.stack([_refit_fold(tree, rows, outcomes) for rows in fold_rows])[:, :width]


@kernel(0)
def _refit_fold(tree: HonestTree, rows: _FoldRows, outcomes: Array) -> Array:
    """Return the scores (rows, batch) of one fold's held-out rows, from the outcomes (slots, batch) of all folds."""
    xp = namespace_of(outcomes)
    present = (rows.picking_slots > 0).astype(outcomes.dtype)[:, None]
    levels = _grow(rows.picking_right, present, outcomes[rows.picking_slots], tree)
    leaves = xp.where(rows.estimating_slots[:, None] > 0, _leaves(rows.estimating_right, levels), -1)
    means = _leaf_means(leaves, outcomes[rows.estimating_slots], 2**tree.depth)
    return xp.take_along_axis(means, _leaves(rows.held_out_right, levels), axis=0)


def _leaves(goes_right: Array, levels: Sequence[Array]) -> Array:
    """Return the leaf (rows, batch) that each row reaches in each outcome's tree."""
    node = namespace_of(levels[0]).zeros((len(goes_right), levels[0].shape[1]), np.int32)
    for chosen in levels:
        node = _descend(goes_right, node, chosen)
    return node


def _leaf_means(leaves: Array, outcomes: Array, count: int) -> Array:
    """Return the shrunk means (count, batch) of `outcomes`, by `leaves`. Both are (rows, batch), and padding is -1."""
    xp = namespace_of(outcomes)
    members = [(leaves == leaf).astype(outcomes.dtype) for leaf in range(count)]
    sums = xp.concat([row_sums(inside * outcomes) for inside in members])
    return shrunk_means(sums, xp.concat([row_sums(inside) for inside in members]), row_sums(outcomes**2))
