"""Whether the cells that were seen look like a random draw."""

import numpy as np
from scipy import sparse, stats

from ...core.arrays import Bools, Floats, Ints
from ..routing.allowance import span

#: A draw is called predictable at this p-value, so that it is seldom said of a random one.
_LEVEL = 0.002
#: So many numbers are also cut into quarters, to catch a rule that is not linear in them.
_MOST_CUT = 20
_QUARTILES = (0.25, 0.5, 0.75)
_PERIODS = 5


def follows(is_seen: Bools, known: Floats, groups: Ints | None) -> bool:
    """Return whether the columns of `known` (n, d) predict which cells (n, k) were seen.

    It is Pillai's test, with Rao and Scott's correction for groups.
    """
    numbers = known[:, :_MOST_CUT]
    quarters = [numbers > edge for edge in np.quantile(numbers, _QUARTILES, axis=0)]
    return any(_is_predicted(is_seen, each, groups) for each in (known, np.hstack([known, *quarters])))


def follows_order(is_seen: Bools, groups: Ints | None) -> bool:
    """Return whether the share of each column's cells (n, k) that were seen changes down the rows."""
    period = np.arange(len(is_seen)) * _PERIODS // len(is_seen)
    return follows(is_seen, np.eye(_PERIODS)[period], groups)


def _is_predicted(is_seen: Bools, known: Floats, groups: Ints | None) -> bool:
    if known.shape[1] == 0:
        return False
    outcomes = span(is_seen.astype(np.float64))
    predictors = span(known)
    freedom = outcomes.shape[1] * predictors.shape[1]
    if freedom == 0:
        return False
    statistic = (len(known) - 1) * np.sum((predictors.T @ outcomes) ** 2)
    if groups is not None:
        statistic /= _design_effect(predictors, outcomes, groups)
    return bool(stats.chi2.sf(statistic, freedom) < _LEVEL)


def _design_effect(predictors: Floats, outcomes: Floats, groups: Ints) -> float:
    """Return how much more the products of `predictors` (n, p) and `outcomes` (n, m) vary for coming in groups."""
    members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    of_groups = sum(np.sum((members @ (predictors * each[:, None])) ** 2) for each in outcomes.T)
    of_rows = np.sum(predictors**2, axis=1) @ np.sum(outcomes**2, axis=1)
    return max(float(of_groups / of_rows), 1.0)
