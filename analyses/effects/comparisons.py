"""What one plan gains over another on a score table, per example and net of cost."""

from dataclasses import replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.plans import Outcomes, Plan, outcomes
from ...core.records import Estimate
from ...core.scores import BASE, ScoreTable
from ..inference.intervals import cautious_interval, mean_interval

#: Chances that agree to this many decimals are the same. Rounding must not pass for a difference between plans.
_DECIMALS = 12


class Comparisons:
    """Compares plans on one table. Each plan must have been fixed without seeing the scores that it is judged on.

    If the table is the `share_seen` of a growing sample, the intervals hold at every look.
    """

    def __init__(self, table: ScoreTable, share_seen: float | None = None) -> None:
        # What all systems score alike cancels between plans. Taking it out first keeps small differences exact.
        self._table = replace(table, scores=table.scores - table.scores[:, :1], relative=True)
        self._possible = table.possible_gain
        self._groups = table.group_codes()
        self._share_seen = share_seen

    def of_fixed(self, plan: Plan, rival: Plan, alpha: float, rows: Bools | None = None) -> Estimate:
        """Return the gain of a `plan` that was named in advance over its `rival`, on all examples or on `rows`.

        The interval is widened where few examples differ between the two.
        """
        change = _difference(plan, rival)
        gain = outcomes(self._table, change)
        groups = self._groups
        if rows is not None:
            gain = Outcomes(gain.score[rows], gain.cost[rows])
            groups = None if groups is None else groups[rows]
        span = self._span(change)
        return self._possible(
            cautious_interval(gain.net, groups, alpha, span=span, before_cost=gain.score, share_seen=self._share_seen)
        )

    def of_learned(self, plan: Plan, rival: Plan, alpha: float) -> Estimate:
        """Return the gain of a `plan` that was learned on other rows over its `rival`.

        The variance is never taken below what equal noise on all rows would give. Without that, a plan that
        happens to pick only unchanged rows of a mostly-zero reward would get an interval of no width.
        """
        return self._interval(self._table, _difference(plan, rival), alpha)

    def over_random(self, plan: Plan, at_random: Plan, alpha: float) -> Estimate:
        """Return the gain of `plan` over one that makes as many calls to each system at random.

        The systems' means cancel in this gain, so they are taken out. They would only add noise.
        """
        return self._interval(self._centred, _difference(plan, at_random), alpha)

    def _interval(self, table: ScoreTable, change: Plan, alpha: float) -> Estimate:
        weights = change.answers
        if table.costs is not None:
            weights = np.hstack([change.answers, -change.calls])
        equal_noise = float(np.sum(weights.T @ weights * self._covariance)) / len(table) ** 2
        gains = outcomes(table, change).net
        return self._possible(
            mean_interval(gains, self._groups, alpha, least_variance=equal_noise, share_seen=self._share_seen)
        )

    def _span(self, change: Plan) -> float:
        """Return the range that one example's difference in score can have."""
        moved = np.abs(change.answers).max(axis=0)
        scores = self._table.scores
        ranges = [np.ptp(scores[:, one] - scores[:, other]) for one, other in combinations(np.flatnonzero(moved), 2)]
        return float(max(ranges, default=0.0) * moved.max())

    @cached_property
    def _centred(self) -> ScoreTable:
        table = self._table
        costs = None if table.costs is None else table.costs - table.costs.mean(axis=0)
        return replace(table, scores=table.scores - table.scores.mean(axis=0), costs=costs)

    @cached_property
    def _covariance(self) -> Floats:
        """The covariance between the systems' scores, followed by their costs if there are any."""
        table = self._table
        columns = table.scores if table.costs is None else np.hstack([table.scores, table.costs])
        return np.asarray(np.cov(columns, rowvar=False))


def over_never(
    table: ScoreTable, plan: Outcomes, alpha: float, share_seen: float | None = None, *, most_chance: float = 1.0
) -> Estimate:
    """Return the gain over the base system, net of cost, of a plan whose chance of a call is `most_chance` at most.

    It is what `Comparisons.of_fixed` gives for such a plan, on every example even if the table is streamed.
    """
    base = table.alone(BASE)
    gain = plan.score - base.score
    net = gain if table.costs is None else gain - (plan.cost - base.cost)
    span = table.summary(table.effect()).span * most_chance
    return table.possible_gain(
        cautious_interval(net, table.group_codes(), alpha, span=span, before_cost=gain, share_seen=share_seen)
    )


def over_random_calls(
    extra_chance: Floats, centred: Floats, groups: Ints | None, alpha: float, share_seen: float | None
) -> Estimate:
    """Return `Comparisons.over_random` for two systems, without building their plans.

    `extra_chance` (n,) is a plan's chance of the costly call less the random one's, and `centred` (n,) the effects
    less their mean.
    """
    weights = extra_chance.round(_DECIMALS)
    equal_noise = float(weights @ weights * (centred @ centred)) / (len(centred) - 1) / len(centred) ** 2
    return mean_interval(weights * centred, groups, alpha, least_variance=equal_noise, share_seen=share_seen)


def _difference(plan: Plan, rival: Plan) -> Plan:
    """Return the change in each chance. Outcomes are linear, so its outcomes are the plan's less the rival's."""
    answers = (plan.answers - rival.answers).round(_DECIMALS)
    if plan.calls is plan.answers and rival.calls is rival.answers:
        return Plan(answers=answers, calls=answers)
    return Plan(answers=answers, calls=(plan.calls - rival.calls).round(_DECIMALS))
