"""Choosing on a checked table: the goal, the fixed and the learned plans, the pick, and what more data would add."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...analyses.choosing.backward import MOST_STEPS
from ...analyses.choosing.breakdown import Segment, categories, p95_latency, segments
from ...analyses.choosing.features import spread_of_new_rows
from ...analyses.choosing.fixed_sequence import FixedSequenceTest
from ...analyses.choosing.gap_recovered import GapRecovered, gap_recovered
from ...analyses.choosing.goals import Goal, least_limit
from ...analyses.choosing.limits import SegmentFloor
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.selection import Pick, Selection, select
from ...analyses.choosing.standings import standings
from ...analyses.choosing.values import plan_value
from ...analyses.effects.mean import mean_cost, mean_score
from ...analyses.policies.base import Policy
from ...analyses.policies.views import View
from ...analyses.routing.family import why_untestable
from ...core.arrays import Floats
from ...core.plans import Outcomes, Plan, outcomes
from ...core.records import Provenance
from ...core.scores import CONFIDENCE, ScoreTable
from ...core.verdict import Verdict
from ...core.wording import rounded
from ...serving.rows import as_rows
from ...serving.rules import Mix, Rule
from ...serving.signals.signal import ordered
from ...serving.steps import Decision, Predictor, Steps
from .goal import about_the_budget, about_the_goal, allowed_systems, goal_on
from .learners import learners, readable_signals
from .limits import harm_floor, latency_unit, limit_costs, segment_cautions
from .promise import promising_router
from .result import Choice, ChoiceResult, FrontierPoint, GoalAsked, LearnerTried, Outlook
from .settings import ChooseSettings
from .verdict import verdict_on

#: The outlook is given for samples of this many times the size.
_LARGER_SAMPLES = (2, 4, 10, 30)
_FAR_LARGER_SAMPLES = (50, 100, 300, 1000)
#: The frontier of fixed mixes has this many points from one system to the next, or more to reach this many in all.
_POINTS_BETWEEN_SYSTEMS = 4
_LEAST_MIXES = 20
_NOT_STORABLE = (
    "The plan uses your own regressor, which a file cannot hold. Use the result's router in Python, or choose without "
    "--policies to get one that can be saved."
)


@dataclass(frozen=True, eq=False)
class ChoiceAnalysis:
    """A table of priced systems, and what is asked of it."""

    table: ScoreTable
    features: View | None
    policies: Mapping[str, Policy]
    settings: ChooseSettings
    provenance: Provenance

    def run(self) -> ChoiceResult:
        """Return the whole result, without the cautions that its checks gave."""
        table, priced, goal, settings = self.table, self._priced, self._goal, self.settings
        names = table.systems
        selection = self._selection(priced, goal)
        pick, rule, held_out = self._saved_plan(selection)
        choice = self._choice(selection, pick, held_out)
        if pick.step is not None and isinstance(rule, Steps):  # the folds' plans differ a little from the saved one
            choice = replace(choice, kind=rule.kind, **self._calls(self._on_fitted_rows(rule)))
        floor = harm_floor(choice)
        choice = replace(choice, segments=self._segments(self._outcomes(pick, held_out), floor))

        others = {each.kind: each for each in sorted(selection.candidates(), key=selection.merit)}
        alternatives = [self._choice(selection, each) for kind, each in others.items() if kind != pick.kind]
        has_gained_nothing = not pick.meets_goal or list(choice.calls) == [names[goal.reference]]
        hoped = selection.unproven(pick) if has_gained_nothing else None
        remarks, cautions = about_the_budget(priced, goal)
        drawn = pick.sequence or max(selection.sequences, key=_mean_gain, default=None)
        rivals = tuple(names[at] for at in goal.rivals)
        is_agreement = bool(table.layout.get("agree_with"))
        result = ChoiceResult(
            n=len(table),
            groups=None if priced.groups is None else int(priced.groups.max()) + 1,
            goal=GoalAsked(goal.name, goal.target, names[goal.reference], goal.lower_is_better, rivals, is_agreement),
            volume=settings.volume,
            verdict=Verdict("none", "", ()),
            warnings=(*remarks, *self._about_learning(), *([] if rule.storable else [_NOT_STORABLE])),
            cautions=(*cautions, *(segment_cautions(choice.segments, floor) if pick.meets_goal else ())),
            choice=choice,
            unproven=None if hoped is None else self._choice(selection, hoped),
            alternatives=tuple(sorted([choice, *alternatives], key=lambda each: -each.cost.estimate)),
            systems=standings(priced, goal, settings.alpha, reference_was_named=bool(settings.of) or is_agreement),
            frontier=(*self._mix_frontier(), *([] if drawn is None else self._learned_frontier(drawn))),
            limits=limit_costs(priced, goal, pick, lambda *easier: self._selection(*easier).pick()),
            learners=self._learners_tried(selection, pick),
            latency_unit=latency_unit(table),
            more_data=self._outlooks(selection),
            gap_recovered=self._gap_recovered(selection),
            provenance=self.provenance,
            design=table.design,
            router=None,
        )
        verdict = verdict_on(result, about_the_goal(priced, goal), tried=self._kinds_tried(selection))
        calls = held_out.calls.mean(axis=0)
        router = promising_router(table, self.features, rule, goal, choice, verdict, self.provenance, calls)
        return replace(result, verdict=verdict, router=router)

    @cached_property
    def _priced(self) -> PricedSystems:
        return allowed_systems(self.table, self.settings)

    @cached_property
    def _goal(self) -> Goal:
        return goal_on(self._priced, self.settings)

    @cached_property
    def _signals(self) -> tuple[str, ...]:
        """The signals that a plan may read, and that vary for some system."""
        names = readable_signals(self.table, self.settings)
        return tuple(name for name in names if np.ptp(ordered(self.table.signals[name]), axis=0).any())

    @cached_property
    def _why_untestable(self) -> str | None:
        return why_untestable(len(self.table), self._priced.groups)

    def _selection(self, priced: PricedSystems, goal: Goal) -> Selection:
        can_learn = not self._why_untestable and len(priced.allowed) > 1
        tried = (
            learners(priced, goal, self.features, self._signals, self.policies, self.settings.seed) if can_learn else []
        )
        return select(priced, goal, tried, self.settings.alpha)

    def _about_learning(self) -> list[str]:
        """Return remarks on what was offered to learn from, and could not be used."""
        offered = readable_signals(self.table, self.settings)
        if self._why_untestable:
            return [self._why_untestable] if offered or self.features is not None else []
        if offered and not self._signals:
            return [f"No cascade was tried, since no system has a {' or '.join(offered)} that varies."]
        return []

    def _kinds_tried(self, selection: Selection) -> list[str]:
        if not selection.sequences:
            return []
        return [kind for kind, given in (("router", self.features), ("cascade", self._signals)) if given]

    def _saved_plan(self, selection: Selection) -> tuple[Pick, Rule, Plan]:
        """Return the best pick whose rule bears it out on the fitted rows, with that rule and its held-out plan.

        The rule has to meet the goal and the limits by its estimates. If it protects more than the folds' plans did,
        it is no longer the plan that was tested, and has to pass the whole test again.
        """
        priced, goal = self._priced, self._goal
        while True:
            pick = selection.pick()
            if pick.sequence is None or pick.step is None:
                return pick, self._fixed_rule(pick), pick.plan(priced)
            rule = self._learned_rule(pick)
            protected = rule.protected if rule.segment else None
            held_out = pick.plan(priced, protected)
            is_as_tested = protected is None or np.array_equal(protected, np.asarray(pick.step.protected))
            plans = [self._on_fitted_rows(rule), *([] if is_as_tested else [held_out])]
            margins = [own for plan in plans for own in goal.margins(priced, outcomes(self.table, plan), protected)]
            if least_limit(margins, pick.sequence.level, math.inf if is_as_tested else 1.0) >= 0:
                return pick, rule, held_out
            pick.sequence.refute(pick.step, margins)

    def _fixed_rule(self, pick: Pick) -> Rule:
        """Return the mix. Under a floor for segments, it leaves any that it was not tested on to the fallback."""
        assert pick.shares is not None
        floor = self._goal.segments
        if floor is None or not pick.meets_goal or pick.shares[floor.fallback(self._priced)] == 1:
            return Mix(pick.shares)
        used = np.flatnonzero(pick.shares)
        first = Decision(used[:0], used, np.eye(len(used))[:, None], np.empty(0))
        return self._protecting(Steps(Predictor(), pick.shares[used], (first,)), floor, np.zeros(len(floor.names)))

    def _protecting(self, rule: Steps, floor: SegmentFloor, protected: Floats) -> Steps:
        fallback = np.array([floor.fallback(self._priced)])
        return replace(rule, segment=floor.column, segments=floor.names, protected=protected, fallback=fallback)

    def _learned_rule(self, pick: Pick) -> Steps:
        assert pick.sequence is not None
        assert pick.step is not None
        learner = pick.sequence.learner
        spread: Floats | float = 1.0
        if self.features is not None and learner.predictions is not None:
            spread = spread_of_new_rows(learner.search.priced, self.features, learner.deals[0])
        rule = learner.final(pick.step.spend, pick.sequence.level, spread, is_budget=self._goal.name == "spend")
        floor, protected = self._goal.segments, pick.step.protected
        if floor is None or protected is None:
            return rule
        # A rule that learns from the segments may send a whole one where no fold sent it, so it is checked as well.
        fitted = outcomes(self.table, self._on_fitted_rows(rule))
        needed = floor.least_protection(self._priced, fitted, pick.sequence.level)
        return self._protecting(rule, floor, np.maximum(protected, needed))

    def _on_fitted_rows(self, rule: Steps) -> Plan:
        table = self.table
        features = rule.summarised(np.empty((len(table), 0)) if self.features is None else self.features.matrix)
        rows = as_rows(table.features.reindex(range(len(table))))
        return rule.plan(rule.first_call(rows, features, len(table.systems)), features, table.signals)

    def _outcomes(self, pick: Pick, plan: Plan) -> Outcomes:
        return outcomes(self.table, plan) if pick.shares is None else self._priced.mixed(pick.shares)

    def _choice(self, selection: Selection, pick: Pick, plan: Plan | None = None) -> Choice:
        plan = plan or pick.plan(self._priced)
        level = selection.interval_level(pick)
        return Choice(
            **vars(plan_value(self._priced, self._goal.reference, outcomes(self.table, plan), level)),
            **self._calls(plan),
            kind=pick.kind,
            meets_goal=pick.meets_goal,
            gain=None if pick.step is None else pick.step.gain,
            p95=p95_latency(self._priced, plan, level),
        )

    def _calls(self, plan: Plan) -> dict[str, Any]:
        """Return a choice's `first_calls` and its `calls`, in the order of the step that a system usually has."""
        by_step = np.zeros((MOST_STEPS, len(self.table.systems)))
        for route, chances in plan.by_route.items():
            by_step[range(len(route)), route] += chances.mean()
        order = np.lexsort([self._priced.mean_costs, by_step.argmax(axis=0)])
        return {"calls": self._by_name(by_step.sum(axis=0), order), "first_calls": self._by_name(by_step[0], order)}

    def _segments(self, plan: Outcomes, harmed_below: float) -> tuple[Segment, ...]:
        goal = self._goal
        floors = [] if goal.segments is None else [replace(goal.segments, keep=min(goal.segments.keep, harmed_below))]
        for column in categories(self.table):
            if goal.segments is None or column.name != goal.segments.column:
                floors.append(SegmentFloor.of(column, harmed_below, goal.reference))
        return segments(self._priced, floors, plan, self.settings.alpha)

    def _learners_tried(self, selection: Selection, pick: Pick) -> tuple[LearnerTried, ...]:
        if len(selection.sequences) < 2:
            return ()
        found = []
        for sequence in selection.sequences:
            is_real = sequence in selection.real()
            step = sequence.best() if is_real else None
            figures = (
                (None, None) if step is None else (self.table.in_users_sign(step.score.estimate), step.cost.estimate)
            )
            found.append(LearnerTried(sequence.learner.label or "ridge", is_real, sequence is pick.sequence, *figures))
        return tuple(found)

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
        kind = "cascade" if any(step.kind == "cascade" for step in steps) else "router"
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

    def _gap_recovered(self, selection: Selection) -> tuple[GapRecovered, ...]:
        """Return how well predicted gains, and the cheaper of two systems' confidence, rank the examples."""
        if len(self.table.systems) != 2 or not selection.sequences:
            return ()
        learners = [each.learner for each in selection.sequences]
        predicting = next((each for each in learners if each.predictions is not None), None)
        priorities = {} if predicting is None else {"router": predicting.predicted_gains()}
        if CONFIDENCE in self._signals:
            cheaper = int(np.argmin(self._priced.mean_costs))
            priorities["cascade"] = ordered(self.table.signals[CONFIDENCE][:, cheaper]) * (1 if cheaper else -1)
        folds = learners[0].deals[0].labels
        found = [gap_recovered(self._priced, kind, own, folds, self.settings.alpha) for kind, own in priorities.items()]
        return tuple(each for each in found if each is not None)


def _mean_gain(sequence: FixedSequenceTest) -> float:
    return float(np.mean([step.gain.estimate for step in sequence.steps]))
