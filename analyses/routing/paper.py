"""The procedures of arXiv 2608.10441 as published. docs/methods/audit.md says why they are not the default."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.records import Estimate, Record
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ..inference.bootstrap import resampled_means
from ..inference.folds import Folds
from ..inference.p_values import resampling_p_value
from ..policies.ridge import Ridge
from .null_draws import resampled

FLOOR_CONSTANT = 2.8
FOLDS = 5
PERMUTATIONS = 200
BOOTSTRAPS = 1999
#: Keeps a constant column from dividing by zero.
_TINY = 1e-12


@dataclass(frozen=True, repr=False)
class AgainstNull(Record):
    """A statistic, the middle 95% of its null draws, and its one-sided p-value."""

    value: float
    null_band: tuple[float, float]
    p_value: float


@dataclass(frozen=True, repr=False)
class HeterogeneityCheck(Record):
    """Pooled out-of-fold ridge predictions against the effects. It takes no part in the verdict.

    The paper leaves its heterogeneity-SNR undefined. Here `snr` is sd(predictions) / sd(their errors).
    """

    correlation: AgainstNull
    r2: AgainstNull
    snr: AgainstNull


def bootstrap_means(terms: Floats, alpha: float, seed: int) -> list[Estimate]:
    """Return the per-example percentile bootstrap of the mean of each row of `terms` (k, n)."""
    resamples = resampled_means(terms, BOOTSTRAPS, stream(seed, "bootstrap"))
    return [
        _percentile_estimate(float(row.mean()), means, alpha) for row, means in zip(terms, resamples.T, strict=True)
    ]


def _percentile_estimate(mean: float, resamples: Floats, alpha: float) -> Estimate:
    low, high = np.quantile(resamples, [alpha / 2, 1 - alpha / 2]).tolist()
    se = float(resamples.std(ddof=1))
    scaled = resamples / se if se > 0 else np.sign(resamples)
    smaller_tail = min(resampling_p_value(0, scaled), resampling_p_value(0, -scaled))
    return Estimate(estimate=mean, ci=(low, high), se=se, p_value=min(2 * smaller_tail, 1.0))


def pooled_gains(scores: Floats, delta: Floats, budgets: Sequence[float], alpha: float, seed: int) -> list[Estimate]:
    """Return the gain over random at each budget, ranking out-of-fold `scores` (n,) across all folds at once."""
    terms = np.array([(top_share(scores, budget) - budget) * delta for budget in budgets])
    return bootstrap_means(terms, alpha, seed)


def heterogeneity_check(features: Floats, delta: Floats, folds: Folds, seed: int) -> HeterogeneityCheck:
    """Return how well ridge on `features` (n, d) predicts the effects (n,), beside the same on shuffled effects."""
    refit = Ridge().prepare(features, folds)
    batches = [
        _fit_measures(folds.by_row(np.asarray(refit(outcomes))), folds.by_row(np.asarray(outcomes)))
        for outcomes in resampled(delta, folds, PERMUTATIONS, seed, "Heterogeneity check")
    ]
    correlation, r2, snr = np.hstack(batches)[:, : 1 + PERMUTATIONS]
    return HeterogeneityCheck(_against_null(correlation), _against_null(r2), _against_null(snr))


def _fit_measures(predicted: Floats, actual: Floats) -> Floats:
    """Return (3, batch) the correlation, R squared and heterogeneity-SNR of predictions (n, batch)."""
    errors = actual - predicted
    covariance = np.mean((predicted - predicted.mean(axis=0)) * actual, axis=0)
    predicted_sd = predicted.std(axis=0)
    actual_sd = np.maximum(actual.std(axis=0), _TINY)
    correlation = covariance / np.maximum(predicted_sd * actual_sd, _TINY)
    r2 = 1 - np.mean(errors**2, axis=0) / actual_sd**2
    snr = predicted_sd / np.maximum(errors.std(axis=0), _TINY)
    return np.array([correlation, r2, snr])


def _against_null(statistics: Floats) -> AgainstNull:
    """`statistics` holds the observed value, and then the null draws."""
    observed = float(statistics[0])
    null = statistics[1:]
    low, high = np.quantile(null, [0.025, 0.975]).tolist()
    # With many rows, R squared is tiny on every draw. Ties are judged on the scale of the draws.
    scale = max(float(statistics.std()), _TINY)
    return AgainstNull(observed, (low, high), resampling_p_value(observed / scale, null / scale))
