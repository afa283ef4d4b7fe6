"""A fixed rule of thumb, such as "highest base uncertainty first" or "shortest history first"."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats
from ...core.errors import check_whole
from ..inference.folds import Folds
from .base import Refit
from .ridge import LinearModel


@dataclass(frozen=True)
class Heuristic:
    """Call on the highest values of one feature column, or the lowest.

    The order is fixed in advance. Fitting only puts the scores on the scale of the effect, so that they can
    be compared with a cost.
    """

    column: int = 0
    lowest: bool = False

    def __post_init__(self) -> None:
        check_whole("column", self.column, 0)

    def _standard(self, features: Floats) -> tuple[Floats, float]:
        """The column, standardised and turned so that higher is called first, and the factor that did it."""
        values = features[:, self.column]
        factor = (-1 if self.lowest else 1) / (float(values.std()) or 1.0)
        return (values - values.mean()) * factor, factor

    def contrasts(self, features: Floats) -> int:
        return 1

    def fit(self, features: Floats, delta: Floats) -> LinearModel:
        standard, factor = self._standard(features)
        slope = max(float(np.mean(standard * (delta - delta.mean()))), 1e-4 * (float(delta.std()) or 1.0))
        weights = np.zeros(features.shape[1])
        weights[self.column] = slope * factor
        return LinearModel(weights, float(delta.mean() - features.mean(axis=0) @ weights))

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        scores = jnp.asarray(folds.arrange(self._standard(features)[0])[..., None], jnp.float32)
        return lambda delta: jnp.broadcast_to(scores, delta.shape)
