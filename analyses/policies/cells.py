"""Policies that give every row of a cell the cell's shrunk mean effect: k-means cells and named regimes."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import ThreadpoolController

from ...core.arrays import Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ..inference.folds import Folds
from .base import ArrayModule, Refit, Stored

#: The least spread assumed between cells, as a share of the noise variance. At zero all cells would tie.
_LEAST_SPREAD = 1e-4
#: More rows than this barely move the centres, so k-means runs on a sample.
_KMEANS_ROWS = 20_000
_POOLS = ThreadpoolController()


def _one_thread() -> Any:
    """On these small problems OpenMP and BLAS threads only wait for each other, and make sums vary by run."""
    return _POOLS.limit(limits=1)


def _nearest(features: Floats, centres: Floats) -> Ints:
    with _one_thread():
        return np.asarray(pairwise_distances_argmin(features, centres))


def _centres(features: Floats, cells: int) -> Floats:
    """(cells, d), or fewer with fewer rows."""
    if len(features) > _KMEANS_ROWS:
        features = features[stream(0, "k-means").choice(len(features), _KMEANS_ROWS, replace=False)]
    with _one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than cells
        model = KMeans(min(cells, len(features)), n_init=1, max_iter=30, random_state=0)
        return np.unique(model.fit(features).cluster_centers_, axis=0)


def cluster(features: Floats, cells: int) -> Ints:
    """(n,) each row's k-means cell, when all rows are clustered."""
    return _nearest(features, _centres(features, cells))


def shrunk_means(xp: ArrayModule, sums: Any, counts: Any, square: Any) -> Any:
    """Empirical-Bayes cell means (cells, batch), from sums and counts (cells, batch) and y'y (batch,).

    The spread between cells is the one-way ANOVA moment estimate. An empty cell gets the overall mean.
    """
    rows, filled = counts.sum(axis=0), (counts > 0).sum(axis=0).astype(sums.dtype)
    overall = sums.sum(axis=0) / xp.maximum(rows, 1)
    excess = sums - counts * overall[None, :]
    between = (excess**2 / xp.maximum(counts, 1)).sum(axis=0)
    noise = xp.maximum(square - rows * overall**2 - between, 0) / xp.maximum(rows - filled, 1)
    weight = xp.maximum(rows - (counts**2).sum(axis=0) / xp.maximum(rows, 1), 1)
    spread = xp.maximum((between - (filled - 1) * noise) / weight, _LEAST_SPREAD * noise)
    ratio = noise / xp.where(spread > 0, spread, 1)
    return overall[None, :] + excess / xp.maximum(counts + ratio[None, :], 1)


def fit_cell_means(cells: Ints, delta: Floats, count: int) -> Floats:
    """(count,) the shrunk mean of `delta` (n,) in each of the `cells` (n,)."""
    centred = delta - delta.mean()
    sums, counts = np.bincount(cells, centred, count), np.bincount(cells, minlength=count)
    means = shrunk_means(np, sums[:, None], counts[:, None], np.array([centred @ centred]))
    return np.asarray(means[:, 0] + delta.mean())


@dataclass(frozen=True)
class ClusterModel(Stored):
    centres: Floats
    means: Floats

    def score(self, features: Floats) -> Floats:
        return np.asarray(self.means[_nearest(features, self.centres)])


@dataclass(frozen=True)
class KMeansCells:
    """Cluster the training rows into `cells`. Choose it when examples come in kinds that nobody has named."""

    cells: int = 8

    def __post_init__(self) -> None:
        check_whole("cells", self.cells, 2)

    def contrasts(self, features: Floats) -> int:
        return self.cells - 1

    def fit(self, features: Floats, delta: Floats) -> ClusterModel:
        centres = _centres(features, self.cells)
        cells = _nearest(features, centres)
        return ClusterModel(centres, fit_cell_means(cells, delta, len(centres)))

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        centres = (_centres(features[folds.labels != fold], self.cells) for fold in range(folds.count))
        return _prepare([_nearest(features, own) for own in centres], self.cells, folds)


@dataclass(frozen=True)
class RegimeModel(Stored):
    """`means` has one more entry than `regimes` has rows: the overall mean, for a regime never seen."""

    regimes: Floats
    means: Floats

    def score(self, features: Floats) -> Floats:
        known = pd.MultiIndex.from_arrays(list(self.regimes.T))
        return np.asarray(self.means[known.get_indexer(pd.MultiIndex.from_arrays(list(features.T)))])


@dataclass(frozen=True)
class Regimes:
    """One cell per distinct row of features. Choose it for a few slices that were named in advance."""

    def contrasts(self, features: Floats) -> int:
        return len(np.unique(features, axis=0)) - 1

    def fit(self, features: Floats, delta: Floats) -> RegimeModel:
        regimes, cells = np.unique(features, axis=0, return_inverse=True)
        return RegimeModel(regimes, fit_cell_means(cells.ravel(), delta, len(regimes) + 1))

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        regimes, cells = np.unique(features, axis=0, return_inverse=True)
        return _prepare([cells.ravel()] * folds.count, len(regimes), folds)


def _prepare(cells: list[Ints], count: int, folds: Folds) -> Refit:
    """`cells` holds, for each fold, every row's cell (n,) under that fold's partition."""
    size = max(64, count)  # one compiled kernel serves all the usual sizes
    own = np.stack([folds.arrange(each)[fold] for fold, each in enumerate(cells)])
    training = np.stack(  # held-out rows and padding go to a cell out of range, which is dropped
        [folds.arrange(np.where(folds.labels == fold, size, each), size) for fold, each in enumerate(cells)]
    ).reshape(folds.count, -1)
    counts = np.stack([np.bincount(each, minlength=size + 1)[:size] for each in training])
    return partial(
        _refit, jnp.asarray(training, jnp.int32), jnp.asarray(own, jnp.int32), jnp.asarray(counts, jnp.float32)
    )


@jax.jit
def _refit(training: jax.Array, own: jax.Array, counts: jax.Array, delta: jax.Array) -> jax.Array:
    flat, squares = delta.reshape(-1, delta.shape[-1]), (delta**2).sum(axis=1)

    def one_fold(fold: tuple[jax.Array, ...]) -> Any:
        cells, held_out, count, square = fold
        sums = jax.ops.segment_sum(flat, cells, num_segments=len(count))
        return shrunk_means(jnp, sums, count[:, None], square)[held_out]

    scores: jax.Array = jax.lax.map(one_fold, (training, own, counts, squares.sum(axis=0, keepdims=True) - squares))
    return scores
