"""Whether the cells that were seen look like a random draw."""

import numpy as np
from scipy import stats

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

    It is Pillai's test, on one row of each group.
    """
    rows = np.arange(len(known)) if groups is None else np.unique(groups, return_index=True)[1]
    known = known[rows]
    numbers = known[:, :_MOST_CUT]
    quarters = [numbers > edge for edge in np.quantile(numbers, _QUARTILES, axis=0)]
    return any(_is_predicted(is_seen[rows], each) for each in (known, np.hstack([known, *quarters])))


def follows_order(is_seen: Bools, groups: Ints | None) -> bool:
    """Return whether the share of each column's cells (n, k) that were seen changes down the rows."""
    period = np.arange(len(is_seen)) * _PERIODS // len(is_seen)
    return follows(is_seen, np.eye(_PERIODS)[period], groups)


def _is_predicted(is_seen: Bools, known: Floats) -> bool:
    if known.shape[1] == 0:
        return False
    outcomes = span(is_seen.astype(np.float64))
    predictors = span(known)
    freedom = outcomes.shape[1] * predictors.shape[1]
    if freedom == 0:
        return False
    statistic = (len(known) - 1) * np.sum((predictors.T @ outcomes) ** 2)
    return bool(stats.chi2.sf(statistic, freedom) < _LEVEL)
