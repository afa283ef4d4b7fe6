"""A fixed, evenly spread sample that stands for a shape's population when moments are needed."""

from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

from ...core.arrays import Floats
from .shapes import SHAPES

_POINTS = 1 << 16


@dataclass(frozen=True, eq=False)
class Population:
    """The standardised signal and the first feature at each point, and what standardised the signal."""

    signal: Floats
    first_feature: Floats
    centre: float
    scale: float


@lru_cache(maxsize=32)
def population(shape: str, features: int, cells: int) -> Population:
    points = stats.qmc.Sobol(features + 1, seed=0).random(_POINTS)
    normals = jnp.asarray(stats.norm.ppf(points.clip(1e-9, 1 - 1e-9)), jnp.float32)
    layout, raw = jax.jit(SHAPES[shape], static_argnums=1)(normals, cells)
    signal = np.asarray(raw, dtype=np.float64)
    centre, scale = float(signal.mean()), float(signal.std()) or 1.0
    return Population((signal - centre) / scale, np.asarray(layout, dtype=np.float64)[:, 0], centre, scale)
