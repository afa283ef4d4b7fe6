"""Null draws for the refit test: the effects with their link to the features broken, in batches laid out by fold."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from ..inference.folds import Folds

#: Cells of one (rows, batch) array. It bounds memory, and keeps small problems in the CPU's cache.
_BATCH_CELLS = 1 << 18
_LEAST_BATCH = 100
#: Permutations are kept for the next table if they have at most this many cells.
_KEPT_CELLS = 1 << 22


def batch_size(n: int, total: int) -> int:
    """Return the size of the fewest equal batches that cover `total` sets of `n` effects."""
    largest = max(_BATCH_CELLS // n, _LEAST_BATCH)
    batches = math.ceil(total / largest)
    return math.ceil(total / batches)


def break_link(centred: Floats, groups: Ints | None, rng: np.random.Generator) -> Floats:
    """Make each row of `centred` (draws, n) a null draw, in place, and return it.

    Independent rows are permuted, which is exact when the effect is independent of the features. Groups get
    one random sign each, because permuting rows would break them up. NumPy draws them: on a CPU, one
    permutation costs JAX more than the refit does.
    """
    if groups is None:
        rng.permuted(centred, axis=1, out=centred)
    else:
        signs = np.where(rng.random((len(centred), groups.max() + 1)) < 0.5, -1, 1)
        centred *= signs[:, groups]
    return centred


def resampled(
    delta: Floats, folds: Folds, n_resamples: int, seed: int, label: str, batch: int | None = None
) -> Iterator[jax.Array]:
    """Yield batches (folds, width, batch) of standardised effects: the observed ones first, then null draws.

    The last batch is padded with further draws. `label` names the work in the progress bar.
    """
    total = n_resamples + 1
    batch = batch or batch_size(len(delta), total)
    batches = track(range(math.ceil(total / batch)), label)
    if orders_are_kept(folds, total):
        values = padded_standard(delta)
        orders = kept_orders(folds, total, batch, seed)
        for number in batches:
            yield permuted(values, orders, number)
    else:
        standard = _standard(delta)
        rows = folds.rows.astype(np.int32)
        rng = stream(seed, "null draws")
        for number in batches:
            draws = _null_batch(standard, batch, folds.groups, rng, keep_first=number == 0)
            yield _by_fold(draws, rows, folds.mask)


def orders_are_kept(folds: Folds, total: int) -> bool:
    """Return whether `total` draws are permutations, and few enough for `kept_orders`."""
    return folds.groups is None and len(folds.labels) * total <= _KEPT_CELLS


def kept_orders(folds: Folds, total: int, batch: int, seed: int) -> jax.Array:
    """Return permutations (batches, folds, width, batch) of the row numbers, with n on padding.

    The first moves nothing. Drawing one costs more than a ridge refit, so tables with the same folds and seed
    share them.
    """
    return _orders(folds.rows.tobytes(), folds.count, math.ceil(total / batch), batch, seed)


def padded_standard(delta: Floats) -> NDArray[np.float32]:
    """Return (n + 1,) the standardised effects, and then the zero that padding gets."""
    return np.pad(_standard(delta), (0, 1))


@jax.jit
def permuted(values: jax.Array, orders: jax.Array, number: jax.Array | int) -> jax.Array:
    """Return one batch (folds, width, batch) of `padded_standard` values in their `kept_orders`."""
    return values.at[orders[number]].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _standard(delta: Floats) -> NDArray[np.float32]:
    return np.asarray((delta - delta.mean()) / delta.std(), dtype=np.float32)


def _null_batch(values: Any, batch: int, groups: Ints | None, rng: np.random.Generator, *, keep_first: bool) -> Any:
    """Return (batch, n) null draws of `values` (n,). With `keep_first`, the first row is the values themselves."""
    draws = np.tile(values, (batch, 1))
    break_link(draws[1:] if keep_first else draws, groups, rng)
    return draws


@lru_cache(maxsize=2)
def _orders(layout: bytes, folds: int, batches: int, batch: int, seed: int) -> jax.Array:
    """Draw `kept_orders`. `layout` is `Folds.rows` as bytes, which the cache can compare."""
    rows = np.frombuffer(layout, np.int64).reshape(folds, -1)
    n = int(rows.max()) + 1
    rng = stream(seed, "null draws")
    orders = np.empty((batches, *rows.shape, batch), np.int32)
    for number in range(batches):
        orders[number] = _null_batch(np.arange(n), batch, None, rng, keep_first=number == 0).T[rows]
    orders[:, rows < 0] = n
    return jnp.asarray(orders)


@jax.jit
def _by_fold(draws: jax.Array, rows: jax.Array, mask: jax.Array) -> jax.Array:
    """Lay `draws` (batch, n) out as (folds, width, batch), with zeros on padding."""
    return draws.T[rows] * mask
