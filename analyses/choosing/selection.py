"""Picking the simplest plan that is shown to meet the goal. docs/methods/choose.md states the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.arrays import Floats
from ...core.plans import Plan, fixed_mix
from .fixed_sequence import FixedSequenceTest, Step
from .goals import Goal
from .learned import Family
from .mixes import Mixes, level_after_picking, rivals
from .priced_systems import PricedSystems

#: Judging on held-out folds takes out some of the luck of the systems that are picked, but not all of it.
_RIVALS_LEFT = 1 / 3


@dataclass(frozen=True, eq=False)
class Pick:
    """A plan with its mean `score` and `cost`. A fixed one has `shares` (k,), a learned one a `sequence` and `step`."""

    kind: str
    score: float
    cost: float
    meets_goal: bool = True
    shares: Floats | None = None
    sequence: FixedSequenceTest | None = None
    step: Step | None = None

    def plan(self, priced: PricedSystems) -> Plan:
        """Return its plan for the priced's examples, held out if it is learned."""
        if self.shares is not None:
            return fixed_mix(priced.table, self.shares)
        assert self.sequence is not None
        assert self.step is not None
        return self.sequence.family.held_out(self.step.spend)


@dataclass(frozen=True, eq=False)
class Selection:
    """Everything that a plan is picked from. The `sequences` are in order of complexity."""

    priced: PricedSystems
    goal: Goal
    mixes: Mixes
    sequences: Sequence[FixedSequenceTest]

    def candidates(self, times_the_rows: float = 1.0) -> list[Pick]:
        """Return the best plan of each kind that is shown to meet the goal, and if it is learned, to beat a mix."""
        fixed = {"single": self.mixes.best_single(times_the_rows), "mix": self.mixes.best_mix(times_the_rows)}
        found = [self._fixed(kind, shares) for kind, shares in fixed.items() if shares is not None]
        if len(found) == 2 and self.merit(found[1]) <= self.merit(found[0]):
            found.pop()
        for sequence in self.sequences:
            step = sequence.best(times_the_rows)
            if step is not None and sequence.beats_the_mix(step, times_the_rows):
                found.append(
                    Pick(sequence.family.kind, step.score.estimate, step.cost.estimate, sequence=sequence, step=step)
                )
        return found

    def pick(self, times_the_rows: float = 1.0) -> Pick:
        """Return the plan to use, or the one that more rows would justify if all estimates stayed as they are."""
        candidates = self.candidates(times_the_rows)
        if not candidates:
            return self._fixed("single", self.mixes.nearest(), meets_goal=False)

        chosen = candidates[0]
        for more_complex in candidates[1:]:
            if self.merit(more_complex) > self.merit(chosen) + self.goal.least_step(self.priced):
                chosen = more_complex
        return chosen

    def level(self, pick: Pick) -> float:
        """Return the error rate at which the plan was tested."""
        return self.mixes.level if pick.sequence is None else pick.sequence.level

    def merit(self, pick: Pick) -> float:
        """Return how good the plan is, if it meets the goal."""
        return self.goal.merit(pick.score, pick.cost)

    def _fixed(self, kind: str, shares: Floats, *, meets_goal: bool = True) -> Pick:
        score = float(self.priced.mean_scores @ shares)
        return Pick(kind, score, float(self.priced.mean_costs @ shares), meets_goal, shares)


def select(priced: PricedSystems, goal: Goal, families: Sequence[Family], alpha: float) -> Selection:
    """Judge the fixed plans, and then each family of learned ones."""
    among = rivals(priced, goal, alpha)
    fixed = Selection(priced, goal, Mixes.of(priced, goal, level_after_picking(alpha, among)), sequences=())
    to_beat = max(map(fixed.merit, fixed.candidates()), default=-math.inf)
    level = level_after_picking(alpha, _RIVALS_LEFT * among)
    sequences = [
        FixedSequenceTest(family, priced, goal, alpha=alpha, level=level, to_beat=to_beat) for family in families
    ]
    return replace(fixed, sequences=sequences)
