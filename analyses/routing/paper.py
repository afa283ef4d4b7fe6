"""The procedures of arXiv 2608.10441 as published. docs/methods.md says why they are not the default."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.records import Estimate, Record
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ..inference.bootstrap import resampled_means
from ..inference.folds import Folds
from ..policies.ridge import Ridge
from .refit_test import resampled

FLOOR_CONSTANT = 2.8
FOLDS = 5
PERMUTATIONS = 200
BOOTSTRAPS = 1999


def bootstrap_means(terms: Floats, alpha: float, seed: int) -> list[Estimate]:
    """The per-example percentile bootstrap of the mean of each row of `terms` (k, n)."""
    means = resampled_means(terms, BOOTSTRAPS, stream(seed, "bootstrap"))
    low, high = np.quantile(means, [alpha / 2, 1 - alpha / 2], axis=0)
    beyond = np.minimum((means <= 0).sum(axis=0), (means >= 0).sum(axis=0))
    p_values = np.minimum(2 * (1 + beyond) / (1 + BOOTSTRAPS), 1)
    columns = np.array([terms.mean(axis=1), low, high, means.std(axis=0, ddof=1), p_values]).T.tolist()
    return [Estimate(mean, (a, b), se, p) for mean, a, b, se, p in columns]


def pooled_gains(scores: Floats, delta: Floats, budgets: Sequence[float], alpha: float, seed: int) -> list[Estimate]:
    """Gain over random at each budget, ranking out-of-fold `scores` (n,) across all folds at once."""
    terms = np.array([(top_share(scores, budget) - budget) * delta for budget in budgets])
    return bootstrap_means(terms, alpha, seed)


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


def heterogeneity_check(features: Floats, delta: Floats, folds: Folds, seed: int) -> HeterogeneityCheck:
    refit, batches = Ridge().prepare(features, folds), []
    for outcomes in resampled(delta, folds, PERMUTATIONS, seed, "Heterogeneity check"):
        predicted, actual = (
            np.asarray(part).reshape(-1, part.shape[-1])[folds.slots] for part in (refit(outcomes), outcomes)
        )
        errors = actual - predicted
        covariance = np.mean((predicted - predicted.mean(axis=0)) * actual, axis=0)
        spread, noise = predicted.std(axis=0), np.maximum(actual.std(axis=0), 1e-12)
        batches.append(
            [
                covariance / np.maximum(spread * noise, 1e-12),
                1 - np.mean(errors**2, axis=0) / noise**2,
                spread / np.maximum(errors.std(axis=0), 1e-12),
            ]
        )

    def against_null(draws: Floats) -> AgainstNull:
        low, high = np.quantile(draws[1:], [0.025, 0.975]).tolist()
        return AgainstNull(float(draws[0]), (low, high), float(np.mean(draws >= draws[0] - 1e-7)))

    return HeterogeneityCheck(*map(against_null, np.concatenate(batches, axis=1)[:, : PERMUTATIONS + 1]))
