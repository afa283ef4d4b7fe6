"""One of our figures with its uncertainty, whatever kind of evidence it is."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ...analyses.inference.monte_carlo import Simulated, jackknife_se
from ...core.arrays import Bools
from ...core.records import Estimate, Record
from ...core.seeds import stream

#: What an interval can be.
INTERVAL = "95% interval"
JACKKNIFE = "95% jackknife interval"
MONTE_CARLO = "95% Monte Carlo interval"
SPLITS = "middle 95% of splits"
NULL_BAND = "middle 95% of null draws"

#: Standard errors on either side of a 95% normal interval.
Z_95 = 1.96
_JACKKNIFE_GROUPS = 20


@dataclass(frozen=True, repr=False)
class Measured(Record):
    """One of our figures. `value` is NaN where the data leave it undefined.

    Attributes:
        uncertainty: what `interval` is.
        p_value: of the test that the claim rests on, if it rests on one.
        doubt: why this figure can decide nothing, if it cannot.
        undersized: it rests on a part of its run that is much smaller than the paper's.
        against: what speaks against the claim although this figure fits it, if anything does.
    """

    value: float
    interval: tuple[float, float] | None = None
    uncertainty: str = ""
    p_value: float | None = None
    doubt: str = ""
    undersized: bool = False
    against: str = ""


UNDEFINED = Measured(math.nan, doubt="It is undefined on these data.")


def ranged(
    value: float | None, interval: tuple[float, float] | None, uncertainty: str, p_value: float | None = None
) -> Measured:
    """Return a value with its interval of the kind `uncertainty`, or `UNDEFINED` if there is no finite value."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if interval is None:
        return Measured(value, p_value=p_value)
    return Measured(value, interval, uncertainty=uncertainty, p_value=p_value)


def _sampled(value: float, interval: tuple[float, float], uncertainty: str) -> Measured:
    """Return `ranged` for an interval that comes from the data's own variation, with a doubt if they have none."""
    measured = ranged(value, interval, uncertainty)
    varies = interval[1] - interval[0] > 1e-9 * (1 + abs(value))
    if measured.doubt or varies:
        return measured
    return replace(measured, doubt="It is the same in every part of the data, so its interval says nothing.")


def estimated(estimate: Estimate | None) -> Measured:
    """Return an estimate with its 95% interval."""
    return UNDEFINED if estimate is None else _sampled(estimate.estimate, estimate.ci, INTERVAL)


def simulated(mean: Simulated | None) -> Measured:
    """Return a simulated figure with its normal Monte Carlo interval."""
    if mean is None:
        return UNDEFINED
    margin = Z_95 * mean.se
    return ranged(mean.value, (float(mean.value - margin), float(mean.value + margin)), MONTE_CARLO)


def simulated_rate(rate: Simulated | None) -> Measured:
    """Return a simulated rate with its exact binomial interval, since rates near 0 and 1 are the usual case."""
    if rate is None:
        return UNDEFINED
    low, high = stats.binomtest(round(rate.value * rate.trials), rate.trials).proportion_ci()
    return ranged(rate.value, (float(low), float(high)), MONTE_CARLO)


def jackknifed(statistic: Callable[[Bools], float], units: ArrayLike) -> Measured:
    """Return a statistic with its jackknife interval, where that is defined.

    Args:
        statistic: takes (n,) which rows to keep.
        units: (n,) each row's unit, such as its user. Whole units are dealt into groups, each left out in turn.
    """
    unit_of_row, distinct = pd.factorize(np.asarray(units), sort=True)
    groups = min(_JACKKNIFE_GROUPS, len(distinct))
    group_of_unit = stream(0, "jackknife").permutation(len(distinct)) % groups
    group_of_row = group_of_unit[unit_of_row]
    value = statistic(np.ones(len(unit_of_row), dtype=bool))
    margin = math.nan
    if groups >= 2:
        without_each = np.array([statistic(group_of_row != group) for group in range(groups)])
        margin = float(stats.t.isf(0.025, groups - 1)) * jackknife_se(without_each)
    if math.isnan(margin):
        return ranged(value, None, JACKKNIFE)
    return _sampled(value, (value - margin, value + margin), JACKKNIFE)
