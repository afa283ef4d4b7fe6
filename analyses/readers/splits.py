"""The split-half kernels: distances on sets of queries, and their rank correlation across reader pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.progress import track
from ...core.seeds import stream
from .terms import Terms

AGGREGATES = ("pooled", "median")
#: Distances this close are ties. It is single precision's rounding.
TIE = 5e-7
#: Cells of a batch of null draws, which bounds memory however many draws there are.
_BATCH_CELLS = 1 << 21
#: Above this many pairs, which is 22 readers, sorting is the quicker way to rank.
_MOST_COMPARED = 231


def stratum_codes(strata: Labels | None, queries: int) -> Ints:
    """(queries,) strata as 0, 1, ... Those with a single query cannot be halved, and are pooled."""
    if strata is None:
        return np.zeros(queries, dtype=np.int64)
    codes = pd.factorize(strata)[0]
    return np.asarray(pd.factorize(np.where(np.bincount(codes)[codes] == 1, -1, codes))[0])


def draw_halves(strata: Ints, n_splits: int, seed: int) -> Bools:
    """(queries, splits) True for the first half. Every stratum, and the whole, is halved to within one query."""
    draws = stream(seed, "splits").random((n_splits, len(strata) + 1))
    # Queries alternate between the halves in a random order within strata. Sorting whole numbers that carry the
    # query in their low bits is quicker than an argsort.
    queries, bits = len(strata), len(strata).bit_length()
    keys = ((strata + draws[:, 1:]) * 2.0 ** (62 - 2 * bits)).astype(np.int64) << bits | np.arange(queries)
    keys.sort(axis=1)
    even = np.zeros((queries, n_splits), dtype=bool)
    even[keys[:, ::2] & ((1 << bits) - 1), np.arange(n_splits)[:, None]] = True
    return np.asarray(even == (draws[:, 0] < 0.5))


def _pooled(amount: jax.Array, weight: jax.Array, members: jax.Array) -> jax.Array:
    total = partial(jnp.matmul, b=members.astype(jnp.float32), precision="highest")
    return total(amount.T) / total(weight.T)


def _median(amount: jax.Array, weight: jax.Array, members: jax.Array) -> jax.Array:
    """Each pair's queries are sorted once. Every set then walks that order until it has met half of its own."""
    values = jnp.where(weight > 0, amount / weight, jnp.inf)
    order = jnp.argsort(values, axis=0)
    inside = members.astype(jnp.float32)
    count = (weight > 0).astype(jnp.float32).T @ inside

    def step(state: Any, row: tuple[jax.Array, jax.Array]) -> tuple[Any, None]:
        (met, low, high), (query, value) = state, row
        low = jnp.where(2 * met < count, value[:, None], low)
        high = jnp.where(2 * met <= count, value[:, None], high)
        return (met + inside[query], low, high), None

    rows = (order, jnp.take_along_axis(values, order, axis=0))
    _, low, high = jax.lax.scan(step, (jnp.zeros_like(count),) * 3, rows, unroll=10)[0]
    return jnp.where(count > 0, (low + high) / 2, jnp.nan)


@partial(jax.jit, static_argnums=2)
def _distances(terms: Terms, members: jax.Array, aggregate: str) -> jax.Array:
    return (_pooled if aggregate == "pooled" else _median)(
        jnp.asarray(terms.amount), jnp.asarray(terms.weight), members
    )


def _by_sorting(values: jax.Array) -> jax.Array:
    """For each of `values` (pairs,), how many are below it less how many are above."""
    ordered = jnp.sort(values)
    below, reached = jnp.searchsorted(ordered, values - TIE), jnp.searchsorted(ordered, values + TIE, side="right")
    return (below + reached - jnp.sum(~jnp.isnan(values))).astype(jnp.float32)


@jax.jit
def _correlate(a: jax.Array, b: jax.Array) -> jax.Array:
    """With few pairs, ranks come from comparing every two, which on a CPU is far quicker than sorting."""
    both = ~jnp.isnan(a + b)

    def centred_ranks(values: jax.Array) -> jax.Array:
        values = jnp.where(both, values, jnp.nan)
        if len(values) > _MOST_COMPARED:
            return jnp.where(both, jax.vmap(_by_sorting, 1, 1)(values), 0)

        low, high = values - TIE, values + TIE

        def add(total: jax.Array, other: jax.Array) -> tuple[jax.Array, None]:
            return total + (low > other[None, :]).astype(jnp.int32) - (high < other[None, :]).astype(jnp.int32), None

        return jax.lax.scan(add, jnp.zeros(values.shape, jnp.int32), values, unroll=36)[0].astype(jnp.float32)

    x, y = centred_ranks(a), centred_ranks(b)
    total = partial(jnp.matmul, jnp.ones(len(a), jnp.float32), precision="highest")
    correlation = total(x * y) / jnp.sqrt(total(x * x) * total(y * y))
    return jnp.where(total(both.astype(jnp.float32)) >= 3, jnp.clip(correlation, -1, 1), jnp.nan)


def distances(terms: Terms, members: Bools, aggregate: str) -> Floats:
    """(pairs, sets) the geometry on each set of queries in `members` (queries, sets). NaN where undefined."""
    return np.asarray(_distances(terms, members, aggregate), dtype=np.float64)


def whole_geometry(terms: Terms, aggregate: str) -> Floats:
    """(pairs,) the geometry on all queries."""
    return distances(terms, np.ones((len(terms.amount), 1), dtype=bool), aggregate)[:, 0]


def correlate(a: Floats, b: Floats) -> Floats:
    """(sets,) Spearman's correlation of (pairs, sets) columns, over the pairs defined in both.

    NaN with fewer than three such pairs, or where either side is constant.
    """
    return np.asarray(_correlate(a.astype(np.float32), b.astype(np.float32)), dtype=np.float64)


def _totals(values: Any, halves: jax.Array, *, whole: bool) -> tuple[jax.Array, jax.Array]:
    """Each half's (pairs, splits). Whole numbers add exactly, so then the second takes no product."""
    total = partial(jnp.matmul, values.T, precision="highest")
    first = total(halves.astype(jnp.float32))
    return first, values.sum(axis=0)[:, None] - first if whole else total((~halves).astype(jnp.float32))


@partial(jax.jit, static_argnums=(2, 3))
def _each_world(terms: Terms, halves: jax.Array, aggregate: str, counts: bool) -> jax.Array:
    shared = _totals(terms.weight, halves, whole=True) if terms.weight.ndim == 2 else None

    def one(at: jax.Array) -> Any:
        world = Terms(terms.amount[at], terms.weight if shared else terms.weight[at])
        if aggregate != "pooled":
            return _correlate(_distances(world, halves, aggregate), _distances(world, ~halves, aggregate))
        weights = shared or _totals(world.weight, halves, whole=True)
        return _correlate(*map(jnp.divide, _totals(world.amount, halves, whole=counts), weights))

    result: jax.Array = jax.lax.map(one, jnp.arange(len(terms.amount)))
    return result


def _is_whole(values: Any) -> bool:
    return bool((values == np.rint(values)).all())


def against_draws(
    observed: Terms, draw: Callable[[int], Terms], draws: int, halves: Bools, aggregate: str, label: str
) -> Floats:
    """(1 + draws,) the median reliability over `halves`: observed, then in each null world. NaN if undefined.

    `draw(count)` returns the next `count` worlds' terms, each (count, queries, pairs). If all worlds have the
    observed weights, it may give those as they are.
    """
    batch, medians = int(np.clip(_BATCH_CELLS // observed.amount.size, 1, min(20, draws + 1))), list[Floats]()
    sides, pending, counts = jnp.asarray(halves), list[jax.Array](), _is_whole(observed.amount)
    for start in track(range(0, draws + 1, batch), label):
        terms = Terms(*(np.array(part, dtype=np.float32, order="C") for part in draw(batch)))
        if start == 0:
            terms.amount[0] = observed.amount
            terms.weight.reshape(-1, *observed.weight.shape)[0] = observed.weight
        pending.append(_each_world(terms, sides, aggregate, counts and _is_whole(terms.amount)))
        while len(pending) > (start + batch <= draws):  # one batch runs while the next is drawn, but for the last
            medians.append(median_of_defined(np.asarray(pending.pop(0), dtype=np.float64)))
    return np.concatenate(medians)[: draws + 1]


def median_of_defined(values: Floats) -> Floats:
    """Along the last axis; NaN where nothing is defined."""
    count = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    return np.asarray(np.take_along_axis(np.sort(values, axis=-1), middle, axis=-1).mean(axis=-1))
