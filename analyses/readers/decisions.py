"""Does a reader-specific rule beat a pooled one on held-out queries? The stability verdict rests on this.

A rule predicts each cell's utility, then ranks a query's documents or includes those predicted to help. It
predicts from one of two things:
- profile: the document's position and evidence type and the query's stratum, which are known for any new query;
- peers: also the other readers' utilities on that query, which is what a stable geometry could be used for.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.readers import UtilityTensor
from ...core.records import Estimate, Record
from ..effects.mean import net_value
from ..inference.folds import make_folds
from ..inference.intervals import mean_interval
from ..policies.cells import fit_cell_means
from ..policies.ridge import Ridge

_QUERIES_PER_STRATUM = 20


@dataclass(frozen=True, repr=False)
class RuleGain(Record):
    """Reader-specific over pooled, in utility per document.

    Attributes:
        gain: on held-out queries, by sequential folds. Its interval allows for trying both bases.
        allowed: an upper limit on what the best rule of this kind could gain. It is the unshrunk rule's gain on
            the very queries it was fitted to, plus its margin of error, so it errs high.
        headroom: what knowing every cell's utility would gain over the pooled rule.
    """

    basis: str
    gain: Estimate
    allowed: float
    headroom: float


class Layer(NamedTuple):
    """Codes of the strata (queries,), and of the kinds of document (queries, documents) within them."""

    strata: Ints
    kinds: Ints


def layers_of(tensor: UtilityTensor) -> list[Layer]:
    """Position and evidence type, then those within each stratum if strata are large enough to learn from."""

    def crossed(labels: Any, codes: Ints) -> Ints:
        joint = pd.factorize(labels.ravel())[0].reshape(labels.shape) * (codes.max() + 1) + codes
        return np.unique(joint, return_inverse=True)[1].reshape(codes.shape)

    queries = len(tensor.queries)
    kinds = np.tile(np.arange(len(tensor.documents)), (queries, 1))
    if tensor.evidence_types is not None:
        kinds = crossed(tensor.evidence_types, kinds)
    layers = [Layer(np.zeros(queries, dtype=np.int64), kinds)]
    if tensor.strata is not None and 1 < len(set(tensor.strata)) <= queries / _QUERIES_PER_STRATUM:
        layers.append(Layer(pd.factorize(tensor.strata)[0], crossed(tensor.strata[:, None], kinds)))
    return layers


def _mean(values: Floats, axis: int) -> Floats:
    """Over the cells that are present, keeping the axis; zero if there are none."""
    count = np.sum(~np.isnan(values), axis=axis, keepdims=True)
    return np.asarray(np.nansum(values, axis=axis, keepdims=True) / np.maximum(count, 1))


def _cell_means(values: Floats, cells: Ints, train: Bools, *, shrink: bool) -> Floats:
    """Each cell's mean over the training queries, at every place of `values` (readers, queries, ...)."""
    cells, used = np.broadcast_to(cells, values.shape), ~np.isnan(values) & train[None, :, None]
    count = int(cells.max()) + 1
    if shrink and used.any():
        return fit_cell_means(cells[used], values[used], count)[cells]
    totals = np.bincount(cells[used], values[used], count)
    return np.asarray(totals / np.maximum(np.bincount(cells[used], minlength=count), 1))[cells]


def profile(utility: Floats, layers: Sequence[Layer], train: Bools, shrink: bool) -> tuple[Floats, Floats]:
    """Pooled and reader-specific predictions. Each layer explains what the coarser ones left."""
    pooled = _cell_means(utility, layers[-1].kinds[None], train, shrink=False)
    reader, own = np.arange(len(utility))[:, None, None], utility - _mean(utility, 0)
    level = np.where(np.isnan(own).all(axis=2, keepdims=True), np.nan, _mean(own, 2))
    taste, specific = own - level, pooled
    for strata, kinds in layers:
        by_level = _cell_means(level, reader * (strata.max() + 1) + strata[:, None], train, shrink=shrink)
        by_taste = _cell_means(taste, reader * (kinds.max() + 1) + kinds, train, shrink=shrink)
        level, taste, specific = level - by_level, taste - by_taste, specific + by_level + by_taste
    return pooled, specific


def consensus(excess: Floats, train: Bools) -> Floats:
    """Each cell's best guess from the other readers that are present, if all measure one thing with their own noise."""
    seen, values = ~np.isnan(excess), np.nan_to_num(excess)
    flat, present = (part[:, train].reshape(len(excess), -1).astype(np.float64) for part in (values, seen))
    products, counts, others = flat @ flat.T, present @ present.T, ~np.eye(len(excess), dtype=bool)
    common = max(products[others].sum() / max(counts[others].sum(), 1), 1e-12)
    variance = np.where(np.diag(counts) > 0, np.diag(products) / np.maximum(np.diag(counts), 1), np.inf)
    precision = seen / np.maximum(variance - common, 0.01 * common)[:, None, None]
    total, weight = (part.sum(axis=0) - part for part in (precision * values, precision))
    return np.asarray(total / (1 / common + weight))


def peers(utility: Floats, layers: Sequence[Layer], train: Bools, shrink: bool) -> tuple[Floats, Floats]:
    """The pooled rule already allows for missing, noisy and biased sources.

    What is left for the specific rule is only who resembles whom, and a reader's own level and scale.
    """
    usual, readers = _cell_means(utility, layers[-1].kinds[None], train, shrink=False), len(utility)
    excess = utility - usual
    sources, agreed = np.moveaxis(np.nan_to_num(excess), 0, -1), consensus(excess, train)
    used = ~np.isnan(utility) & train[None, :, None]

    shared = np.dstack([sources, np.ones((*sources.shape[:2], 2))])

    def inputs(reader: int) -> Floats:
        design = shared.copy()
        design[..., reader], design[..., readers] = 0, agreed[reader]
        return design

    gram, moments = np.zeros((readers + 2, readers + 2)), np.zeros(readers + 2)
    for reader in range(readers):
        rows = inputs(reader)[used[reader]]
        gram, moments = gram + rows.T @ rows, moments + rows.T @ excess[reader][used[reader]]
    weights, pooled, specific = np.linalg.lstsq(gram, moments, rcond=1e-10)[0], usual.copy(), usual.copy()
    for reader, rows in enumerate(used):
        design = inputs(reader)
        specific[reader] = pooled[reader] = usual[reader] + design @ weights
        if rows.sum() > readers:
            others = np.delete(sources, reader, axis=2)
            others /= float(others[rows].std()) or 1.0
            model = Ridge(None if shrink else 1e-6).fit(others[rows], (utility[reader] - pooled[reader])[rows])
            specific[reader] += others @ model.weights + model.intercept
    return pooled, specific


def ranking_value(predicted: Floats, utility: Floats) -> Floats:
    """(queries,) utility averaged down the ranking with weights 1 / log2(1 + rank). Ties share their weights."""
    seen = ~np.isnan(utility)
    scores = np.where(seen, predicted.round(12), -np.inf)
    above = (scores[..., None, :] > scores[..., None]).sum(axis=-1)
    tied = (scores[..., None, :] == scores[..., None]).sum(axis=-1)
    total = np.concatenate([[0], np.cumsum(1 / np.log2(np.arange(utility.shape[2]) + 2))])
    values = np.nansum((total[above + tied] - total[above]) / tied * utility, axis=2)
    count = seen.sum(axis=2)
    return _mean(np.where(count > 0, values / total[np.maximum(count, 1)], np.nan), 0).ravel()


def inclusion_value(predicted: Floats, utility: Floats) -> Floats:
    """(queries,) utility per document from including those predicted to help."""
    kept = (predicted > 1e-12) * utility
    return _mean(np.moveaxis(kept, 1, 0).reshape(utility.shape[1], -1), 1)[:, 0]


Predictor = Callable[[Floats, Sequence[Layer], Bools, bool], tuple[Floats, Floats]]
BASES: dict[str, Predictor] = {"profile": profile, "peers": peers}
DECISIONS = {"ranking": ranking_value, "inclusion": inclusion_value}


def rule_gains(tensor: UtilityTensor, decision: str, alpha: float, seed: int) -> tuple[RuleGain, ...]:
    return tuple(each_rule_gain(tensor, decision, alpha, seed))


def each_rule_gain(tensor: UtilityTensor, decision: str, alpha: float, seed: int) -> Iterator[RuleGain]:
    """One per basis. Repeated runs are averaged, which only removes noise."""
    utility = np.where(np.isnan(tensor.utility), np.nan, _mean(tensor.runs, 0)[0])
    scale = float(np.nanmax(np.abs(utility))) or 1.0
    utility, value, queries = utility / scale, DECISIONS[decision], len(tensor.queries)
    if decision == "ranking":  # a reader's level on a query, and so its baseline's noise, changes no order
        utility = utility - _mean(utility, 2)
    layers = layers_of(tensor)
    folds, level = make_folds(queries, seed=seed), alpha / len(BASES)
    for basis, predict in BASES.items():
        held_out = []
        for fold in range(max(1, folds.count // 5), folds.count):
            test = folds.labels == fold
            pooled, specific = (
                value(each[:, test], utility[:, test]) for each in predict(utility, layers, folds.labels < fold, True)
            )
            held_out.append(specific - pooled)
        differences = np.concatenate(held_out).round(12)
        gain = net_value(differences, differences, None, level, float(np.ptp(differences)))
        pooled, specific = (value(each, utility) for each in predict(utility, layers, np.ones(queries, bool), False))
        allowed = max(mean_interval(specific - pooled, None, level).ci[1], gain.ci[1], 0)
        headroom = float(np.mean(value(utility, utility) - pooled))
        yield RuleGain(basis, gain.times(scale), allowed * scale, max(round(headroom, 12), 0) * scale)
