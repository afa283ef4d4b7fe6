"""How much routing gain a null result still allows, by inverting a test of heterogeneity.

A learner's interval cannot say this: it covers what that learner gained, not what a better one could.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from ...core.arrays import Floats, Ints
from ...core.records import Record
from ..effects.floors import solve_rising


@dataclass(frozen=True, repr=False)
class Allowance(Record):
    """An upper confidence limit on the best gain over random at `budget`.

    It holds for effects of the kinds in `patterns`. No finite table rules out every pattern.
    """

    gain: float
    budget: float
    patterns: tuple[str, ...]


def span(design: Floats) -> Floats:
    """(n, rank) an orthonormal basis of the centred columns of `design` (n, d)."""
    centred = design - design.mean(axis=0)
    strength, axes = np.linalg.eigh(centred.T @ centred)
    kept = strength > max(1e-12 * strength[-1], 1e-20)
    return np.asarray(centred @ (axes[:, kept] / np.sqrt(strength[kept])))


class SignalSize(NamedTuple):
    estimate: float
    upper: float
    lower: float


def signal_size(basis: Floats, delta: Floats, groups: Ints | None, alpha: float) -> SignalSize:
    """The sd of E[delta | x] within the span of `basis` (n, rank), with one-sided limits that each miss by `alpha`.

    The explained sum of squares is matched to a scaled noncentral F through a sandwich variance, so unequal
    noise and groups widen the limit. A statistic below its null median is raised to it: plain inversion
    would otherwise turn an unusually quiet table into a limit of zero.
    """
    n, rank = basis.shape
    centred = delta - delta.mean()
    if rank == 0:
        return SignalSize(0.0, 0.0, 0.0)
    if n - rank < 10:
        return SignalSize(0.0, float(delta.std()), 0.0)
    moments = basis.T @ centred
    leverage = np.einsum("nk,nk->n", basis, basis) + 1 / n
    terms = basis * ((centred - basis @ moments) / np.sqrt(np.maximum(1 - leverage, 0.05)))[:, None]
    if groups is not None:
        terms = sparse.csr_array((np.ones(n), (groups, np.arange(n)))) @ terms
    sandwich = terms.T @ terms
    explained, total = float(moments @ moments), float(np.trace(sandwich))
    estimate = math.sqrt(max(explained - total, 0) / n)
    if centred @ centred - explained <= 1e-8 * explained:
        return SignalSize(estimate, estimate, estimate)
    # A rare slice whose rewards all happen to be zero looks noiseless. No direction gets less than the average.
    variances = np.maximum(np.linalg.eigvalsh(sandwich), (centred @ centred - explained) / (n - rank - 1))
    total = float(variances.sum())
    freedom = total**2 / float(variances @ variances)
    residual = min(n - rank, len(terms)) - 1

    def limit(ratio: float, chance: float) -> float:
        size = solve_rising(lambda value: float(stats.ncf.sf(ratio, freedom, residual, value + 1e-9)), chance)
        return min(math.sqrt(size * total / freedom / n), float(delta.std()))

    upper = limit(max(explained / total, float(stats.f.median(freedom, residual))), 1 - alpha)
    return SignalSize(estimate, upper, min(limit(explained / total, alpha), estimate))


def as_heterogeneity(signal: float, delta: Floats) -> float:
    """A signal's sd over the sd of what it leaves."""
    noise = math.sqrt(max(float(delta.std()) ** 2 - signal**2, 0))
    return signal / noise if noise else math.inf


def allowance(
    bases: Sequence[tuple[str, Floats]], delta: Floats, groups: Ints | None, budget: float, alpha: float
) -> Allowance:
    """The widest limit over the named `bases`.

    Whatever the effect's distribution, a gain is a covariance with a yes/no rule, so it is at most the
    effect's sd times sqrt(budget * (1 - budget)).
    """
    limit = max(signal_size(basis, delta, groups, alpha).upper for _, basis in bases)
    return Allowance(limit * math.sqrt(budget * (1 - budget)), budget, tuple(name for name, _ in bases))
