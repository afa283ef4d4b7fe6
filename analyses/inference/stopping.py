"""When a resampling test may stop drawing, because more draws would not change its decision."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats
from .p_values import resampling_p_values

#: A p-value of this share of alpha is as good as a smaller one.
_CLEAR_SHARE = 0.2


def is_settled(observed: ArrayLike, null: Floats, planned: int, alpha: float | None) -> bool:
    """Return whether the first `null` draws (draws,) of `planned` decide the test of each `observed` statistic.

    A test cannot pass once enough draws have matched its statistic (Besag and Clifford, 1991). It has passed once
    its p-value is a fifth of `alpha` with no draw as large, and all the draws would overturn that in under one in
    10,000 tests of a true null at the 5% level. With no `alpha`, every planned draw is wanted.
    """
    if alpha is None:
        return False
    draws = np.count_nonzero(~np.isnan(null))
    if 1 / (1 + draws) > _CLEAR_SHARE * alpha:
        return False
    as_large = np.rint(resampling_p_values(observed, null) * (1 + draws)) - 1
    cannot_pass = (1 + as_large) / (1 + planned) > alpha
    return bool(np.all(cannot_pass | (as_large == 0)))
