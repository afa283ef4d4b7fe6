"""What a pilot's scores show of the readers' stability, and how surely."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from ...analyses.monte_carlo import jackknife_se
from ...analyses.readers.terms import query_terms
from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.readers import UtilityTensor
from ..splitting import Splitting
from .reader_trials import split_correlations

LEAST_QUERIES = 20
_GROUPS = 20


@dataclass(frozen=True, eq=False)
class Measured:
    """A figure from all the queries, and from each twentieth of them left out."""

    estimate: float
    left_out: Floats

    def less(self, other: "Measured") -> "Measured":
        return Measured(self.estimate - other.estimate, self.left_out - other.left_out)

    def ci(self, alpha: float) -> tuple[float, float]:
        margin = float(stats.t.isf(alpha / 2, _GROUPS - 1)) * jackknife_se(self.left_out)
        return max(self.estimate - margin, -1.0), min(self.estimate + margin, 1.0)


def measured_reliability(tensor: UtilityTensor, geometry: str, settings: Splitting) -> Measured:
    """The mean over splits. The range of the splits is no confidence interval, so this jackknifes the queries."""
    readers, queries = len(tensor.readers), len(tensor.queries)
    if queries < LEAST_QUERIES:
        raise InputError(f"The pilot has {queries} queries, and a plan takes at least {LEAST_QUERIES}. Score more.")
    halves = replace(settings, n_splits=1000).halves(readers, queries, tensor.strata)[0]
    terms, group = query_terms(tensor.utility, geometry), np.arange(queries) % _GROUPS
    each = np.array([split_correlations(terms, halves, settings.aggregate, group != at) for at in range(-1, _GROUPS)])
    if np.isnan(each[0]).mean() > 0.5:
        raise InputError(
            f"The pilot's {geometry} reliability is undefined: too few documents move its readers. Choose another "
            "--geometry, or give a --stability to plan for."
        )
    means = np.nan_to_num(each).mean(axis=1)
    return Measured(float(means[0]), means[1:])


def odds(reliability: float) -> float:
    """Lasting over chance variance in a half's geometry. It grows in step with the number of queries."""
    kept = min(max(reliability, 0.0), 0.98)
    return kept / (1 - kept)


def whole_set(reliability: float) -> float:
    """Spearman-Brown: the reliability of the geometry on both halves together."""
    return 2 * odds(reliability) / (1 + 2 * odds(reliability))
