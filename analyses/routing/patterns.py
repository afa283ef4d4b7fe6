"""Kinds of signal that can be laid over a table's own features.

A pattern gives a design (n, k), or None if the table has no columns for it. A signal is any weighting of those.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.seeds import stream
from ..policies.candidates import ROWS_PER_CELL, Views
from ..policies.cells import cluster
from .refit_test import break_link

CELLS = 8
_MOST_REGIMES = 256


def indicators(labels: Ints) -> Floats:
    return np.equal.outer(labels, np.unique(labels)).astype(np.float64)


def clusters(views: Views, seed: int) -> Floats | None:
    """Eight k-means cells of the features."""
    if views.features is None or len(views.features.matrix) < CELLS * ROWS_PER_CELL:
        return None
    return indicators(cluster(views.features.matrix, CELLS))


def regimes(views: Views, seed: int) -> Floats | None:
    """The cross of the named slices."""
    if views.slices is None or views.slices.distinct > min(len(views.slices.matrix) / ROWS_PER_CELL, _MOST_REGIMES):
        return None
    return indicators(np.unique(views.slices.matrix, axis=0, return_inverse=True)[1].ravel())


def rotated(views: Views, seed: int) -> Floats | None:
    """Cells cut at the medians of three random directions, which no policy's partition is aligned with."""
    if views.features is None or views.features.matrix.shape[1] < 2:
        return None
    matrix = views.features.matrix
    turned = matrix @ np.linalg.qr(stream(seed, "rotated cells").normal(size=(matrix.shape[1], 3)))[0]
    return indicators((turned > np.median(turned, axis=0)) @ (1 << np.arange(turned.shape[1])))


def linear(views: Views, seed: int) -> Floats | None:
    return None if views.features is None else views.features.matrix


PATTERNS: dict[str, Callable[[Views, int], Floats | None]] = {
    pattern.__name__: pattern for pattern in (clusters, regimes, rotated, linear)
}


def signals(design: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, n) signals of mean zero and sd one, each with its own normal weights. `design` must vary."""
    drawn = rng.normal(size=(count, design.shape[1])) @ design.T
    return np.asarray((drawn - drawn.mean(axis=1, keepdims=True)) / drawn.std(axis=1, keepdims=True))


def fresh_noise(centred: Floats, groups: Ints | None, count: int, rng: np.random.Generator) -> Floats:
    """(count, n) real effects (n,) with a random sign for each row or group.

    That removes any pattern in their mean, and keeps the way their size depends on the features, which shuffling
    would lose and which can halve the power.
    """
    return break_link(np.tile(centred, (count, 1)), np.arange(len(centred)) if groups is None else groups, rng)
