"""Signal shapes: how features are laid out, and how the expected effect depends on them.

A shape maps independent standard normals (n, features + 1) to features (n, features) and a raw signal (n,)
that is a function of those features. The world standardises the signal.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from scipy import stats

Shape = Callable[[jax.Array, int], tuple[jax.Array, jax.Array]]

#: The named slices. The i-th holds where feature i is above its threshold.
SLICES = {"sparse": 0.4, "multi_intent": 0.0, "determinate": 0.0, "diverse": 0.0}


def _cell_effects(cells: int) -> jax.Array:
    """Normal quantiles in a fixed scrambled order, so that a cell's effect does not follow its position."""
    quantiles = stats.norm.ppf((np.arange(cells) + 0.5) / cells)
    return jnp.asarray(quantiles[np.argsort(np.sin(np.arange(1, cells + 1) ** 2))], jnp.float32)


def none(normals: jax.Array, cells: int) -> tuple[jax.Array, jax.Array]:
    return normals[:, 1:], jnp.zeros(len(normals), jnp.float32)


def linear(normals: jax.Array, cells: int) -> tuple[jax.Array, jax.Array]:
    """Every feature counts equally, with alternating signs."""
    features = normals[:, 1:]
    return features, features[:, ::2].sum(axis=1) - features[:, 1::2].sum(axis=1)


def clusters(normals: jax.Array, cells: int) -> tuple[jax.Array, jax.Array]:
    """Equally likely blobs on a lattice. They do not overlap, so the features fix the cell."""
    count = normals.shape[1] - 1
    side = next(side for side in range(2, cells + 1) if side**count >= cells)
    digits = next(digits for digits in range(1, count + 1) if side**digits >= cells)
    lattice = np.arange(cells)[:, None] // side ** (np.arange(count) % digits)[None, :] % side
    spread = np.sqrt(lattice.var(axis=0) + 0.04)
    cell = jnp.minimum((ndtr(normals[:, 0]) * cells).astype(jnp.int32), cells - 1)
    centres = jnp.asarray(lattice - lattice.mean(axis=0), jnp.float32)
    features = centres[cell] + 0.5 * jnp.tanh(normals[:, 1:] / 2)
    return features / jnp.asarray(spread[None, :], jnp.float32), _cell_effects(cells)[cell]


def regimes(normals: jax.Array, cells: int) -> tuple[jax.Array, jax.Array]:
    """One effect for each combination of the named slices."""
    features = normals[:, 1:]
    thresholds = list(SLICES.values())[: features.shape[1]]
    cell = sum((features[:, i] > cut).astype(jnp.int32) << i for i, cut in enumerate(thresholds))
    return features, _cell_effects(2 ** len(thresholds))[cell]


def nonlinear(normals: jax.Array, cells: int) -> tuple[jax.Array, jax.Array]:
    """A bump in the first feature and its interaction with the second. No linear policy gains from it."""
    features = normals[:, 1:]
    signal = jnp.cos(math.pi / 2 * features[:, 0])
    if features.shape[1] > 1:
        signal += jnp.tanh(features[:, 0]) * jnp.tanh(features[:, 1])
    return features, signal


SHAPES: dict[str, Shape] = {shape.__name__: shape for shape in (none, linear, clusters, regimes, nonlinear)}
