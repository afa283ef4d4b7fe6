"""An honest uplift tree: one half of the training rows picks the splits, the other estimates the leaves."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ..inference.folds import Folds, bucket
from .base import ArrayModule, Refit, Stored
from .cells import fit_cell_means, shrunk_means

_QUANTILES = np.arange(1, 8) / 8


@dataclass(frozen=True)
class TreeModel(Stored):
    """A full binary tree in level order. A row goes right where its column is above the threshold."""

    columns: Ints
    thresholds: Floats
    means: Floats

    def leaves(self, features: Floats) -> Ints:
        node = np.zeros(len(features), dtype=np.int64)
        for _ in range(len(self.columns).bit_length()):
            values = features[np.arange(len(features)), self.columns[node]]
            node = 2 * node + 1 + (values > self.thresholds[node])
        return node - len(self.columns)

    def score(self, features: Floats) -> Floats:
        return self.means[self.leaves(features)]


@dataclass(frozen=True)
class HonestTree:
    """Choose it when the effect may jump at thresholds, or depend on two features together.

    Splits are tried at each feature's octiles and must leave `min_leaf` of the picking half on each side.
    """

    depth: int = 3
    min_leaf: int = 20

    def __post_init__(self) -> None:
        check_whole("depth", self.depth, 1, 6)
        check_whole("min_leaf", self.min_leaf, 1)

    def fit(self, features: Floats, delta: Floats) -> TreeModel:
        pick, estimate = halves(len(delta))
        columns, thresholds = candidate_splits(features[pick])
        right = _sides(features[pick], columns, thresholds)
        target = (delta[pick] - delta.mean()) / (delta.std() or 1.0)
        levels = _grow(np, right, np.ones((len(pick), 1), np.float32), target[:, None].astype(np.float32), self)
        chosen = np.concatenate(levels)[:, 0]
        shape = TreeModel(columns[chosen], thresholds[chosen], np.empty(0))
        means = fit_cell_means(shape.leaves(features[estimate]), delta[estimate], 2**self.depth)
        return TreeModel(shape.columns, shape.thresholds, means)

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        parts = []
        for fold in range(folds.count):
            training = np.flatnonzero(folds.labels != fold)
            pick, estimate = (training[half] for half in halves(len(training)))
            columns, thresholds = candidate_splits(features[pick])
            sides = [_sides(features[rows], columns, thresholds) for rows in (pick, estimate, folds.rows[fold])]
            parts.append((folds.slots[pick] + 1, folds.slots[estimate] + 1, *sides))
        return partial(_refit, self, *(_stack_padded(part, folds) for part in zip(*parts, strict=True)))


def halves(rows: int) -> tuple[Ints, Ints]:
    """The rows that pick splits, and the rows that estimate leaves."""
    order = stream(0, "honest halves").permutation(rows)
    return order[: rows // 2], order[rows // 2 :]


def candidate_splits(features: Floats) -> tuple[Ints, Floats]:
    """Columns and thresholds (splits,). The first sends every row left, and stands for not splitting."""
    columns, thresholds = [0], [float(np.finfo(np.float64).max)]
    for column, values in enumerate(features.T):
        distinct = np.unique(values)
        cuts = distinct if len(distinct) <= 8 else np.quantile(values, _QUANTILES, method="lower")
        at = np.unique(np.searchsorted(distinct, cuts[cuts < distinct[-1]]))
        columns += [column] * len(at)
        thresholds += list((distinct[at] + distinct[at + 1]) / 2)
    return np.array(columns), np.array(thresholds)


def _sides(features: Floats, columns: Ints, thresholds: Floats) -> Bools:
    """(rows, splits) where each split sends a row right. Column by column, which needs an eighth of the memory."""
    return np.hstack([features[:, [column]] > thresholds[columns == column] for column in np.unique(columns)])


def _stack_padded(arrays: tuple[Any, ...], folds: Folds) -> jax.Array:
    rows, *rest = (max(sizes) for sizes in zip(*(array.shape for array in arrays), strict=True))
    shape = [folds.padded(rows), *map(bucket, rest)]
    padded = [np.pad(a, [(0, full - own) for full, own in zip(shape, a.shape, strict=True)]) for a in arrays]
    return jnp.asarray(np.stack(padded), dtype=None if padded[0].dtype == bool else jnp.int32)


def _descend(xp: ArrayModule, right: Any, node: Any, chosen: Any) -> Any:
    """Each row's node (rows, batch) one level down, given that level's chosen splits (nodes, batch)."""
    split = chosen[0][None, :]
    for other in range(1, len(chosen)):
        split = xp.where(node == other, chosen[other][None, :], split)
    return 2 * node + xp.take_along_axis(right, split, axis=1).astype(node.dtype)


def _grow(xp: ArrayModule, right: Any, real: Any, delta: Any, tree: HonestTree) -> list[Any]:
    """Per level, the split (nodes, batch) that most cuts squared error in each node.

    `right` (rows, splits) is true where a split sends a row right, `real` (rows, 1) is zero on padding, and
    `delta` is (rows, batch).
    """
    sides = (xp.concatenate([real > 0, right[:, 1:]], axis=1) * real).T  # the first row gives each node's total
    node = xp.zeros(delta.shape, dtype=xp.int32)
    sums, counts = [sides @ delta], [sides @ real]
    levels: list[Any] = []
    for level in range(tree.depth):
        if level:
            node = _descend(xp, right, node, levels[-1])
            parents, sums, counts = list(zip(sums, counts, strict=True)), [], []
            for parent, (parent_sum, parent_count) in enumerate(parents):
                inside = (node == 2 * parent).astype(delta.dtype)
                left_sum, left_count = sides @ (inside * delta), sides @ inside
                sums += [left_sum, parent_sum - left_sum]
                counts += [left_count, parent_count - left_count]
        best = []
        for total, count in zip(sums, counts, strict=True):
            rest = count[:1] - count
            excess = total - count * total[:1] / xp.maximum(count[:1], 1)
            allowed = xp.minimum(count, rest) >= tree.min_leaf
            best.append(xp.argmax(xp.where(allowed, excess**2 / xp.maximum(count * rest, 1), 0), axis=0))
        levels.append(xp.stack(best))
    return levels


@partial(jax.jit, static_argnums=0)
def _refit(tree: HonestTree, *arrays: jax.Array) -> jax.Array:
    *parts, delta = arrays
    flat = jnp.pad(delta.reshape(-1, delta.shape[-1]), ((1, 0), (0, 0)))  # slot 0 is padding

    def one_fold(fold: list[jax.Array]) -> Any:
        pick, estimate, pick_right, estimate_right, own_right = fold
        real = (pick > 0).astype(jnp.float32)[:, None]
        levels = _grow(jnp, pick_right, real, flat[pick], tree)

        def leaves(right: jax.Array) -> Any:
            node = jnp.zeros((len(right), flat.shape[1]), jnp.int32)
            for chosen in levels:
                node = _descend(jnp, right, node, chosen)
            return node

        leaf, values = jnp.where(estimate[:, None] > 0, leaves(estimate_right), -1), flat[estimate]
        ones = jnp.ones((1, len(estimate)), jnp.float32)  # XLA's CPU products beat its column sums
        inside = [(leaf == each).astype(jnp.float32) for each in range(2**tree.depth)]
        sums = jnp.concatenate([ones @ (each * values) for each in inside])
        counts = jnp.concatenate([ones @ each for each in inside])
        means = shrunk_means(jnp, sums, counts, (ones @ values**2)[0])
        return jnp.take_along_axis(means, leaves(own_right[: delta.shape[1]]), axis=0)

    scores: jax.Array = jax.lax.map(one_fold, parts)
    return scores
