"""Whether rows that share a value have effects more alike than chance would make them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.scores import ScoreTable
from .columns import GAP

#: This share of the effects is clipped at each end, so that one outlier cannot decide the test.
_CLIPPED = 0.01
#: Successive differences overlap, which multiplies the variance of their mean square by this (von Neumann, 1941).
_OVERLAP = 1.5


@dataclass(frozen=True)
class Dependence:
    """What the sets of two or more rows show.

    Attributes:
        sets: their number.
        size: their mean number of rows.
        correlation: the share of the effect's variance that a set's rows have in common.
        p_value: of the test that this share is zero.
        robust_p_value: of a weaker test, which holds however the sets differ in spread, and which a few cannot decide.
    """

    sets: int = 0
    size: float = 0.0
    correlation: float = 0.0
    p_value: float = 1.0
    robust_p_value: float = 1.0


def dependence(table: ScoreTable, codes: Ints) -> Dependence:
    """Return how alike the effects are within the sets of rows that `codes` (n,) give. Rows in no set have `GAP`.

    This is a one-way analysis of variance, except that each set is compared only with the set of the next code. So
    if the codes are the ranks of a number, a smooth pattern in that number does not count.
    """
    usable = codes != GAP
    if table.groups is not None:  # the rows of one group are already known to be alike
        usable &= ~pd.DataFrame({"code": codes, "group": table.groups}).duplicated().to_numpy()
    usable[usable] = np.bincount(codes[usable])[codes[usable]] > 1
    _, member_of, sizes = np.unique(codes[usable], return_inverse=True, return_counts=True)
    if len(sizes) < 3:
        return Dependence()

    effect = table.effects.mean(axis=1)[usable]
    effect = effect.clip(*np.quantile(effect, [_CLIPPED, 1 - _CLIPPED]))
    if np.ptp(effect) == 0:
        return Dependence()
    means = np.bincount(member_of, effect) / sizes
    within_freedom = len(effect) - len(sizes)
    squares = np.bincount(member_of, (effect - means[member_of]) ** 2)
    within = squares.sum() / within_freedom
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    between = np.mean(weights * np.diff(means) ** 2)
    between_freedom = (len(sizes) - 1) / _OVERLAP
    ratio = between / max(within, 1e-12 * effect.var())
    return Dependence(
        sets=len(sizes),
        size=float(sizes.mean()),
        correlation=float((between - within) / (2 * weights.mean()) / effect.var()),
        p_value=float(special.fdtrc(between_freedom, within_freedom, ratio)),
        robust_p_value=_robust_p_value(means, squares / (sizes - 1) / sizes),
    )


def _robust_p_value(means: Floats, variances: Floats) -> float:
    """Test whether successive `means` (sets,) differ by more than their own `variances` (sets,) explain."""
    excess = np.diff(means) ** 2 - variances[1:] - variances[:-1]
    error = np.sqrt(_OVERLAP * excess.var() / len(excess))
    return float(special.stdtr(len(excess) - 1, -excess.mean() / error)) if error > 0 else float(excess.mean() <= 0)
