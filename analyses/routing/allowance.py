"""How much routing gain a null result still allows, by inverting a test of heterogeneity.

A learner's interval cannot say this: it covers what that learner gained, not what a better one could.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.records import Record
from ..backends import sum_by
from ..effects.floors import f_tail, solve_rising

#: With fewer rows than this beyond a pattern's directions, nothing is ruled out.
_LEAST_SPARE_ROWS = 10
ANY_KIND = "of any kind"


@dataclass(frozen=True, repr=False)
class Allowance(Record):
    """An upper confidence limit on the best gain over random at `budget`.

    It holds for effects of the kinds in `patterns`. No finite table rules out every pattern.
    """

    gain: float
    budget: float
    patterns: tuple[str, ...]

    @property
    def spread(self) -> float:
        """The limit on the sd of the effect's predictable part, which `gain` follows from."""
        return self.gain / math.sqrt(self.budget * (1 - self.budget))


class SignalSize(NamedTuple):
    """The sd of the effect's predictable part, with a one-sided limit above and below."""

    estimate: float
    upper: float
    lower: float


def span(design: Floats) -> Floats:
    """Return (n, rank) an orthonormal basis of the centred columns of `design` (n, d)."""
    centred = design - design.mean(axis=0)
    strength, axes = np.linalg.eigh(centred.T @ centred)
    kept = strength > max(1e-12 * strength[-1], 1e-20)
    return np.asarray(centred @ (axes[:, kept] / np.sqrt(strength[kept])))


def signal_size(basis: Floats, delta: Floats, groups: Ints | None, alpha: float) -> SignalSize:
    """Return the sd of E[delta | x] within the span of `basis` (n, rank), with limits that each miss by `alpha`.

    The explained sum of squares is matched to a scaled noncentral F through a sandwich variance, so unequal
    noise and groups widen the limit. A statistic below its null median is raised to it: plain inversion
    would otherwise turn an unusually quiet table into a limit of zero.
    """
    n, rank = basis.shape
    if rank == 0:
        return SignalSize(0.0, 0.0, 0.0)
    if n - rank < _LEAST_SPARE_ROWS:
        return SignalSize(0.0, float(delta.std()), 0.0)

    centred = delta - delta.mean()
    moments = basis.T @ centred
    explained = float(moments @ moments)
    unexplained = centred @ centred - explained
    terms = _sandwich_terms(basis, centred - basis @ moments, groups)
    sandwich = terms.T @ terms
    estimate = math.sqrt(max(explained - float(np.trace(sandwich)), 0) / n)
    if unexplained <= 1e-8 * explained:  # there is no noise
        return SignalSize(estimate, estimate, estimate)

    # A rare slice whose rewards all happen to be zero looks noiseless. No direction gets less than the average.
    variances = np.maximum(np.linalg.eigvalsh(sandwich), unexplained / (n - rank - 1))
    by_chance = float(variances.sum())
    freedom = by_chance**2 / float(variances @ variances)
    residual_freedom = min(n - rank, len(terms)) - 1

    def size_where(ratio: float, chance: float) -> float:
        """Return the signal's sd at which the F ratio is at least `ratio` with that chance."""
        noncentrality = solve_rising(lambda value: f_tail(ratio, freedom, residual_freedom, value + 1e-9), chance)
        return min(math.sqrt(noncentrality * by_chance / freedom / n), float(delta.std()))

    ratio = explained / by_chance
    null_median = float(special.fdtri(freedom, residual_freedom, 0.5))
    return SignalSize(
        estimate, upper=size_where(max(ratio, null_median), 1 - alpha), lower=min(size_where(ratio, alpha), estimate)
    )


def _sandwich_terms(basis: Floats, residual: Floats, groups: Ints | None) -> Floats:
    """Return (rows or groups, rank) each one's part in the moments' error, corrected for leverage (HC2)."""
    n = len(basis)
    leverage = np.einsum("nk,nk->n", basis, basis) + 1 / n
    terms = basis * (residual / np.sqrt(np.maximum(1 - leverage, 0.05)))[:, None]
    return np.asarray(terms if groups is None else sum_by(terms, groups, groups.max() + 1))


def as_heterogeneity(signal: float, delta: Floats) -> float:
    """Return a signal's sd over the sd of the noise that it leaves in `delta` (n,)."""
    noise = math.sqrt(max(float(delta.std()) ** 2 - signal**2, 0))
    return signal / noise if noise else math.inf


def allowance(
    bases: Sequence[tuple[str, Floats]], delta: Floats, groups: Ints | None, budget: float, alpha: float
) -> Allowance:
    """Return the widest limit on the gain over the named `bases`.

    Whatever the effect's distribution, a gain is a covariance with a yes/no rule, so it is at most the
    effect's sd times sqrt(budget * (1 - budget)).
    """
    limit = max(signal_size(basis, delta, groups, alpha).upper for _, basis in bases)
    return Allowance(limit * math.sqrt(budget * (1 - budget)), budget, tuple(name for name, _ in bases))


def allowance_of_any_kind(delta: Floats, budget: float) -> Allowance:
    """Return the limit that holds even if the features predict the whole effect."""
    return Allowance(float(delta.std()) * math.sqrt(budget * (1 - budget)), budget, (ANY_KIND,))
