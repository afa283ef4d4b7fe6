"""Picking the simplest plan that is shown to meet the goal. docs/methods/choose.md states the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.arrays import Floats
from ...core.plans import Plan, fixed_mix
from .goals import Goal
from .learned import Family
from .market import Market
from .mixes import Mixes, level_after_picking, rivals
from .walk import Step, Walk

#: Judging on held-out folds takes out some of the luck of the systems that are picked, but not all of it.
_RIVALS_LEFT = 1 / 3


@dataclass(frozen=True, eq=False)
class Pick:
    """A plan with its mean `score` and `cost`. A fixed one has `shares` (k,), and a learned one a `walk` and `step`."""

    kind: str
    score: float
    cost: float
    meets_goal: bool = True
    shares: Floats | None = None
    walk: Walk | None = None
    step: Step | None = None

    def plan(self, market: Market) -> Plan:
        """Return its plan for the market's examples, held out if it is learned."""
        if self.shares is not None:
            return fixed_mix(market.table, self.shares)
        assert self.walk is not None
        assert self.step is not None
        return self.walk.family.held_out(self.step.spend)


@dataclass(frozen=True, eq=False)
class Selection:
    """Everything that a plan is picked from. The `walks` are in order of complexity."""

    market: Market
    goal: Goal
    mixes: Mixes
    walks: Sequence[Walk]

    def candidates(self, times_the_rows: float = 1.0) -> list[Pick]:
        """Return the best plan of each kind that is shown to meet the goal, and if it is learned, to beat a mix."""
        fixed = {"single": self.mixes.best_single(times_the_rows), "mix": self.mixes.best_mix(times_the_rows)}
        found = [self._fixed(kind, shares) for kind, shares in fixed.items() if shares is not None]
        if len(found) == 2 and self.merit(found[1]) <= self.merit(found[0]):
            found.pop()
        for walk in self.walks:
            step = walk.best(times_the_rows)
            if step is not None and walk.beats_the_mix(step, times_the_rows):
                found.append(Pick(walk.family.kind, step.score.estimate, step.cost.estimate, walk=walk, step=step))
        return found

    def pick(self, times_the_rows: float = 1.0) -> Pick:
        """Return the plan to use, or the one that more rows would justify if all estimates stayed as they are."""
        candidates = self.candidates(times_the_rows)
        if not candidates:
            return self._fixed("single", self.mixes.nearest(), meets_goal=False)

        chosen = candidates[0]
        for more_complex in candidates[1:]:
            if self.merit(more_complex) > self.merit(chosen) + self.goal.least_step(self.market):
                chosen = more_complex
        return chosen

    def level(self, pick: Pick) -> float:
        """Return the error rate at which the plan was tested."""
        return self.mixes.level if pick.walk is None else pick.walk.level

    def merit(self, pick: Pick) -> float:
        """Return how good the plan is, if it meets the goal."""
        return self.goal.merit(pick.score, pick.cost)

    def _fixed(self, kind: str, shares: Floats, *, meets_goal: bool = True) -> Pick:
        score = float(self.market.mean_scores @ shares)
        return Pick(kind, score, float(self.market.mean_costs @ shares), meets_goal, shares)


def select(market: Market, goal: Goal, families: Sequence[Family], alpha: float) -> Selection:
    """Judge the fixed plans, and then each family of learned ones."""
    among = rivals(market, goal, alpha)
    fixed = Selection(market, goal, Mixes.of(market, goal, level_after_picking(alpha, among)), walks=())
    to_beat = max(map(fixed.merit, fixed.candidates()), default=-math.inf)
    level = level_after_picking(alpha, _RIVALS_LEFT * among)
    walks = [Walk(family, market, goal, alpha=alpha, level=level, to_beat=to_beat) for family in families]
    return replace(fixed, walks=walks)
