"""Users' own learners: a scikit-learn regressor, an EconML learner, or any object with fit and score."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone

from ...core.arrays import Floats
from ...core.errors import InputError
from .base import Policy


@dataclass(frozen=True)
class OwnModel:
    """A user's fitted learner, whose scores are checked."""

    fitted: Any

    def score(self, features: Floats) -> Floats:
        # The `score` of scikit-learn and of EconML measures the fit, so it comes last.
        method = getattr(self.fitted, "effect", None) or getattr(self.fitted, "predict", None) or self.fitted.score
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
        fitted = (
            fresh.fit(**_as_experiment(fresh, features, delta)) if _is_causal(fresh) else fresh.fit(features, delta)
        )
        return OwnModel(fresh if fitted is None else fitted)

    def _fresh_learner(self) -> Any:
        """Return a copy of the learner, with the seed in each `random_state` that the user left unset."""
        if hasattr(self.learner, "get_params"):
            return _seeded(clone(self.learner), self.seed)
        fresh = copy.deepcopy(self.learner)
        if _is_causal(fresh):  # EconML's have no `get_params`, and hold scikit-learn's models
            for part in vars(fresh).values():
                for model in part if isinstance(part, list | tuple) else [part]:
                    if isinstance(model, BaseEstimator):
                        _seeded(model, self.seed)
            if getattr(fresh, "random_state", self.seed) is None:
                fresh.random_state = self.seed
        return fresh


def _seeded(estimator: Any, seed: int) -> Any:
    """Put the seed in each `random_state` of a scikit-learn estimator that is unset, and return it."""
    unset = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator


def _is_causal(learner: Any) -> bool:
    """Return whether its `fit` takes treatments and features by EconML's names."""
    return {"T", "X"} <= set(inspect.signature(learner.fit).parameters)


def _as_experiment(learner: Any, features: Floats, delta: Floats) -> dict[str, Any]:
    """Return the arguments of a causal learner's `fit`.

    Each example is seen twice: untreated with minus half its effect, and treated with plus half. That is a balanced
    experiment with no baseline to learn. The two rows are one group, so that the learner's folds keep them together.
    """
    parameters = inspect.signature(learner.fit).parameters
    outcome = np.outer(delta, [-0.5, 0.5]).ravel()
    known = {
        "Y": outcome,
        "y": outcome,
        "T": np.tile([0, 1], len(delta)),
        "X": np.repeat(features, 2, axis=0),
        "groups": np.repeat(np.arange(len(delta)), 2),
    }
    for needed in parameters.values():
        is_named = needed.kind in (needed.POSITIONAL_OR_KEYWORD, needed.KEYWORD_ONLY)
        if is_named and needed.default is needed.empty and needed.name not in known:
            raise InputError(
                f"{type(learner).__name__}.fit needs {needed.name}, and a policy gets only Y, T and X. "
                "Pass a learner that is fitted with fit(Y, T, X=X), such as LinearDML()."
            )
    return {argument: value for argument, value in known.items() if argument in parameters}
