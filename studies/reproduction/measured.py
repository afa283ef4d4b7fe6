"""One of our figures with its uncertainty, whatever kind of evidence it is."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...analyses.inference.monte_carlo import Simulated, jackknife_se
from ...core.arrays import Bools
from ...core.records import Estimate, Record
from ...core.seeds import stream

INTERVAL, SPLITS, NULL_BAND = "95% interval", "middle 95% of splits", "middle 95% of null draws"
_GROUPS = 20


@dataclass(frozen=True, repr=False)
class Measured(Record):
    """`value` is NaN where the data leave it undefined.

    Attributes:
        uncertainty: what `interval` is.
        p_value: of the test that the claim rests on, if it rests on one.
        doubt: why this figure can decide nothing, if it cannot.
        thin: it rests on a part of its run that is much smaller than the paper's.
    """

    value: float
    interval: tuple[float, float] | None = None
    uncertainty: str = ""
    p_value: float | None = None
    doubt: str = ""
    thin: bool = False


UNDEFINED = Measured(math.nan, doubt="It is undefined on these data.")


def ranged(value: float | None, ends: tuple[float, float] | None, kind: str, p_value: float | None = None) -> Measured:
    if value is None or not math.isfinite(value):
        return UNDEFINED
    return Measured(value, ends, kind if ends else "", p_value)


def _sampled(value: float, ends: tuple[float, float], kind: str) -> Measured:
    found = ranged(value, ends, kind)
    steady = "It is the same in every part of the data, so its interval says nothing."
    return found if found.doubt or ends[1] - ends[0] > 1e-9 * (1 + abs(value)) else replace(found, doubt=steady)


def estimated(found: Estimate | None) -> Measured:
    return UNDEFINED if found is None else _sampled(found.estimate, found.ci, INTERVAL)


def simulated(found: Simulated | None, *, rate: bool = False) -> Measured:
    if found is None:
        return UNDEFINED
    ends = found.value - 1.96 * found.se, found.value + 1.96 * found.se
    if rate:  # exact, since rates near 0 and 1 are the usual case
        ends = stats.binomtest(round(found.value * found.trials), found.trials).proportion_ci()
    return ranged(found.value, (float(ends[0]), float(ends[1])), "95% Monte Carlo interval")


def jackknifed(statistic: Callable[[Bools], float], units: Any) -> Measured:
    """`statistic` takes which rows to keep. Whole `units` (n,) are dealt into groups, each left out in turn."""
    codes, names = pd.factorize(np.asarray(units), sort=True)
    count = min(_GROUPS, len(names))
    group = (stream(0, "jackknife").permutation(len(names)) % count)[codes]
    value = statistic(np.ones(len(codes), dtype=bool))
    if count < 2:
        return ranged(value, None, "")
    margin = float(stats.t.isf(0.025, count - 1)) * jackknife_se(
        np.array([statistic(group != at) for at in range(count)])
    )
    if math.isnan(margin):
        return ranged(value, None, "")
    return _sampled(value, (value - margin, value + margin), "95% jackknife interval")
