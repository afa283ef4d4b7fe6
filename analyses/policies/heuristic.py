"""A fixed rule of thumb, such as "highest base uncertainty first" or "shortest history first"."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.errors import check_whole
from ...serving.models import LinearModel
from ..inference.folds import Folds
from .base import Policy, Refit, spread_or_one
from .views import View

#: The least slope, in standard deviations of the effect. It keeps the order even where the rewards disagree with it.
_LEAST_SLOPE = 1e-4


@dataclass(frozen=True)
class Heuristic(Policy):
    """Call on the highest values of one feature column, or the lowest.

    The order is fixed in advance. Fitting only puts the scores on the scale of the effect, so that they can
    be compared with a cost.
    """

    column: int = 0
    lowest: bool = False

    def __post_init__(self) -> None:
        check_whole("column", self.column, 0)

    def contrasts(self, view: View) -> int:
        return 1

    def priority(self, features: Floats) -> tuple[Floats, float]:
        """Return the column (n,), standardised and turned so that higher is called first, and the factor used."""
        values = features[:, self.column]
        direction = -1 if self.lowest else 1
        factor = direction / spread_or_one(values)
        return (values - values.mean()) * factor, factor

    def fit(self, features: Floats, delta: Floats) -> LinearModel:
        priority, factor = self.priority(features)
        fitted_slope = float(np.mean(priority * (delta - delta.mean())))
        slope = max(fitted_slope, _LEAST_SLOPE * spread_or_one(delta))
        weights = np.zeros(features.shape[1])
        weights[self.column] = slope * factor
        return LinearModel(weights=weights, intercept=float(delta.mean() - features.mean(axis=0) @ weights))

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        priority, _ = self.priority(features)
        scores = folds.xp.asarray(folds.arrange(priority)[..., None], dtype=np.float32)
        return lambda delta: folds.xp.broadcast_to(scores, delta.shape)
