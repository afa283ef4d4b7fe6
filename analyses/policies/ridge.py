"""Ridge regression of the effect on the features.

In the eigenbasis of X'X, with eigenvalues s, the weights for a penalty p are X'y / (s + p). So one decomposition
serves every penalty and every outcome.
"""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats
from ...core.errors import check_number
from ...serving.models import LinearModel
from ..backends import Array, kernel, namespace_of, row_sums
from ..inference.folds import Folds, other_folds
from ..inference.studentised import inverse_spread, studentised
from .base import Policy, Refit
from .views import View

#: Penalties tried, per training row.
PENALTIES = np.logspace(-4, 1, 11)
#: Keeps the cross-validation factor finite where a fit has as many parameters as rows.
_LEAST_FREEDOM = 1e-3


@dataclass(frozen=True)
class Ridge(Policy):
    """The default. Choose it when the effect may rise or fall steadily with the features.

    Args:
        penalty: as scikit-learn's `alpha`. By default each fit picks its own by generalised cross-validation.

    >>> features = np.linspace(-1, 1, 50)[:, None]
    >>> model = Ridge().fit(features, 1 + 2 * features[:, 0])
    >>> model.score(np.array([[0.0], [0.5]])).round(2)
    array([1., 2.])
    """

    penalty: float | None = None

    def __post_init__(self) -> None:
        if self.penalty is not None:
            check_number("penalty", self.penalty, 0, strict=True)

    def contrasts(self, view: View) -> int:
        return int(view.basis.shape[1])

    def _penalties(self, rows: Floats) -> Floats:
        """Return the penalties to try (..., penalties), given the number of training rows (..., 1)."""
        if self.penalty is None:
            return PENALTIES * rows
        return np.full(rows.shape, self.penalty, dtype=np.float64)

    def fit(self, features: Floats, delta: Floats) -> LinearModel:
        """Return the model learned from features (n, d) and effects (n,)."""
        centre = features.mean(axis=0)
        centred = features - centre
        target = delta - delta.mean()
        weights = self.weights(centred.T @ centred, centred.T @ target[:, None], [target @ target], len(delta))[:, 0]
        return LinearModel(weights=weights, intercept=float(delta.mean() - centre @ weights))

    def weights(self, gram: Floats, moments: Floats, sum_of_squares: ArrayLike, rows: ArrayLike) -> Floats:
        """Return the weights (..., d, b) of b outcomes, each under its own penalty.

        They follow from X'X (..., d, d), X'y (..., d, b) and y'y (..., b) of these numbers (...) of centred rows.
        """
        basis, inverse = self.inverses(gram, moments, sum_of_squares, rows)
        return np.asarray(basis @ (inverse * (basis.mT @ moments)))

    def inverses(
        self, gram: Floats, moments: Floats, sum_of_squares: ArrayLike, rows: ArrayLike
    ) -> tuple[Floats, Floats]:
        """Return the eigenvectors of X'X (..., d, d), and 1 / (s + p) under each outcome's penalty (..., d, b)."""
        row_counts = np.asarray(rows, dtype=np.float64)[..., None]
        eigenvalues, basis = _eigen(gram)
        tables = _penalty_tables(eigenvalues, self._penalties(row_counts), row_counts)
        return basis, _best_inverse(basis.mT @ moments, np.asarray(sum_of_squares)[..., None, :], tables)

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        # Ridge ignores rotations. Rotating in double precision keeps near-collinear features apart in single.
        centred = features - features.mean(axis=0)
        _, rotation = _eigen(centred.T @ centred)
        arranged = folds.arrange(centred @ rotation)

        fold_rows = folds.mask.sum(axis=1, dtype=np.float64)
        fold_sums = arranged.sum(axis=1)
        fold_centre = fold_sums / fold_rows
        within = (arranged - fold_centre[:, None]) * folds.mask
        variances, axes = _eigen(_grams(within) / fold_rows[..., None])

        training_rows = len(features) - fold_rows
        training_centre = other_folds(fold_sums) / training_rows
        centring = training_rows[..., None] * training_centre[..., None] * training_centre[:, None]
        eigenvalues, basis = _eigen(other_folds(_grams(arranged)) - centring)

        def single(array: Floats) -> Array:
            return folds.xp.asarray(array, dtype=np.float32)

        refit = _RidgeRefit(
            design=single(np.dstack([within, folds.mask])),
            covariance_root=single(axes * np.sqrt(variances)[:, None]),
            fold_rows=single(fold_rows[..., None]),
            fold_centre=single(fold_centre[..., None]),
            training_rows=single(training_rows[..., None]),
            training_centre=single(training_centre[..., None]),
            basis=single(basis),
            tables=_PenaltyTables(
                *map(single, _penalty_tables(eigenvalues, self._penalties(training_rows), training_rows))
            ),
        )
        return cast(Refit, refit)  # mypy takes no tuple for a function


def _grams(arranged: Floats) -> Floats:
    """Return each fold's X'X (folds, d, d), from its rows (folds, width, d)."""
    return arranged.transpose(0, 2, 1) @ arranged


def _eigen(gram: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues (..., d), with none rounded below zero, and the eigenvectors (..., d, d)."""
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


class _PenaltyTables(NamedTuple):
    """What each penalty does, whatever the outcome. All may have a leading axis of folds.

    Attributes:
        inverse: (penalties, d) turns X'y into weights.
        error_cut: (penalties, d) turns (X'y)^2 into each direction's cut in the squared error.
        gcv_factor: (penalties,) turns the squared error into the generalised cross-validation score.
    """

    inverse: Array
    error_cut: Array
    gcv_factor: Array


def _penalty_tables(eigenvalues: Floats, penalties: Floats, rows: Floats) -> _PenaltyTables:
    """Return the tables for eigenvalues (..., d), penalties (..., penalties) and training rows (..., 1)."""
    eigenvalues = eigenvalues[..., None, :]
    penalties = penalties[..., None]
    inverse = 1 / (eigenvalues + penalties)
    residual_freedom = np.maximum(rows - 1 - (eigenvalues * inverse).sum(axis=-1), _LEAST_FREEDOM)
    return _PenaltyTables(
        inverse=inverse, error_cut=(eigenvalues + 2 * penalties) * inverse**2, gcv_factor=(rows / residual_freedom) ** 2
    )


def _best_inverse(moments: Array, sum_of_squares: Array, tables: _PenaltyTables) -> Array:
    """Return the best penalty's `inverse` (..., d, batch), from X'y in the eigenbasis and y'y (..., 1, batch)."""
    xp = namespace_of(moments)
    gcv = (sum_of_squares - tables.error_cut @ moments**2) * tables.gcv_factor[..., None]
    is_best = xp.eye(gcv.shape[-2], dtype=moments.dtype)[xp.argmin(gcv, axis=-2)]
    return tables.inverse.mT @ is_best.mT


class _FoldFits(NamedTuple):
    """Each fold's fit on the other folds, and its own sums, for a batch of outcomes.

    Attributes:
        weights: (folds, d, batch).
        training_mean: (folds, 1, batch) the mean outcome in the other folds.
        fold_moments: (folds, d, batch) X'y in the fold itself, with X centred there.
        fold_sums: (folds, 1, batch) the sum of the outcomes in the fold itself.
    """

    weights: Array
    training_mean: Array
    fold_moments: Array
    fold_sums: Array


class _RidgeRefit(NamedTuple):
    """Ridge's `Refit`, which is also `Direct`. A fold's training rows are those of all the other folds.

    Attributes:
        design: (folds, width, d + 1) features centred within each fold, and a column that marks the rows there.
        covariance_root: (folds, d, d) a square root of those features' covariance. With the covariance itself, scores
            that are constant in a fold would get a spread of the square root of the rounding error.
        fold_rows, training_rows: (folds, 1, 1) counts.
        fold_centre, training_centre: (folds, d, 1) mean features.
        basis: (folds, d, d) the eigenvectors of the training rows' X'X, to which `tables` refer.
    """

    design: Array
    covariance_root: Array
    fold_rows: Array
    fold_centre: Array
    training_rows: Array
    training_centre: Array
    basis: Array
    tables: _PenaltyTables

    def _fit(self, delta: Array) -> _FoldFits:
        products = self.design.mT @ delta
        fold_moments = products[:, :-1]
        fold_sums = products[:, -1:]

        training_sum = other_folds(fold_sums)
        sum_of_squares = other_folds(row_sums(delta**2)) - training_sum**2 / self.training_rows
        moments = other_folds(fold_moments + self.fold_centre * fold_sums) - self.training_centre * training_sum

        rotated_moments = self.basis.mT @ moments
        return _FoldFits(
            weights=self.basis @ (_best_inverse(rotated_moments, sum_of_squares, self.tables) * rotated_moments),
            training_mean=training_sum / self.training_rows,
            fold_moments=fold_moments,
            fold_sums=fold_sums,
        )

    @kernel()
    def __call__(self, delta: Array) -> Array:
        fits = self._fit(delta)
        intercept = fits.training_mean + (self.fold_centre - self.training_centre).mT @ fits.weights
        return self.design @ namespace_of(delta).concat([fits.weights, intercept], axis=1)

    @kernel()
    def statistic(self, delta: Array) -> Array:
        """Return the `studentised` statistic (2, batch) of outcomes (folds, width, batch).

        Scores are linear, so their spread and their covariance with the effects need no pass over the rows.
        """
        fits = self._fit(delta)
        spread = namespace_of(delta).sqrt(row_sums((self.covariance_root.mT @ fits.weights) ** 2))
        standard_weights = fits.weights * inverse_spread(spread)
        terms = self.design[..., :-1] @ standard_weights
        terms *= delta - fits.fold_sums / self.fold_rows
        return studentised((standard_weights * fits.fold_moments).sum(axis=(0, 1)), terms.reshape(-1, terms.shape[-1]))
