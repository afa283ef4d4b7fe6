"""Transfer: what a reader loses by using the documents that another reader chose."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, compress

import numpy as np

from ...core.arrays import Bools, Floats, Labels
from ...core.readers import TOLERANCE, TransferScores, UtilityTensor, largest_size
from ...core.records import Estimate, Record
from ..inference.intervals import mean_interval
from .association import association, rank_correlation
from .missing import mean_of_defined
from .reliability import Reliability, split_reliability
from .splits import TIE, draw_halves
from .terms import DistanceTerms

#: A reader is at a probe's ceiling when its mean is within this share of the range from the top score.
_NEAR_CEILING = 0.05
# The paper's frozen rule.
_LEAST_CORRELATION = 0.3
_MOST_P_VALUE = 0.05
_LEAST_REDUCTION = 0.1


@dataclass(frozen=True, repr=False)
class TargetTransfer(Record):
    """One row of the paper's table 10.

    Attributes:
        nearest: the source at the least distance, or all that tie for it.
        nearest_regret, random_regret: the mean regret with that source, and with any.
        correlation: Spearman's, of the sources' distances with their regrets.
    """

    target: str
    nearest: tuple[str, ...]
    nearest_regret: float
    random_regret: float
    correlation: float | None

    @property
    def reduction(self) -> float:
        """The share of a random source's regret that the nearest one saves. With no regret to save it is 0."""
        return 1 - self.nearest_regret / self.random_regret if self.random_regret > 0 else 0.0


def preference_sets(utility: Floats, size: int) -> Bools:
    """Return which documents (readers, queries, documents) each reader chooses on each query.

    They are the first `size` helpful ones in retrieval order. If too few help, the first of the rest fill the set.
    """
    helpful_first = np.argsort(~(utility > 0), axis=2, kind="stable")
    place = np.argsort(helpful_first, axis=2)
    return place < size


@dataclass(frozen=True, repr=False)
class DistanceTest(Record):
    """Does one kind of distance between readers predict their regret? None where the distances are constant.

    Attributes:
        correlation: Spearman's, of distance with symmetrised regret across reader pairs.
        p_value: two-sided, by permuting reader labels.
        nearest_minus_random: regret with the nearest source less that with a random one. Below zero is good.
        by_stratum: the same within each stratum of queries, such as a dataset.
        by_target: each target's nearest source and regrets.
        mean_target_correlation, pooled_correlation: of distance with regret that is not symmetrised: the mean of the
            targets' own correlations, and one over every source and target.
        meets_frozen_rule: whether it passes the rule that the paper set beforehand. That takes a correlation of 0.3 at
            p under 0.05, a tenth less regret with every target's nearest source, and no loss in any stratum.
    """

    correlation: float | None
    p_value: float | None
    nearest_minus_random: Estimate | None
    by_stratum: Mapping[str, Estimate] = field(default_factory=dict)
    by_target: tuple[TargetTransfer, ...] = ()
    mean_target_correlation: float | None = None
    pooled_correlation: float | None = None
    meets_frozen_rule: bool = False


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
        zero_spread: the share of targets and queries on which every source's set gets the same score.
        helpful_in_set, backfilled: how many of a set's documents helped its source, and how many only fill it up.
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
    zero_spread: float
    helpful_in_set: float | None = None
    backfilled: float | None = None


def regrets(scores: Floats) -> Floats:
    """Return the regrets (sources, targets, queries) of `scores` of that shape, with NaN where source is target."""
    with_own_set = np.einsum("ttq->tq", scores)
    return np.where(np.eye(len(scores), dtype=bool)[..., None], np.nan, with_own_set[None] - scores)


def _mean_by_query(values: Floats, alpha: float) -> Estimate | None:
    """Return the mean of `values` (..., queries) with each query as one observation, or None without two."""
    flat = values.reshape(-1, values.shape[-1])
    known = ~np.isnan(flat).all(axis=0)
    if known.sum() < 2:
        return None
    return mean_interval(np.nanmean(flat[:, known], axis=0), None, alpha)


def own_set_advantage(scores: Floats, alpha: float) -> Estimate | None:
    """Return the mean regret of `scores` (sources, targets, queries), or None unless two queries have one."""
    return _mean_by_query(regrets(scores), alpha)


def mean_regret(regret: Floats) -> Floats:
    """Return the (sources, targets) mean over queries, which is NaN where no query has a regret."""
    return mean_of_defined(regret, axis=2)


def _nearest_minus_random(distance: Floats, regret: Floats) -> Floats:
    """Return the (targets, queries) regret with the nearest source less that with a random one. Ties share."""
    unknown = np.isnan(regret) | np.isnan(distance)[..., None]
    apart = np.where(unknown, np.inf, distance[..., None])
    available = np.isfinite(apart)
    nearest = available & (apart <= apart.min(axis=0) + TIE)

    def equal_chances(sources: Bools) -> Floats:
        return np.asarray(sources / np.maximum(sources.sum(axis=0), 1))

    difference = np.nansum(regret * (equal_chances(nearest) - equal_chances(available)), axis=0)
    return np.where(available.any(axis=0), difference, np.nan)


def distance_test(
    distance: Floats, regret: Floats, *, readers: Sequence[str], strata: Labels, draws: int, alpha: float, seed: int
) -> DistanceTest:
    """Test whether `distance` (readers, readers) predicts `regret` (sources, targets, queries).

    `strata` (queries,) has "" for a query that is in none.
    """
    mean = mean_regret(regret)
    found = association(distance, (mean + mean.T) / 2, draws, seed)
    if found.correlation is None or found.p_value is None:
        return DistanceTest(correlation=None, p_value=None, nearest_minus_random=None)
    saved = _nearest_minus_random(distance, regret)
    overall = _mean_by_query(saved, alpha)
    of_strata = {label: _mean_by_query(saved[:, strata == label], alpha) for label in sorted(set(strata) - {""})}
    by_stratum = {label: each for label, each in of_strata.items() if each is not None}
    targets = by_target(distance, regret, readers)
    correlations = [each.correlation for each in targets if each.correlation is not None]
    conditions = (
        found.correlation >= _LEAST_CORRELATION and found.p_value < _MOST_P_VALUE,
        all(each.reduction >= _LEAST_REDUCTION for each in targets),
        all(each.estimate <= 0 for each in by_stratum.values()),
    )
    return DistanceTest(
        correlation=found.correlation,
        p_value=found.p_value,
        nearest_minus_random=overall,
        by_stratum=by_stratum,
        by_target=targets,
        mean_target_correlation=float(np.mean(correlations)) if correlations else None,
        pooled_correlation=rank_correlation(distance.ravel(), mean.ravel()),
        meets_frozen_rule=all(conditions),
    )


def zero_spread(scores: Floats) -> Floats:
    """Return (targets, queries) 1 where all sources' `scores` are the same, 0 where not, and NaN without two."""
    spread = np.fmax.reduce(scores, axis=0) - np.fmin.reduce(scores, axis=0)
    return np.where(np.sum(~np.isnan(scores), axis=0) > 1, spread <= TOLERANCE, np.nan)


def set_contents(data: TransferScores, tensor: UtilityTensor) -> Floats:
    """Return (2, sources, queries) how many of each set's documents helped its source, and how many did not.

    It is NaN for a set whose query or documents the `tensor` does not have.
    """
    counts = np.full((2, len(data.readers), len(data.queries)), np.nan)
    if data.sets is None:
        return counts
    utility = tensor.utility
    query_places = {name: at for at, name in enumerate(tensor.queries)}
    for (source, query), labels in np.ndenumerate(data.sets):
        chosen = labels.split("|")
        if data.queries[query] in query_places and set(chosen) <= set(tensor.documents):
            own = utility[tensor.readers.index(data.readers[source]), query_places[data.queries[query]]]
            helpful = sum(own[tensor.documents.index(label)] > 0 for label in chosen)
            counts[:, source, query] = helpful, len(chosen) - helpful
    return counts


def set_overlap(sets: Labels) -> SetOverlap | None:
    """Return how alike the chosen `sets` (sources, queries) are, or None if no query has two."""
    by_query = [[frozenset(labels.split("|")) for labels in query if labels] for query in sets.T]
    jaccard = np.array([len(a & b) / len(a | b) for query in by_query for a, b in combinations(query, 2)])
    if not len(jaccard):
        return None
    of_different = jaccard[jaccard < 1]
    return SetOverlap(
        identical=float(np.mean(jaccard == 1)),
        jaccard_when_different=float(of_different.mean()) if len(of_different) else None,
        distinct_sets=float(np.mean([len(set(query)) for query in by_query if query])),
        mean_size=float(np.mean([len(chosen) for query in by_query for chosen in query])),
    )


def probe_distances(scores: Floats) -> tuple[Floats, int]:
    """Return the (readers, readers) mean absolute differences of a probe's `scores` (readers, items).

    Beside them is the number of readers at the probe's ceiling.
    """
    top = np.nanmax(scores)
    bottom = min(np.nanmin(scores), 0)
    at_ceiling = np.nanmean(scores, axis=1) >= top - _NEAR_CEILING * (top - bottom)
    return mean_of_defined(np.abs(scores[:, None] - scores[None]), axis=2), int(at_ceiling.sum())


def _regret_terms(regret: Floats) -> DistanceTerms:
    """Return the regrets as terms on a scale of one, with each (source, target) in the place of a pair."""
    scaled = regret.reshape(-1, regret.shape[2]).T / largest_size(regret)
    return DistanceTerms(np.nan_to_num(scaled).astype(np.float32), (~np.isnan(scaled)).astype(np.float32))


def transfer(
    data: TransferScores,
    strata: Labels,
    distances_without: Callable[[Collection[str]], Mapping[str, Floats]],
    n_splits: int,
    draws: int,
    alpha: float,
    seed: int,
) -> Transfer | None:
    """Return the regrets in `data` and how well distances predict them, or None unless two queries have a regret.

    `distances_without(queries)` gives each (readers, readers) distance without using those queries. `strata`
    (queries,) has "" for a query that is in none.
    """
    advantage = own_set_advantage(data.scores, alpha)
    if advantage is None:
        return None
    regret = regrets(data.scores)
    halves = draw_halves(np.zeros(len(data.queries), dtype=np.int64), n_splits, seed)
    held_out = halves[:, 0]

    def tests(kept: Bools, distances: Mapping[str, Floats]) -> dict[str, DistanceTest]:
        test = partial(distance_test, readers=data.readers, strata=strata[kept], draws=draws, alpha=alpha, seed=seed)
        return {name: test(distance, regret[..., kept]) for name, distance in distances.items()}

    matrix = mean_regret(regret)
    np.fill_diagonal(matrix, 0)
    return Transfer(
        readers=data.readers,
        queries=len(data.queries),
        own_set_advantage=advantage,
        t=advantage.estimate / advantage.se if advantage.se else None,
        exchangeable_advantage=None,  # it takes a simulation, which the study adds
        regret=tuple(map(tuple, matrix.tolist())),
        reliability=split_reliability(_regret_terms(regret), halves, "pooled", None),
        distances=tests(np.ones(len(strata), dtype=bool), distances_without(())),
        held_out=tests(held_out, distances_without(set(compress(data.queries, held_out)))),
        overlap=None if data.sets is None else set_overlap(data.sets),
        zero_spread=float(np.nanmean(zero_spread(data.scores))),
    )


def by_target(distance: Floats, regret: Floats, readers: Sequence[str]) -> tuple[TargetTransfer, ...]:
    """Return a row for each target that has a source with a `distance` and a `regret` (sources, targets, queries)."""
    mean = mean_of_defined(regret, axis=2)
    rows = []
    for target, name in enumerate(readers):
        sources = np.flatnonzero(~np.isnan(distance[:, target] + mean[:, target]))
        if len(sources) == 0:
            continue
        apart = distance[sources, target]
        nearest = sources[apart <= apart.min() + TIE]
        rows.append(
            TargetTransfer(
                target=name,
                nearest=tuple(readers[at] for at in nearest),
                nearest_regret=float(mean[nearest, target].mean()),
                random_regret=float(mean[sources, target].mean()),
                correlation=rank_correlation(apart, mean[sources, target]),
            )
        )
    return tuple(rows)
