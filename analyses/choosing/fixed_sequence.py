"""Finding how little a learned plan can spend and still be shown to meet the goal.

Of the plans that would improve on the best fixed one, the test starts at the safest. It goes on towards better plans,
and stops at the first that fails. Testing in a fixed sequence needs no allowance for the number of steps (Learn
then Test, arXiv 2110.01052).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.plans import Plan, outcomes
from ...core.progress import track
from ...core.records import Estimate
from ..inference.intervals import mean_interval
from ..inference.worst_case import MeanLimits
from .goals import Goal, least_limit
from .learned import VARIANCE_FACTOR, Learner
from .priced_systems import PricedSystems

_SPENDS_BY_RATIO = 18
_SPENDS_BY_DIFFERENCE = 12
_HALVINGS = 3


@dataclass(frozen=True, eq=False)
class Step:
    """What the plan that is tuned to `spend` does on held-out examples. `gain` is over a fixed mix of equal spend.

    `calls` has the share of examples on which each system is called, and `protected` the share of each segment that
    goes straight to the fallback.
    """

    spend: float
    kind: str
    score: Estimate
    cost: Estimate
    gain: Estimate
    margins: list[MeanLimits]
    calls: tuple[float, ...]
    protected: Floats | None


class FixedSequenceTest:
    """A learner's plans at many spends. The goal has one-sided tests at the error rate `level`, and the rest `alpha`.

    `to_beat` is the merit of the best fixed plan that meets the goal.
    """

    def __init__(
        self, learner: Learner, priced: PricedSystems, goal: Goal, *, alpha: float, level: float, to_beat: float
    ) -> None:
        self.learner = learner
        self._priced = priced
        self._scale = priced.table.scale.negated() if goal.lower_is_better else priced.table.scale
        self._goal = goal
        self._alpha = alpha
        self.level = level
        self._to_beat = to_beat
        spends = track(_spends(priced, goal).tolist(), f"Judging plans {learner.label}".strip())
        self.steps = [self._step(spend) for spend in spends]
        for _ in range(_HALVINGS):
            self._refine()

    def best(self, times_the_rows: float = 1.0) -> Step | None:
        """Return the best step that the test reaches, if any is shown to meet the goal."""
        limits = [least_limit(step.margins, self.level, times_the_rows) for step in self.steps]
        useful = [at for at, step in enumerate(self.steps) if limits[at] >= 0 and self.merit(step) > self._to_beat]
        if not useful:
            return None
        safest = max(useful, key=lambda at: limits[at])
        failed = [-1, *(at for at, limit in enumerate(limits) if limit < 0), len(limits)]
        start = max(at for at in failed if at < safest) + 1
        end = min(at for at in failed if at > safest)
        learned = [step for step in self.steps[start:end] if step.kind != "mix"]  # fixed plans have their own tests
        return max(learned, key=self.merit, default=None)

    def refute(self, step: Step, margins: list[MeanLimits]) -> None:
        """Give a step the margins that its saved rule was found to have, so that the test stops before it."""
        self.steps[self.steps.index(step)] = replace(step, margins=margins)

    def merit(self, step: Step) -> float:
        """Return how good the step's plan is, if it meets the goal."""
        return self._goal.merit(step.score.estimate, step.cost.estimate)

    def held_out(self, spend: float, protected: Floats | None = None) -> tuple[Plan, Floats | None]:
        """Return the held-out plan at the spend, and the share of each segment that it has to protect."""
        plan = self.learner.held_out(spend, self.level)
        floor = self._goal.segments
        if floor is None:
            return plan, None
        if protected is None:
            protected = floor.least_protection(self._priced, outcomes(self._priced.table, plan), self.level)
        return floor.protecting(self._priced, plan, protected), protected

    def _step(self, spend: float) -> Step:
        priced = self._priced
        held_out, protected = self.held_out(spend)
        plan = outcomes(priced.table, held_out)
        gains = priced.over_best_mix(plan)
        variance = VARIANCE_FACTOR * mean_interval(gains, priced.groups, self._alpha).se ** 2
        goes_on = any(len(route) > 1 for route in held_out.by_route)
        reads_request = self.learner.predictions is not None or protected is not None
        return Step(
            spend=spend,
            kind="cascade" if goes_on else "router" if reads_request else "mix",
            score=mean_interval(plan.score, priced.groups, self._alpha).within(*self._scale),
            cost=mean_interval(plan.cost, priced.groups, self._alpha).within(0.0, math.inf),
            gain=mean_interval(gains, priced.groups, self._alpha, least_variance=variance),
            margins=self._goal.margins(priced, plan, protected),
            calls=tuple(held_out.calls.mean(axis=0).tolist()),
            protected=protected,
        )

    def _refine(self) -> None:
        """Add a step halfway between the best that passes and a better neighbour that fails."""
        passing = [step for step in self.steps if least_limit(step.margins, self.level) >= 0]
        best = self.best() or max(passing, key=self.merit, default=None)
        if best is None:
            return
        at = self.steps.index(best)
        for neighbour in self.steps[max(at - 1, 0) : at + 2]:
            if least_limit(neighbour.margins, self.level) < 0 and self.merit(neighbour) > self.merit(best):
                self.steps.append(self._step((best.spend + neighbour.spend) / 2))
        self.steps.sort(key=lambda step: step.spend)


def _spends(priced: PricedSystems, goal: Goal) -> Floats:
    """Return rising spends, from the cheapest system's cost to the best one's or the reference's."""
    least = float(priced.mean_costs[priced.allowed].min())
    most = float(max(priced.mean_costs[priced.best], priced.mean_costs[goal.reference]))
    if most <= least:  # the best system is also the cheapest, but a router may still gain by the others
        most = float(priced.mean_costs.max())
    if most <= 0:
        return np.zeros(1)
    by_ratio = np.geomspace(max(least, most / 1000), most, _SPENDS_BY_RATIO + 2)[1:-1]
    return np.unique(np.append(np.linspace(least, most, _SPENDS_BY_DIFFERENCE), by_ratio))
