"""Giving every row of a cell the cell's shrunk mean effect, for policies that divide the rows into cells."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats, Ints
from ..inference.folds import Folds, other_folds
from .base import ArrayModule, Refit

#: The least variance assumed between cells, as a share of the noise variance. At zero all cells would tie.
_LEAST_VARIANCE = 1e-4
#: Refits have room for at least this many cells, so that one compiled kernel serves all the usual sizes.
_KERNEL_CELLS = 64


def shrunk_means(xp: ArrayModule, sums: Any, counts: Any, sum_of_squares: Any) -> Any:
    """Return empirical-Bayes cell means (cells, batch), from sums and counts (cells, batch) and y'y (batch,).

    The variance between cells is the one-way ANOVA moment estimate. An empty cell gets the overall mean.
    """
    rows = counts.sum(axis=0)
    filled_cells = (counts > 0).sum(axis=0).astype(sums.dtype)
    overall = sums.sum(axis=0) / xp.maximum(rows, 1)
    excess = sums - counts * overall[None, :]

    between_squares = (excess**2 / xp.maximum(counts, 1)).sum(axis=0)
    within_squares = xp.maximum(sum_of_squares - rows * overall**2 - between_squares, 0)
    noise_variance = within_squares / xp.maximum(rows - filled_cells, 1)
    # E[between_squares] = (filled_cells - 1) x noise_variance + effective_rows x cell_variance.
    effective_rows = xp.maximum(rows - (counts**2).sum(axis=0) / xp.maximum(rows, 1), 1)
    cell_variance = (between_squares - (filled_cells - 1) * noise_variance) / effective_rows
    cell_variance = xp.maximum(cell_variance, _LEAST_VARIANCE * noise_variance)

    # Shrinking is the same as adding to each cell this many rows at the overall mean.
    prior_rows = noise_variance / xp.where(cell_variance > 0, cell_variance, 1)
    return overall[None, :] + excess / xp.maximum(counts + prior_rows[None, :], 1)


def fit_cell_means(cells: Ints, delta: Floats, count: int) -> Floats:
    """Return the shrunk mean (count,) of `delta` (n,) in each cell, given each row's cell (n,)."""
    centred = delta - delta.mean()
    sums = np.bincount(cells, weights=centred, minlength=count)
    counts = np.bincount(cells, minlength=count)
    means = shrunk_means(np, sums[:, None], counts[:, None], np.array([centred @ centred]))
    return np.asarray(means[:, 0] + delta.mean())


def prepare_cell_means(cells: Ints, count: int, folds: Folds) -> Refit:
    """Return the batched refit of `count` cells, given each row's cell (n,)."""
    size = max(_KERNEL_CELLS, count)
    fold_and_cell = folds.labels * size + cells
    counts = np.bincount(fold_and_cell, minlength=folds.count * size).reshape(folds.count, size)
    places = folds.arrange(fold_and_cell)  # padding goes to the first, and adds zero to it
    return partial(_refit, places.astype(np.int32), (counts.sum(axis=0) - counts).astype(np.float32))


@jax.jit
def _refit(places: jax.Array, training_counts: jax.Array, delta: jax.Array) -> jax.Array:
    """Return out-of-fold scores for `delta` (folds, width, batch).

    `training_counts` (folds, cells) counts the other folds' rows, and `places` (folds, width) index it when flat.
    """
    batch = delta.shape[-1]
    sums = jax.ops.segment_sum(delta.reshape(-1, batch), places.ravel(), num_segments=training_counts.size)
    sums = sums.reshape(*training_counts.shape, batch)
    squares = (delta**2).sum(axis=1)
    means = jax.vmap(partial(shrunk_means, jnp))(other_folds(sums), training_counts[..., None], other_folds(squares))
    scores: jax.Array = means.reshape(-1, batch)[places]
    return scores
