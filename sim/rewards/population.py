"""A fixed, evenly spread sample that stands for a shape's population when moments are needed."""

from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from ...core.arrays import Floats
from .shapes import SHAPES

_POINTS = 2**16


@dataclass(frozen=True, eq=False)
class Population:
    """The standardised `signal` and the first feature, each (points,), and the mean and sd of the raw signal."""

    signal: Floats
    first_feature: Floats
    raw_mean: float
    raw_sd: float


@lru_cache(maxsize=32)
def population_of(shape: str, features: int, cells: int) -> Population:
    """Return the population of a shape, on Sobol points."""
    points = stats.qmc.Sobol(features + 1, seed=0).random(_POINTS)
    normals = jnp.asarray(stats.norm.ppf(points.clip(1e-9, 1 - 1e-9)), jnp.float32)
    feature_values, raw_signal = jax.jit(SHAPES[shape], static_argnums=1)(normals, cells)
    raw = np.asarray(raw_signal, dtype=np.float64)
    raw_mean = float(raw.mean())
    raw_sd = float(raw.std())
    if raw_sd == 0:  # a constant signal stays at zero
        raw_sd = 1.0
    return Population(
        signal=(raw - raw_mean) / raw_sd,
        first_feature=np.asarray(feature_values, dtype=np.float64)[:, 0],
        raw_mean=raw_mean,
        raw_sd=raw_sd,
    )
