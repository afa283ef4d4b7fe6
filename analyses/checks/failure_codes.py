"""Numbers such as -1 or -999 that stand for a failed call, and are being averaged as scores."""

import math

import numpy as np
import scipy
from scipy import special

from ...core.arrays import Bools, Floats
from ...core.scores import ScoreTable

#: Where every system has -1, 0 and 1, and -1 is at least this common, it is a loss and not a code.
_LOSS_SHARE = 0.2
#: The tops of the rating scales that start at 1.
_RATING_TOPS = (5, 7, 10)
_LEVEL = 1e-3


def failure_codes(table: ScoreTable) -> Bools:
    """Return (n, k) which scores look like failure codes."""
    scores = table.scores
    if table.relative:  # a difference is a code less a score, so only a large code shows
        return _far_from_the_rest(scores)
    coded = _only_negative_value(scores)
    if not coded.any():
        coded = _far_from_the_rest(scores)
        coded[coded] = scores[coded] % 1 == 0
    if not coded.any():
        coded = _zeros_among_ratings(scores)
    return coded


def _only_negative_value(scores: Floats) -> Bools:
    """Mark the negative scores, if they are one or two whole numbers that do not continue the scale."""
    negative = scores < 0
    nothing = np.zeros_like(negative)
    codes = scores[negative]
    if len(codes) == 0 or negative.all() or (codes % 1 != 0).any() or len(np.unique(codes)) > 2:
        return nothing
    top = scores.max()
    if top <= 0:  # losses, with their sign turned
        return nothing
    is_symmetric = codes.min() == -top and (scores % 1 == 0).all()
    if is_symmetric and negative.any(axis=0).all():
        has_ties = (scores == 0).any()
        if top > 1 or not has_ties or negative.mean() >= _LOSS_SHARE:
            return nothing
    return negative


def _far_from_the_rest(scores: Floats) -> Bools:
    """Mark the values that lie at 99, 999 and so on, of either sign, if all others are a tenth of that or less."""
    largest = max(scores.max(), -scores.min())
    nothing = np.zeros(scores.shape, dtype=bool)
    if largest < 50:
        return nothing
    code = 10.0 ** round(math.log10(largest))
    sizes = np.abs(scores)
    far: Bools = sizes > code / 10
    if far.all() or not far.any() or np.ptp(scores[~far]) == 0:
        return nothing
    reach = sizes[~far].max()
    is_percent = code == 100 and (scores == 100).any()
    if is_percent or (np.abs(sizes[far] - code) > 2 * reach + 1).any():
        return nothing
    return far


def _zeros_among_ratings(scores: Floats) -> Bools:
    """Mark the zeros, if all other scores are ratings from 1 up and the zeros do not fit a scale from 0."""
    nothing = np.zeros(scores.shape, dtype=bool)
    if scores.min() != 0 or math.ceil(scores.max()) not in _RATING_TOPS:
        return nothing
    zeros: Bools = scores == 0
    if ((scores > 0) & (scores < 1)).any() or scores.max(axis=0).min() <= 1:
        return nothing
    counts = np.array([np.bincount(np.rint(own).astype(np.int64), minlength=4)[:4] for own in scores.T])
    # Of the 0s and 1s, a system with no 0 should have its share, if both are points of one scale.
    has_zeros = counts[:, 0] > 0
    by_kind = [counts[has_zeros, :2].sum(axis=0), counts[~has_zeros, :2].sum(axis=0)]
    only_some_have_them = scipy.stats.fisher_exact(by_kind).pvalue < _LEVEL
    if only_some_have_them or _breaks_the_pattern(counts.sum(axis=0)):
        return zeros
    return nothing


def _breaks_the_pattern(counts: Floats) -> bool:
    """Return whether the number of 0s is out of line with those of the 1s, 2s and 3s, which follow it in `counts`."""
    zeros, ones, twos, _ = counts
    if ones <= twos and zeros > 2 * ones and special.betainc(zeros, ones + 1, 0.5) < _LEVEL:
        return True
    # The logarithms of a bell-shaped or flat scale's counts lie on a parabola, whose third difference is zero.
    weights = np.array([1, -3, 3, -1])
    departure = abs(weights @ np.log(counts + 0.5))
    error = math.sqrt(weights**2 @ (1 / (counts + 0.5)))
    return bool(departure > max(math.log(2), -special.ndtri(_LEVEL / 2) * error))
