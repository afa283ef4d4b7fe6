"""Null draws for the refit test: the effects with their link to the features broken, in batches laid out by fold."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from ..backends import Array, Namespace, kernel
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
) -> Iterator[Array]:
    """Yield batches (folds, width, batch) of standardised effects: the observed ones first, then null draws.

    The last batch is padded with further draws. `label` names the work in the progress bar.
    """
    total = n_resamples + 1
    batch = batch or batch_size(len(delta), total)
    standard = np.asarray((delta - delta.mean()) / delta.std(), dtype=np.float32)
    numbers = track(range(math.ceil(total / batch)), label)
    if folds.groups is None and len(delta) * total <= _KEPT_CELLS:
        values = folds.xp.asarray(np.pad(standard, (0, 1)))
        orders = _kept_orders(folds.rows.tobytes(), folds.count, batch, seed, folds.xp)
        yield from (_permuted(values, orders(number)) for number in numbers)
    else:
        rng = stream(seed, "null draws")
        for number in numbers:
            draws = _null_batch(standard, batch, folds.groups, rng, keep_first=number == 0)
            yield folds.xp.asarray(folds.arrange(np.ascontiguousarray(draws.T)))


def _null_batch(values: Any, batch: int, groups: Ints | None, rng: np.random.Generator, *, keep_first: bool) -> Any:
    """Return (batch, n) null draws of `values` (n,). With `keep_first`, the first row is the values themselves."""
    draws = np.tile(values, (batch, 1))
    break_link(draws[1:] if keep_first else draws, groups, rng)
    return draws


@lru_cache(maxsize=2)
def _kept_orders(layout: bytes, folds: int, batch: int, seed: int, xp: Namespace) -> Callable[[int], Array]:
    """Return a function from a batch's number to its permutations (folds, width, batch), with n on padding.

    The first moves nothing. Drawing one costs more than a ridge refit, so tables with the same folds and seed share
    them. `layout` is `Folds.rows` as bytes, which the cache can compare.
    """
    rows = np.frombuffer(layout, np.int64).reshape(folds, -1)
    n = int(rows.max()) + 1
    rng = stream(seed, "null draws")
    drawn: list[Array] = []
    drawing = Lock()

    def orders(number: int) -> Array:
        with drawing:
            while len(drawn) <= number:
                arranged = _null_batch(np.arange(n), batch, None, rng, keep_first=not drawn).T[rows]
                arranged[rows < 0] = n
                drawn.append(xp.asarray(arranged))
        return drawn[number]

    return orders


@kernel()
def _permuted(values: Array, orders: Array) -> Array:
    """Return the effects (n + 1,), of which the last is the zero of padding, in these `orders`."""
    return values.take(orders, mode="clip")
