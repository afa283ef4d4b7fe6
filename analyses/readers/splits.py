"""The split-half kernels: distances on sets of queries, and their rank correlation across reader pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.progress import track
from ...core.seeds import stream
from ..inference.p_values import is_settled
from .missing import median_of_defined
from .terms import DistanceTerms

AGGREGATES = ("pooled", "median")
#: Distances this close are ties. It is single precision's rounding.
TIE = 5e-7
#: Cells of a batch of null draws, which bounds memory however many draws there are.
_BATCH_CELLS = 1 << 21
_MOST_IN_BATCH = 20
#: A rank correlation over fewer pairs is undefined.
LEAST_PAIRS = 3
#: Above this many pairs, which is 22 readers, sorting is the quicker way to rank.
_MOST_COMPARED = 231


class QuerySplits(NamedTuple):
    """Splits of the queries, as (queries, splits) with True for the first half.

    Attributes:
        every: all the splits.
        for_nulls: the first of them, on which the data are compared with each null draw.
    """

    every: Bools
    for_nulls: Bools


def stratum_codes(strata: Labels | None, queries: int) -> Ints:
    """Return each query's stratum (queries,) as 0, 1, ... Strata of a single query cannot be halved, and are pooled."""
    if strata is None:
        return np.zeros(queries, dtype=np.int64)
    codes, _ = pd.factorize(strata)
    alone = np.bincount(codes)[codes] == 1
    pooled, _ = pd.factorize(np.where(alone, -1, codes))
    return np.asarray(pooled)


def draw_halves(strata: Ints, n_splits: int, seed: int) -> Bools:
    """Return (queries, splits) with True for the first half, given the `stratum_codes` (queries,).

    Queries alternate between the halves in a random order within strata, so every stratum, and the whole, is halved
    to within one query.
    """
    queries = len(strata)
    draws = stream(seed, "splits").random((n_splits, 1 + queries))
    starts_in_first_half = draws[:, 0] < 0.5
    # Sorting whole numbers that carry the query in their low bits is quicker than an argsort. The bits above hold
    # the stratum and a random fraction, scaled to fill what is left of 62.
    query_bits = queries.bit_length()
    random_places = ((strata + draws[:, 1:]) * 2.0 ** (62 - 2 * query_bits)).astype(np.int64)
    keys = random_places << query_bits | np.arange(queries)
    keys.sort(axis=1)
    every_other_query = keys[:, ::2] & (2**query_bits - 1)
    in_even_place = np.zeros((queries, n_splits), dtype=bool)
    in_even_place[every_other_query, np.arange(n_splits)[:, None]] = True
    return np.asarray(in_even_place == starts_in_first_half)


def _totals(values: Any, members: jax.Array) -> jax.Array:
    """Return the (pairs, sets) sums of `values` (queries, pairs) over each set in `members` (queries, sets)."""
    return jnp.matmul(values.T, members.astype(jnp.float32), precision="highest")


def _median(amount: jax.Array, weight: jax.Array, members: jax.Array) -> jax.Array:
    """Return the (pairs, sets) median distance over each set of queries.

    Each pair's queries are sorted once. Every set then walks that order until it has met half of its own.
    """
    values = jnp.where(weight > 0, amount / weight, jnp.inf)
    order = jnp.argsort(values, axis=0)
    inside = members.astype(jnp.float32)
    count = (weight > 0).astype(jnp.float32).T @ inside

    def step(state: Any, row: tuple[jax.Array, jax.Array]) -> tuple[Any, None]:
        met, lower_middle, upper_middle = state
        query, value = row
        lower_middle = jnp.where(2 * met < count, value[:, None], lower_middle)
        upper_middle = jnp.where(2 * met <= count, value[:, None], upper_middle)
        return (met + inside[query], lower_middle, upper_middle), None

    zeros = jnp.zeros_like(count)
    rows = (order, jnp.take_along_axis(values, order, axis=0))
    (_, lower_middle, upper_middle), _ = jax.lax.scan(step, (zeros, zeros, zeros), rows, unroll=10)
    return jnp.where(count > 0, (lower_middle + upper_middle) / 2, jnp.nan)


@partial(jax.jit, static_argnums=2)
def _distances(terms: DistanceTerms, members: jax.Array, aggregate: str) -> jax.Array:
    if aggregate == "pooled":
        return _totals(terms.amount, members) / _totals(terms.weight, members)
    return _median(jnp.asarray(terms.amount), jnp.asarray(terms.weight), members)


# A value's centred rank is how many values are below it, less how many are above. NaN is neither.


def _ranks_by_sorting(values: jax.Array) -> jax.Array:
    """Return the centred ranks of `values` (pairs,)."""
    ordered = jnp.sort(values)
    below = jnp.searchsorted(ordered, values - TIE)
    not_above = jnp.searchsorted(ordered, values + TIE, side="right")
    return (below + not_above - jnp.sum(~jnp.isnan(values))).astype(jnp.float32)


def _ranks_by_comparing(values: jax.Array) -> jax.Array:
    """Return the centred ranks in each column of `values` (pairs, sets), by comparing every two.

    With few pairs that is far quicker on a CPU than sorting.
    """
    low = values - TIE
    high = values + TIE

    def compare_with(ranks: jax.Array, other: jax.Array) -> tuple[jax.Array, None]:
        return ranks + (low > other[None, :]).astype(jnp.int32) - (high < other[None, :]).astype(jnp.int32), None

    ranks, _ = jax.lax.scan(compare_with, jnp.zeros(values.shape, jnp.int32), values, unroll=36)
    return ranks.astype(jnp.float32)


@jax.jit
def _correlate(a: jax.Array, b: jax.Array) -> jax.Array:
    both = ~jnp.isnan(a + b)

    def centred_ranks(values: jax.Array) -> jax.Array:
        values = jnp.where(both, values, jnp.nan)
        if len(values) <= _MOST_COMPARED:
            return _ranks_by_comparing(values)
        return jnp.where(both, jax.vmap(_ranks_by_sorting, in_axes=1, out_axes=1)(values), 0)

    def sum_over_pairs(values: jax.Array) -> jax.Array:
        return jnp.matmul(jnp.ones(len(values), jnp.float32), values, precision="highest")

    x = centred_ranks(a)
    y = centred_ranks(b)
    correlation = sum_over_pairs(x * y) / jnp.sqrt(sum_over_pairs(x * x) * sum_over_pairs(y * y))
    enough = sum_over_pairs(both.astype(jnp.float32)) >= LEAST_PAIRS
    return jnp.where(enough, jnp.clip(correlation, -1, 1), jnp.nan)


def distances(terms: DistanceTerms, members: Bools, aggregate: str) -> Floats:
    """Return the (pairs, sets) geometry on each set of queries in `members` (queries, sets). NaN is undefined."""
    return np.asarray(_distances(terms, members, aggregate), dtype=np.float64)


def whole_geometry(terms: DistanceTerms, aggregate: str) -> Floats:
    """Return the (pairs,) geometry on all queries."""
    return distances(terms, np.ones((len(terms.amount), 1), dtype=bool), aggregate)[:, 0]


def correlate(a: Floats, b: Floats) -> Floats:
    """Return Spearman's correlation (sets,) of two (pairs, sets) arrays' columns, over the pairs defined in both.

    It is NaN with fewer than three such pairs, or where either side is constant.
    """
    return np.asarray(_correlate(a.astype(np.float32), b.astype(np.float32)), dtype=np.float64)


def _half_totals(values: Any, halves: jax.Array, *, whole_numbers: bool) -> tuple[jax.Array, jax.Array]:
    """Return each half's (pairs, splits) sums. Whole numbers add exactly, so then the second takes no product."""
    first = _totals(values, halves)
    if whole_numbers:
        return first, values.sum(axis=0)[:, None] - first
    return first, _totals(values, ~halves)


@partial(jax.jit, static_argnums=(2, 3))
def _split_correlations(worlds: DistanceTerms, halves: jax.Array, aggregate: str, whole_amounts: bool) -> jax.Array:
    """Return the (worlds, splits) correlations. If the worlds share their weights, those are (queries, pairs)."""
    shared_weights = None
    if worlds.weight.ndim == 2:
        shared_weights = _half_totals(worlds.weight, halves, whole_numbers=True)

    def of_world(at: jax.Array) -> Any:
        world = DistanceTerms(worlds.amount[at], worlds.weight if shared_weights else worlds.weight[at])
        if aggregate != "pooled":
            return _correlate(_distances(world, halves, aggregate), _distances(world, ~halves, aggregate))
        first_weight, second_weight = shared_weights or _half_totals(world.weight, halves, whole_numbers=True)
        first_amount, second_amount = _half_totals(world.amount, halves, whole_numbers=whole_amounts)
        return _correlate(first_amount / first_weight, second_amount / second_weight)

    correlations: jax.Array = jax.lax.map(of_world, jnp.arange(len(worlds.amount)))
    return correlations


def _is_whole(values: Any) -> bool:
    return bool((values == np.rint(values)).all())


def against_draws(
    observed: DistanceTerms,
    draw: Callable[[int], DistanceTerms],
    draws: int,
    halves: Bools,
    aggregate: str,
    label: str,
    *,
    stop_at: float | None = None,
    lower: bool = False,
) -> Floats:
    """Return the median reliability (1 + draws,) over `halves`: observed, then in each null world. NaN is undefined.

    `draw(count)` returns the next `count` worlds' terms, each (count, queries, pairs). If all worlds have the
    observed weights, it may give those as they are. `label` names the work while its progress is shown. Given the
    level `stop_at`, the draws end once the test for a high reliability, or else a `lower` one, is settled at it.
    """
    world_count = 1 + draws
    batch = int(np.clip(_BATCH_CELLS // observed.amount.size, 1, min(_MOST_IN_BATCH, world_count)))
    device_halves = jnp.asarray(halves)
    observed_is_whole = _is_whole(observed.amount)

    def start_batch(*, first: bool) -> jax.Array:
        worlds = DistanceTerms(*(np.ascontiguousarray(part, dtype=np.float32) for part in draw(batch)))
        if first:  # the data take the first world's place, so that they are computed exactly as the draws are
            worlds = DistanceTerms(worlds.amount.copy(), worlds.weight.copy())
            worlds.amount[0] = observed.amount
            worlds.weight.reshape(-1, *observed.weight.shape)[0] = observed.weight
        whole_amounts = observed_is_whole and _is_whole(worlds.amount)
        correlations: jax.Array = _split_correlations(worlds, device_halves, aggregate, whole_amounts)
        return correlations

    def finish_batch(correlations: jax.Array) -> Floats:
        return median_of_defined(np.asarray(correlations, dtype=np.float64))

    def settled(values: Floats) -> bool:
        turned = -values if lower else values
        return is_settled(turned[0], turned[1:], draws, stop_at)

    medians = []
    running = start_batch(first=True)
    for _ in track(range(batch, world_count, batch), label):
        following = start_batch(first=False)  # JAX works on one batch while the next is drawn
        medians.append(finish_batch(running))
        if settled(np.concatenate(medians)):
            return np.concatenate(medians)
        running = following
    medians.append(finish_batch(running))
    return np.concatenate(medians)[:world_count]
