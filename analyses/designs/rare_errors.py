"""How much wider intervals must be when labels are right or wrong, and the judge is seldom seen to err.

Thirty agreements leave room for a judge that errs one time in ten, though they show no variance at all. So where few
errors were seen, the variance gains that of a few more.
"""

import math

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.scores import PartialScores
from ..inference.intervals import mean_interval

#: Labels with more different values than this vary enough to show their own spread.
_MOST_LEVELS = 5
_FEW_ERRORS = 10
_UNSEEN_ERRORS = 3


def widening(judged: PartialScores, predicted: Floats, filled: Floats, groups: Ints | None) -> float:
    """Return the factor that the interval of any system's score, or of its difference from the best, most needs.

    `predicted` and `filled` are (n, k). It is infinite if the labels can bound nothing.
    """
    levels = np.unique(judged.seen[judged.is_seen])
    if len(levels) > _MOST_LEVELS or judged.is_seen.all():
        return 1.0
    if len(levels) == 1:
        return math.inf
    each_alone = np.eye(filled.shape[1])
    best = int(filled.mean(axis=0).argmax())
    less_the_best = np.delete(each_alone - each_alone[best], best, axis=0)
    residuals = np.nan_to_num(judged.seen - predicted)
    unseen_variance = _UNSEEN_ERRORS * (np.ptp(levels) / judged.is_seen.sum(axis=0).min()) ** 2

    factor = 1.0
    for contrast in (*each_alone, *less_the_best):
        errors = np.sum(np.abs(residuals @ contrast) > np.diff(levels).min() / 2)
        if errors < _FEW_ERRORS:
            variance = mean_interval(filled @ contrast, groups, 0.05).se ** 2
            factor = max(factor, math.sqrt(1 + unseen_variance / variance) if variance > 0 else math.inf)
    return factor
