"""Signal shapes: how features are laid out, and how the expected effect depends on them.

A shape maps independent standard normals (n, features + 1) to features (n, features) and a raw signal (n,)
that is a function of those features. The first normal is spare, for choosing a cell. The world standardises the
signal.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from scipy import special

from ...core.arrays import Ints

FeaturesAndSignal = tuple[jax.Array, jax.Array]
Shape = Callable[[jax.Array, int], FeaturesAndSignal]

#: The named slices. The i-th holds where feature i is above its threshold.
SLICES = {"sparse": 0.4, "multi_intent": 0.0, "determinate": 0.0, "diverse": 0.0}
#: About the variance of a feature within one cluster.
_BLOB_VARIANCE = 0.04


def _cell_effects(cells: int) -> jax.Array:
    """Return (cells,) normal quantiles in a fixed scrambled order, so that effects do not follow cells' positions."""
    quantiles = special.ndtri((np.arange(cells) + 0.5) / cells)
    scrambled = np.argsort(np.sin(np.arange(1, cells + 1) ** 2))
    return jnp.asarray(quantiles[scrambled], jnp.float32)


def _lattice(cells: int, features: int) -> Ints:
    """Return (cells, features) distinct points of the smallest lattice that holds them.

    A cell's coordinates are the digits of its number. Features beyond the last digit repeat the digits.
    """
    base = next(base for base in range(2, cells + 1) if base**features >= cells)
    digits = next(digits for digits in range(1, features + 1) if base**digits >= cells)
    place_values = base ** (np.arange(features) % digits)
    return np.asarray(np.arange(cells)[:, None] // place_values[None, :] % base)


def none(normals: jax.Array, cells: int) -> FeaturesAndSignal:
    """The effect is the same everywhere."""
    return normals[:, 1:], jnp.zeros(len(normals), jnp.float32)


def linear(normals: jax.Array, cells: int) -> FeaturesAndSignal:
    """Every feature counts equally, with alternating signs."""
    features = normals[:, 1:]
    return features, features[:, ::2].sum(axis=1) - features[:, 1::2].sum(axis=1)


def clusters(normals: jax.Array, cells: int) -> FeaturesAndSignal:
    """Equally likely blobs on a lattice. They do not overlap, so the features fix the cell."""
    lattice = _lattice(cells, features=normals.shape[1] - 1)
    feature_sd = np.sqrt(lattice.var(axis=0) + _BLOB_VARIANCE)
    cell = jnp.minimum((ndtr(normals[:, 0]) * cells).astype(jnp.int32), cells - 1)
    centres = jnp.asarray(lattice - lattice.mean(axis=0), jnp.float32)
    features = centres[cell] + 0.5 * jnp.tanh(normals[:, 1:] / 2)
    return features / jnp.asarray(feature_sd[None, :], jnp.float32), _cell_effects(cells)[cell]


def regimes(normals: jax.Array, cells: int) -> FeaturesAndSignal:
    """One effect for each combination of the named slices."""
    features = normals[:, 1:]
    thresholds = list(SLICES.values())[: features.shape[1]]
    # Each slice is one bit of the cell's number.
    cell = sum((features[:, bit] > threshold).astype(jnp.int32) << bit for bit, threshold in enumerate(thresholds))
    return features, _cell_effects(2 ** len(thresholds))[cell]


def nonlinear(normals: jax.Array, cells: int) -> FeaturesAndSignal:
    """A bump in the first feature and its interaction with the second. No linear policy gains from it."""
    features = normals[:, 1:]
    signal = jnp.cos(math.pi / 2 * features[:, 0])
    if features.shape[1] > 1:
        signal += jnp.tanh(features[:, 0]) * jnp.tanh(features[:, 1])
    return features, signal


SHAPES: dict[str, Shape] = {shape.__name__: shape for shape in (none, linear, clusters, regimes, nonlinear)}
