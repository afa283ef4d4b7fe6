"""RouteLLM's measures of a router between two systems (Ong et al., arXiv 2406.18665). They count calls, not dollars."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.records import Estimate, Record
from ..inference.intervals import mean_interval
from .priced_systems import PricedSystems
from .values import ratio


@dataclass(frozen=True, repr=False)
class GapRecovered(Record):
    """How much of the gap between the weak and the strong system a held-out ranking of the examples recovers.

    Attributes:
        apgr: the share recovered, averaged over all shares of calls to the strong system. Random calls get 0.5.
        cpt_50, cpt_80: the share of calls that recovers 50% and 80% of the gap.
    """

    kind: str
    apgr: Estimate
    cpt_50: float
    cpt_80: float


def gap_recovered(priced: PricedSystems, kind: str, priority: Floats, folds: Ints, alpha: float) -> GapRecovered | None:
    """Return the measures, or None if no gap is shown. `priority` (n,) is for the second system, within `folds`."""
    gap = priced.table.effects[:, 0]
    if priced.best == 0:
        gap = -gap
        priority = -priority
    if not mean_interval(gap, priced.groups, alpha).positive:
        return None
    by_fold = pd.Series(priority).groupby(folds)
    rank = ((by_fold.rank() - 0.5) / by_fold.transform("size")).to_numpy()
    apgr = ratio(gap * rank, gap, priced.groups, alpha)
    assert apgr is not None

    _, level, sizes = np.unique(-rank, return_inverse=True, return_counts=True)
    calls = np.append(0, sizes.cumsum() / len(gap))
    recovered = np.append(0, np.bincount(level, gap).cumsum() / gap.sum())

    def calls_to_recover(share: float) -> float:
        reached = int(np.argmax(recovered >= share))
        return float(np.interp(share, recovered[reached - 1 : reached + 1], calls[reached - 1 : reached + 1]))

    return GapRecovered(kind, apgr, calls_to_recover(0.5), calls_to_recover(0.8))
