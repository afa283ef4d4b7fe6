"""Choosing on a checked table: the goal, the fixed and the learned plans, the pick, and what more data would add."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from ...analyses.choosing.cascades import Cascades
from ...analyses.choosing.features import spread_of_new_rows
from ...analyses.choosing.fixed_sequence import FixedSequenceTest
from ...analyses.choosing.gap_recovered import GapRecovered, gap_recovered
from ...analyses.choosing.goals import Goal
from ...analyses.choosing.learned import Family, Split
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.routers import Routers
from ...analyses.choosing.selection import Pick, Selection, select
from ...analyses.choosing.standings import standings
from ...analyses.choosing.values import plan_value
from ...analyses.effects.mean import mean_cost, mean_score
from ...analyses.policies.views import View
from ...analyses.routing.family import why_untestable
from ...core.plans import outcomes
from ...core.records import Provenance
from ...core.scores import ScoreTable
from ...core.wording import rounded
from ...serving.rows import as_rows
from ...serving.rules import Cascade, Mix, PricedRouter, Rule
from .goal import about_the_budget, about_the_goal, goal_on
from .promise import promising_router
from .result import Choice, ChoiceResult, FrontierPoint, GoalAsked, Outlook
from .settings import ChooseSettings
from .verdict import VerdictWriter

#: The outlook is given for samples of this many times the size.
_LARGER_SAMPLES = (2, 4, 10, 30)
_FAR_LARGER_SAMPLES = (50, 100, 300, 1000)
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
        names = self.table.systems
        families, notes = self._families()
        selection = select(priced, goal, families, settings.alpha)
        pick = selection.pick()
        rule = self._rule(pick)
        choice = held_out = self._choice(selection, pick)
        if isinstance(rule, PricedRouter) and self.features is not None:  # the folds may have broken ties otherwise
            picks = rule.first_call(as_rows(self.table.features), self.features.matrix, len(names))
            choice = replace(choice, calls=self._by_name(picks.mean(axis=0)))
        others = [self._choice(selection, each) for each in selection.candidates() if each.kind != pick.kind]
        alternatives = tuple(sorted([choice, *others], key=lambda each: -each.cost.estimate))
        has_gained_nothing = not pick.meets_goal or list(choice.calls) == [names[goal.reference]]
        hoped = selection.unproven(pick) if has_gained_nothing else None
        unproven = None if hoped is None else self._choice(selection, hoped)
        more_data = self._outlooks(selection)
        remarks, cautions = about_the_budget(priced, goal)

        rivals = tuple(names[at] for at in goal.rivals)
        asked = GoalAsked(goal.name, goal.target, names[goal.reference], goal.lower_is_better, rivals)
        frontier = (
            *self._mix_frontier(),
            *(point for sequence in selection.sequences for point in self._learned_frontier(sequence)),
        )
        groups = None if priced.groups is None else int(priced.groups.max()) + 1
        verdict = VerdictWriter(
            goal=asked,
            volume=settings.volume,
            choice=choice,
            unproven=unproven,
            alternatives=alternatives,
            frontier=frontier,
            more_data=more_data,
            rows_per_group=len(self.table) / groups if groups and groups < len(self.table) else None,
            confidence=1 - self.provenance.settings["alpha"],
            about_the_goal=about_the_goal(priced, goal),
            n=len(self.table),
            design=self.table.design,
        ).verdict()
        return ChoiceResult(
            n=len(self.table),
            groups=groups,
            goal=asked,
            volume=settings.volume,
            verdict=verdict,
            warnings=(*remarks, *notes),
            cautions=tuple(cautions),
            choice=choice,
            unproven=unproven,
            alternatives=alternatives,
            systems=standings(priced, goal, settings.alpha, reference_was_named=settings.of is not None),
            frontier=frontier,
            more_data=more_data,
            gap_recovered=self._gap_recovered(families),
            provenance=self.provenance,
            router=promising_router(
                self.table, self.features, rule, asked, choice, verdict, self.provenance, held_out.calls
            ),
        )

    @cached_property
    def _priced(self) -> PricedSystems:
        return PricedSystems(self.table)

    @cached_property
    def _goal(self) -> Goal:
        return goal_on(self._priced, self.settings)

    @cached_property
    def _split(self) -> Split:
        return Split.of(self._priced, self.settings.seed)

    def _families(self) -> tuple[list[Family], list[str]]:
        """Return the kinds of learned plan that can be tried, and remarks on what cannot."""
        table = self.table
        notes: list[str] = []
        if self.features is None and table.confidences is None:
            return [], notes
        if reason := why_untestable(len(table), self._priced.groups):
            return [], [reason]
        families: list[Family] = []
        if self.features is not None:
            families.append(Routers(self._priced, self.features.matrix, self._split))
        if table.confidences is not None:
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
            **vars(
                plan_value(self._priced, self._goal.reference, outcomes(table, plan), selection.interval_level(pick))
            ),
            kind=pick.kind,
            meets_goal=pick.meets_goal,
            calls=self._by_name(calls, order),
            gain=None if pick.step is None else pick.step.gain,
        )

    def _outlooks(self, selection: Selection) -> tuple[Outlook, ...]:
        """Return what larger samples would justify. If none of them meets the goal, add the first that would."""
        found = [self._outlook(selection.pick(times), times) for times in _LARGER_SAMPLES]
        if not found[-1].meets_goal:
            further = (self._outlook(selection.pick(times), times) for times in _FAR_LARGER_SAMPLES)
            found.extend(islice((each for each in further if each.meets_goal), 1))
        return tuple(found)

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
            score = mean_score(self.table, mix.score, self.settings.alpha)
            cost = mean_cost(self.table, mix.cost, self.settings.alpha)
            points.append(FrontierPoint("mix", score, cost, gain=None, calls=self._by_name(shares)))
        return points

    def _learned_frontier(self, sequence: FixedSequenceTest) -> list[FrontierPoint]:
        distinct = {step.cost.estimate: step for step in sequence.steps}
        steps = [distinct[cost] for cost in sorted(distinct)]
        kind = sequence.family.kind
        sign = self.table.in_users_sign(1.0)
        return [
            FrontierPoint(kind, step.score.times(sign), step.cost, step.gain, self._by_name(step.calls))
            for step in steps
        ]

    def _by_name(self, calls: ArrayLike, order: ArrayLike | None = None) -> dict[str, float]:
        """Return the shares (k,) of the systems that are called, in this `order`, or else from the cheapest up."""
        shares = np.asarray(calls)
        places = np.argsort(self._priced.mean_costs, kind="stable") if order is None else np.asarray(order)
        return {self.table.systems[at]: round(float(shares[at]), 9) for at in places.tolist() if shares[at] > 0}

    def _gap_recovered(self, families: list[Family]) -> tuple[GapRecovered, ...]:
        if len(self.table.systems) != 2:
            return ()
        alpha = self.settings.alpha
        found = [
            gap_recovered(self._priced, each.kind, each.priority(), self._split.folds.labels, alpha)
            for each in families
        ]
        return tuple(each for each in found if each is not None)
