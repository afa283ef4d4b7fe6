"""Choosing on a checked table: the goal, the fixed and the learned plans, the pick, and what more data would add."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...analyses.choosing.cascades import Cascades
from ...analyses.choosing.features import spread_of_new_rows
from ...analyses.choosing.fixed_sequence import FixedSequenceTest
from ...analyses.choosing.gap_recovered import GapRecovered, gap_recovered
from ...analyses.choosing.goals import GOALS, Goal, plan_value
from ...analyses.choosing.learned import Family, Split
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.routers import Routers
from ...analyses.choosing.selection import Pick, Selection, select
from ...analyses.choosing.standings import standings
from ...analyses.inference.intervals import mean_interval
from ...analyses.policies.views import View
from ...analyses.routing.family import why_untestable
from ...core.cells import matches
from ...core.errors import InputError, unknown
from ...core.plans import outcomes
from ...core.records import Provenance
from ...core.scores import ScoreTable
from ...core.wording import rounded
from ...serving.rules import Cascade, Mix, Rule
from .promise import promising_router
from .result import Choice, ChoiceResult, FrontierPoint, GoalAsked, Outlook
from .settings import ChooseSettings
from .verdict import VerdictWriter

#: The outlook is given for samples of this many times the size.
_LARGER_SAMPLES = (2, 4, 10, 30)
#: The frontier of fixed mixes has this many points from one system to the next, or more to reach this many in all.
_POINTS_BETWEEN_SYSTEMS = 4
_LEAST_MIXES = 20


@dataclass(frozen=True, eq=False)
class ChoiceAnalysis:
    """A table of priced systems, and what is asked of it."""

    table: ScoreTable
    features: View | None
    settings: ChooseSettings
    provenance: Provenance

    def run(self) -> ChoiceResult:
        """Return the whole result, without the cautions that its checks gave."""
        priced = self._priced
        goal = self._goal
        settings = self.settings
        families, notes = self._families()
        selection = select(priced, goal, families, settings.alpha)
        pick = selection.pick()
        rule = self._rule(pick)
        choice = self._choice(selection, pick)
        others = [self._choice(selection, each) for each in selection.candidates() if each.kind != pick.kind]
        alternatives = tuple(sorted([choice, *others], key=lambda each: -each.cost.estimate))
        more_data = tuple(self._outlook(selection.pick(times), times) for times in _LARGER_SAMPLES)

        asked = GoalAsked(goal.name, goal.target, self.table.systems[goal.reference], goal.lower_is_better)
        frontier = (
            *self._mix_frontier(),
            *(point for sequence in selection.sequences for point in self._learned_frontier(sequence)),
        )
        verdict = VerdictWriter(asked, settings.volume, choice, alternatives, frontier, more_data).verdict()
        return ChoiceResult(
            n=len(self.table),
            groups=None if priced.groups is None else int(priced.groups.max()) + 1,
            goal=asked,
            volume=settings.volume,
            verdict=verdict,
            warnings=tuple(notes),
            choice=choice,
            alternatives=alternatives,
            systems=standings(priced, goal, settings.alpha, reference_was_named=settings.of is not None),
            frontier=frontier,
            more_data=more_data,
            gap_recovered=self._gap_recovered(families),
            provenance=self.provenance,
            router=promising_router(self.table, self.features, rule, asked, choice, verdict, self.provenance),
        )

    @cached_property
    def _priced(self) -> PricedSystems:
        return PricedSystems(self.table)

    @cached_property
    def _goal(self) -> Goal:
        settings = self.settings
        name, target = settings.goal
        reference = self._priced.best
        if settings.of is not None:
            found = matches(list(self.table.systems), settings.of)
            if len(found) != 1:
                raise unknown("system", settings.of, self.table.systems)
            reference = found[0]
        score = self.table.in_users_sign(float(self._priced.mean_scores[reference]))
        if name == "keep" and score <= 0:
            raise InputError(
                f"{self.table.systems[reference]!r} has a mean score of {score:.3g}, and a share of that means "
                "nothing. Give the goal as --quality, --spend or --worth."
            )
        return GOALS[name](target, reference, self.table.lower_is_better)

    @cached_property
    def _split(self) -> Split:
        return Split.of(self._priced, self.settings.seed)

    def _families(self) -> tuple[list[Family], list[str]]:
        """Return the kinds of learned plan that can be tried, and remarks on what cannot."""
        table = self.table
        notes = []
        spend = self.settings.spend
        if spend is not None and spend > 10 * self._priced.mean_costs.max():
            notes.append(f"--spend is in dollars a request, and {spend:g} is far more than any system costs.")
        if self.features is None and table.signals is None:
            return [], notes
        if reason := why_untestable(len(table), self._priced.groups):
            return [], [*notes, reason]
        families: list[Family] = []
        if self.features is not None:
            families.append(Routers(self._priced, self.features.matrix, self._split))
        if table.signals is not None:
            cascades = Cascades(self._priced, self._split)
            if cascades.exist:
                families.append(cascades)
            else:
                notes.append("No cascade was tried, since no system that could go first has a confidence that varies.")
        return families, notes

    def _rule(self, pick: Pick) -> Rule:
        if pick.shares is not None:
            return Mix(pick.shares)
        assert pick.sequence is not None
        assert pick.step is not None
        family = pick.sequence.family
        if isinstance(family, Routers) and self.features is not None:
            return family.final(pick.step.spend, spread_of_new_rows(family, self.features))
        return family.final(pick.step.spend)

    def _choice(self, selection: Selection, pick: Pick) -> Choice:
        table = self.table
        plan = pick.plan(self._priced)
        calls = plan.calls.mean(axis=0)
        order = None
        rule = self._rule(pick) if pick.kind == "cascade" else None
        if isinstance(rule, Cascade):  # the folds may have had other steps
            calls = rule.on(table.confidences).calls.mean(axis=0)
            order = rule.steps
        return Choice(
            **vars(plan_value(self._priced, self._goal, outcomes(table, plan), selection.level(pick))),
            kind=pick.kind,
            meets_goal=pick.meets_goal,
            calls=self._by_name(calls, order),
            gain=None if pick.step is None else pick.step.gain,
        )

    def _outlook(self, pick: Pick, times_the_rows: int) -> Outlook:
        reference_cost = float(self._priced.mean_costs[self._goal.reference])
        return Outlook(
            more_rows=rounded(len(self.table) * (times_the_rows - 1)),
            kind=pick.kind,
            meets_goal=pick.meets_goal,
            score=self.table.in_users_sign(pick.score),
            saving=1 - pick.cost / reference_cost if reference_cost > 0 else None,
        )

    def _mix_frontier(self) -> list[FrontierPoint]:
        priced = self._priced
        corners = priced.mean_costs[priced.hull]
        stretches = len(corners) - 1
        between = max(_POINTS_BETWEEN_SYSTEMS, _LEAST_MIXES // max(stretches, 1))
        places = np.arange(stretches * between + 1) / between
        points = []
        for spend in np.interp(places, np.arange(len(corners)), corners):
            shares, _ = priced.best_mix(spend)
            mix = priced.mixed(shares)
            score, cost = (mean_interval(each, priced.groups, self.settings.alpha) for each in (mix.score, mix.cost))
            points.append(self._point(FrontierPoint("mix", score, cost, gain=None, calls=self._by_name(shares))))
        return points

    def _learned_frontier(self, sequence: FixedSequenceTest) -> list[FrontierPoint]:
        distinct = {step.cost.estimate: step for step in sequence.steps}
        steps = [distinct[cost] for cost in sorted(distinct)]
        kind = sequence.family.kind
        return [
            self._point(FrontierPoint(kind, step.score, step.cost, step.gain, self._by_name(step.calls)))
            for step in steps
        ]

    def _by_name(self, calls: ArrayLike, order: ArrayLike | None = None) -> dict[str, float]:
        """Return the shares (k,) of the systems that are called, in this `order`, or else from the cheapest up."""
        shares = np.asarray(calls)
        places = np.argsort(self._priced.mean_costs, kind="stable") if order is None else np.asarray(order)
        return {self.table.systems[at]: round(float(shares[at]), 9) for at in places.tolist() if shares[at] > 0}

    def _point(self, point: FrontierPoint) -> FrontierPoint:
        return replace(point, score=point.score.times(self.table.in_users_sign(1.0)))

    def _gap_recovered(self, families: list[Family]) -> tuple[GapRecovered, ...]:
        if len(self.table.systems) != 2:
            return ()
        alpha = self.settings.alpha
        found = [
            gap_recovered(self._priced, each.kind, each.priority(), self._split.folds.labels, alpha)
            for each in families
        ]
        return tuple(each for each in found if each is not None)
