"""Transfer: what a reader loses by using the documents that another reader chose."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import combinations, compress

import numpy as np

from ...core.arrays import Bools, Floats, Labels
from ...core.readers import TransferScores
from ...core.records import Estimate, Record
from ...core.seeds import stream
from ..inference.intervals import mean_interval
from .reliability import Reliability, split_reliability
from .splits import TIE, correlate, draw_halves
from .terms import Terms, pairs

#: A reader is at a probe's ceiling when its mean is within this share of the range from the top score.
_NEAR_CEILING = 0.05


def preference_sets(utility: Floats, size: int) -> Bools:
    """(readers, queries, documents) the first `size` helpful documents in retrieval order, padded by rank."""
    place = np.argsort(np.argsort(~(utility > 0), axis=2, kind="stable"), axis=2)
    return place < size


@dataclass(frozen=True, repr=False)
class DistanceTest(Record):
    """Does one kind of distance between readers predict their regret? None where the distances are constant.

    Attributes:
        correlation: Spearman's, of distance with symmetrised regret across reader pairs.
        p_value: two-sided, by permuting reader labels.
        nearest_minus_random: regret with the nearest source less that with a random one. Below zero is good.
    """

    correlation: float | None
    p_value: float | None
    nearest_minus_random: Estimate | None


@dataclass(frozen=True, repr=False)
class SetOverlap(Record):
    """The share of source pairs with the same set, the mean Jaccard of the rest, and distinct sets per query."""

    identical: float
    jaccard_when_different: float | None
    distinct_sets: float
    mean_size: float


@dataclass(frozen=True, repr=False)
class Transfer(Record):
    """Regret is a target's score with its own set less its score with a source's.

    Attributes:
        own_set_advantage: mean regret, clustered by query. It is in-sample: sets are chosen and judged on the
            same query.
        exchangeable_advantage: the same for simulated interchangeable readers of a like design. A rough guide.
        regret: (sources, targets) mean regret, in the order of `readers`.
        reliability: split-half, of that matrix.
        distances: each distance against regret on all queries, as in the paper. Distances from utilities then
            share queries with the regret, which favours a relation.
        held_out: the same with regret from half of the queries, and distances from all the others.
    """

    readers: tuple[str, ...]
    queries: int
    own_set_advantage: Estimate
    t: float | None
    exchangeable_advantage: float | None
    regret: tuple[tuple[float, ...], ...]
    reliability: Reliability
    distances: Mapping[str, DistanceTest]
    held_out: Mapping[str, DistanceTest]
    overlap: SetOverlap | None


def regrets(scores: Floats) -> Floats:
    """(sources, targets, queries), NaN on the diagonal."""
    own = np.einsum("ttq->tq", scores)
    return np.where(np.eye(len(scores), dtype=bool)[..., None], np.nan, own[None] - scores)


def _by_query(values: Floats, alpha: float) -> Estimate | None:
    """The mean of (..., queries) with each query as one observation."""
    flat = values.reshape(-1, values.shape[-1])
    known = ~np.isnan(flat).all(axis=0)
    return mean_interval(np.nanmean(flat[:, known], axis=0), None, alpha) if known.sum() > 1 else None


def own_set_advantage(scores: Floats, alpha: float) -> Estimate | None:
    return _by_query(regrets(scores), alpha)


def mean_regret(regret: Floats) -> Floats:
    """(sources, targets), NaN where no query has one."""
    known = (~np.isnan(regret)).sum(axis=2)
    return np.where(known > 0, np.nansum(regret, axis=2) / np.maximum(known, 1), np.nan)


def distance_test(distance: Floats, regret: Floats, draws: int, alpha: float, seed: int) -> DistanceTest:
    """From `distance` (readers, readers) and `regret` (sources, targets, queries)."""
    readers, mean = len(distance), mean_regret(regret)
    first, second = pairs(readers)
    who = stream(seed, "transfer labels").permuted(np.tile(np.arange(readers), (draws + 1, 1)), axis=1)
    who[0] = np.arange(readers)
    moved = distance[who[:, first], who[:, second]].T
    symmetric = ((mean + mean.T) / 2)[first, second]
    scale = np.nanmax(np.abs(symmetric), initial=0) or 1
    values = correlate(
        moved / (np.nanmax(moved, initial=0) or 1), np.broadcast_to(symmetric[:, None] / scale, moved.shape)
    )
    if np.isnan(values[0]):
        return DistanceTest(None, None, None)
    apart = np.where(np.isnan(regret) | np.isnan(distance)[..., None], np.inf, distance[..., None])
    usable = np.isfinite(apart)
    nearest = usable & (apart <= apart.min(axis=0) + TIE)
    lead = np.nansum(
        regret * (nearest / np.maximum(nearest.sum(axis=0), 1) - usable / np.maximum(usable.sum(axis=0), 1)), axis=0
    )
    p_value = float(np.mean(np.abs(values[~np.isnan(values)]) >= abs(values[0]) - 1e-6))
    return DistanceTest(float(values[0]), p_value, _by_query(np.where(usable.any(axis=0), lead, np.nan), alpha))


def set_overlap(sets: Labels) -> SetOverlap | None:
    chosen = [[frozenset(each.split("|")) for each in query if each] for query in sets.T]
    shared = np.array([len(a & b) / len(a | b) for query in chosen for a, b in combinations(query, 2)])
    if not len(shared):
        return None
    return SetOverlap(
        float(np.mean(shared == 1)),
        float(shared[shared < 1].mean()) if (shared < 1).any() else None,
        float(np.mean([len(set(query)) for query in chosen if query])),
        float(np.mean([len(each) for query in chosen for each in query])),
    )


def probe_distances(scores: Floats) -> tuple[Floats, int]:
    """From a probe's scores (readers, items): mean absolute differences, and how many readers are at ceiling."""
    gaps = np.abs(scores[:, None] - scores[None])
    known = (~np.isnan(gaps)).sum(axis=2)
    top, bottom = np.nanmax(scores), min(np.nanmin(scores), 0)
    at_ceiling = np.nanmean(scores, axis=1) >= top - _NEAR_CEILING * (top - bottom)
    return np.where(known > 0, np.nansum(gaps, axis=2) / np.maximum(known, 1), np.nan), int(at_ceiling.sum())


def transfer(
    data: TransferScores,
    distances: Callable[[Collection[str]], Mapping[str, Floats]],
    n_splits: int,
    draws: int,
    alpha: float,
    seed: int,
) -> Transfer | None:
    """`distances(queries)` gives each (readers, readers) distance without using those queries.

    None if fewer than two queries have a regret.
    """
    regret, advantage = regrets(data.scores), own_set_advantage(data.scores, alpha)
    if advantage is None:
        return None
    flat = regret.reshape(-1, len(data.queries)).T / (float(np.nanmax(np.abs(regret))) or 1.0)
    terms = Terms(np.nan_to_num(flat).astype(np.float32), (~np.isnan(flat)).astype(np.float32))
    halves = draw_halves(np.zeros(len(data.queries), dtype=np.int64), n_splits, seed)
    held = halves[:, 0]

    def tests(regret: Floats, unused: Collection[str]) -> dict[str, DistanceTest]:
        return {name: distance_test(each, regret, draws, alpha, seed) for name, each in distances(unused).items()}

    return Transfer(
        data.readers,
        len(data.queries),
        advantage,
        advantage.estimate / advantage.se if advantage.se else None,
        None,
        tuple(map(tuple, np.where(np.eye(len(regret)), 0, mean_regret(regret)).tolist())),
        split_reliability(terms, halves, "pooled", None),
        tests(regret, ()),
        tests(regret[..., held], set(compress(data.queries, held))),
        None if data.sets is None else set_overlap(data.sets),
    )
