"""Judging a plan that `choose` saved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...adapters.streaming.choice import stream_if_large
from ...adapters.streaming.files import LargeInput
from ...adapters.streaming.scores import StreamedScores
from ...adapters.streaming.systems import stream_systems, systems_in
from ...adapters.systems.load import LoadedSystems
from ...adapters.systems.requests import SavedColumns, present_systems
from ...adapters.tables.files import Tabular
from ...analyses.checks.new_requests import request_drift
from ...analyses.choosing.goals import GOALS
from ...analyses.choosing.learned import plan_of
from ...analyses.choosing.market import ColumnMarket
from ...analyses.choosing.values import PlanValue
from ...core.amounts import change_between, dollars_between, percent_between, score_between
from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.plans import Plan
from ...core.records import Estimate
from ...core.score_columns import OutcomeValues, PlanColumns, ScoreColumns
from ...core.scores import ScoreTable
from ...serving.chooser import Chooser
from ...serving.router import Router
from ...serving.rules import Cascade, Mix
from ..choose.result import GoalAsked
from ..choose.verdict import goal_in_words
from ..designs.loading import systems_of
from .result import Check
from .settings import EvaluateSettings
from .streamed import keeping_plans
from .trial import Trial, features_of, status

#: A saving may fall short of the lower end of its promised interval by this share of the reference's cost.
_SAVING_SLACK = 0.01


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenTrial(Trial):
    """New rows for the `router`. They need only the systems that it calls, and its reference."""

    router: Chooser

    def plan(self, router: Router | Chooser) -> Plan:
        return _plan_on(self.table, router)

    def checks(
        self, plan: PlanColumns, ours: OutcomeValues, value: PlanValue, gain: Estimate, alpha: float
    ) -> list[Check]:
        goal = self.goal
        promise = self.router.promise
        if goal.name == "worth":
            if isinstance(self.router.rule, Mix):
                return []
            return [Check("beat a fixed mix", change_between(gain), status(gain), gain)]
        in_words = goal_in_words(GoalAsked(goal.name, goal.target, promise.reference, goal.lower_is_better))
        columns = self.market.columns
        state = status(goal.margin_beside(ours, columns.alone(goal.reference), columns.score_range, alpha))
        if goal.name == "spend":
            checks = [Check(in_words, dollars_between(value.cost), state, value.cost, goal.target)]
        elif goal.name == "keep" and value.kept is not None:
            checks = [Check(in_words, percent_between(value.kept), state, value.kept, goal.target, is_share=True)]
        else:
            least = goal.target if goal.name == "quality" else math.nan  # no share of a score below zero can be drawn
            checks = [Check(in_words, score_between(value.score), state, value.score, least)]

        least_saving = promise.saving[1] - _SAVING_SLACK
        if goal.name != "spend" and value.saving is not None and least_saving > 0:
            low, high = (end - least_saving for end in value.saving.ci)
            about = f"save about {promise.saving[0]:.0%} of {promise.reference}'s cost"
            state = status(replace(value.saving, ci=(low, high)))
            checks.append(Check(about, percent_between(value.saving), state, value.saving, least_saving, is_share=True))
        return checks

    def drift(self, plan: PlanColumns) -> list[Caution]:
        table = self.table
        shares = {name: calls.mean for name, calls in zip(table.systems, plan.calls, strict=True)}
        calls: Floats = np.array([shares.get(name, 0.0) for name in self.router.systems])
        return list(request_drift(self.router, table.extra.reset_index(drop=True).reindex(range(len(table))), calls))

    @property
    def expected_calls(self) -> Sequence[float | None]:
        promised = dict(zip(self.router.systems, self.router.promise.calls.tolist(), strict=True))
        return [promised[name] for name in self.table.systems]

    @property
    def promised(self) -> dict[str, tuple[float, ...]]:
        return {name: tuple(getattr(self.router.promise, name).tolist()) for name in ("score", "cost", "saving")}


def _plan_on(table: ScoreTable, router: Router | Chooser) -> Plan:
    if not isinstance(router, Chooser):
        raise InputError("One router is from choose and the other from audit. Compare two of a kind.")
    places = [table.systems.index(name) if name in table.systems else None for name in router.systems]
    moves = np.array([np.arange(len(table.systems)) == place for place in places], dtype=np.float64)
    in_its_order = ScoreTable(
        systems=router.systems,
        scores=table.scores @ moves.T,
        signals=None if table.signals is None else table.signals[:, [place or 0 for place in places]],
        features=table.extra,
        arrival=table.arrival,
    )
    plan = plan_of(router.rule, in_its_order, router.columns)
    used = zip(router.systems, plan.calls.T, strict=True)
    if lacking := [name for name, calls in used if calls.any() and name not in table.systems]:
        raise InputError(f"The plan calls {listing(lacking)}, which these rows have no scores for. Add them.")
    return Plan(answers=plan.answers @ moves, calls=plan.calls @ moves)


def chosen_trial(
    router: Chooser,
    name: str,
    data: Tabular,
    settings: EvaluateSettings,
    *,
    rival: Router | Chooser | None,
    wanted: Sequence[str],
) -> ChosenTrial:
    """Read `data` in the router's layout, with the `wanted` columns, and any confidence that a cascade needs."""
    cascades = [each for each in (router, rival) if isinstance(each, Chooser) and isinstance(each.rule, Cascade)]
    columns = SavedColumns.of(
        router.layout,
        name,
        wanted=wanted,
        confidence=cascades[0].layout.get("confidence") if cascades else None,
        examples=settings.examples,
        drop=settings.drop,
        encoding=settings.encoding,
        **settings.design,
    )
    if columns.is_partial:
        columns = replace(columns, system=columns.system or "system", **features_of(router))

    def stream(large: LargeInput) -> StreamedScores:
        asked = keeping_plans(router, rival, _plan_on, settings)
        return stream_systems(large, _with_systems(columns, systems_in(large, columns), router), asked)

    streamed = stream_if_large(data, stream)
    loaded: LoadedSystems | StreamedScores
    if streamed is None:
        columns = _with_systems(columns, present_systems(data, columns), router)
        loaded = systems_of(data, columns, settings.alpha)
        table = replace(loaded.table, systems=tuple(columns.systems))
        scores = ScoreColumns.of(table)
        lower_is_better = loaded.columns.lower_is_better
    else:
        loaded = streamed
        table = streamed.sample
        scores = streamed.columns
        lower_is_better = streamed.lower_is_better
    promise = router.promise
    goal = GOALS[promise.goal](promise.target, table.systems.index(promise.reference), lower_is_better)
    return ChosenTrial(
        router=router,
        table=table,
        market=ColumnMarket(scores),
        streamed=streamed,
        goal=goal,
        cost_unit="dollars",
        sources=loaded.sources,
        warnings=loaded.warnings,
        cautions=loaded.cautions,
        dropped=loaded.dropped,
        design=loaded.design,
    )


def _with_systems(columns: SavedColumns, present: Sequence[str], router: Chooser) -> SavedColumns:
    """Return the options that read the systems that are `present`, or refuse if those cannot judge the router."""
    reference = router.promise.reference
    if reference not in present or len(present) < 2:
        raise InputError(
            f"The new rows need the scores of the reference, {reference!r}, and of another of "
            f"{listing(router.systems)}. They have {listing(present) or 'none'}. Lay them out as the plan's file was."
        )
    return replace(columns, systems=present)
