"""K-means cells: cluster the features, and give every row its cluster's shrunk mean effect.

A clustering sees no reward, so all folds share one of all the rows, as they share the encoders.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from ...core.arrays import Floats, Ints
from ...core.errors import check_whole
from ...core.seeds import stream
from ...serving.models import ClusterModel, nearest_centre
from ..inference.folds import Folds
from .base import HeldOutFit, Policy, Refit
from .cell_means import fit_cell_means, prepare_cell_means
from .views import View

#: More rows than this barely move the centres, so k-means runs on a sample.
_MOST_ROWS = 20_000
_THREAD_POOLS = ThreadpoolController()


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
        means = fit_cell_means(_assign(features, centres), delta, len(centres))
        return ClusterModel(centres=centres, means=means)

    def fit_before_each(self, features: Floats, delta: Floats, folds: Folds, first: int) -> Iterator[HeldOutFit]:
        if folds.final_rows is not None:  # later rows must not change what an earlier look saw
            yield from super().fit_before_each(features, delta, folds, first)
            return
        centres = _fit_centres(features, self.cells)
        cells = _assign(features, centres)
        for fold in range(first, folds.count):
            seen = folds.labels < fold
            means = fit_cell_means(cells[seen], delta[seen], len(centres))
            yield HeldOutFit(ClusterModel(centres=centres, means=means), means[cells[~seen]])

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        return prepare_cell_means(cluster(features, self.cells), self.cells, folds)


def cluster(features: Floats, cells: int) -> Ints:
    """Return each row's k-means cell (n,), when all rows of `features` (n, d) are clustered."""
    return _assign(features, _fit_centres(features, cells))


def _one_thread() -> Any:
    """On these small problems OpenMP and BLAS threads only wait for each other, and make sums vary by run."""
    return _THREAD_POOLS.limit(limits=1)


def _assign(features: Floats, centres: Floats) -> Ints:
    with _one_thread():
        return nearest_centre(features, centres)


def _fit_centres(features: Floats, cells: int) -> Floats:
    """Return the centres (cells, d), or fewer of them if there are fewer distinct rows."""
    if len(features) > _MOST_ROWS:
        features = features[stream(0, "k-means").choice(len(features), _MOST_ROWS, replace=False)]
    return _centres_of_sample(features.astype(np.float64).tobytes(), features.shape[1], cells).copy()


@lru_cache(maxsize=6)
def _centres_of_sample(sample: bytes, width: int, cells: int) -> Floats:
    """Run k-means on rows that come as bytes, which the cache can compare. An audit asks for each many times."""
    features = np.frombuffer(sample).reshape(-1, width)
    with _one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than cells
        model = KMeans(min(cells, len(features)), n_init=1, max_iter=30, random_state=0)
        return np.unique(model.fit(features).cluster_centers_, axis=0)
