"""Intervals for a mean, on independent rows or on groups. They take per-example values and know nothing else.

The values are an array (n,) with its `groups` (n,), or `Values`, which know their groups and may be on disk.
With `share_seen`, as in `repeated_looks.py`, an interval and its p-value hold at every look at a growing sample.
"""

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.parts import Parts, Values
from ...core.records import Estimate
from .repeated_looks import skew_allowance, tail_and_widening

FEW_GROUPS = 30
#: With fewer rows or groups than this away from the most common value, the t interval is too narrow to act on.
FEW_CHANGED = 30


def mean_interval(
    values: Floats | Values,
    groups: Ints | None,
    alpha: float,
    *,
    least_variance: float = 0.0,
    share_seen: float | None = None,
) -> Estimate:
    """Return the t interval and test for the mean of `values` (n,), whose variance is at least `least_variance`."""
    values = Values.of(values, groups)
    variance, freedom = _variance_of_mean(values)
    mean = values.mean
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
    values: Floats | Values,
    groups: Ints | None,
    alpha: float,
    *,
    span: float,
    before_cost: Floats | Values | None = None,
    share_seen: float | None = None,
) -> Estimate:
    """Return an interval for the mean of `values` (n,) that is safe to act on when few rows changed.

    Four wins and no loss pass a t test, though a fair coin does that one time in eight. So where few rows changed,
    the variance gains two more rows (or groups) that move by `span`, the range that a value can have.
    If the values are net of a cost, `before_cost` (n,) says which rows changed.
    """
    values = Values.of(values, groups)
    plain = mean_interval(values, None, alpha, share_seen=share_seen)
    if few_changed(values if before_cost is None else before_cost, groups) is None:
        return plain
    variance = plain.se**2 + 2 * (span / values.parts.units) ** 2
    return mean_interval(values, None, alpha, least_variance=variance, share_seen=share_seen)


def few_changed(values: Floats | Values, groups: Ints | None) -> int | None:
    """Return how many rows, or groups, differ from the most common of `values` (n,). None if they are not few."""
    values = Values.of(values, groups)
    if _plainly_varies(values):
        return None
    most_common = _most_common(values)
    differs = values.map(lambda part: part != most_common)
    if values.parts.grouped:
        changed = sum(int(np.count_nonzero(counts)) for _, counts in values.parts.by_group(differs.part))
    else:
        changed = int(differs.total(np.count_nonzero))
    if changed < FEW_CHANGED and changed < values.parts.units / 2:
        return changed
    return None


def _plainly_varies(values: Values) -> bool:
    """Return whether the first part has many rows or groups on each side of its mean, which saves sorting them all."""
    first = values.part(0)
    above = first > first.mean()
    group_codes = values.parts.group_codes
    for side in (above, ~above):
        units = side if group_codes is None else np.bincount(group_codes(0)[side])
        if np.count_nonzero(units) < FEW_CHANGED:
            return False
    return True


def _most_common(values: Values) -> float:
    """Return the most common of the values that lead some part, as one that most examples share must."""
    leaders = set()
    for part in values:
        distinct, counts = np.unique(part, return_counts=True)
        leaders.add(float(distinct[counts.argmax()]))
    candidates = np.array(sorted(leaders))
    if len(candidates) == 1:
        return float(candidates[0])
    totals = np.zeros(len(candidates))
    for part in values:
        totals += np.bincount(np.searchsorted(candidates, part[np.isin(part, candidates)]), minlength=len(candidates))
    return float(candidates[totals.argmax()])


def effective_groups(groups: Ints) -> float:
    """Return how many equal groups these (n,) are worth, at worst."""
    return Parts.whole(len(groups), groups).equal_groups


def _variance_of_mean(values: Values) -> tuple[float, float]:
    """Return the variance of the values' mean, and its degrees of freedom.

    With groups this is the bias-reduced cluster variance (CR2; Bell and McCaffrey, 2002). Its degrees of freedom
    count groups by their expected share of the variance, so a few large groups count as few.
    """
    n = len(values)
    parts = values.parts
    squares = values.squares
    if squares == 0 or parts.units == n:
        return squares / (n * (n - 1)), n - 1.0
    if parts.units == 1:
        return np.inf, 1.0

    residuals = values - values.mean
    between = sum(float(np.sum(sums**2 / (1 - sizes / n))) for sizes, sums in parts.by_group(residuals.part))
    groups = parts.group_sizes
    correlation = float(np.clip((between - squares) / (squares / n * groups.pairs), 0, 1))
    # A group's share of the variance is its size + correlation x its pairs.
    shares = n + correlation * groups.pairs
    squared_shares = (
        groups.squared_sizes + 2 * correlation * groups.sizes_by_pairs + correlation**2 * groups.squared_pairs
    )
    freedom = shares**2 / squared_shares - 1
    if parts.units < FEW_GROUPS:  # a few groups can agree by luck, which is no reason to trust them more than rows
        between = max(between, squares * n / (n - 1))
    return between / n**2, max(freedom, 1.0)
