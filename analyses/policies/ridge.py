"""Ridge regression of the effect on the features."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats
from ...core.errors import check_number
from ..inference.folds import Folds
from .base import ArrayModule, Refit, Stored

#: Penalties tried, per training row.
PENALTIES = np.logspace(-4, 1, 11)

einsum = partial(jnp.einsum, precision="highest")


@dataclass(frozen=True)
class LinearModel(Stored):
    weights: Floats
    intercept: float

    def score(self, features: Floats) -> Floats:
        # Not a matrix product: BLAS rounds a row by its position, which would split ties between equal rows.
        return np.asarray((features * self.weights).sum(axis=1) + self.intercept)


@dataclass(frozen=True)
class Ridge:
    """The default. Choose it when the effect may rise or fall steadily with the features.

    Args:
        penalty: as scikit-learn's `alpha`. By default each fit picks its own by generalised cross-validation.
    """

    penalty: float | None = None

    def __post_init__(self) -> None:
        if self.penalty is not None:
            check_number("penalty", self.penalty, 0, strict=True)

    def _penalties(self, rows: Any) -> Floats:
        return np.asarray(
            PENALTIES * rows if self.penalty is None else np.full(np.shape(rows) or 1, self.penalty), float
        )

    def fit(self, features: Floats, delta: Floats) -> LinearModel:
        centre, target = features.mean(axis=0), delta - delta.mean()
        centred = features - centre
        spectrum, basis = _spectrum(centred.T @ centred)
        rotated = _solve(
            np,
            (basis.T @ (centred.T @ target))[:, None],
            np.array([target @ target]),
            *_tables(spectrum, self._penalties(len(delta)), len(delta)),
        )
        weights = basis @ rotated[:, 0]
        return LinearModel(weights, float(delta.mean() - centre @ weights))

    def prepare(self, features: Floats, folds: Folds) -> Refit:
        # Ridge ignores rotations. Rotating in double precision keeps near-collinear features apart in single.
        centred = features - features.mean(axis=0)
        arranged = folds.arrange(centred @ _spectrum(centred.T @ centred)[1])
        held, totals = folds.mask.sum(axis=1, dtype=np.float64), arranged.sum(axis=1)
        rows, grams = len(features) - held, arranged.transpose(0, 2, 1) @ arranged
        centre, own_centre = (totals.sum(axis=0) - totals) / rows, totals / held
        spectra, basis = _spectrum(grams.sum(axis=0) - grams - rows[..., None] * centre[..., None] * centre[:, None])
        tables = _tables(spectra, self._penalties(rows), rows)
        within = (arranged - own_centre[:, None]) * folds.mask
        variances, axes = _spectrum(within.transpose(0, 2, 1) @ within / held[..., None])
        design, roots = np.dstack([within, folds.mask]), axes * np.sqrt(variances)[:, None]
        parts = (design, roots, held, own_centre, rows, centre, basis, *tables)
        return _Prepared(*(part.astype(np.float32) for part in parts))


def _spectrum(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


def _tables(spectrum: Floats, penalties: Floats, rows: Any) -> tuple[Floats, Floats, Floats]:
    """Per penalty: each direction's inverse (p, d), its cut in squared error (p, d), and the GCV factor (p,).

    All may have a leading axis of folds.
    """
    spectrum, penalties = spectrum[..., None, :], penalties[..., None]
    inverse = 1 / (spectrum + penalties)
    freedom = np.maximum(rows - 1 - (spectrum * inverse).sum(axis=-1), 1e-3)
    return inverse, (spectrum + 2 * penalties) * inverse**2, (rows / freedom) ** 2


def _solve(xp: ArrayModule, moments: Any, square: Any, inverse: Any, cut: Any, factor: Any) -> Any:
    """Weights (d, batch) in the eigenbasis, from X'y there (d, batch) and y'y (batch,)."""
    error = (square[None, :] - cut @ moments**2) * factor[:, None]
    return inverse[xp.argmin(error, axis=0)].T * moments


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class _Prepared:
    """By fold: its `held` rows and their centre, and the training `rows` with their centre, basis and tables.

    `design` (folds, width, d + 1) is centred within each fold, and its last column marks the rows that are there.
    `roots` (folds, d, d) is a square root of its features' covariance. With the covariance itself, scores that are
    constant in a fold would get a spread of the square root of the rounding error.
    """

    design: Any
    roots: Any
    held: Any
    own_centre: Any
    rows: Any
    centre: Any
    basis: Any
    inverse: Any
    cut: Any
    factor: Any

    def _fit(self, delta: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Each fold's weights (folds, d, batch) and training mean (folds, batch), and its own design'delta."""

        def others(per_fold: jax.Array) -> jax.Array:
            return per_fold.sum(axis=0, keepdims=True) - per_fold

        own = einsum("kmd,kmb->kdb", self.design, delta)
        total = others(own[:, -1])
        square = others((delta**2).sum(axis=1)) - total**2 / self.rows
        moments = (
            others(own[:, :-1] + self.own_centre[..., None] * own[:, -1:]) - self.centre[..., None] * total[:, None]
        )
        turned = einsum("kde,kdb->keb", self.basis, moments)
        rotated = jax.vmap(partial(_solve, jnp))(turned, square, self.inverse, self.cut, self.factor)
        return einsum("kde,keb->kdb", self.basis, rotated), total / self.rows, own

    def __call__(self, delta: jax.Array) -> jax.Array:
        scores: jax.Array = self._scores(delta)
        return scores

    @jax.jit
    def _scores(self, delta: jax.Array) -> jax.Array:
        weights, mean, _ = self._fit(delta)
        level = mean + einsum("kd,kdb->kb", self.own_centre - self.centre, weights)
        return einsum("kmd,kdb->kmb", self.design, jnp.concatenate([weights, level[:, None]], axis=1))

    @jax.jit
    def statistic(self, delta: jax.Array) -> jax.Array:
        """Scores are linear, so their spread and their covariance with the effects need no pass over the rows."""
        weights, _, own = self._fit(delta)
        spread = jnp.linalg.norm(einsum("kde,kdb->keb", self.roots, weights), axis=1, keepdims=True)
        weights *= jnp.where(spread > 1e-6, 1 / spread, 0)
        terms = einsum("kmd,kdb->kmb", self.design[..., :-1], weights) * (delta - own[:, -1:] / self.held[..., None])
        variance = (terms**2).sum(axis=(0, 1))
        return (weights * own[:, :-1]).sum(axis=(0, 1)) / jnp.sqrt(jnp.maximum(variance, 1e-6))
