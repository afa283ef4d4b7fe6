"""Whether the cells that were seen look like a random draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.arrays import Bools, Floats, Ints
from ..backends import sum_by
from ..routing.allowance import span
from .suspected_causes import Cause

#: A draw is called predictable at this p-value, so that it is seldom said of a random one.
_LEVEL = 0.002
#: So many numbers are also cut into quarters, to catch a rule that is not linear in them.
_MOST_CUT = 20
_QUARTILES = (0.25, 0.5, 0.75)
_PERIODS = 5
#: A small level is tested only if every system is expected on this many of its rows.
_LEAST_EXPECTED = 5


def follows(is_seen: Bools, known: Floats, groups: Ints | None, stricter: float = 1.0) -> bool:
    """Return whether the columns of `known` (n, d) predict which cells (n, k) were seen, at a level so much `stricter`.

    It is Pillai's test, with Rao and Scott's correction for groups.
    """
    numbers = known[:, :_MOST_CUT]
    quarters = [numbers > edge for edge in np.quantile(numbers, _QUARTILES, axis=0)]
    return any(_p_value(is_seen, each, groups) < _LEVEL / stricter for each in (known, np.hstack([known, *quarters])))


def follows_order(is_seen: Bools, groups: Ints | None) -> bool:
    """Return whether the share of each column's cells (n, k) that were seen changes down the rows."""
    period = np.arange(len(is_seen)) * _PERIODS // len(is_seen)
    return follows(is_seen, np.eye(_PERIODS)[period], groups)


def likeliest_cause(
    is_seen: Bools, causes: Sequence[Cause], groups: Ints | None, stricter: float = 1.0
) -> Cause | None:
    """Return the cause that best predicts which cells (n, k) were seen, if any does beyond chance."""
    least_rows = _LEAST_EXPECTED * len(is_seen) / is_seen.sum(axis=0).clip(1).min()
    found = {}
    for cause in causes:
        large = np.flatnonzero(np.bincount(cause.bands) >= min(least_rows, len(is_seen) / (2 * _PERIODS)))
        p_value = _p_value(is_seen, (cause.bands[:, None] == large).astype(np.float64), groups)
        if p_value < _LEVEL / stricter / len(causes):
            found[cause] = (not cause.is_of_request, p_value)
    return min(found, key=found.__getitem__, default=None)


class Excess(NamedTuple):
    """The `rows` (n,) on which a `system` ran most clearly more often than its stated chances allow.

    Attributes:
        ratio: its mean weight there, which should be 1.
        p_value: allowing for every system and band that was tried.
    """

    system: int
    rows: Bools
    ratio: float
    p_value: float


def largest_excess(weights: Floats, bands: Ints, groups: Ints | None) -> Excess:
    """Test that each system's `weights` (n, k) average 1 in each of the `bands` (n,).

    Only an excess counts. A lack may be a few large weights that were not drawn, and a true one is another's excess.
    For any sum S of m weights, S (S - m) estimates its variance without bias, whatever the chances were.
    """
    sizes = np.bincount(bands)[:, None]
    variance = sum_by(weights * (weights - 1), bands, len(sizes))
    if groups is not None:
        _, first, cell = np.unique(groups * len(sizes) + bands, return_index=True, return_inverse=True)
        totals = sum_by(weights, cell, len(first))
        by_group = totals * (totals - np.bincount(cell)[:, None])
        variance = np.maximum(variance, sum_by(by_group, bands[first], len(sizes)))
    excess = sum_by(weights, bands, len(sizes)) - sizes
    errors = np.divide(excess, np.sqrt(variance), out=np.zeros(excess.shape), where=variance > 0)
    band, system = np.unravel_index(errors.argmax(), errors.shape)
    p_value = min(float(special.ndtr(-errors.max())) * errors.size, 1.0)
    rows = bands == band
    return Excess(int(system), rows, float(weights[rows, system].mean()) if rows.any() else 1.0, p_value)


def _p_value(is_seen: Bools, known: Floats, groups: Ints | None) -> float:
    if known.shape[1] == 0:
        return 1.0
    outcomes = span(is_seen.astype(np.float64))
    predictors = span(known)
    freedom = outcomes.shape[1] * predictors.shape[1]
    if freedom == 0:
        return 1.0
    statistic = (len(known) - 1) * np.sum((predictors.T @ outcomes) ** 2)
    if groups is not None:
        statistic /= _design_effect(predictors, outcomes, groups)
    return float(special.chdtrc(freedom, statistic))


def _design_effect(predictors: Floats, outcomes: Floats, groups: Ints) -> float:
    """Return how much more the products of `predictors` (n, p) and `outcomes` (n, m) vary for coming in groups."""
    of_groups = sum(np.sum(sum_by(predictors * each[:, None], groups, groups.max() + 1) ** 2) for each in outcomes.T)
    of_rows = np.sum(predictors**2, axis=1) @ np.sum(outcomes**2, axis=1)
    return max(float(of_groups / of_rows), 1.0)
