"""A table of priced systems, and the best that can be done with it by mixing them at random."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.designs import LoggedDesign, PartialDesign
from ...core.plans import Outcomes
from ...core.records import Estimate
from ...core.scores import Scale, ScoreTable
from ...core.summary import Values, summarise
from ..inference.intervals import cautious_interval

#: A gain below this share of the range of the scores comes from rounding.
_ROUNDING = 1e-12
#: An unseen score or cost may lie this many times as far above the mean as the highest that was seen.
_UNSEEN_TAIL = 3
#: An unseen call may cost this many times the mean, as a reply that runs on to its limit does. The first figure is for
#: costs that vary little, and the second for those whose sd is well above their mean.
_RUNAWAY = (25, 60)
#: The allowance shrinks to nothing as the costs' sd falls from this share of their mean, as with one-word replies.
_NEARLY_FIXED = 0.1


@dataclass(frozen=True, eq=False)
class PricedSystems:
    """A score table with costs. Means and outcomes are over every example, even if the table is streamed.

    `mixed_between` names the systems that fixed mixes must use, from the cheapest up, where they are not the best ones.
    No plan may call the `excluded` ones.
    """

    table: ScoreTable
    mixed_between: tuple[int, ...] = ()
    excluded: tuple[int, ...] = ()

    @cached_property
    def allowed(self) -> Ints:
        """The systems that a plan may call."""
        return np.setdiff1d(np.arange(len(self.table.systems)), self.excluded)

    @property
    def costs(self) -> Floats:
        """(n, k) each call's cost."""
        assert self.table.costs is not None
        return self.table.costs

    @property
    def groups(self) -> Ints | None:
        """(n,) each example's group, or None if examples are independent."""
        return self.table.group_codes()

    @cached_property
    def weights(self) -> Floats:
        """(k,) how many examples each of a system's scores stands for, which is one unless it has gaps."""
        design = self.table.design
        if not isinstance(design, PartialDesign):
            return np.ones(len(self.table.systems))
        return np.array([max(self.table.n / design.scored[name], 1.0) for name in self.table.systems])

    def reach_of_gaps(self, plan: Outcomes, other: int | None, scale: Scale) -> float:
        """Return how much further an unseen score that stands for many can move a plan, or its lead on an `other`."""
        extra = self.weights - 1
        if not extra.any():
            return 0.0
        rows = float(np.mean(plan.answered(extra[None, :]))) + (0.0 if other is None else float(extra[other]))
        return rows * (scale.high - scale.low) if rows else 0.0

    @property
    def as_seen(self) -> ScoreTable:
        """The table whose costs and further scores are real ones, with NaN in any gaps."""
        observed = self.table.observed
        return observed.table if observed is not None and observed.kind == "partial" else self.table

    @cached_property
    def systems(self) -> list[Outcomes]:
        """What each system scores and costs on each example."""
        alone = np.eye(len(self.table.systems))
        return [replace(self.table.alone(at), shares=shares) for at, shares in enumerate(alone)]

    @cached_property
    def mean_scores(self) -> Floats:
        """(k,) each system's mean score."""
        return np.array([summarise(each.score).mean for each in self.systems])

    @cached_property
    def mean_costs(self) -> Floats:
        """(k,) each system's mean cost."""
        return np.array([summarise(each.cost).mean for each in self.systems])

    @cached_property
    def score_range(self) -> float:
        """The distance from the lowest score to the highest."""
        if isinstance(self.table.design, PartialDesign):
            return float(np.ptp(self.table.seen_range))
        return float(np.ptp([summarise(each.score).bounds for each in self.systems]))

    @cached_property
    def possible_scores(self) -> Scale:
        """The worst and the best score that an unseen example may have: the scale's ends, unless the top is far off."""
        low, high = self.table.scale
        highest = self.table.seen_range[1]
        if low == 0 < highest:
            mean = float(self.table.in_users_sign(self.mean_scores).min())
            high = min(high, mean + _UNSEEN_TAIL * (highest - mean))
        return Scale(low, high).negated() if self.table.lower_is_better else Scale(low, high)

    @cached_property
    def cost_tails(self) -> Floats:
        """(k,) each system's dearest call over its mean cost, which is 1 for a fixed price."""
        dearest = np.array([summarise(each.cost).bounds[1] for each in self.systems])
        if self.as_seen is not self.table:
            dearest = np.nanmax(np.asarray(self.as_seen.costs), axis=0)
        tails = np.divide(dearest, self.mean_costs, out=np.ones(len(dearest)), where=self.mean_costs > 0)
        return np.where(np.isclose(tails, 1), 1.0, tails)

    @cached_property
    def unseen_cost_tails(self) -> Floats:
        """(k,) how many times its mean cost a system's unseen call may cost.

        A runaway call that one system showed is allowed for in every system whose costs vary.
        """
        tails = self.cost_tails
        varies = tails > 1
        spreads = np.array([summarise(each.cost).sd for each in self.systems]) / np.where(varies, self.mean_costs, 1.0)
        runaway = np.clip(_RUNAWAY[0] * (1 + spreads**2), *_RUNAWAY) * np.minimum(spreads / _NEARLY_FIXED, 1)
        if isinstance(self.table.design, LoggedDesign):  # each logged call stands for many requests
            effective_rows = {each.name: each.effective_rows for each in self.table.design.systems}
            runaway *= [self.table.n / max(effective_rows[name], 1) for name in self.table.systems]
        return np.where(varies, self.weights * np.maximum(_UNSEEN_TAIL * tails, np.maximum(runaway, tails.max())), 1.0)

    def dearest_call(self, plan: Outcomes) -> float:
        """Return the most that an unseen request may cost under the plan."""
        unseen = self.unseen_cost_tails
        if plan.shares is not None:
            return float(plan.shares @ (unseen * self.mean_costs))
        cost = summarise(plan.cost)
        return cost.bounds[1] if unseen.max() == 1 else max(cost.bounds[1] * _UNSEEN_TAIL, cost.mean * unseen.max())

    def may_be_best(self, alpha: float) -> tuple[int, ...]:
        """Return the systems that are not shown to score less than the best one here, at this error rate for each."""
        return tuple(at for at in range(len(self.systems)) if not self.lead(at, self.leader, 2 * alpha).negative)

    def lead(self, system: int, other: int, alpha: float) -> Estimate:
        """Return a system's score less another's, with an interval that is safe when they seldom differ."""
        span = self.score_range * float(self.weights[[system, other]].max())
        return cautious_interval(self.systems[system].score - self.systems[other].score, self.groups, alpha, span=span)

    @cached_property
    def hull(self) -> list[int]:
        """The systems that the best fixed mixes use, from the cheapest to the best."""
        corners = upper_hull(self.mean_costs[self.allowed], self.mean_scores[self.allowed])
        return list(self.mixed_between or self.allowed[corners].tolist())

    @property
    def leader(self) -> int:
        """The system with the highest mean score, even if it is excluded, and of several the cheapest."""
        return upper_hull(self.mean_costs, self.mean_scores)[-1]

    @property
    def best(self) -> int:
        """The leader of the systems that a plan may call."""
        return self.hull[-1]

    def best_mix(self, spend: float) -> tuple[Floats, float]:
        """Return the shares (k,) that score most for at most this spend, and the score that a dollar more would add."""
        shares = np.zeros(len(self.mean_costs))
        above = int(np.searchsorted(self.mean_costs[self.hull], spend))
        if above in (0, len(self.hull)):
            shares[self.hull[0] if above == 0 else self.best] = 1
            return shares, 0.0
        cheap = self.hull[above - 1]
        dear = self.hull[above]
        extra_cost = self.mean_costs[dear] - self.mean_costs[cheap]
        shares[dear] = (spend - self.mean_costs[cheap]) / extra_cost
        shares[cheap] = 1 - shares[dear]
        return shares, float((self.mean_scores[dear] - self.mean_scores[cheap]) / extra_cost)

    def mixed(self, shares: Floats) -> Outcomes:
        """Return the outcomes of the fixed mix with these shares (k,)."""
        used = [(each, share) for each, share in zip(self.systems, shares.tolist(), strict=True) if share]
        score = sum(each.score * share for each, share in used)
        return Outcomes(score, sum(each.cost * share for each, share in used), shares)

    def over_best_mix(self, plan: Outcomes, spend: float | None = None) -> Values:
        """Return the plan's gain on each example over the best fixed mix of equal spend, or of the given `spend`.

        The spends are equal only on these examples, so each example's difference in cost is charged at the mix's rate.
        """
        shares, rate = self.best_mix(summarise(plan.cost).mean if spend is None else spend)
        mix = self.mixed(shares)
        gain = plan.score - mix.score - (plan.cost - mix.cost) * rate
        is_that_mix = summarise(gain).size < _ROUNDING * self.score_range
        return gain - gain if is_that_mix else gain


def upper_hull(costs: Floats, scores: Floats) -> list[int]:
    """Return the places of the points on the rising part of their upper concave hull, from the cheapest up."""
    hull: list[int] = []

    def slope(start: int, end: int) -> float:
        return float((scores[end] - scores[start]) / (costs[end] - costs[start]))

    for point in np.lexsort([-scores, costs]).tolist():
        if hull and scores[point] <= scores[hull[-1]]:
            continue
        while len(hull) > 1 and slope(hull[-2], hull[-1]) <= slope(hull[-1], point):
            hull.pop()
        hull.append(point)
    return hull
