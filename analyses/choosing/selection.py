"""Picking the simplest plan that is shown to meet the goal. docs/methods/choose.md states the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.plans import Plan, fixed_mix
from .fixed_sequence import FixedSequenceTest, Step
from .goals import Goal, Keep, Worth
from .learned import Family
from .mixes import Mixes, contenders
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
        """Return its plan for the examples, held out if it is learned."""
        if self.shares is not None:
            return fixed_mix(priced.table, self.shares)
        assert self.sequence is not None
        assert self.step is not None
        return self.sequence.family.held_out(self.step.spend)


@dataclass(frozen=True, eq=False)
class Selection:
    """Everything that a plan is picked from.

    Attributes:
        alpha: the chance that the picked plan may have of missing the goal.
        level: the error rate at which fixed plans are tested, which allows for picking their systems.
        sequences: the learned plans, in order of complexity.
    """

    priced: PricedSystems
    goal: Goal
    mixes: Mixes
    alpha: float
    level: float
    sequences: Sequence[FixedSequenceTest] = ()

    def candidates(self, times_the_rows: float = 1.0) -> list[Pick]:
        """Return the best plan of each kind that is shown to meet the goal, and if it is learned, to beat a mix.

        With infinitely many times the rows, they are the plans that meet the goal by their estimates alone.
        """
        single = self.mixes.best_single(self.level, times_the_rows)
        fixed = {"single": single, "mix": self.mixes.best_mix(self.level, times_the_rows)}
        found = [self._fixed(kind, shares) for kind, shares in fixed.items() if shares is not None]
        if len(found) == 2 and self.merit(found[1]) <= self.merit(found[0]):
            found.pop()
        for sequence in self.sequences:
            step = sequence.best(times_the_rows)
            if step is not None and sequence.beats_the_mix(step, 1 if math.isinf(times_the_rows) else times_the_rows):
                found.append(
                    Pick(sequence.family.kind, step.score.estimate, step.cost.estimate, sequence=sequence, step=step)
                )
        return found

    def pick(self, times_the_rows: float = 1.0) -> Pick:
        """Return the plan to use, or the one that more rows would justify if all estimates stayed as they are."""
        candidates = self.candidates(times_the_rows)
        if not candidates:
            alone = np.eye(len(self.priced.systems))
            return replace(self._fixed("single", alone[self._meanwhile()]), meets_goal=False)

        chosen = candidates[0]
        for more_complex in candidates[1:]:
            if self._is_clearly_better(more_complex, chosen):
                chosen = more_complex
        return chosen

    def unproven(self, chosen: Pick) -> Pick | None:
        """Return the plan that meets the goal by its estimates alone, if it is clearly better than the chosen one."""
        hoped = self.pick(math.inf)
        return replace(hoped, meets_goal=False) if hoped.meets_goal and self._is_clearly_better(hoped, chosen) else None

    def interval_level(self, pick: Pick) -> float:
        """Return the error rate of the plan's two-sided intervals, which are never narrower than plain ones."""
        return min(self.alpha, 2 * (self.level if pick.sequence is None else pick.sequence.level))

    def merit(self, pick: Pick) -> float:
        """Return how good the plan is, if it meets the goal."""
        return self.goal.merit(pick.score, pick.cost)

    def best_merit(self) -> float:
        """Return the merit of the best plan that is shown to meet the goal."""
        return max(map(self.merit, self.candidates()), default=-math.inf)

    def _is_clearly_better(self, pick: Pick, other: Pick) -> bool:
        return self.merit(pick) > self.merit(other) + self.goal.least_step(self.priced)

    def _meanwhile(self) -> int:
        """Return the system to use if none is shown to meet the goal.

        To keep a share of the best, it is the dearest that may be best, since a cheap one may lead by luck. Under a
        worth, which already prices that risk, it is the one that earns most.
        """
        if isinstance(self.goal, Worth):
            return int(np.argmax(list(map(self.goal.merit, self.priced.mean_scores, self.priced.mean_costs))))
        if isinstance(self.goal, Keep):
            return max(self.priced.may_be_best(self.alpha), key=lambda at: self.priced.mean_costs[at])
        return self.mixes.nearest()

    def _fixed(self, kind: str, shares: Floats) -> Pick:
        return Pick(
            kind, float(self.priced.mean_scores @ shares), float(self.priced.mean_costs @ shares), shares=shares
        )


def select(priced: PricedSystems, goal: Goal, families: Sequence[Family], alpha: float) -> Selection:
    """Judge the fixed plans, and then each family of learned ones.

    The promise is one-sided, and all of `alpha` goes to that side. It is split between the systems whose luck could
    make a plan seem to meet the goal (Bonferroni): those that could join a mix near the chosen spend, or those that
    could pass alone. For learned plans it is split between their kinds.
    """
    mixes = Mixes(priced, goal)
    lax = Selection(priced, goal, mixes, alpha, level=alpha)
    strict = replace(lax, level=alpha / len(priced.systems))
    pairs = contenders(priced, lax.pick().cost, alpha) - 1
    fixed = replace(lax, level=alpha / max(pairs, mixes.in_doubt(alpha, strict.best_merit()), 1))
    to_beat = fixed.best_merit()
    level = alpha / max(_RIVALS_LEFT * (len(priced.systems) - 1), len(families), 1)
    sequences = [
        FixedSequenceTest(family, priced, goal, alpha=alpha, level=level, to_beat=to_beat) for family in families
    ]
    return replace(fixed, sequences=sequences)
