"""A second check on a gate or a heuristic, for the skew that its null draws cannot show.

A sample often lacks the rare large effects that would tell against a rule. The rule then looks both better and less
noisy than it is. A fixed rule can rest on the same few or noisy rows in every sample, so this adds false alarms.
"""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ..inference.folds import Folds
from ..inference.studentised import AS_NULL
from ..policies.heuristic import Heuristic
from .null_draws import resampled
from .refit_test import statistic_of_refit

#: The slopes tried for the log of the noise's size, per standard deviation of the rule's priority.
_SLOPES = np.linspace(-1, 1, 41)
#: Priorities further out than this many standard deviations are taken to be as noisy as those there.
_FURTHEST = 3


def credited_statistic(priority: Floats, delta: Floats, folds: Folds, draws: Floats, seed: int) -> float:
    """Return the rule's observed statistic, lowered to what the second check supports.

    Args:
        priority: (n,) the rule's standardised order.
        delta: (n,) the effects.
        draws: (1 + draws,) the observed statistic, then its null draws.
    """
    observed, null = draws[0], draws[1:]
    effects = (delta - delta.mean()) / delta.std()
    covariance = float(np.mean(priority * effects))

    # Permutations spread the noise evenly, and signs lose its skew. These draws keep both, and shuffle the rest.
    size = _noise_size(priority, effects - covariance * priority)
    statistic = statistic_of_refit(Heuristic().prepare((priority * size)[:, None], folds), folds)
    shuffles = resampled(effects / size, replace(folds, groups=None), len(null), seed, "Checking a fixed rule")
    uneven = np.concatenate([np.asarray(statistic(each))[AS_NULL] for each in shuffles])[1 : len(draws)]
    as_large = int(np.count_nonzero(uneven >= observed))
    return float(min(observed, np.sort(null)[-as_large]) if as_large else observed)


def _noise_size(priority: Floats, residuals: Floats) -> Floats:
    """Return (n,) the noise's relative size: the log-linear trend in `priority` likeliest for Laplace noise."""
    place = np.clip(priority, -_FURTHEST, _FURTHEST)
    place -= place.mean()
    slope = _SLOPES[np.argmin(np.exp(-np.outer(_SLOPES, place)) @ np.abs(residuals))]
    return np.asarray(np.exp(slope * place))
