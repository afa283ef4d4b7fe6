"""Giving every row of a cell the cell's shrunk mean effect, for policies that divide the rows into cells."""

from functools import partial

import numpy as np

from ...core.arrays import Floats, Ints
from ..backends import Array, kernel, namespace_of, row_sums, sum_by
from ..inference.folds import Folds, other_folds
from .base import Refit

#: The least variance assumed between cells, as a share of the noise variance. At zero all cells would tie.
_LEAST_VARIANCE = 1e-4


def shrunk_means(sums: Array, counts: Array, sum_of_squares: Array) -> Array:
    """Return empirical-Bayes cell means (..., cells, batch), from such sums and counts, and y'y (..., 1, batch).

    The variance between cells is the one-way ANOVA moment estimate. An empty cell gets the overall mean.
    """
    xp = namespace_of(sums)

    def total(values: Array) -> Array:
        return values.sum(axis=-2, keepdims=True)

    rows = total(counts)
    filled_cells = total(counts > 0).astype(sums.dtype)
    overall = total(sums) / xp.maximum(rows, 1)
    excess = sums - counts * overall

    between_squares = total(excess**2 / xp.maximum(counts, 1))
    within_squares = xp.maximum(sum_of_squares - rows * overall**2 - between_squares, 0)
    noise_variance = within_squares / xp.maximum(rows - filled_cells, 1)
    # E[between_squares] = (filled_cells - 1) x noise_variance + effective_rows x cell_variance.
    effective_rows = xp.maximum(rows - total(counts**2) / xp.maximum(rows, 1), 1)
    cell_variance = (between_squares - (filled_cells - 1) * noise_variance) / effective_rows
    cell_variance = xp.maximum(cell_variance, _LEAST_VARIANCE * noise_variance)

    # Shrinking is the same as adding to each cell this many rows at the overall mean.
    prior_rows = noise_variance / xp.where(cell_variance > 0, cell_variance, 1)
    return overall + excess / xp.maximum(counts + prior_rows, 1)


def fit_cell_means(cells: Ints, delta: Floats, count: int) -> Floats:
    """Return the shrunk mean (count,) of `delta` (n,) in each cell, given each row's cell (n,)."""
    mean = delta.mean()
    centred = delta - mean
    sums = np.bincount(cells, weights=centred, minlength=count)
    counts = np.bincount(cells, minlength=count)
    return np.asarray(shrunk_means(sums[:, None], counts[:, None], centred @ centred)[:, 0] + mean)


def prepare_cell_means(cells: Ints, count: int, folds: Folds) -> Refit:
    """Return the batched refit of `count` cells, given each row's cell (n,)."""
    size = folds.padded(count)
    fold_and_cell = folds.labels * size + cells
    counts = np.bincount(fold_and_cell, minlength=folds.count * size).reshape(folds.count, size)
    places = folds.arrange(fold_and_cell)  # padding goes to the first, and adds zero to it
    return partial(_refit, places.astype(np.int32), other_folds(counts).astype(np.float32))


@kernel()
def _refit(places: Array, training_counts: Array, delta: Array) -> Array:
    """Return out-of-fold scores for `delta` (folds, width, batch).

    `training_counts` (folds, cells) counts the other folds' rows, and `places` (folds, width) index it when flat.
    """
    batch = delta.shape[-1]
    sums = sum_by(delta.reshape(-1, batch), places.ravel(), training_counts.size).reshape(*training_counts.shape, batch)
    means = shrunk_means(other_folds(sums), training_counts[..., None], other_folds(row_sums(delta**2)))
    return means.reshape(-1, batch)[places]
