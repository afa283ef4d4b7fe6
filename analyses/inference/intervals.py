"""Intervals for a mean, on independent rows or on groups. They take per-example values and know nothing else.

They read only the values' `Summary`, so an array with its `groups` (n,) and a streamed column get the same interval.
With `share_seen`, an interval and its p-value hold at every look at a growing sample.

With no effect, the running sum of the effects moves like Brownian motion, which by the end passes c standard
deviations on one side with chance 2 (1 - Phi(c)): the reflection principle. One flat boundary on the sum therefore
holds for any number of looks, and keeps no state. It is the continuous form of O'Brien and Fleming's (1979) test.

`share_seen` is the sample's size so far over that final size. None stands for a single look.
"""

import math

import numpy as np
from scipy import special

from ...core.arrays import Ints
from ...core.records import Estimate
from ...core.summary import FEW_CHANGED, Summary, Values, summarise

#: A final size this many times that of a single look has about the same power.
_SIZE_FACTOR = 1.1
#: A sample that lacks the rare large values also shows too little skew, by about this factor.
_UNSEEN_SKEW = 1.5
FEW_GROUPS = 30


def mean_interval(
    values: Values, groups: Ints | None, alpha: float, *, least_variance: float = 0.0, share_seen: float | None = None
) -> Estimate:
    """Return the t interval and test for the mean of `values` (n,), whose variance is at least `least_variance`."""
    summary = summarise(values, groups)
    variance, freedom = variance_of_mean(summary)
    mean = summary.mean
    se = float(np.sqrt(max(variance, least_variance)))
    tail, widening = tail_and_widening(alpha, share_seen)
    quantile = -float(special.stdtrit(freedom, tail))
    below = widening
    above = widening
    if share_seen is not None:
        skew = skew_allowance(summary, freedom + 1, quantile * widening)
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
    values: Values,
    groups: Ints | None,
    alpha: float,
    *,
    span: float,
    before_cost: Values | None = None,
    share_seen: float | None = None,
) -> Estimate:
    """Return an interval for the mean of `values` (n,) that is safe to act on when few rows changed.

    Four wins and no loss pass a t test, though a fair coin does that one time in eight. So where few rows changed,
    the variance gains two more rows (or groups) that move by `span`, the range that a value can have.
    If the values are net of a cost, `before_cost` (n,) says which rows changed.
    """
    summary = summarise(values, groups)
    plain = mean_interval(summary, None, alpha, share_seen=share_seen)
    if few_changed(summary if before_cost is None else before_cost, groups) is None:
        return plain
    variance = plain.se**2 + 2 * (span / summary.units) ** 2
    return mean_interval(summary, None, alpha, least_variance=variance, share_seen=share_seen)


def few_changed(values: Values, groups: Ints | None) -> int | None:
    """Return how many rows, or groups, differ from the most common of `values` (n,). None if they are not few."""
    summary = summarise(values, groups)
    return summary.changed if summary.changed < min(FEW_CHANGED, summary.units / 2) else None


def effective_groups(groups: Ints) -> float:
    """Return how many equal groups these (n,) are worth, at worst."""
    return summarise(np.zeros(len(groups)), groups).equal_groups


def variance_of_mean(summary: Summary) -> tuple[float, float]:
    """Return the variance of the values' mean, and its degrees of freedom.

    With groups this is the bias-reduced cluster variance (CR2; Bell and McCaffrey, 2002). Its degrees of freedom
    count groups by their expected share of the variance, so a few large groups count as few.
    """
    n = summary.n
    squares = summary.squares
    groups = summary.group_sizes
    if squares == 0 or groups is None or summary.units == n:
        return squares / (n * (n - 1)), n - 1.0
    if summary.units == 1:
        return np.inf, 1.0

    between = summary.between_groups
    correlation = float(np.clip((between - squares) / (squares / n * groups.pairs), 0, 1))
    # A group's share of the variance is its size + correlation x its pairs.
    shares = n + correlation * groups.pairs
    squared_shares = (
        groups.squared_sizes + 2 * correlation * groups.sizes_by_pairs + correlation**2 * groups.squared_pairs
    )
    freedom = shares**2 / squared_shares - 1
    if summary.units < FEW_GROUPS:  # a few groups can agree by luck, which is no reason to trust them more than rows
        between = max(between, squares * n / (n - 1))
    return between / n**2, max(freedom, 1.0)


def final_size(single_look: float) -> int:
    """Return the size to name in advance, for the power that one look has at `single_look` rows."""
    return math.ceil(round(_SIZE_FACTOR * single_look, 6))


def tail_and_widening(alpha: float, share_seen: float | None) -> tuple[float, float]:
    """Return the chance in each tail of a two-sided interval, and the factor by which its standard error grows."""
    if share_seen is None:
        return alpha / 2, 1.0
    return alpha / 4, 1 / math.sqrt(share_seen)


def skew_allowance(summary: Summary, independent_rows: float, errors: float) -> float:
    """Return the share by which an interval of this many standard `errors` grows on the side of the long tail.

    Until a rare large value has come, both the mean and its error are too small, and many looks find that moment.
    This is the Cornish-Fisher term of the t statistic, for the skewness beyond what normal values (n,) show by chance.
    It is negative for a long left tail.
    """
    skewness = summary.skewness
    beyond_chance = math.copysign(max(abs(skewness) - 2 * math.sqrt(6 / summary.n), 0), skewness)
    return _UNSEEN_SKEW * beyond_chance * (2 * errors**2 + 1) / (6 * errors * math.sqrt(independent_rows))
