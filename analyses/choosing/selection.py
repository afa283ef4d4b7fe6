"""Picking the simplest plan that is shown to meet the goal. docs/methods/choose.md states the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.plans import Plan, fixed_mix
from ...core.records import Estimate
from .fixed_sequence import FixedSequenceTest, Step
from .goals import Goal
from .learned import Learner
from .mixes import Mixes, contenders
from .priced_systems import PricedSystems

#: The share of alpha that learned plans are tested at. Held-out folds take out most of the luck of a fit, but not all,
#: and a fixed plan may be picked instead.
_LEARNED_SHARE = 0.7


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

    def plan(self, priced: PricedSystems, protected: Floats | None = None) -> Plan:
        """Return its plan for the examples, held out if it is learned, with any other shares `protected`."""
        if self.shares is not None:
            return fixed_mix(priced.table, self.shares)
        assert self.sequence is not None
        assert self.step is not None
        return self.sequence.held_out(self.step.spend, protected)[0]


@dataclass(frozen=True, eq=False)
class Selection:
    """Everything that a plan is picked from.

    Attributes:
        alpha: the chance that the picked plan may have of missing the goal.
        level: the error rate at which fixed plans are tested, which allows for picking their systems.
        sequences: the learned plans, in order of complexity.
        signals: the test of whether each one has learned anything. None if it has nothing to learn from.
    """

    priced: PricedSystems
    goal: Goal
    mixes: Mixes
    alpha: float
    level: float
    sequences: Sequence[FixedSequenceTest] = ()
    signals: Sequence[Estimate | None] = ()

    def real(self, times_the_rows: float = 1.0) -> list[FixedSequenceTest]:
        """Return the learned plans that may be picked."""
        pairs = zip(self.sequences, self.signals, strict=True)
        return [sequence for sequence, signal in pairs if _is_real(signal, times_the_rows)]

    def candidates(self, times_the_rows: float = 1.0) -> list[Pick]:
        """Return the best plan that is shown to meet the goal: of one system, of two, and of each real learner.

        With infinitely many times the rows, they are the plans that meet the goal by their estimates alone.
        """
        single = self.mixes.best_single(self.level, times_the_rows)
        fixed = {"single": single, "mix": self.mixes.best_mix(self.level, times_the_rows)}
        found = [self._fixed(kind, shares) for kind, shares in fixed.items() if shares is not None]
        if len(found) == 2 and self.merit(found[1]) <= self.merit(found[0]):
            found.pop()
        for sequence in self.real(times_the_rows):
            if step := sequence.best(times_the_rows):
                found.append(Pick(step.kind, step.score.estimate, step.cost.estimate, sequence=sequence, step=step))
        return found

    def pick(self, times_the_rows: float = 1.0) -> Pick:
        """Return the plan to use, or the one that more rows would justify if all estimates stayed as they are."""
        candidates = self.candidates(times_the_rows)
        if not candidates:
            alone = np.eye(len(self.priced.systems))
            return replace(self._fixed("single", alone[self.goal.meanwhile(self.priced, self.alpha)]), meets_goal=False)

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
        if pick.sequence is None:
            return min(self.alpha, 2 * self.level)
        return min(_LEARNED_SHARE * self.alpha, 2 * pick.sequence.level)

    def merit(self, pick: Pick) -> float:
        """Return how good the plan is, if it meets the goal."""
        return self.goal.merit(pick.score, pick.cost)

    def best_merit(self) -> float:
        """Return the merit of the best plan that is shown to meet the goal."""
        return max(map(self.merit, self.candidates()), default=-math.inf)

    def _is_clearly_better(self, pick: Pick, other: Pick) -> bool:
        return self.merit(pick) > self.merit(other) + self.goal.least_step(self.priced)

    def _fixed(self, kind: str, shares: Floats) -> Pick:
        return Pick(
            kind, float(self.priced.mean_scores @ shares), float(self.priced.mean_costs @ shares), shares=shares
        )


def select(priced: PricedSystems, goal: Goal, learners: Sequence[Learner], alpha: float) -> Selection:
    """Judge the fixed plans, and then each learner's.

    The promise is one-sided, and all of `alpha` goes to that side. It is split between the systems whose luck could
    make a plan seem to meet the goal (Bonferroni): those that could join a mix near the chosen spend, or those that
    could pass alone. For learned plans it is split between the learners, and between the goal and its limits, each of
    which they are tuned to.
    """
    mixes = Mixes(priced, goal)
    lax = Selection(priced, goal, mixes, alpha, level=alpha)
    strict = replace(lax, level=alpha / len(priced.allowed))
    pairs = contenders(priced, lax.pick().cost, alpha) - 1
    fixed = replace(lax, level=alpha / max(pairs, mixes.in_doubt(alpha, strict.best_merit()), 1))
    to_beat = fixed.best_merit()
    promises = 1 + len(goal.limits) + (goal.segments is not None)
    learning = sum(each.kind != "mix" for each in learners)
    signals = [None if each.kind == "mix" else each.signal(2 * alpha / learning) for each in learners]
    level = _LEARNED_SHARE * alpha / promises / max(sum(map(_is_real, signals)), 1)
    sequences = [FixedSequenceTest(each, priced, goal, alpha=alpha, level=level, to_beat=to_beat) for each in learners]
    return replace(fixed, sequences=sequences, signals=signals)


def _is_real(signal: Estimate | None, times_the_rows: float = 1.0) -> bool:
    return signal is None or signal.estimate > (signal.estimate - signal.ci[0]) / math.sqrt(times_the_rows)
