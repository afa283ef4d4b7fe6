"""Means: whether the call helps on average, and each system's own score and cost."""

import math
from dataclasses import dataclass

from ...core.arrays import Ints
from ...core.records import Estimate, Record
from ...core.scores import ScoreTable
from ...core.summary import Summary, Values, summarise
from ..inference.intervals import cautious_interval, few_changed, mean_interval
from ..inference.worst_case import MeanLimits
from .floors import floor_constant

#: An SNR or a design effect below this is zero.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, repr=False)
class MeanEffect(Estimate):
    """The mean effect and where it stands against the mean floor.

    Attributes:
        snr: mean / sd, with its sign. Compare its size with `floor`.
        n_min: rows needed to detect an effect of this SNR. Its interval has no upper end when the SNR's
            interval holds zero.
        mde: the smallest mean effect these rows detect with the chosen power, in reward units.
        design_effect: rows per independent row (1 without groups). `floor`, `n_min` and `mde` include it.
        helped, harmed: the rows whose effect is above zero, and below it.
    """

    sd: float
    snr: float
    snr_ci: tuple[float, float]
    floor: float
    n_min: float
    n_min_ci: tuple[float, float]
    mde: float
    design_effect: float
    helped: int
    harmed: int


def mean_effect(
    delta: Values,
    groups: Ints | None = None,
    *,
    alpha: float = 0.05,
    power: float = 0.8,
    constant: float | None = None,
    share_seen: float | None = None,
) -> MeanEffect:
    """Summarise the effects `delta` (n,), which must vary. `constant` replaces the floor's exact one."""
    summary = summarise(delta, groups)
    n = summary.n
    sd = summary.sd
    harmed, helped = summary.signs
    mean = mean_interval(summary, None, alpha, share_seen=share_seen)
    snr = mean.estimate / sd
    low, high = _snr_interval(delta, summary, groups, alpha, share_seen)
    design_effect = max(mean.se**2 * n / sd**2, _NEGLIGIBLE) if summary.group_sizes else 1.0
    if constant is None:
        constant = floor_constant(alpha, power)
    floor = constant * math.sqrt(design_effect / n)

    def rows_needed(size: float) -> float:
        return math.ceil(design_effect * (constant / size) ** 2) if size > _NEGLIGIBLE else math.inf

    largest = max(abs(low), abs(high))
    smallest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    return MeanEffect(
        **vars(mean),
        sd=sd,
        snr=snr,
        snr_ci=(low, high),
        floor=floor,
        n_min=rows_needed(abs(snr)),
        n_min_ci=(rows_needed(largest), rows_needed(smallest)),
        mde=floor * sd,
        design_effect=design_effect,
        helped=helped,
        harmed=harmed,
    )


def _snr_interval(
    delta: Values, summary: Summary, groups: Ints | None, alpha: float, share_seen: float | None
) -> tuple[float, float]:
    """Return the delta-method interval for mean / sd.

    The SNR's influence function carries the skew and tails, which the noncentral t would assume away.
    """
    sd = summary.sd
    snr = summary.mean / sd
    mean_square = (summary.n - 1) / summary.n
    standard = (delta - summary.mean) / sd
    influence = standard - (standard * standard - mean_square) * (snr / 2)
    low, high = mean_interval(influence + snr, groups, alpha, share_seen=share_seen).ci
    if few_changed(summary, None) is None:
        return low, high
    cautious = cautious_interval(summary, None, alpha, span=summary.span, share_seen=share_seen).times(1 / sd)
    return min(low, cautious.ci[0]), max(high, cautious.ci[1])


@dataclass(frozen=True, repr=False)
class SystemSummary(Record):
    """A system's mean score per example, and its mean cost if that is known."""

    name: str
    score: Estimate
    cost: Estimate | None


def system_summaries(table: ScoreTable, alpha: float, *, share_seen: float | None = None) -> tuple[SystemSummary, ...]:
    """Return a summary of each system, with its score in the user's sign."""
    summaries = []
    for at, name in enumerate(table.systems):
        own = table.alone(at)
        cost = None if table.costs is None else mean_cost(table, own.cost, alpha, share_seen)
        summaries.append(SystemSummary(name, mean_score(table, own.score, alpha, share_seen), cost))
    return tuple(summaries)


def mean_score(table: ScoreTable, scores: Values, alpha: float, share_seen: float | None = None) -> Estimate:
    """Return the mean of a system's or a plan's `scores` (n,) on the table, in the user's sign."""
    summary = table.summary(table.in_users_sign(scores))
    low, high = table.scale
    # An unseen example is put at an end of the scale that others reach. A whole group is, only if few groups differ.
    may_reach = summary.units == summary.n or few_changed(summary, None) is not None
    lowest, highest = (
        end if summary.span == 0 or (may_reach and seen == end) else unknown
        for end, seen, unknown in zip((low, high), summary.bounds, (-math.inf, math.inf), strict=True)
    )
    limits = MeanLimits.of(summary, None, lowest=lowest, highest=highest)
    return limits.interval(alpha, share_seen).within(low, high)


def mean_cost(table: ScoreTable, costs: Values, alpha: float, share_seen: float | None = None) -> Estimate:
    """Return the mean of a system's or a plan's `costs` (n,). An audit's are differences, so can be negative."""
    cost = MeanLimits.of(table.summary(costs), None).interval(alpha, share_seen)
    return cost.within(0.0, math.inf) if table.costs_in_dollars else cost
