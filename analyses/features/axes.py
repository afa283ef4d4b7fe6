"""The directions in which texts or vectors differ most, on which they are projected."""

import math
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.seeds import stream

#: A singular value (beside the largest) or a spread that is smaller than this is only rounding.
_NEGLIGIBLE = 1e-6
_SPARE_AXES = 10
_POWER_STEPS = 7


def leading_axes(matrix: Any, most: int) -> Floats:
    """Return up to `most` right singular vectors (axes, d) of a dense or sparse matrix (n, d).

    It is the randomised subspace iteration of Halko, Martinsson and Tropp (2011), along the matrix's shorter side.
    """
    is_tall = matrix.shape[0] >= matrix.shape[1]
    tall = matrix if is_tall else matrix.T
    single = tall.astype(np.float32)
    side = tall.shape[1]
    basis = stream(0, "axes").standard_normal((side, min(most + _SPARE_AXES, side)))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr((single.T @ (single @ basis.astype(np.float32))).astype(np.float64)).Q
    image = tall @ basis
    squares, rotation = np.linalg.eigh(image.T @ image)
    kept = np.flatnonzero(squares > _NEGLIGIBLE**2 * squares[-1])[::-1][:most]
    axes = (basis @ rotation[:, kept] if is_tall else image @ rotation[:, kept] / np.sqrt(squares[kept])).T
    return np.asarray(axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1)))


def scaled_axes(axes: Floats, projected: Floats) -> Floats:
    """Return the axes on the one scale that gives their `projected` rows (n, axes) a mean variance of 1.

    They are rounded to single precision, as a file holds them, and laid out to be read a row at a time.
    """
    spread = math.sqrt(projected.var(axis=0).mean())
    scaled = axes / (spread if spread > _NEGLIGIBLE else 1.0)
    return np.ascontiguousarray(scaled.astype(np.float32), dtype=np.float64)


def spreads(matrix: Floats) -> Floats:
    """Return each column's standard deviation (d,), or 1 for a constant column."""
    return np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), 1.0)
