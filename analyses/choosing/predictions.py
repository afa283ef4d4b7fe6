"""Predicting each system's score and cost from what is known before any call."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Ints
from ...serving.steps import Predictor
from ...serving.stored import LARGEST
from ..inference.folds import Folds
from ..policies.base import Policy
from ..policies.ridge import Ridge
from .priced_systems import PricedSystems

#: No predicted cost is below this share of the system's mean cost.
_LEAST_COST = 0.05
#: A user's regressor is believed at most this many times as far as it says.
_MOST_STRETCH = 1.5
#: A row that a regression fits more closely than this is not taken further out of it.
MOST_LEVERAGE = 0.5
#: A regression is used only if twice its log Bayes factor against a constant is above this.
_LEAST_EVIDENCE = 4
TINY = 1e-150


@dataclass(frozen=True, eq=False)
class RidgePredictions:
    """Ridge regressions on the encoded `features` (n, d), each with a penalty of its own.

    The scores are first rotated: into what all systems score alike, the strong systems against the weak, which usually
    holds most of the signal, and the other contrasts, which are then shrunk harder.
    """

    priced: PricedSystems
    features: Floats

    @cached_property
    def rotation(self) -> Floats:
        """(2 k, 2 k) turns the scores and costs into the regressions' targets. Its transpose turns them back."""
        systems = len(self.priced.mean_scores)
        rotation = np.eye(2 * systems)
        directions = np.column_stack([np.ones(systems), self.priced.mean_scores, np.eye(systems)])
        rotation[:systems, :systems] = np.linalg.qr(directions)[0]
        return rotation

    @cached_property
    def _outcomes(self) -> Floats:
        return np.hstack([self.priced.table.scores, self.priced.costs])

    @cached_property
    def _centre(self) -> Floats:
        return np.append(self.features.mean(axis=0), self._outcomes.mean(axis=0) @ self.rotation)

    def _sums(self, rows: Ints | slice) -> Floats:
        """Return the sums of products of a 1, the features and the targets."""
        centred = np.hstack([self.features[rows], self._outcomes[rows] @ self.rotation]) - self._centre
        columns = np.column_stack([np.ones(len(centred)), centred])
        return np.asarray(columns.T @ columns)

    @cached_property
    def _all_sums(self) -> Floats:
        return self._sums(slice(None))

    def fit(self, held_out: Ints, rows: Ints) -> tuple[Predictor, Floats]:
        """Return the predictor that is learned from all rows but those `held_out`, and its predictions (rows, 2 k).

        Those are of `rows` that it learned from, each as if it had been left out. A plan that was tuned on predictions
        which had seen their own scores would trust them too far.
        """
        sums = self._all_sums - self._sums(held_out)
        count, width = sums[0, 0], self.features.shape[1]
        means = sums[0, 1:] / count
        products = sums[1:, 1:] - count * np.outer(means, means)
        gram, moments, squares = products[:width, :width], products[:width, width:], products.diagonal()[width:]
        basis, inverse = Ridge().inverses(gram, moments, squares, round(count))
        moments = basis.T @ moments
        explained = (inverse * moments**2).sum(axis=0) / np.maximum(squares, TINY)
        freedom = np.minimum((basis * (gram @ basis)).sum(axis=0)[:, None] * inverse, 1 - np.finfo(np.float64).eps)
        inverse = inverse * (count * explained + np.log1p(-freedom).sum(axis=0) > _LEAST_EVIDENCE)
        weights = basis @ (inverse * moments)
        means += self._centre
        intercepts = means[width:] - means[:width] @ weights
        floors = np.append(np.full(len(self.priced.mean_costs), -LARGEST), _LEAST_COST * self.priced.mean_costs)

        features = self.features[rows]
        fitted = features @ weights + intercepts
        leverage = np.minimum(((features - means[:width]) @ basis) ** 2 @ inverse, MOST_LEVERAGE)
        left_out = fitted - leverage / (1 - leverage) * (self._outcomes[rows] @ self.rotation - fitted)
        predictor = Predictor(weights @ self.rotation.T, intercepts @ self.rotation.T, floors)
        return predictor, np.maximum(left_out @ self.rotation.T, floors)

    def predicted(self, predictor: Predictor, rows: Ints) -> Floats:
        """Return what the `predictor` says of the rows (rows, 2 k), with the ties that it has when served."""
        return predictor.predict(self.features[rows])


@dataclass(frozen=True, eq=False)
class OwnPredictions(RidgePredictions):
    """The same, but a user's `policy` predicts the scores.

    It may fit its own rows far better than new ones. So its predictions of a row always come from the other `folds`,
    and are scaled by how well they bear out.
    """

    policy: Policy
    folds: Folds

    @cached_property
    def _targets(self) -> Floats:
        systems = len(self.priced.mean_scores)
        return np.asarray(self.priced.table.scores @ self.rotation[:systems, :systems])

    @cached_property
    def _out_of_fold(self) -> Floats:
        """(n, k) the policy's predictions of the targets, less their mean in the rows that it learned from."""
        predicted = np.empty(self._targets.shape)
        for fold in range(self.folds.count):
            held = self.folds.labels == fold
            for at, target in enumerate(self._targets[~held].T):
                model = self.policy.fit(self.features[~held], target - target.mean())
                predicted[held, at] = model.score(self.features[held])
        return predicted

    def fit(self, held_out: Ints, rows: Ints) -> tuple[Predictor, Floats]:
        """Only the predictor that holds nothing out gets the policy's models."""
        ridge, _ = super().fit(held_out, rows[:0])
        systems = len(self.priced.mean_scores)
        predicted, targets = (np.delete(each, held_out, axis=0) for each in (self._out_of_fold, self._targets))
        centred = predicted - predicted.mean(axis=0)
        squares = np.maximum((centred**2).sum(axis=0), TINY)
        slopes = np.clip((centred * (targets - targets.mean(axis=0))).sum(axis=0) / squares, 0, _MOST_STRETCH)
        back = self.rotation.T[:systems]
        is_cost = np.arange(2 * systems) >= systems
        intercepts = ridge.intercepts * is_cost + (targets.mean(axis=0) - slopes * predicted.mean(axis=0)) @ back
        to_fit = () if len(held_out) else targets.T
        models = tuple(self.policy.fit(self.features, target - target.mean()) for target in to_fit)
        predictor = Predictor(ridge.weights * is_cost, intercepts, ridge.floors, models, slopes[:, None] * back)
        return predictor, self.predicted(predictor, rows)

    def predicted(self, predictor: Predictor, rows: Ints) -> Floats:
        linear = self.features[rows] @ predictor.weights + predictor.intercepts
        return np.asarray(np.maximum(linear + self._out_of_fold[rows] @ predictor.loadings, predictor.floors))
