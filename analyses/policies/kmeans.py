"""K-means cells: cluster the features, and give every row its cluster's shrunk mean effect.

A clustering sees no reward, so all folds share one of all the rows, as they share the encoders.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ...serving.models import ClusterModel, nearest_centre
from ..backends import Array, sum_by
from ..inference.folds import Folds
from .base import HeldOutFit, Policy, Refit
from .cell_means import fit_cell_means, prepare_cell_means
from .views import View

#: More rows than this barely move the centres, so k-means runs on a sample.
_MOST_ROWS = 20_000
_MOST_STEPS = 30


@dataclass(frozen=True)
class KMeansCells(Policy):
    """Cluster the rows into `cells`. Choose it when examples come in kinds that nobody has named.

    >>> features = np.repeat([[0.0], [10.0]], 50, axis=0)
    >>> delta = np.repeat([-1.0, 2.0], 50)
    >>> KMeansCells(cells=2).fit(features, delta).score(np.array([[1.0], [8.0]]))
    array([-1.,  2.])
    """

    cells: int = 8

    def __post_init__(self) -> None:
        check_whole("cells", self.cells, 2)

    def contrasts(self, view: View) -> int:
        return self.cells - 1

    def cell_count(self, view: View) -> int:
        return self.cells

    def fit(self, features: Floats, delta: Floats) -> ClusterModel:
        """Return the model learned from features (n, d) and effects (n,)."""
        centres = _fit_centres(features, self.cells)
        means = fit_cell_means(nearest_centre(features, centres), delta, len(centres))
        return ClusterModel(centres=centres, means=means)

    def fit_before_each(self, features: Floats, delta: Floats, folds: Folds, first: int) -> Iterator[HeldOutFit]:
        if folds.final_rows is not None:  # later rows must not change what an earlier look saw
            yield from super().fit_before_each(features, delta, folds, first)
            return
        centres = _fit_centres(features, self.cells)
        cells = nearest_centre(features, centres)
        for fold in range(first, folds.count):
            seen = folds.labels < fold
            means = fit_cell_means(cells[seen], delta[seen], len(centres))
            yield HeldOutFit(ClusterModel(centres=centres, means=means), means[cells[~seen]])

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        return prepare_cell_means(cluster(features, self.cells), self.cells, folds)


def cluster(features: Floats, cells: int) -> Ints:
    """Return each row's k-means cell (n,), when all rows of `features` (n, d) are clustered."""
    return nearest_centre(features, _fit_centres(features, cells))


def _fit_centres(features: Floats, cells: int) -> Floats:
    """Return the centres (cells, d), or fewer of them if there are fewer distinct rows."""
    if len(features) > _MOST_ROWS:
        features = features[stream(0, "k-means").choice(len(features), _MOST_ROWS, replace=False)]
    return _centres_of_sample(features.astype(np.float64).tobytes(), features.shape[1], cells).copy()


@lru_cache(maxsize=6)
def _centres_of_sample(sample: bytes, width: int, cells: int) -> Floats:
    """Run k-means on rows that come as bytes, which the cache can compare. An audit asks for each many times."""
    features = np.frombuffer(sample).reshape(-1, width)
    rows = np.asarray((features - features.mean(axis=0)) / (features.std(axis=0).max() or 1), dtype=np.float32)
    labels = lloyd(rows, _first_centres(rows, cells))
    sizes = np.bincount(labels)
    return np.unique(sum_by(features, labels, len(sizes))[sizes > 0] / sizes[sizes > 0, None], axis=0)


def _first_centres(rows: Array, cells: int) -> Array:
    """Return up to this number of the `rows` (n, d) as first centres, by greedy k-means++ (Arthur and Vassilvitskii).

    Each is the best of a few rows, which are drawn with a chance that grows with their distance from the centres.
    """
    rng = stream(0, "first centres")
    squares = np.vecdot(rows, rows)
    chosen: list[int] = []
    to_nearest = np.full(len(rows), 4 * squares.max() + 1)
    while len(chosen) < cells and to_nearest.any():
        reach = to_nearest.cumsum(dtype=np.float64)
        tried = np.searchsorted(reach, reach[-1] * rng.random(2 + int(math.log(cells))), side="right")
        distances = np.clip(squares - 2 * rows[tried] @ rows.T + squares[tried, None], 0, to_nearest)
        best = distances.sum(axis=1).argmin()
        chosen.append(tried[best])
        to_nearest = distances[best]
    return rows[chosen]


def lloyd(rows: Array, centres: Array) -> Ints:
    """Return each row's cell (n,), after moving the `centres` (cells, d) to the means of their `rows` (n, d)."""
    labels = np.full(len(rows), -1)
    sums = np.zeros(centres.shape)
    members = np.eye(len(centres) + 1, len(centres), dtype=rows.dtype)  # the last row is for no cell
    for _ in range(_MOST_STEPS):
        closeness = rows @ centres.T
        closeness -= np.vecdot(centres, centres) / 2
        nearest = closeness.argmax(axis=1)
        moved = np.flatnonzero(nearest != labels)
        if len(moved) == 0:
            break
        sums += (members[nearest[moved]] - members[labels[moved]]).T @ rows[moved]
        labels = nearest
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres).astype(rows.dtype)
    return labels
