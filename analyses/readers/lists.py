"""Geometries of preference lists (rank-biased overlap and Jaccard), and the controls for list-making habits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Ints
from ...core.readers import PreferenceLists
from ...core.seeds import stream
from ..backends import Array, kernel, namespace_for, namespace_of
from .geometry import distance_matrix
from .nulls import NullTest, interchangeable, shuffles
from .reliability import Reliability, split_reliability
from .splits import QuerySplits, against_draws
from .terms import DistanceTerms, pairs

#: In rank-biased overlap, the weight of each rank relative to the one above it.
PERSISTENCE = 0.9
_QUERIES_AT_ONCE = 256
#: From this many comparisons of two readers' documents on, in each of many shuffles, JAX repays its start.
_LARGE_CELLS = 2_000_000

# Each measure takes how many documents two lists have in common down to each depth (pairs, longest), and the
# lengths of the shorter and of the longer list (pairs,). It returns their agreement (pairs,).


def _jaccard(overlap: Array, shorter: Array, longer: Array) -> Array:
    common = overlap[:, -1]
    return common / (shorter + longer - common)


def _rank_biased_overlap(overlap: Array, shorter: Array, longer: Array) -> Array:
    """Return the extrapolated form for lists of uneven length: Webber, Moffat and Zobel (2010), equation 32."""
    xp = namespace_of(overlap)
    depth = xp.arange(1, overlap.shape[1] + 1, dtype=xp.float32)[None, :]
    # Past its end, the shorter list is taken to go on agreeing at the rate that it had there.
    rate_at_end = xp.where(depth == shorter[:, None], overlap, 0).sum(axis=1) / shorter
    agreement = (overlap + rate_at_end[:, None] * xp.maximum(depth - shorter[:, None], 0)) / depth
    weighted = xp.where(depth <= longer[:, None], agreement * PERSISTENCE**depth, 0)
    within_lists = weighted.sum(axis=1) * (1 - PERSISTENCE) / PERSISTENCE
    beyond_lists = xp.where(depth == longer[:, None], agreement, 0).sum(axis=1) * PERSISTENCE**longer
    return within_lists + beyond_lists


MEASURES = {"rbo": _rank_biased_overlap, "jaccard": _jaccard}


@kernel(0)
def _agreement(measure: str, lists: Array) -> Array:
    """Return the (queries, pairs) agreement of `lists` (queries, readers, longest), NaN where a list is missing."""
    xp = namespace_of(lists)
    queries, readers, longest = lists.shape
    depth = np.arange(longest)
    both_reached = np.maximum.outer(depth, depth).reshape(-1, 1) <= depth  # (rank x rank, depth)
    a, b = (lists[:, side].reshape(-1, longest) for side in pairs(readers))
    # A short list is padded with -1. One side's padding becomes -2, so that padding never matches padding.
    same_document = xp.where(a >= 0, a, -2)[:, :, None] == b[:, None, :]
    overlap = same_document.reshape(len(a), -1).astype(np.float32) @ both_reached.astype(np.float32)
    lengths = (lists >= 0).sum(axis=2).astype(np.float32)
    first, second = (lengths[:, side].ravel() for side in pairs(readers))
    shorter, longer = xp.minimum(first, second), xp.maximum(first, second)
    agreement = MEASURES[measure](overlap, xp.maximum(shorter, 1), xp.maximum(longer, 1))
    return xp.where(shorter > 0, agreement, np.nan).reshape(queries, -1)


def list_terms(lists: Ints, measure: str) -> DistanceTerms:
    """Return each pair's distance on each query, from (readers, queries, longest) document numbers padded with -1."""
    readers, queries, longest = lists.shape
    xp = namespace_for(large=lists.size * readers * longest >= _LARGE_CELLS)
    chunks = np.split(lists.swapaxes(0, 1).astype(np.int32), range(_QUERIES_AT_ONCE, queries, _QUERIES_AT_ONCE))
    distance = 1 - np.concatenate([_agreement(measure, xp.asarray(chunk)) for chunk in chunks])
    return DistanceTerms(np.nan_to_num(distance), (~np.isnan(distance)).astype(np.float32))


@dataclass(frozen=True, repr=False)
class ListGeometry(Reliability):
    """Reliability of one measure's geometry, with its controls.

    Attributes:
        p_value: for the readers being interchangeable.
        identity_shuffle: each list keeps its length and gets random documents. What is left is length habits.
        order_shuffle: each list keeps its documents in a random order. Jaccard cannot tell.
        size_matched: only where two lists are equally long; always pooled, since its medians tie.
    """

    p_value: float | None
    interchangeable: NullTest
    identity_shuffle: NullTest
    order_shuffle: NullTest
    size_matched: Reliability
    distances: tuple[tuple[float, ...], ...]


def _with_random_documents(data: PreferenceLists, rng: np.random.Generator) -> Ints:
    """Return lists of the same lengths, each drawn at random from its query's pool."""
    readers, _, longest = data.lists.shape
    numbers = np.arange(max(data.pool.max(), longest))
    classes = np.where(numbers < data.pool[:, None], 0, 1)  # (queries, numbers)
    pools = shuffles(rng, np.broadcast_to(classes, (readers, *classes.shape)), 1)[0]
    return np.where(data.lists >= 0, pools[..., :longest], -1)


def _in_random_order(data: PreferenceLists, rng: np.random.Generator) -> Ints:
    """Return the same lists, each shuffled."""
    classes = np.where(data.lists >= 0, 0, 1)  # padding stays at the end
    return np.take_along_axis(data.lists, shuffles(rng, classes, 1)[0], axis=2)


def list_geometry(
    data: PreferenceLists, measure: str, halves: QuerySplits, aggregate: str, draws: int, seed: int
) -> ListGeometry:
    """Return the reliability of the distances by one of the `MEASURES`, with its test and its controls."""
    readers = len(data.readers)
    terms = list_terms(data.lists, measure)
    rng = stream(seed, "list controls")

    def control(name: str, redraw: Callable[[PreferenceLists, np.random.Generator], Ints]) -> NullTest:
        def draw(count: int) -> DistanceTerms:
            worlds = [list_terms(redraw(data, rng), measure) for _ in range(count)]
            return DistanceTerms(*np.stack(worlds, axis=1))

        label = f"{measure}: {name} shuffle"
        return NullTest.of(against_draws(terms, draw, draws, halves.for_nulls, aggregate, label))

    lengths = np.sum(data.lists >= 0, axis=2)  # (readers, queries)
    first, second = pairs(readers)
    equally_long = terms.only((lengths[first] == lengths[second]).T)
    test = interchangeable(terms, (lengths > 0).T, halves.for_nulls, aggregate, draws, seed)
    return ListGeometry(
        **vars(split_reliability(terms, halves.every, aggregate, readers)),
        p_value=test.p_value,
        interchangeable=test,
        identity_shuffle=control("identity", _with_random_documents),
        order_shuffle=control("order", _in_random_order),
        size_matched=split_reliability(equally_long, halves.every, "pooled", readers),
        distances=distance_matrix(terms, aggregate, readers),
    )
