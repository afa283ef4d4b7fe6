"""What split-half reliability would be in worlds that differ from the data in one stated way.

Four splits leave sixteen sets of queries, so a null world need only be drawn for those.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.records import TRANSIENT, Record
from ...core.seeds import stream
from ..backends import Array, kernel, namespace_of
from ..inference.p_values import resampling_p_value
from .splits import against_draws, draw_halves, library_for
from .terms import DistanceTerms, pair_places, pairs, query_terms, terms_of_codes, whole_numbers

STABLE_WORLDS = ("pair", "pair x position", "posterior predictive", "shrunk rates", "raw rates")
#: A beta distribution's a + b. The most stands for no spread between pairs beyond chance.
_LEAST_CONCENTRATION = 0.1
_MOST_CONCENTRATION = 1e6
#: How near to 0 or 1 the fitted mean rate may come.
_RATE_MARGIN = 1e-6
_CURVE_SPLITS = 100

#: Takes a number of worlds, and returns their counts of conflicts (worlds, queries, pairs).
_ConflictDraws = Callable[[int], Any]


class MergedQueries(NamedTuple):
    """Which queries each set holds (sets, queries), and the splits of those sets (sets, splits)."""

    members: Bools
    halves: Bools

    @staticmethod
    def of(halves: Bools, aggregate: str) -> "MergedQueries | None":
        """Return the merging for `halves` (queries, splits), or None if it would save nothing or change the answer."""
        queries, splits = halves.shape
        if aggregate != "pooled" or 2**splits >= queries:
            return None
        distinct, set_of_query = np.unique(halves, axis=0, return_inverse=True)
        return MergedQueries(np.arange(len(distinct))[:, None] == set_of_query.ravel(), distinct)

    def summed(self, terms: DistanceTerms) -> DistanceTerms:
        """Return the terms (sets, pairs) of the sets, from those of the queries."""
        members = self.members.astype(np.float32)
        return DistanceTerms(members @ terms.amount, members @ terms.weight)


@dataclass(frozen=True, repr=False)
class NullTest(Record):
    """A statistic against its null draws. The p-value is one-sided, and None if the statistic is undefined.

    `observed` is computed exactly as the draws are, so it may rest on fewer splits than the headline figure.
    """

    observed: float | None
    null_median: float | None
    null_band: tuple[float, float] | None
    p_value: float | None
    draws: int
    null_distribution: Floats = field(metadata=TRANSIENT, compare=False)

    @staticmethod
    def of(values: Floats, *, lower: bool = False) -> "NullTest":
        """Test the first of `values` (1 + draws,) against the rest, for being large or else `lower`.

        Undefined draws take no part.
        """
        observed = None if np.isnan(values[0]) else float(values[0])
        null = values[1:][~np.isnan(values[1:])]
        if not len(null):
            return NullTest(observed, null_median=None, null_band=None, p_value=None, draws=0, null_distribution=null)
        p_value = None
        if observed is not None:
            p_value = resampling_p_value(-observed, -null) if lower else resampling_p_value(observed, null)
        low, middle, high = np.percentile(null, [2.5, 50, 97.5]).tolist()
        return NullTest(
            observed,
            null_median=middle,
            null_band=(low, high),
            p_value=p_value,
            draws=len(null),
            null_distribution=null,
        )


def two_sided_p_value(values: Floats) -> float | None:
    """Return the p-value for the size of the first of `values` (1 + draws,), or None if it is undefined."""
    if np.isnan(values[0]):
        return None
    return resampling_p_value(abs(values[0]), np.abs(values[1:]))


def shuffles(rng: np.random.Generator, classes: Ints, count: int) -> Ints:
    """Return (count, ..., k) random permutations of the last axis of `classes` (..., k), each within its classes."""
    return shuffler(rng, classes)(count)


def shuffler(rng: np.random.Generator, classes: Ints) -> Callable[[int], Ints]:
    """Return a function that gives the next `count` of those `shuffles`, for drawing many."""
    if not classes.any():
        return lambda count: np.argsort(rng.random((count, *classes.shape)), axis=-1)
    place_by_class = np.argsort(np.argsort(classes, axis=-1, kind="stable"), axis=-1)
    flat_places = _row_starts(classes.shape) + place_by_class

    def draw(count: int) -> Ints:
        random_within_class = np.argsort(classes + rng.random((count, *classes.shape)), axis=-1)
        return random_within_class.reshape(count, -1).take(flat_places, axis=1)

    return draw


def reordered(values: NDArray[Any], orders: Ints) -> NDArray[Any]:
    """Return (count, ..., k) `values` (..., k) in each of the `orders` (count, ..., k) of their last axis."""
    return values.take(_row_starts(values.shape) + orders)


def _row_starts(shape: tuple[int, ...]) -> Ints:
    """Return (..., 1) where each row of such an array starts, once it is flat. It is quicker to index that way."""
    return np.arange(0, math.prod(shape), shape[-1]).reshape(*shape[:-1], 1)


def interchangeable(
    terms: DistanceTerms,
    present: Bools,
    halves: Bools,
    aggregate: str,
    draws: int,
    seed: int,
    stop_at: float | None = None,
) -> NullTest:
    """Test whether readers are interchangeable, by shuffling who is who among those `present` (queries, readers).

    A reader keeps all of its cells on a query, and so its shared baseline. Skill or noisiness alone can reject.
    """
    shuffled = shuffler(stream(seed, "reader labels"), np.where(present, 0, 1))
    xp = library_for(terms, draws * halves.shape[1], aggregate)
    on_device = DistanceTerms(*map(xp.asarray, terms))

    def draw(count: int) -> DistanceTerms:
        return _relabelled(on_device, xp.asarray(shuffled(count)))

    label = "Shuffling reader labels"
    return NullTest.of(against_draws(terms, draw, draws, halves, aggregate, label, stop_at=stop_at))


@kernel()
def _relabelled(terms: DistanceTerms, who: Array) -> DistanceTerms:
    """Return the terms (worlds, queries, pairs) when `who` (worlds, queries, readers) takes each reader's place."""
    _, queries, readers = who.shape
    first, second = pairs(readers)
    places = namespace_of(who).asarray(pair_places(readers))
    moved = places.take(who[..., first] * readers + who[..., second], mode="clip")
    moved += len(first) * np.arange(queries)[None, :, None]
    return DistanceTerms(*(part.take(moved, mode="clip") for part in terms))


def fit_beta(conflicts: Floats, shared: Floats) -> tuple[float, float]:
    """Return a and b of the beta distribution of pairs' conflict rates, by moments, from their totals (pairs,)."""
    conflicts = conflicts[shared > 0]
    shared = shared[shared > 0]
    mean = float(np.clip(conflicts.sum() / max(shared.sum(), 1), _RATE_MARGIN, 1 - _RATE_MARGIN))
    concentration = _MOST_CONCENTRATION
    if len(shared) > 1:
        cell_variance = mean * (1 - mean)
        chance_share = np.mean(1 / shared)
        between_pairs = np.var(conflicts / shared, ddof=1) - cell_variance * chance_share
        if between_pairs > 0:
            by_moments = cell_variance * (1 - chance_share) / between_pairs - 1
            concentration = float(np.clip(by_moments, _LEAST_CONCENTRATION, _MOST_CONCENTRATION))
    return mean * concentration, (1 - mean) * concentration


def _shared_cells(utility: Floats, *, by_position: bool) -> Iterator[tuple[Bools, Any]]:
    """Yield the cells that move both readers, for each pair or for each pair and position.

    Each comes as two (cells,) arrays: whether the signs conflict, and the place in the flattened (queries, pairs).
    """
    first, second = pairs(len(utility))
    signs = np.sign(np.nan_to_num(utility)).astype(np.int8)
    for pair, (one, other) in enumerate(zip(first, second, strict=True)):
        product = signs[one] * signs[other]  # (queries, documents)
        blocks = product.T[..., None] if by_position else [product]
        for block in blocks:
            queries, _ = np.nonzero(block)
            yield block[block != 0] < 0, (queries * len(first) + pair).astype(np.int32)


def _permuted_conflicts(
    utility: Floats, terms: DistanceTerms, rng: np.random.Generator, *, by_position: bool
) -> _ConflictDraws:
    """Return draws that move the real conflicts among each pair's shared cells, or among those at one position."""
    blocks, block_places = zip(*_shared_cells(utility, by_position=by_position), strict=True)
    places = np.concatenate(block_places)

    def counted(is_conflict: Bools) -> Ints:
        return np.bincount(places[is_conflict], minlength=terms.weight.size).reshape(terms.weight.shape)

    def draw(count: int) -> Any:
        worlds = np.hstack([rng.permuted(np.tile(block, (count, 1)), axis=1) for block in blocks])
        return np.array([counted(world) for world in worlds])

    return draw


def _binomial_conflicts(terms: DistanceTerms, variant: str, rng: np.random.Generator) -> _ConflictDraws:
    """Return draws in which each shared cell conflicts at its pair's rate, as the `variant` estimates it."""
    shared = terms.weight.astype(np.int64)
    conflicts = terms.amount.sum(axis=0, dtype=np.float64)
    totals = shared.sum(axis=0).astype(np.float64)
    a, b = fit_beta(conflicts, totals)

    def draw(count: int) -> Any:
        if variant == "posterior predictive":
            rates = rng.beta(a + conflicts, b + totals - conflicts, (count, 1, len(totals)))
        elif variant == "shrunk rates":
            rates = (a + conflicts) / (a + b + totals)
        else:
            rates = conflicts / np.maximum(totals, 1)
        return rng.binomial(shared, rates, (count, *shared.shape))

    return draw


def _dealt_conflicts(
    utility: Floats, merging: MergedQueries, rng: np.random.Generator, *, by_position: bool
) -> _ConflictDraws:
    """Return the draws of `_permuted_conflicts`, as counts for merged sets of queries."""
    blocks = np.split(utility, utility.shape[2], axis=2) if by_position else [utility]
    by_block = [merging.summed(query_terms(block, "signed")) for block in blocks]
    conflicts = np.array([terms.amount.sum(axis=0) for terms in by_block], dtype=np.int64)
    shared = np.stack([terms.weight for terms in by_block], axis=1).astype(np.int64)  # (sets, blocks, pairs)
    return lambda count: dealt(conflicts, shared, count, rng).sum(axis=2)


def _stable_conflicts(
    utility: Floats, terms: DistanceTerms, variant: str, rng: np.random.Generator, merging: MergedQueries | None = None
) -> _ConflictDraws:
    """Return the draws of one of the `STABLE_WORLDS`, on the real shared cells. `terms` follow any `merging`."""
    if variant not in ("pair", "pair x position"):
        return _binomial_conflicts(terms, variant, rng)
    by_position = variant == "pair x position"
    if merging is not None:
        return _dealt_conflicts(utility, merging, rng, by_position=by_position)
    return _permuted_conflicts(utility, terms, rng, by_position=by_position)


def stable_world(
    utility: Floats, halves: Bools, aggregate: str, variant: str, draws: int, seed: int, stop_at: float | None = None
) -> NullTest:
    """Test the paper's null, that each pair has a fixed conflict rate and its shared cells conflict independently.

    A small p-value says the signed geometry is less reliable than that. Any clustering of conflicts within
    queries is enough, so it is no test of whether stable structure exists.
    """
    terms = query_terms(utility, "signed")
    merging = MergedQueries.of(halves, aggregate)
    if merging is not None:
        terms = merging.summed(terms)
        halves = merging.halves
    conflicts = _stable_conflicts(utility, terms, variant, stream(seed, f"stable world: {variant}"), merging)

    def draw(count: int) -> DistanceTerms:
        return DistanceTerms(conflicts(count), terms.weight)

    label = f"Stable world ({variant})"
    values = against_draws(terms, draw, draws, halves, aggregate, label, stop_at=stop_at, lower=True)
    return NullTest.of(values, lower=True)


def stable_world_expectation(
    queries: int, beta: tuple[float, float], cells: float, pair_count: int, draws: int, seed: int = 0
) -> Floats:
    """Return the pooled signed reliabilities (draws,) of wholly simulated stable worlds.

    Pairs' conflict rates follow the `beta` distribution, and a query has on average `cells` shared cells in all.
    """
    rng = stream(seed, "stable-world curve")

    def draw(count: int) -> DistanceTerms:
        shared = rng.poisson(cells / pair_count, (count, queries, pair_count))
        conflicts = rng.binomial(shared, rng.beta(*beta, (count, 1, pair_count)))
        return DistanceTerms(conflicts.astype(np.float32), shared.astype(np.float32))

    halves = draw_halves(np.zeros(queries, dtype=np.int64), _CURVE_SPLITS, seed)
    first_world = DistanceTerms(*(part[0] for part in draw(1)))
    return against_draws(first_world, draw, draws - 1, halves, "pooled", "Stable-world curve")


def within_type(
    utility: Floats, types: Labels, halves: Bools, aggregate: str, draws: int, seed: int, stop_at: float | None = None
) -> NullTest:
    """Test the paper's ordinal null, by swapping documents of one evidence type within each reader and query.

    `types` is (queries, documents).
    """
    type_codes, _ = pd.factorize(types.ravel())
    classes = np.where(np.isnan(utility), -1, type_codes.reshape(types.shape))  # missing cells stay missing
    shuffled = shuffler(stream(seed, "swap within type"), classes)
    codes = whole_numbers(utility)

    def draw(count: int) -> DistanceTerms:
        worlds = reordered(codes, shuffled(count))
        end_to_end = terms_of_codes(np.concatenate(list(worlds), axis=1), "ordinal")  # as one long run of queries
        return DistanceTerms(*(part.reshape(count, utility.shape[1], -1) for part in end_to_end))

    observed = query_terms(utility, "ordinal")
    return NullTest.of(
        against_draws(observed, draw, draws, halves, aggregate, "Swapping within types", stop_at=stop_at)
    )


def dealt(conflicts: Ints, shared: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return (count, sets, ...) how many of the `conflicts` (...) each set gets, when they move at random.

    `shared` (sets, ...) counts the cells that they move among. Each set in turn takes its cells from those left.
    """
    conflicts_left = np.broadcast_to(conflicts, (count, *conflicts.shape))
    cells_left = shared.sum(axis=0)
    taken = []
    for cells in shared:
        taken.append(rng.hypergeometric(conflicts_left, cells_left - conflicts_left, cells))
        conflicts_left = conflicts_left - taken[-1]
        cells_left = cells_left - cells
    return np.stack(taken, axis=1)
