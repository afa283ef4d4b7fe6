"""Does a reader-specific rule beat a pooled one on held-out queries? The stability verdict rests on this.

A rule predicts each cell's utility (see `rules`), then ranks a query's documents or includes those predicted to help.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.readers import UtilityTensor, largest_size
from ...core.records import Estimate, Record
from ..inference.folds import Folds, make_folds
from ..inference.intervals import cautious_interval, mean_interval
from .document_features import DocumentFeatures
from .missing import mean_or_zero
from .rules import BASES, UtilityPredictor

#: Utilities are scaled to one, and differences beyond this many decimals are rounding.
_DECIMALS = 12
#: The first one in this many folds are only learned from, and never judged.
_WARM_UP = 5
JUDGED_SHARE = 1 - 1 / _WARM_UP
#: As a prediction, this ties all documents and includes them all.
NO_RULE = np.ones(1)


@dataclass(frozen=True, repr=False)
class RuleGain(Record):
    """Reader-specific over pooled, in utility per document.

    Attributes:
        gain: on held-out queries, by sequential folds. Its interval allows for trying both bases.
        allowed: an upper limit on what the best rule of this kind could gain. It is the unshrunk rule's gain on
            the very queries it was fitted to, plus its margin of error, so it errs high.
        headroom: what knowing every cell's utility would gain over the pooled rule.
        in_sample_se: the standard error of that unshrunk gain.
    """

    basis: str
    gain: Estimate
    allowed: float
    headroom: float
    in_sample_se: float = 0.0


def ranking_value(predicted: Floats, utility: Floats) -> Floats:
    """Return each query's utility (queries,), averaged down the predicted ranking with weights 1 / log2(1 + rank).

    Both arguments are (readers, queries, documents). Ties share their weights.
    """
    seen = ~np.isnan(utility)
    scores = np.where(seen, predicted.round(_DECIMALS), -np.inf)
    above = (scores[..., None, :] > scores[..., None]).sum(axis=-1)
    tied = (scores[..., None, :] == scores[..., None]).sum(axis=-1)
    ranks = np.arange(1, utility.shape[2] + 1)
    weight_of_first = np.concatenate([[0], np.cumsum(1 / np.log2(1 + ranks))])  # by number of ranks
    weights = (weight_of_first[above + tied] - weight_of_first[above]) / tied
    totals = np.nansum(weights * utility, axis=2)
    count = seen.sum(axis=2)
    by_reader = np.where(count > 0, totals / weight_of_first[np.maximum(count, 1)], np.nan)
    return mean_or_zero(by_reader, axis=0).ravel()


def inclusion_value(predicted: Floats, utility: Floats) -> Floats:
    """Return each query's utility per document (queries,) from including those predicted to help.

    Both arguments are (readers, queries, documents).
    """
    included = predicted > 10.0**-_DECIMALS
    gained = included * utility  # a missing cell stays NaN, included or not
    by_query = np.moveaxis(gained, 1, 0).reshape(utility.shape[1], -1)
    return mean_or_zero(by_query, axis=1).ravel()


Value = Callable[[Floats, Floats], Floats]
DECISIONS: dict[str, Value] = {"ranking": ranking_value, "inclusion": inclusion_value}


def gain_by_query(differences: Floats, alpha: float, share_seen: float | None = None) -> Estimate:
    """Return the mean of one rule's value less another's (queries,), with an interval that is safe to act on."""
    differences = differences.round(_DECIMALS)
    return cautious_interval(differences, None, alpha, span=float(np.ptp(differences)), share_seen=share_seen)


def mean_utility(tensor: UtilityTensor) -> Floats:
    """Return the utilities (readers, queries, documents) averaged over runs, which only removes noise."""
    return np.where(np.isnan(tensor.utility), np.nan, mean_or_zero(tensor.runs, axis=0)[0])


def prepared(tensor: UtilityTensor, known: DocumentFeatures, decision: str) -> tuple[Floats, DocumentFeatures, float]:
    """Return the utilities and features as a rule for this decision learns them, and what they were divided by."""
    utility = mean_utility(tensor)
    scale = largest_size(utility)
    utility = utility / scale
    if decision == "ranking":  # a reader's level on a query, and so its baseline's noise, changes no order
        return utility - mean_or_zero(utility, axis=2), known.within_queries(), scale
    return utility, known, scale


def rule_gains(
    tensor: UtilityTensor, decision: str, alpha: float, seed: int, known: DocumentFeatures | None = None
) -> tuple[RuleGain, ...]:
    """Return the gain of the reader-specific rule on each of the `BASES`, for one of the `DECISIONS`.

    `known` saves encoding the tensor's features again.
    """
    return tuple(each_rule_gain(tensor, decision, alpha, seed, known))


def each_rule_gain(
    tensor: UtilityTensor, decision: str, alpha: float, seed: int, known: DocumentFeatures | None = None
) -> Iterator[RuleGain]:
    """Yield the `rule_gains`, fitting each only when it is asked for."""
    utility, known, scale = prepared(tensor, known or DocumentFeatures.of(tensor), decision)
    value = DECISIONS[decision]
    every_query = np.ones(len(tensor.queries), dtype=bool)
    alpha_each = alpha / len(BASES)

    folds = make_folds(len(tensor.queries), seed=seed)
    for basis, make in BASES.items():
        predictor = make(utility, known, folds.labels)
        gain = gain_by_query(_held_out_differences(utility, predictor, folds, value), alpha_each)
        unshrunk = predictor.predict(folds.count, every_query, shrink=False)
        pooled_value = value(unshrunk.pooled, utility)
        in_sample = mean_interval(value(unshrunk.specific, utility) - pooled_value, None, alpha_each)
        allowed = max(in_sample.ci[1], gain.ci[1], 0)
        headroom = max(round(float(np.mean(value(utility, utility) - pooled_value)), _DECIMALS), 0)
        yield RuleGain(
            basis=basis,
            gain=gain.times(scale),
            allowed=allowed * scale,
            headroom=headroom * scale,
            in_sample_se=in_sample.se * scale,
        )


def _held_out_differences(utility: Floats, predictor: UtilityPredictor, folds: Folds, value: Value) -> Floats:
    """Return the specific rule's value less the pooled one's on each judged query, learning from earlier folds."""
    judged = {fold: folds.labels == fold for fold in range(max(1, folds.count // _WARM_UP), folds.count)}
    pooled, specific = np.concatenate([predictor.predict(*each, shrink=True) for each in judged.items()], axis=2)
    held_out = np.concatenate([utility[:, own] for own in judged.values()], axis=1)
    return value(specific, held_out) - value(pooled, held_out)
