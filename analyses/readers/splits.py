"""The split-half kernels: distances on sets of queries, and their rank correlation across reader pairs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.progress import track
from ...core.seeds import stream
from ..backends import Array, Namespace, folded, kernel, namespace_for, namespace_of, on_every_core, row_sums, stacked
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
#: Above this many pairs, which is 22 readers, sorting is the quicker way to rank. Up to it, a count fits a byte.
_MOST_COMPARED = 231
#: From this many comparisons of two pairs' distances on, JAX repays its start. A step of a median counts as several.
_LARGE_WORK = 500_000_000
_MEDIAN_STEP = 10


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


def library_for(terms: DistanceTerms, sets: int, aggregate: str = "pooled") -> Namespace:
    """Return the library on which to rank the distances of `terms` (queries, pairs) on this number of sets."""
    queries, pair_count = terms.amount.shape
    steps = pair_count + (0 if aggregate == "pooled" else _MEDIAN_STEP * queries)
    return namespace_for(large=sets * pair_count * steps >= _LARGE_WORK)


def _totals(values: Array, members: Array) -> Array:
    """Return the (..., pairs, sets) sums of `values` (..., queries, pairs) over each of `members` (queries, sets)."""
    return values.mT @ members.astype(np.float32)


def _ratio(amount: Array, weight: Array, undefined: float = np.nan) -> Array:
    """Return `amount / weight`, or `undefined` where the weight is zero. Any other weight must be at least 1."""
    xp = namespace_of(amount)
    return xp.where(weight > 0, amount / xp.maximum(weight, 1), undefined)


def _median(amount: Array, weight: Array, members: Array) -> Array:
    """Return the (..., pairs, sets) median distance over each set of queries.

    Each pair's queries are sorted once. Every set then walks that order until it has met half of its own.
    """
    xp = namespace_of(members)
    values = xp.moveaxis(_ratio(amount, xp.broadcast_to(weight, amount.shape), np.inf), -2, 0)
    order = xp.argsort(values, axis=0)
    inside = members.astype(np.float32)
    count = _totals((values < np.inf).astype(np.float32).swapaxes(0, -2), members)

    def step(state: Any, row: Any) -> Any:
        met, lower_middle, upper_middle = state
        query, value = row
        lower_middle = xp.where(2 * met < count, value[..., None], lower_middle)
        upper_middle = xp.where(2 * met <= count, value[..., None], upper_middle)
        return met + inside[query], lower_middle, upper_middle

    zeros = xp.zeros_like(count)
    rows = (order, xp.take_along_axis(values, order, axis=0))
    _, lower_middle, upper_middle = folded(step, (zeros, zeros, zeros), rows, unroll=10)
    return xp.where(count > 0, (lower_middle + upper_middle) / 2, np.nan)


@kernel(0)
def _distances(aggregate: str, terms: DistanceTerms, members: Array) -> Array:
    if aggregate == "pooled":
        return _ratio(_totals(terms.amount, members), _totals(terms.weight, members))
    return _median(terms.amount, terms.weight, members)


# A value's centred rank is how many values are below it, less how many are above. NaN is neither.


def _ranks_by_sorting(values: Array) -> Array:
    """Return the centred ranks of `values` (pairs,)."""
    xp = namespace_of(values)
    ordered = xp.sort(values)
    below = xp.searchsorted(ordered, values - TIE)
    not_above = xp.searchsorted(ordered, values + TIE, side="right")
    return xp.where(xp.isnan(values), 0, below + not_above - xp.sum(~xp.isnan(values)))


def _ranks_by_comparing(values: Array) -> Array:
    """Return the centred ranks in each column of `values` (..., pairs, sets), by comparing every two.

    With few pairs that is far quicker on a CPU than sorting.
    """
    xp = namespace_of(values)
    by_pair = xp.moveaxis(values, -2, 0).copy()
    low = by_pair - TIE
    high = by_pair + TIE
    whole = np.uint8 if xp is np else np.int32  # each library's quickest

    def compare_with(counts: tuple[Array, Array], row: tuple[Array]) -> tuple[Array, Array]:
        below, above = counts
        below += (low > row[0][None]).astype(whole)
        above += (high < row[0][None]).astype(whole)
        return below, above

    below, above = folded(compare_with, tuple(xp.zeros((2, *by_pair.shape), whole)), (by_pair,), unroll=36)
    return xp.moveaxis(below.astype(np.float32) - above.astype(np.float32), 0, -2)


@kernel()
def _correlate(a: Array, b: Array) -> Array:
    xp = namespace_of(b)
    both = ~xp.isnan(a + b)

    def centred_ranks(values: Array) -> Array:
        values = xp.where(both, values, np.nan)
        if values.shape[-2] <= _MOST_COMPARED:
            return _ranks_by_comparing(values)
        return xp.vectorize(_ranks_by_sorting, signature="(n)->(n)")(values.mT).mT.astype(np.float32)

    x = centred_ranks(a)
    y = centred_ranks(b)
    correlation = _ratio(row_sums(x * y), xp.sqrt(row_sums(x * x) * row_sums(y * y)))
    enough = row_sums(both.astype(np.float32)) >= LEAST_PAIRS
    return xp.where(enough, xp.clip(correlation, -1, 1), np.nan)[..., 0, :]


def distances(terms: DistanceTerms, members: Bools, aggregate: str) -> Floats:
    """Return the (pairs, sets) geometry on each set of queries in `members` (queries, sets). NaN is undefined."""
    xp = library_for(terms, members.shape[1], aggregate)
    return np.asarray(_distances(aggregate, terms, xp.asarray(members)), dtype=np.float64)


def whole_geometry(terms: DistanceTerms, aggregate: str) -> Floats:
    """Return the (pairs,) geometry on all queries."""
    return distances(terms, np.ones((len(terms.amount), 1), dtype=bool), aggregate)[:, 0]


def correlate(a: Floats, b: Floats) -> Floats:
    """Return Spearman's correlation (sets,) of two (pairs, sets) arrays' columns, over the pairs defined in both.

    It is NaN with fewer than three such pairs, or where either side is constant.
    """
    xp = namespace_for(large=a.size * min(len(a), _MOST_COMPARED) >= _LARGE_WORK)
    return np.asarray(_correlate(*(xp.asarray(each, dtype=np.float32) for each in (a, b))), dtype=np.float64)


def _half_totals(values: Array, halves: Array, *, whole_numbers: bool) -> tuple[Array, Array]:
    """Return each half's (..., pairs, splits) sums. Whole numbers add exactly, so then the second takes no product."""
    first = _totals(values, halves)
    if whole_numbers:
        return first, values.sum(axis=-2)[..., None] - first
    return first, _totals(values, ~halves)


@kernel(0, 1)
def _split_correlations(aggregate: str, whole_amounts: bool, worlds: DistanceTerms, halves: Array) -> Array:
    """Return the (worlds, splits) correlations. If the worlds share their weights, those are (queries, pairs)."""
    shared = _half_totals(worlds.weight, halves, whole_numbers=True) if worlds.weight.ndim == 2 else None

    def of_world(amount: Array, weight: Array = worlds.weight) -> Array:
        if aggregate != "pooled":
            return _correlate(_median(amount, weight, halves), _median(amount, weight, ~halves))
        weights = shared or _half_totals(weight, halves, whole_numbers=True)
        return _correlate(*map(_ratio, _half_totals(amount, halves, whole_numbers=whole_amounts), weights))

    return stacked(of_world, worlds.amount) if shared else stacked(of_world, *worlds)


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
    on_device = library_for(observed, world_count * halves.shape[1], aggregate).asarray(halves)
    observed_is_whole = _is_whole(observed.amount)

    def drawn(start: int) -> DistanceTerms:
        worlds = DistanceTerms(*(np.ascontiguousarray(part, dtype=np.float32) for part in draw(batch)))
        if start == 0:  # the data take the first world's place, so that they are computed exactly as the draws are
            worlds = DistanceTerms(worlds.amount.copy(), worlds.weight.copy())
            worlds.amount[0] = observed.amount
            worlds.weight.reshape(-1, *observed.weight.shape)[0] = observed.weight
        return worlds

    def reliabilities(worlds: DistanceTerms) -> Floats:
        whole_amounts = observed_is_whole and _is_whole(worlds.amount)
        correlations = _split_correlations(aggregate, whole_amounts, worlds, on_device)
        return median_of_defined(np.asarray(correlations, dtype=np.float64))

    values = np.empty(0)
    batches = map(drawn, track(range(0, world_count, batch), label))
    for found in on_every_core(reliabilities, batches, shared=world_count > batch):
        values = np.append(values, found)[:world_count]
        turned = -values if lower else values
        if is_settled(turned[0], turned[1:], draws, stop_at):
            break
    return values
