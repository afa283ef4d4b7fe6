"""Users' own learners: a scikit-learn regressor, or any object with fit and score."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from ...core.arrays import Floats
from ...core.errors import InputError
from .base import Policy


@dataclass(frozen=True)
class OwnModel:
    """A user's fitted learner, whose scores are checked."""

    fitted: Any

    def score(self, features: Floats) -> Floats:
        # A regressor's own `score` is R squared, so `predict` comes first.
        method = self.fitted.predict if hasattr(self.fitted, "predict") else self.fitted.score
        scores = np.asarray(method(features), dtype=np.float64).ravel()
        if len(scores) != len(features) or not np.isfinite(scores).all():
            raise InputError(
                f"{type(self.fitted).__name__} gave {np.isfinite(scores).sum():,} finite scores for "
                f"{len(features):,} rows. A policy must return one finite number per row."
            )
        return scores


@dataclass(frozen=True)
class OwnPolicy(Policy):
    """Fits a fresh copy each time, so that nothing learned on one fold leaks into the next."""

    reads_by_position: ClassVar[bool] = True

    learner: Any
    seed: int = 0

    def fit(self, features: Floats, delta: Floats) -> OwnModel:
        fresh = self._fresh_learner()
        fitted = fresh.fit(features, delta)
        return OwnModel(fresh if fitted is None else fitted)

    def _fresh_learner(self) -> Any:
        """Return a copy of the learner, with the seed in each `random_state` that the user left unset."""
        if not hasattr(self.learner, "get_params"):
            return copy.deepcopy(self.learner)
        fresh = clone(self.learner)
        unset = [name for name, value in fresh.get_params().items() if name.endswith("random_state") and value is None]
        fresh.set_params(**dict.fromkeys(unset, self.seed))
        return fresh
