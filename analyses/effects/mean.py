"""Does the call help on average?"""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.records import Estimate
from ..inference.intervals import mean_interval
from .floors import floor_constant

#: With fewer rows or groups than this away from the most common effect, the t interval is too narrow to act on.
FEW_CHANGED = 30


@dataclass(frozen=True, repr=False)
class MeanEffect(Estimate):
    """The mean effect and where it stands against the mean floor.

    Attributes:
        snr: mean / sd, with its sign. Compare its size with `floor`.
        n_min: rows needed to detect an effect of this SNR. Its interval has no upper end when the SNR's
            interval holds zero.
        mde: the smallest mean effect these rows detect with the chosen power, in reward units.
        design_effect: rows per independent row (1 without groups). `floor`, `n_min` and `mde` include it.
        helped, harmed: the rows whose effect is above zero, and below it.
    """

    sd: float
    snr: float
    snr_ci: tuple[float, float]
    floor: float
    n_min: float
    n_min_ci: tuple[float, float]
    mde: float
    design_effect: float
    helped: int
    harmed: int


def mean_effect(
    delta: Floats, groups: Ints | None = None, *, alpha: float = 0.05, power: float = 0.8, constant: float | None = None
) -> MeanEffect:
    """Summarise the effects `delta` (n,), which must vary. `constant` replaces the floor's exact one."""
    n, sd = len(delta), float(delta.std(ddof=1))
    mean = mean_interval(delta, groups, alpha)
    snr = mean.estimate / sd
    design_effect = 1.0 if groups is None else max(mean.se**2 * n / sd**2, 1e-12)
    constant = floor_constant(alpha, power) if constant is None else constant

    # The SNR's influence function carries the skew and tails, which the noncentral t would assume away.
    standard = (delta - mean.estimate) / sd
    influence = standard - snr / 2 * (standard**2 - np.mean(standard**2))
    low, high = mean_interval(snr + influence, groups, alpha).ci
    if few_changed(delta, groups) is not None:
        safe = net_value(delta, delta, groups, alpha, float(np.ptp(delta))).times(1 / sd).ci
        low, high = min(low, safe[0]), max(high, safe[1])

    def rows(size: float) -> float:
        return math.ceil(design_effect * (constant / size) ** 2) if size > 1e-12 else math.inf

    nearest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    floor = constant * math.sqrt(design_effect / n)
    return MeanEffect(
        **vars(mean),
        sd=sd,
        snr=snr,
        snr_ci=(low, high),
        floor=floor,
        n_min=rows(abs(snr)),
        n_min_ci=(rows(max(abs(low), abs(high))), rows(nearest)),
        mde=floor * sd,
        design_effect=design_effect,
        helped=int(np.sum(delta > 0)),
        harmed=int(np.sum(delta < 0)),
    )


def few_changed(delta: Floats, groups: Ints | None) -> int | None:
    """How many rows, or groups, differ from the most common effect, if they are few."""
    units = np.arange(len(delta)) if groups is None else groups
    values, counts = np.unique(delta, return_counts=True)
    changed = len(np.unique(units[delta != values[counts.argmax()]]))
    return changed if changed < min(FEW_CHANGED, len(np.unique(units)) / 2) else None


def net_value(delta: Floats, net: Floats, groups: Ints | None, alpha: float, span: float) -> Estimate:
    """The mean of `net` (n,), which is `delta` less the cost, with an interval that is safe to act on.

    Four wins and no loss pass a t test, though a fair coin does that one time in eight. So where few rows
    changed, the variance gains two more rows (or groups) that move by `span`, the range of the effects seen.
    """
    value = mean_interval(net, groups, alpha)
    if few_changed(delta, groups) is None:
        return value
    units = len(delta) if groups is None else len(np.unique(groups))
    return mean_interval(net, groups, alpha, least_variance=value.se**2 + 2 * (span / units) ** 2)
