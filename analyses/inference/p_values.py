"""The p-value of every resampling test, when it may stop drawing, and the adjustment for several tests at once."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...core.arrays import Floats

#: Statistics this close are ties, which count against the observed one. It is single precision's rounding, so
#: statistics must be on a scale of about one: a correlation, a share or a studentised value.
TIE = 1e-5
#: A p-value of this share of alpha is as good as a smaller one.
_CLEAR_SHARE = 0.2


def resampling_p_values(observed: ArrayLike, null: Floats) -> Floats:
    """Return the one-sided p-value of each `observed` statistic against the same `null` draws (draws,).

    It is (1 + draws at least as large) / (1 + draws), which is never zero (Phipson and Smyth, 2010). Undefined
    draws take no part, and an undefined statistic gets 1. For a test of small values, negate both arguments.
    """
    draws = np.sort(null[~np.isnan(null)])
    statistics = np.where(np.isnan(observed), -np.inf, observed)
    rounding = TIE * np.clip(np.abs(statistics), 0.1, 1)  # a small statistic is rounded more finely
    as_large = len(draws) - np.searchsorted(draws, statistics - rounding)
    return np.asarray((1 + as_large) / (1 + len(draws)))


def resampling_p_value(observed: float, null: Floats) -> float:
    """Return `resampling_p_values` for one statistic."""
    return float(resampling_p_values(observed, null))


def standardised(statistics: Floats, reference: Floats) -> Floats:
    """Centre and scale each policy's `statistics` (policies, any) by its `reference` draws (policies, draws).

    Learners' null distributions are wider than fixed rules', and this evens them. A policy whose draws never vary
    gets minus infinity, so that it can neither be detected nor hinder the others.
    """
    spread = reference.std(axis=1, keepdims=True)
    varies = spread > TIE
    centred = statistics - reference.mean(axis=1, keepdims=True)
    return np.where(varies, centred / np.where(varies, spread, 1), -np.inf)


def family_wise_p_values(observed: Floats, null: Floats, others: Floats, weights: Floats) -> Floats:
    """Return (resampled + other policies, tables) p-values that allow for every policy tested.

    The resampled policies are compared with the strongest evidence in each null draw (Westfall and Young, 1993).
    They and the others then share the error rate by Bonferroni's rule, in proportion to their weights.

    Args:
        observed: (resampled, tables) the `standardised` statistics.
        null: (resampled, draws) the same on null draws, which the policies share.
        others: (other policies, tables) the p-values of the policies that were not resampled.
        weights: (resampled + other policies,) fixed before any outcome is seen.
    """
    resampled_weights, other_weights = np.split(weights, [len(observed)])
    adjusted = others * weights.sum() / other_weights[:, None]
    if len(observed):
        strongest = evidence(null, resampled_weights).max(axis=0)
        against_strongest = resampling_p_values(evidence(observed, resampled_weights), strongest)
        adjusted = np.vstack([against_strongest * weights.sum() / resampled_weights.sum(), adjusted])
    return np.asarray(np.minimum(adjusted, 1))


def evidence(statistics: Floats, weights: Floats) -> Floats:
    """Return log(weight / p) for `statistics` (policies, any), with p from the normal tail. It only ranks them."""
    log_ratio = np.log(weights)[:, None] - special.log_ndtr(-statistics)
    return np.where(statistics == -np.inf, -np.inf, log_ratio)


def is_settled(observed: ArrayLike, null: Floats, planned: int, alpha: float | None) -> bool:
    """Return whether the first `null` draws (draws,) of `planned` decide the test of each `observed` statistic.

    A test cannot pass once enough draws have matched its statistic (Besag and Clifford, 1991). It has passed once
    its p-value is a fifth of `alpha` with no draw as large, and all the draws would overturn that in under one in
    10,000 tests of a true null at the 5% level. With no `alpha`, every planned draw is wanted.
    """
    if alpha is None:
        return False
    draws = np.count_nonzero(~np.isnan(null))
    if 1 / (1 + draws) > _CLEAR_SHARE * alpha:
        return False
    as_large = np.rint(resampling_p_values(observed, null) * (1 + draws)) - 1
    cannot_pass = (1 + as_large) / (1 + planned) > alpha
    return bool(np.all(cannot_pass | (as_large == 0)))
