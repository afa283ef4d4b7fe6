"""Kinds of signal that can be laid over a table's own features.

A pattern gives a design (n, k), or None if the table has no columns for it. A signal is any weighting of those.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.seeds import stream
from ..policies.candidates import ROWS_PER_CELL
from ..policies.kmeans import cluster
from ..policies.views import Views
from .null_draws import break_link

CELLS = 8
_MOST_REGIMES = 256


def indicators(labels: Ints) -> Floats:
    """Return (n, cells) a column of ones and zeros for each distinct label."""
    return np.equal.outer(labels, np.unique(labels)).astype(np.float64)


def clusters(views: Views, seed: int) -> Floats | None:
    """Return eight k-means cells of the features."""
    if views.features is None or len(views.features.matrix) < CELLS * ROWS_PER_CELL:
        return None
    return indicators(cluster(views.features.matrix, CELLS))


def regimes(views: Views, seed: int) -> Floats | None:
    """Return the cross of the named slices."""
    if views.slices is None:
        return None
    codes = views.slices.matrix
    if views.slices.distinct > min(len(codes) / ROWS_PER_CELL, _MOST_REGIMES):
        return None
    _, regime = np.unique(codes, axis=0, return_inverse=True)
    return indicators(regime.ravel())


def rotated(views: Views, seed: int) -> Floats | None:
    """Return cells cut at the medians of three random directions, which no policy's partition is aligned with."""
    if views.features is None or views.features.matrix.shape[1] < 2:
        return None
    matrix = views.features.matrix
    directions, _ = np.linalg.qr(stream(seed, "rotated cells").normal(size=(matrix.shape[1], 3)))
    turned = matrix @ directions
    above_median = turned > np.median(turned, axis=0)
    cell = np.packbits(above_median, axis=1, bitorder="little")
    return indicators(cell.ravel().astype(np.int64))


def linear(views: Views, seed: int) -> Floats | None:
    """Return the features themselves."""
    return None if views.features is None else views.features.matrix


PATTERNS: dict[str, Callable[[Views, int], Floats | None]] = {
    "clusters": clusters,
    "regimes": regimes,
    "rotated": rotated,
    "linear": linear,
}


def signals(design: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return (count, n) signals of mean zero and sd one, each with its own normal weights. `design` must vary."""
    drawn = rng.normal(size=(count, design.shape[1])) @ design.T
    return np.asarray((drawn - drawn.mean(axis=1, keepdims=True)) / drawn.std(axis=1, keepdims=True))


def fresh_noise(centred: Floats, groups: Ints | None, count: int, rng: np.random.Generator) -> Floats:
    """Return (count, n) copies of the real effects (n,), with a random sign for each row or group.

    That removes any pattern in their mean, and keeps the way their size depends on the features, which shuffling
    would lose and which can halve the power.
    """
    units = np.arange(len(centred)) if groups is None else groups
    return break_link(np.tile(centred, (count, 1)), units, rng)
