"""Transfer to each target reader from its nearest source, as in appendix H of arXiv 2608.17781."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.records import Record
from .association import rank_correlation
from .missing import mean_of_defined
from .splits import TIE


@dataclass(frozen=True, repr=False)
class TargetTransfer(Record):
    """One row of the paper's table 10.

    Attributes:
        nearest: the source at the least distance, or all that tie for it.
        nearest_regret, random_regret: the mean regret with that source, and with any.
        correlation: Spearman's, of the sources' distances with their regrets.
    """

    target: str
    nearest: tuple[str, ...]
    nearest_regret: float
    random_regret: float
    correlation: float | None

    @property
    def reduction(self) -> float:
        """The share of a random source's regret that the nearest one saves. With no regret to save it is 0."""
        return 1 - self.nearest_regret / self.random_regret if self.random_regret > 0 else 0.0


def by_target(distance: Floats, regret: Floats, readers: Sequence[str]) -> tuple[TargetTransfer, ...]:
    """Return a row for each target that has a source with a `distance` and a `regret` (sources, targets, queries)."""
    mean = mean_of_defined(regret, axis=2)
    rows = []
    for target, name in enumerate(readers):
        sources = np.flatnonzero(~np.isnan(distance[:, target] + mean[:, target]))
        if len(sources) == 0:
            continue
        apart = distance[sources, target]
        nearest = sources[apart <= apart.min() + TIE]
        rows.append(
            TargetTransfer(
                target=name,
                nearest=tuple(readers[at] for at in nearest),
                nearest_regret=float(mean[nearest, target].mean()),
                random_regret=float(mean[sources, target].mean()),
                correlation=rank_correlation(apart, mean[sources, target]),
            )
        )
    return tuple(rows)
