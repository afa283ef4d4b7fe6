"""Giving every row of a cell the cell's shrunk mean effect, for policies that divide the rows into cells."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats, Ints
from ..inference.folds import Folds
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


def prepare_cell_means(partitions: list[Ints], count: int, folds: Folds) -> Refit:
    """Return the batched refit of `count` cells. `partitions` holds, for each fold, every row's cell (n,)."""
    size = max(_KERNEL_CELLS, count)
    dropped = size  # held-out rows and padding go to this cell, which is out of range
    held_out_cells = []
    training_cells = []
    counts = []
    for fold, cells in enumerate(partitions):
        training = folds.arrange(np.where(folds.labels == fold, dropped, cells), fill=dropped).ravel()
        training_cells.append(training)
        held_out_cells.append(cells[folds.rows[fold]])
        counts.append(np.bincount(training, minlength=size + 1)[:size])
    return partial(
        _refit,
        jnp.asarray(np.stack(training_cells), jnp.int32),
        jnp.asarray(np.where(folds.rows < 0, 0, np.stack(held_out_cells)), jnp.int32),
        jnp.asarray(np.stack(counts), jnp.float32),
    )


@jax.jit
def _refit(training_cells: jax.Array, held_out_cells: jax.Array, counts: jax.Array, delta: jax.Array) -> jax.Array:
    """Return out-of-fold scores for `delta` (folds, width, batch).

    `training_cells` is (folds, folds x width), `held_out_cells` (folds, width) and `counts` (folds, cells).
    """
    outcomes = delta.reshape(-1, delta.shape[-1])
    fold_squares = (delta**2).sum(axis=1)
    training_squares = fold_squares.sum(axis=0, keepdims=True) - fold_squares

    def one_fold(fold: tuple[jax.Array, ...]) -> Any:
        training, held_out, cell_counts, sum_of_squares = fold
        sums = jax.ops.segment_sum(outcomes, training, num_segments=len(cell_counts))
        return shrunk_means(jnp, sums, cell_counts[:, None], sum_of_squares)[held_out]

    scores: jax.Array = jax.lax.map(one_fold, (training_cells, held_out_cells, counts, training_squares))
    return scores
