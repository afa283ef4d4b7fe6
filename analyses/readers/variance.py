"""The three-way split of the utilities' variance, and tests of its reader x query part."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...core.arrays import Floats
from ...core.progress import track
from ...core.readers import UtilityTensor, apply_operator
from ...core.records import Record
from ...core.seeds import stream
from ..inference.intervals import mean_interval
from .nulls import NullTest, shuffles

#: In the order that they are swept out. With no missing cell the order changes nothing. With some, what readers
#: share goes first, so that it is not mistaken for a reader's own.
TERMS = ("position", "query", "query_position", "reader", "reader_position", "reader_query", "rest")
_READER_QUERY = TERMS.index("reader_query")
_BATCH_CELLS = 1 << 20
_LEAST_REPEATED_QUERIES = 10
_COPIED = 0.005


def _per(total: Floats, mass: Floats) -> Floats:
    return np.asarray(total / np.maximum(mass, 1))


def _shared_squares(sums: Floats, sizes: Floats, counts: Floats) -> list[Floats]:
    """Position, query and query x position, from the sums and sizes (queries, documents) over readers."""
    totals, mass = counts @ sums, counts @ sizes
    means = _per(totals, mass)
    by_position = (totals * means).sum(axis=1)
    by_query = (counts * _per((sums.sum(axis=1) - means @ sizes.T) ** 2, sizes.sum(axis=1))).sum(axis=1)
    by_cell = counts @ _per(sums**2, sizes).sum(axis=1)
    return [by_position - _per(totals.sum(axis=1) ** 2, mass.sum(axis=1)), by_query, by_cell - by_position - by_query]


def _own_squares(excess: Floats, seen: Floats, counts: Floats) -> list[Floats]:
    """The terms with the reader, from what the shared ones leave (readers, queries, documents)."""
    totals, mass = counts @ excess, counts @ seen
    means = _per(totals, mass)
    by_reader, by_position = (
        _per(totals.sum(axis=2) ** 2, mass.sum(axis=2)).sum(axis=0),
        (totals * means).sum(axis=(0, 2)),
    )
    left = np.einsum("rqd->rq", excess)[:, None] - means @ seen.transpose(0, 2, 1)
    by_query = np.einsum("rbq,bq->b", _per(left**2, np.einsum("rqd->rq", seen)[:, None]), counts)
    everything = counts @ np.einsum("rqd,rqd->q", excess, excess)
    return [by_reader, by_position - by_reader, by_query, everything - by_position - by_query]


def _standard(values: Floats) -> Floats:
    centred = values - np.nanmean(values)
    return np.asarray(centred / (np.nanmax(np.abs(centred)) or 1), dtype=np.float64)


def _batch(utility: Floats) -> int:
    return int(np.clip(_BATCH_CELLS // utility.size, 1, 50))


def variance_shares(utility: Floats, counts: Floats) -> Floats:
    """(resamples, terms) for (readers, queries, documents), given how often each resample holds each query.

    Each sweep is a projection, so a term is a difference of sums of squares, and all resamples are a few products.
    """
    seen, values = (~np.isnan(utility)).astype(np.float64), _standard(utility)
    values[seen == 0] = 0
    sums, sizes = values.sum(axis=0), seen.sum(axis=0)
    excess, batch = (values - _per(sums, sizes)) * seen, max(4 * _BATCH_CELLS // seen[..., 0].size, 1)
    parts = (counts[at : at + batch] for at in range(0, len(counts), batch))
    squares = np.hstack([_shared_squares(sums, sizes, part) + _own_squares(excess, seen, part) for part in parts]).T
    whole = squares.sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(squares, 0) / np.where(whole > 1e-12, whole, np.nan))


def shuffle_test(values: Floats, operator: str | None, draws: int, seed: int) -> NullTest:
    """The reader x query share, against shuffling `values` across readers within each query and condition.

    With an operator the values are scores, and it is applied after the shuffle. That is exact for exchangeable
    readers with independent scores, and conservative with skill differences or correlated scores. Without one
    this is the paper's cell shuffle, which reads the noise of a shared baseline as interaction.
    """
    rng, batch = stream(seed, "shuffle across readers"), _batch(values)
    columns = np.moveaxis(_standard(values), 0, -1)
    ones, shares = np.ones((1, values.shape[1])), []
    for start in track(range(0, draws + 1, batch), "Shuffling across readers"):
        drawn = np.take_along_axis(columns[None], shuffles(rng, np.isnan(columns).astype(np.int64), batch), axis=-1)
        if start == 0:
            drawn[0] = columns
        drawn = np.moveaxis(drawn, -1, 1)
        utilities = np.ascontiguousarray(apply_operator(drawn, operator) if operator else drawn)
        shares += [variance_shares(each, ones)[0, _READER_QUERY] for each in utilities[: draws + 1 - start]]
    return NullTest.of(np.array(shares))


def _interaction_effects(utility: Floats) -> Floats:
    """(readers, queries) means of what the lower terms leave.

    With missing cells a single sweep leaves some of a reader's skill behind, so they are swept until none moves.
    """
    seen, rest = ~np.isnan(utility), np.nan_to_num(utility)
    for _ in range(200):
        for axis in (0, 1):
            effect = rest.sum(axis=axis, keepdims=True) / np.maximum(seen.sum(axis=axis, keepdims=True), 1)
            rest -= effect * seen
        if np.abs(effect).max() < 1e-9:
            break
    return np.asarray(rest.sum(axis=2) / np.maximum(seen.sum(axis=2), 1))


def repeat_test(runs: Floats) -> float | None:
    """One-sided p-value for reader x query effects recurring in other runs; None with too few repeats.

    Each query gives the mean product of its effects in two runs, which is zero on average if they are noise.
    Runs that are all but copies, as from a cache or greedy decoding, repeat the noise too and are passed over.
    """
    products, counts = np.zeros(runs.shape[2]), np.zeros(runs.shape[2])
    for a, b in combinations(_standard(runs), 2):
        shared = ~np.isnan(a + b)
        if np.sum(shared & (a != b)) <= _COPIED * shared.sum():
            continue
        x, y = (_interaction_effects(np.where(shared, run, np.nan)) for run in (a, b))
        readers = shared.any(axis=2).sum(axis=0)
        products += np.where(readers > 1, (x * y).sum(axis=0), 0)
        counts += np.where(readers > 1, readers, 0)
    if np.sum(counts > 0) < _LEAST_REPEATED_QUERIES:
        return None
    mean = mean_interval((products[counts > 0] / counts[counts > 0]).round(10), None, 0.05)
    return max(mean.p_value / 2, float(np.finfo(np.float64).tiny)) if mean.estimate > 0 else 1 - mean.p_value / 2


@dataclass(frozen=True, repr=False)
class Interaction(Record):
    """The reader x query share of variance, and whether it is more than noise.

    Attributes:
        method: behind `p_value`: "repeated runs", "score shuffle", or the paper's "cell shuffle".
        calibrated: False for the cell shuffle, which rejects for interchangeable readers that share a baseline.
    """

    share: float | None
    p_value: float | None
    method: str
    calibrated: bool
    cell_shuffle: NullTest
    score_shuffle: NullTest | None


def interaction(tensor: UtilityTensor, draws: int, seed: int, *, paper: bool = False) -> Interaction:
    """By the best test that the data allow, or by the paper's."""
    cells, scores = shuffle_test(tensor.utility, None, draws, seed), None
    p_value, method = cells.p_value, "cell shuffle"
    if tensor.scores is not None:
        scores = shuffle_test(tensor.scores[0], tensor.operator, draws, seed)
        if not paper:
            p_value, method = scores.p_value, "score shuffle"
    if not paper and (repeated := repeat_test(tensor.runs)) is not None:
        p_value, method = repeated, "repeated runs"
    return Interaction(cells.observed, p_value, method, method != "cell shuffle", cells, scores)
