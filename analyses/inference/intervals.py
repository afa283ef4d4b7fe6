"""Intervals for a mean, on independent rows or on groups. They take per-example values and know nothing else.

With `share_seen`, as in `repeated_looks.py`, an interval and its p-value hold at every look at a growing sample.
"""

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.records import Estimate
from .repeated_looks import skew_allowance, tail_and_widening

FEW_GROUPS = 30
#: With fewer rows or groups than this away from the most common value, the t interval is too narrow to act on.
FEW_CHANGED = 30
_PROBED = 1000


def mean_interval(
    values: Floats, groups: Ints | None, alpha: float, *, least_variance: float = 0.0, share_seen: float | None = None
) -> Estimate:
    """Return the t interval and test for the mean of `values` (n,), whose variance is at least `least_variance`."""
    variance, freedom = _variance_of_mean(values, groups)
    mean = float(values.mean())
    se = float(np.sqrt(max(variance, least_variance)))
    tail, widening = tail_and_widening(alpha, share_seen)
    quantile = -float(special.stdtrit(freedom, tail))
    below = widening
    above = widening
    if share_seen is not None:
        skew = skew_allowance(values, freedom + 1, quantile * widening)
        below *= 1 + max(-skew, 0)
        above *= 1 + max(skew, 0)
    if se > 0:
        towards_zero = below if mean > 0 else above
        p_value = min(alpha / tail * float(special.stdtr(freedom, -abs(mean) / (se * towards_zero))), 1.0)
    elif mean == 0:
        p_value = 1.0
    else:
        p_value = 0.0
    ci = (mean - quantile * se * below, mean + quantile * se * above)
    return Estimate(estimate=mean, ci=ci, se=se, p_value=p_value)


def cautious_interval(
    values: Floats,
    groups: Ints | None,
    alpha: float,
    *,
    span: float,
    before_cost: Floats | None = None,
    share_seen: float | None = None,
) -> Estimate:
    """Return an interval for the mean of `values` (n,) that is safe to act on when few rows changed.

    Four wins and no loss pass a t test, though a fair coin does that one time in eight. So where few rows changed,
    the variance gains two more rows (or groups) that move by `span`, the range that a value can have.
    If the values are net of a cost, `before_cost` (n,) says which rows changed.
    """
    plain = mean_interval(values, groups, alpha, share_seen=share_seen)
    if few_changed(values if before_cost is None else before_cost, groups) is None:
        return plain
    units = len(values) if groups is None else len(np.unique(groups))
    variance = plain.se**2 + 2 * (span / units) ** 2
    return mean_interval(values, groups, alpha, least_variance=variance, share_seen=share_seen)


def few_changed(values: Floats, groups: Ints | None) -> int | None:
    """Return how many rows, or groups, differ from the most common of `values` (n,). None if they are not few."""
    if groups is None and len(values) > _PROBED and few_changed(values[:_PROBED], None) is None:
        return None  # the first rows already vary enough, which saves sorting them all
    units = np.arange(len(values)) if groups is None else groups
    distinct, counts = np.unique(values, return_counts=True)
    most_common = distinct[counts.argmax()]
    changed = len(np.unique(units[values != most_common]))
    if changed < FEW_CHANGED and changed < len(np.unique(units)) / 2:
        return changed
    return None


def effective_groups(groups: Ints) -> float:
    """Return how many equal groups these (n,) are worth, at worst."""
    sizes = np.bincount(groups).astype(np.float64)
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _variance_of_mean(values: Floats, groups: Ints | None) -> tuple[float, float]:
    """Return the variance of the mean of `values` (n,), and its degrees of freedom.

    With groups this is the bias-reduced cluster variance (CR2; Bell and McCaffrey, 2002). Its degrees of freedom
    count groups by their expected share of the variance, so a few large groups count as few.
    """
    n = len(values)
    residual = values - values.mean()
    squares = float(residual @ residual)
    if groups is None or squares == 0 or np.bincount(groups).max() == 1:
        return squares / (n * (n - 1)), n - 1.0

    counts = np.bincount(groups)
    sums = np.bincount(groups, weights=residual)[counts > 0]
    sizes = counts[counts > 0].astype(np.float64)
    if len(sizes) == 1:
        return np.inf, 1.0
    between = float(np.sum(sums**2 / (1 - sizes / n)))
    pairs_within_groups = np.sum(sizes * (sizes - 1))
    correlation = np.clip((between - squares) / (squares / n * pairs_within_groups), 0, 1)
    variance_shares = sizes * (1 + (sizes - 1) * correlation)
    freedom = float(variance_shares.sum() ** 2 / (variance_shares @ variance_shares)) - 1
    if len(sizes) < FEW_GROUPS:  # a few groups can agree by luck, which is no reason to trust them more than rows
        between = max(between, squares * n / (n - 1))
    return between / n**2, max(freedom, 1.0)
