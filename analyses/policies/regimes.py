"""Named regimes: give every row the shrunk mean effect of the rows with the same slices."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...serving.models import RegimeModel
from ..inference.folds import Folds
from .base import Policy, Refit
from .cell_means import fit_cell_means, prepare_cell_means
from .views import Reads, View


@dataclass(frozen=True)
class Regimes(Policy):
    """One cell per distinct row of features. Choose it for a few slices that were named in advance."""

    reads = Reads.SLICES

    def contrasts(self, view: View) -> int:
        return view.distinct - 1

    def cell_count(self, view: View) -> int:
        return view.distinct

    def fit(self, features: Floats, delta: Floats) -> RegimeModel:
        regimes, cells = np.unique(features, axis=0, return_inverse=True)
        # The extra cell is empty, and so gets the overall mean. It is for regimes that were never seen.
        means = fit_cell_means(cells.ravel(), delta, len(regimes) + 1)
        return RegimeModel(regimes=regimes, means=means)

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        regimes, cells = np.unique(features, axis=0, return_inverse=True)
        return prepare_cell_means(cells.ravel(), len(regimes), folds)
