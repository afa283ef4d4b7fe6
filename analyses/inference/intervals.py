"""Intervals for a mean, on independent rows or on groups."""

import numpy as np
from scipy import stats

from ...core.arrays import Floats, Ints
from ...core.records import Estimate

FEW_GROUPS = 30


def _variance(values: Floats, groups: Ints | None) -> tuple[float, float]:
    """The variance of the mean of `values` (n,), and its degrees of freedom.

    With groups this is the bias-reduced cluster variance (CR2). Its degrees of freedom count groups by their
    expected share of the variance, so a few large groups count as few.
    """
    n = len(values)
    residual = values - values.mean()
    square = float(residual @ residual)
    if groups is not None:
        sizes = np.bincount(groups).astype(np.float64)
        sums = np.bincount(groups, weights=residual)[sizes > 0]
        sizes = sizes[sizes > 0]
    if groups is None or sizes.max() == 1 or square == 0:
        return square / (n * (n - 1)), n - 1.0
    if len(sizes) == 1:
        return np.inf, 1.0
    between = float(np.sum(sums**2 / (1 - sizes / n)))
    correlation = np.clip((between - square) / (square / n * np.sum(sizes * (sizes - 1))), 0, 1)
    weights = sizes * (1 + (sizes - 1) * correlation)
    if len(sizes) < FEW_GROUPS:  # a few groups can agree by luck, which is no reason to trust them more than rows
        between = max(between, square * n / (n - 1))
    return between / n**2, max(float(weights.sum() ** 2 / (weights @ weights)) - 1, 1.0)


def mean_interval(values: Floats, groups: Ints | None, alpha: float, *, least_variance: float = 0.0) -> Estimate:
    """The t interval and test for the mean of `values` (n,)."""
    variance, freedom = _variance(values, groups)
    mean, se = float(values.mean()), float(np.sqrt(max(variance, least_variance)))
    margin = float(stats.t.isf(alpha / 2, freedom)) * se
    p_value = float(2 * stats.t.sf(abs(mean) / se, freedom)) if se > 0 else float(mean == 0)
    return Estimate(mean, (mean - margin, mean + margin), se, p_value)


def weighted_interval(weights: Floats, values: Floats, groups: Ints | None, alpha: float) -> Estimate:
    """The interval for mean(weights * values), where the weights were fixed without seeing the values.

    The variance is never taken below what equal noise on all rows would give. Without that, a policy that
    happens to pick only unchanged rows of a mostly-zero reward would get an interval of no width.
    """
    least = float(np.mean(weights**2) * values.var(ddof=1) / len(values))
    return mean_interval(weights * values, groups, alpha, least_variance=least)


def effective_groups(groups: Ints) -> float:
    """How many equal groups these (n,) are worth, at worst."""
    sizes = np.bincount(groups).astype(np.float64)
    return float(sizes.sum() ** 2 / (sizes @ sizes))
