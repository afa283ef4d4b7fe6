"""The examples that stand for a world's population when moments are needed."""

from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from ...core.arrays import Floats
from .own_parts import FeatureMatrix, OwnSignal, one_number_a_row
from .shapes import SHAPES

_POINTS = 2**16


@dataclass(frozen=True, eq=False)
class Population:
    """The `features` (points, d), the standardised `signal` (points,), and the mean and sd of the raw signal.

    `first_feature` (points,) is the one that a noise's size may depend on, on a standard scale.
    """

    features: Floats
    signal: Floats
    first_feature: Floats
    raw_mean: float
    raw_sd: float


@lru_cache(maxsize=8)
def population_of(shape: str | OwnSignal, features: int | FeatureMatrix, cells: int) -> Population:
    """Return the population of a shape: the rows of a real matrix, or else evenly spread Sobol points."""
    if isinstance(features, FeatureMatrix):
        _, raw = _laid_out(shape, np.pad(features.standardised, ((0, 0), (1, 0))), cells)
        values = features.values
        first_feature = features.standardised[:, 0]
    else:
        points = stats.qmc.Sobol(features + 1, seed=0).random(_POINTS)
        values, raw = _laid_out(shape, stats.norm.ppf(points.clip(1e-9, 1 - 1e-9)), cells)
        first_feature = values[:, 0]
    if callable(shape):
        raw = one_number_a_row("shape", shape(values), len(values))

    raw_mean = float(raw.mean())
    raw_sd = float(raw.std())
    if raw_sd == 0:  # a constant signal stays at zero
        raw_sd = 1.0
    return Population(
        features=values, signal=(raw - raw_mean) / raw_sd, first_feature=first_feature, raw_mean=raw_mean, raw_sd=raw_sd
    )


def _laid_out(shape: str | OwnSignal, normals: Floats, cells: int) -> tuple[Floats, Floats]:
    """Return a built-in shape's features and raw signal. For a user's own shape the signal is still to come."""
    built_in = SHAPES["none" if callable(shape) else shape]
    features, raw_signal = jax.jit(built_in, static_argnums=1)(jnp.asarray(normals, jnp.float32), cells)
    return np.asarray(features, dtype=np.float64), np.asarray(raw_signal, dtype=np.float64)
