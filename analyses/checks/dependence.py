"""Whether rows that share a value have effects more alike than chance would make them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ...core.arrays import Ints
from ...core.scores import ScoreTable
from .columns import GAP

#: This share of the effects is clipped at each end, so that one outlier cannot decide the test.
_CLIPPED = 0.01


@dataclass(frozen=True)
class Dependence:
    """What the sets of two or more rows show.

    Attributes:
        sets: their number.
        size: their mean number of rows.
        correlation: the share of the effect's variance that a set's rows have in common.
        p_value: of the test that this share is zero.
    """

    sets: int = 0
    size: float = 0.0
    correlation: float = 0.0
    p_value: float = 1.0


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
    within = np.sum((effect - means[member_of]) ** 2) / within_freedom
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    between = np.mean(weights * np.diff(means) ** 2)
    # Successive differences overlap, which leaves them two thirds of their degrees of freedom (von Neumann, 1941).
    between_freedom = 2 * (len(sizes) - 1) / 3
    ratio = between / max(within, 1e-12 * effect.var())
    return Dependence(
        sets=len(sizes),
        size=float(sizes.mean()),
        correlation=float((between - within) / (2 * weights.mean()) / effect.var()),
        p_value=float(stats.f.sf(ratio, between_freedom, within_freedom)),
    )
