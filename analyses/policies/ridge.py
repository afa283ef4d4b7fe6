"""Ridge regression of the effect on the features."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats
from ...core.errors import check_number
from ..folds import Folds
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

    def _penalties(self, rows: int) -> Floats:
        return PENALTIES * rows if self.penalty is None else np.array([float(self.penalty)])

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
        grams, totals = arranged.transpose(0, 2, 1) @ arranged, arranged.sum(axis=1)
        parts = []
        for fold in range(folds.count):
            rows = int(np.sum(folds.labels != fold))
            centre = (totals.sum(axis=0) - totals[fold]) / rows
            spectrum, basis = _spectrum(grams.sum(axis=0) - grams[fold] - rows * np.outer(centre, centre))
            parts.append((np.array([rows]), centre, basis, *_tables(spectrum, self._penalties(rows), rows)))
        stacked = (jnp.asarray(np.stack(part), dtype=jnp.float32) for part in zip(*parts, strict=True))
        return partial(_refit, jnp.asarray(arranged, dtype=jnp.float32), *stacked)


def _spectrum(gram: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(gram)
    return np.maximum(values, 0), vectors


def _tables(spectrum: Floats, penalties: Floats, rows: int) -> tuple[Floats, Floats, Floats]:
    """Per penalty: each direction's inverse (p, d), its cut in squared error (p, d), and the GCV factor (p,)."""
    inverse = 1 / (spectrum + penalties[:, None])
    freedom = np.maximum(rows - 1 - (spectrum * inverse).sum(axis=1), 1e-3)
    return inverse, (spectrum + 2 * penalties[:, None]) * inverse**2, (rows / freedom) ** 2


def _solve(xp: ArrayModule, moments: Any, square: Any, inverse: Any, cut: Any, factor: Any) -> Any:
    """Weights (d, batch) in the eigenbasis, from X'y there (d, batch) and y'y (batch,)."""
    error = (square[None, :] - cut @ moments**2) * factor[:, None]
    return inverse[xp.argmin(error, axis=0)].T * moments


@jax.jit
def _refit(
    features: jax.Array,
    rows: jax.Array,
    centre: jax.Array,
    basis: jax.Array,
    inverse: jax.Array,
    cut: jax.Array,
    factor: jax.Array,
    delta: jax.Array,
) -> jax.Array:
    def others(per_fold: jax.Array) -> jax.Array:
        return per_fold.sum(axis=0, keepdims=True) - per_fold

    total = others(delta.sum(axis=1))
    square = others((delta**2).sum(axis=1)) - total**2 / rows
    moments = others(einsum("kmd,kmb->kdb", features, delta)) - centre[:, :, None] * total[:, None, :]
    rotated = jax.vmap(partial(_solve, jnp))(einsum("kde,kdb->keb", basis, moments), square, inverse, cut, factor)
    weights = einsum("kde,keb->kdb", basis, rotated)
    intercept = total / rows - einsum("kd,kdb->kb", centre, weights)
    return einsum("kmd,kdb->kmb", features, weights) + intercept[:, None, :]
