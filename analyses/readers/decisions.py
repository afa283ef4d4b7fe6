"""Does a reader-specific rule beat a pooled one on held-out queries? The stability verdict rests on this.

A rule predicts each cell's utility, then ranks a query's documents or includes those predicted to help. It
predicts from one of two things:
- profile: the document's position and evidence type, which are known for any new query;
- peers: also the other readers' utilities on that query, which is what a stable geometry could be used for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.readers import UtilityTensor
from ...core.records import Estimate, Record
from ..folds import make_folds
from ..intervals import mean_interval
from ..mean_effect import net_value
from ..policies.cells import fit_cell_means
from ..policies.ridge import Ridge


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


def profile(utility: Floats, kinds: Ints, train: Bools, shrink: bool) -> tuple[Floats, Floats]:
    """Pooled and reader-specific predictions. `kinds` (queries, documents) numbers positions and types."""
    pooled = _cell_means(utility, kinds[None], train, shrink=False)
    reader, own = np.arange(len(utility))[:, None, None], utility - _mean(utility, 0)
    level = np.where(np.isnan(own).all(axis=2, keepdims=True), np.nan, _mean(own, 2))
    taste = _cell_means(own - level, reader * (kinds.max() + 1) + kinds, train, shrink=shrink)
    return pooled, pooled + _cell_means(level, reader, train, shrink=shrink) + taste


def peers(utility: Floats, kinds: Ints, train: Bools, shrink: bool) -> tuple[Floats, Floats]:
    """The pooled rule already weights each source, so a reader that is merely noisy earns the specific one nothing."""
    usual, readers = _cell_means(utility, kinds[None], train, shrink=False), len(utility)
    excess = np.nan_to_num(utility - usual)
    flat = excess[:, train].reshape(readers, -1)
    gram = flat @ flat.T
    normal = gram * (readers - 2 + np.eye(readers))
    weights = np.linalg.lstsq(normal, gram.sum(axis=1) - np.diag(gram))[0]
    pooled = usual + np.tensordot(weights, excess, 1) - weights[:, None, None] * excess
    specific = pooled.copy()
    for reader in range(readers):
        others, used = (
            np.moveaxis(np.delete(excess, reader, axis=0), 0, -1),
            ~np.isnan(utility[reader]) & train[:, None],
        )
        if used.sum() > readers:
            scale = float(others[used].std()) or 1.0
            model = Ridge(None if shrink else 1e-6).fit(others[used] / scale, (utility - pooled)[reader][used])
            specific[reader] += others / scale @ model.weights + model.intercept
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
    return _mean(np.where(count > 0, values / total[np.maximum(count, 1)], np.nan), 0)[0]


def inclusion_value(predicted: Floats, utility: Floats) -> Floats:
    """(queries,) utility per document from including those predicted to help."""
    kept = (predicted > 1e-12) * utility
    return _mean(np.moveaxis(kept, 1, 0).reshape(utility.shape[1], -1), 1)[:, 0]


Predictor = Callable[[Floats, Ints, Bools, bool], tuple[Floats, Floats]]
BASES: dict[str, Predictor] = {"profile": profile, "peers": peers}
DECISIONS = {"ranking": ranking_value, "inclusion": inclusion_value}


def rule_gains(tensor: UtilityTensor, decision: str, alpha: float, seed: int) -> tuple[RuleGain, ...]:
    """One per basis. Repeated runs are averaged, which only removes noise."""
    utility = np.where(np.isnan(tensor.utility), np.nan, _mean(tensor.runs, 0)[0])
    scale = float(np.nanmax(np.abs(utility))) or 1.0
    utility, value, queries = utility / scale, DECISIONS[decision], len(tensor.queries)
    if decision == "ranking":  # a reader's level on a query, and so its baseline's noise, changes no order
        utility = utility - _mean(utility, 2)
    kinds = np.broadcast_to(np.arange(len(tensor.documents)), utility.shape[1:])
    if tensor.evidence_types is not None:
        types = pd.factorize(tensor.evidence_types.ravel())[0].reshape(kinds.shape)
        kinds = np.unique(types * len(tensor.documents) + kinds, return_inverse=True)[1].reshape(kinds.shape)
    folds, level, gains = make_folds(queries, seed=seed), alpha / len(BASES), []
    for basis, predict in BASES.items():
        held_out = []
        for fold in range(max(1, folds.count // 5), folds.count):
            test = folds.labels == fold
            pooled, specific = (
                value(each[:, test], utility[:, test]) for each in predict(utility, kinds, folds.labels < fold, True)
            )
            held_out.append(specific - pooled)
        differences = np.concatenate(held_out).round(12)
        gain = net_value(differences, differences, None, level, float(np.ptp(differences)))
        pooled, specific = (value(each, utility) for each in predict(utility, kinds, np.ones(queries, bool), False))
        allowed = max(mean_interval(specific - pooled, None, level).ci[1], gain.ci[1], 0)
        headroom = float(np.mean(value(utility, utility) - pooled))
        gains.append(RuleGain(basis, gain.times(scale), allowed * scale, max(headroom, 0) * scale))
    return tuple(gains)
