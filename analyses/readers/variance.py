"""The three-way split of the utilities' variance, and tests of its reader x query part."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.readers import UtilityTensor, apply_operator, largest_size
from ...core.records import Record
from ...core.seeds import stream
from ..backends import on_every_core
from ..inference.intervals import mean_interval
from ..inference.p_values import is_settled
from .nulls import NullTest, reordered, shuffler

#: In the order that they are swept out. With no missing cell the order changes nothing. With some, what readers
#: share goes first, so that it is not mistaken for a reader's own.
TERMS = ("position", "query", "query_position", "reader", "reader_position", "reader_query", "rest")
_TESTED_TERMS = ("reader", "reader_position", "reader_query")
#: These bound the memory of a batch of shuffles, and of a batch of resamples.
_SHUFFLE_CELLS = 1 << 20
#: Each thread holds several copies of the values, so more than these stay on one.
_MOST_SHARED_CELLS = 1 << 22
_MOST_SHUFFLES = 50
_RESAMPLE_CELLS = 1 << 22
#: A smaller sum of squares, of values scaled to one, is rounding.
_NO_VARIANCE = 1e-12
_MOST_SWEEPS = 200
_SETTLED = 1e-9
_LEAST_REPEATED_QUERIES = 10
#: Two runs that differ in no larger a share of their cells are copies.
_COPIED = 0.005


def _per_cell(total: Floats, cells: Floats) -> Floats:
    """Return `total / cells`. Where there is no cell the total is zero, and stays so."""
    return np.asarray(total / np.maximum(cells, 1))


# The sum of squares that a grouping explains is the sum over its groups of total ** 2 / cells. In both functions,
# `counts` is (resamples, queries), and each sum of squares that is returned is (resamples,).


def _shared_squares(sums: Floats, sizes: Floats, counts: Floats) -> list[Floats]:
    """Return position, query and query x position, from the sums and sizes (queries, documents) over readers."""
    totals = counts @ sums  # (resamples, documents)
    cells = counts @ sizes
    position_means = _per_cell(totals, cells)
    by_grand_mean = _per_cell(totals.sum(axis=1) ** 2, cells.sum(axis=1))
    by_position = (totals * position_means).sum(axis=1)
    left_in_query = sums.sum(axis=1) - position_means @ sizes.T  # (resamples, queries)
    by_query = (counts * _per_cell(left_in_query**2, sizes.sum(axis=1))).sum(axis=1)
    by_both = counts @ _per_cell(sums**2, sizes).sum(axis=1)
    return [by_position - by_grand_mean, by_query, by_both - by_position - by_query]


def _reader_squares(excess: Floats, seen: Floats, counts: Floats) -> list[Floats]:
    """Return reader, reader x position, reader x query and the rest.

    `excess` is what the shared terms leave, and `seen` is 1 where there is a cell, both (readers, queries, documents).
    """
    totals = counts @ excess  # (readers, resamples, documents)
    cells = counts @ seen
    position_means = _per_cell(totals, cells)
    by_reader = _per_cell(totals.sum(axis=2) ** 2, cells.sum(axis=2)).sum(axis=0)
    by_position = (totals * position_means).sum(axis=(0, 2))
    left_in_query = np.einsum("rqd->rq", excess)[:, None] - position_means @ seen.transpose(0, 2, 1)
    cells_in_query = np.einsum("rqd->rq", seen)[:, None]
    by_query = np.einsum("rbq,bq->b", _per_cell(left_in_query**2, cells_in_query), counts)
    everything = counts @ np.einsum("rqd,rqd->q", excess, excess)
    return [by_reader, by_position - by_reader, by_query, everything - by_position - by_query]


def _centred_and_scaled(values: Floats) -> Floats:
    """Return `values` with a mean of zero and a largest size of one."""
    centred = values - np.nanmean(values)
    return np.asarray(centred / largest_size(centred), dtype=np.float64)


def variance_shares(utility: Floats, counts: Floats) -> Floats:
    """Return the shares (resamples, terms) of the `TERMS` in the variance of `utility` (readers, queries, documents).

    `counts` (resamples, queries) says how often each resample holds each query. Each sweep is a projection, so a
    term is a difference of sums of squares, and all resamples are a few products.
    """
    readers, queries, _ = utility.shape
    seen = (~np.isnan(utility)).astype(np.float64)
    values = _centred_and_scaled(utility)
    values[seen == 0] = 0
    sums = values.sum(axis=0)
    sizes = seen.sum(axis=0)
    excess = (values - _per_cell(sums, sizes)) * seen

    batch = max(_RESAMPLE_CELLS // (readers * queries), 1)
    batches = []
    for start in range(0, len(counts), batch):
        own_counts = counts[start : start + batch]
        batches.append([*_shared_squares(sums, sizes, own_counts), *_reader_squares(excess, seen, own_counts)])
    squares = np.hstack(batches).T
    total = squares.sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(squares, 0) / np.where(total > _NO_VARIANCE, total, np.nan))


def shuffle_tests(
    values: Floats, operator: str | None, draws: int, seed: int, stop_at: float | None = None
) -> dict[str, NullTest]:
    """Test the reader's shares of variance, by shuffling `values` (readers, queries, items) across readers.

    With an operator the values are scores, and it is applied after the shuffle. That is exact for exchangeable
    readers with independent scores, and conservative with skill differences or correlated scores. Without one
    this is the paper's cell shuffle, which reads the noise of a shared baseline as interaction.
    """
    batch = int(np.clip(_SHUFFLE_CELLS // values.size, 1, _MOST_SHUFFLES))
    readers_last = np.ascontiguousarray(np.moveaxis(_centred_and_scaled(values), 0, -1))
    classes = np.where(np.isnan(readers_last), 1, 0)  # missing cells stay missing
    shuffled = shuffler(stream(seed, "shuffle across readers"), classes)
    each_query_once = np.ones((1, values.shape[1]))
    tested = [TERMS.index(term) for term in _TESTED_TERMS]
    world_count = 1 + draws

    def shares_of(drawn: tuple[int, Ints]) -> list[Floats]:
        start, orders = drawn
        worlds = reordered(readers_last, orders)
        if start == 0:  # the data take the first world's place
            worlds[0] = readers_last
        worlds = np.moveaxis(worlds, -1, 1)
        utilities = np.ascontiguousarray(apply_operator(worlds, operator) if operator else worlds)
        return [variance_shares(utility, each_query_once)[0, tested] for utility in utilities[: world_count - start]]

    shares: list[Floats] = []
    batches = ((start, shuffled(batch)) for start in track(range(0, world_count, batch), "Shuffling across readers"))
    for found in on_every_core(shares_of, batches, shared=batch == 1 and values.size <= _MOST_SHARED_CELLS):
        shares += found
        if all(is_settled(of_term[0], of_term[1:], draws, stop_at) for of_term in np.transpose(shares)):
            break
    return {term: NullTest.of(of_term) for term, of_term in zip(_TESTED_TERMS, np.transpose(shares), strict=True)}


def _interaction_effects(utility: Floats) -> Floats:
    """Return the (readers, queries) means of what the lower terms leave of `utility`.

    With missing cells a single sweep leaves some of a reader's skill behind, so they are swept until none moves.
    """
    seen = ~np.isnan(utility)
    rest = np.nan_to_num(utility)
    for _ in range(_MOST_SWEEPS):
        for axis in (0, 1):
            effect = _per_cell(rest.sum(axis=axis, keepdims=True), seen.sum(axis=axis, keepdims=True))
            rest -= effect * seen
        if np.abs(effect).max() < _SETTLED:
            break
    return _per_cell(rest.sum(axis=2), seen.sum(axis=2))


def repeat_test(runs: Floats) -> float | None:
    """Return the one-sided p-value for reader x query effects recurring in other runs, or None with too few repeats.

    `runs` is (runs, readers, queries, documents). Each query gives the mean product of its effects in two runs, which
    is zero on average if they are noise. Runs that are all but copies, as from a cache or greedy decoding, repeat the
    noise too and are passed over.
    """
    queries = runs.shape[2]
    products = np.zeros(queries)
    counts = np.zeros(queries)
    for one, other in combinations(_centred_and_scaled(runs), 2):
        shared = ~np.isnan(one + other)
        if np.sum(shared & (one != other)) <= _COPIED * shared.sum():
            continue
        effects = _interaction_effects(np.where(shared, one, np.nan))
        other_effects = _interaction_effects(np.where(shared, other, np.nan))
        readers = shared.any(axis=2).sum(axis=0)
        products += np.where(readers > 1, (effects * other_effects).sum(axis=0), 0)
        counts += np.where(readers > 1, readers, 0)
    repeated = counts > 0
    if repeated.sum() < _LEAST_REPEATED_QUERIES:
        return None
    mean = mean_interval((products[repeated] / counts[repeated]).round(10), None, 0.05)
    if mean.estimate > 0:
        return max(mean.p_value / 2, float(np.finfo(np.float64).tiny))
    return 1 - mean.p_value / 2


@dataclass(frozen=True, repr=False)
class Interaction(Record):
    """The reader x query share of variance, and whether it is more than noise.

    Attributes:
        method: behind `p_value`: "repeated runs", "score shuffle", or the paper's "cell shuffle".
        calibrated: False for the cell shuffle, which rejects for interchangeable readers that share a baseline.
        cell_shuffles, score_shuffles: the same two tests by term, for the reader and reader x position too.
    """

    share: float | None
    p_value: float | None
    method: str
    calibrated: bool
    cell_shuffle: NullTest
    score_shuffle: NullTest | None
    cell_shuffles: Mapping[str, NullTest]
    score_shuffles: Mapping[str, NullTest]


def interaction(
    tensor: UtilityTensor, draws: int, seed: int, *, paper: bool = False, stop_at: float | None = None
) -> Interaction:
    """Return the reader x query share, with the best test that the data allow, or with the `paper`'s."""
    cell_shuffles = shuffle_tests(tensor.utility, None, draws, seed, stop_at)
    score_shuffles = {}
    if tensor.scores is not None:
        score_shuffles = shuffle_tests(tensor.scores[0], tensor.operator, draws, seed, stop_at)
    cell_shuffle = cell_shuffles["reader_query"]
    score_shuffle = score_shuffles.get("reader_query")
    by_repeats = None if paper else repeat_test(tensor.runs)

    p_value: float | None
    if by_repeats is not None:
        method = "repeated runs"
        p_value = by_repeats
    elif score_shuffle is not None and not paper:
        method = "score shuffle"
        p_value = score_shuffle.p_value
    else:
        method = "cell shuffle"
        p_value = cell_shuffle.p_value
    return Interaction(
        share=cell_shuffle.observed,
        p_value=p_value,
        method=method,
        calibrated=method != "cell shuffle",
        cell_shuffle=cell_shuffle,
        score_shuffle=score_shuffle,
        cell_shuffles=cell_shuffles,
        score_shuffles=score_shuffles,
    )
