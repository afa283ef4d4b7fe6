"""Judging a router or a gate that `audit` saved."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from ...adapters.rewards.columns import RewardColumns, RewardLayout
from ...adapters.rewards.load import Loaded
from ...adapters.streaming.choice import stream_if_large
from ...adapters.streaming.rewards import stream_rewards
from ...adapters.tables.files import Tabular
from ...analyses.checks.first_format import inferred_audited
from ...analyses.checks.new_rows import Samples, drift_cautions
from ...analyses.choosing.goals import Worth
from ...analyses.choosing.market import ColumnMarket
from ...analyses.choosing.values import PlanValue
from ...analyses.effects.comparisons import over_never
from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.plans import Plan, costly_where
from ...core.records import Estimate
from ...core.score_columns import OutcomeValues, PlanColumns, ScoreColumns
from ...core.scores import BASE, COSTLY, ScoreTable, two_columns
from ...core.settings import Names, Option, declared
from ...serving.audited import Audited
from ...serving.chooser import Chooser
from ...serving.router import Router
from ..audit.terms import Terms
from ..designs.loading import rewards_of
from .result import Check
from .settings import EvaluateSettings
from .streamed import keeping_plans
from .trial import Trial, features_of, status

#: A budget is broken only if the share of calls passes it by this part of it, and by more than chance.
_BUDGET_SLACK = 0.1


@dataclass(frozen=True, kw_only=True)
class _SavedRewardColumns(RewardColumns):
    wanted: Annotated[Names, Option("The columns that the routers read.")] = ()

    keeps_numbers = True

    @property
    def extra(self) -> tuple[str, ...]:
        return tuple(self.wanted)


@dataclass(frozen=True, eq=False)
class _Pair(ColumnMarket):
    """Two systems, whose fixed mix of equal spend is as many random calls, even if the costly one is the worse."""

    @cached_property
    def hull(self) -> list[int]:
        return [BASE, COSTLY]


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditedTrial(Trial):
    """New rows for the `router`, which promised to beat random calls and never calling, within its budget."""

    router: Router

    def plan(self, router: Router | Chooser) -> Plan:
        return _plan_on(self.table, router)

    def checks(
        self, plan: PlanColumns, ours: OutcomeValues, value: PlanValue, gain: Estimate, alpha: float
    ) -> list[Check]:
        columns = self.market.columns
        if self.cost_unit == "calls":
            columns = replace(columns, costs=None)
        vs_never = over_never(columns, plan.calls[COSTLY], alpha)
        terms = Terms.of(self.table, lower_is_better=self.goal.lower_is_better)
        checks = [
            Check("beat the same split at random", terms.gain(gain), status(gain), gain, is_share=terms.in_points),
            Check(
                f"beat {terms.base} alone", terms.gain(vs_never), status(vs_never), vs_never, is_share=terms.in_points
            ),
        ]
        budget = self._audited.budget
        if budget < 1:
            share = plan.calls[COSTLY].mean
            state = "kept"
            if share > (1 + _BUDGET_SLACK) * budget:
                state = "broken" if Samples(self._audited, len(columns)).differ(budget, share) else "open"
            promise = f"call {terms.costly} on about {budget:.0%} of requests at most"
            counted = Estimate(share, (share, share), se=0.0, p_value=0.0)
            checks.append(Check(promise, f"{share:.1%}", state, counted, budget, is_share=True))
        return checks

    def drift(self, plan: PlanColumns) -> list[Caution]:
        frame = self.table.extra
        return drift_cautions(self.router, frame, self.router.decisions(frame), self.router.unfamiliar_cells(frame))

    @property
    def expected_calls(self) -> Sequence[float | None]:
        share = self._audited.call_share
        return [None, None] if math.isnan(share) else [1 - share, share]

    @property
    def _audited(self) -> Audited:
        return self.router.audited or inferred_audited(self.router, 0)


def _plan_on(table: ScoreTable, router: Router | Chooser) -> Plan:
    if not isinstance(router, Router):
        raise InputError("One router is from audit and the other from choose. Compare two of a kind.")
    return costly_where(router.probability(table.extra))


def audited_trial(
    router: Router,
    name: str,
    data: Tabular,
    settings: EvaluateSettings,
    *,
    rival: Router | Chooser | None,
    wanted: Sequence[str],
) -> AuditedTrial:
    """Read `data` with the options that the audit had, and the `wanted` columns."""
    if settings.examples is not None:
        raise InputError(
            "--examples is for a plan from choose. An audit's router reads its columns beside the rewards."
        )
    saved = _saved_settings(router, name)
    layout: dict[str, Any] = {each.name: saved.get(each.name) for each in declared(RewardLayout)}
    if not any(layout[part] for part in ("base", "delta", "score")) and not _came_from_files(router):
        layout |= {"base": "base", "costly": "costly"}  # as a RewardTable's `to_frame` names them
    layout |= {"drop": settings.drop, "encoding": settings.encoding, **settings.design}
    columns = _SavedRewardColumns(**layout, cost_col=saved.get("cost_col"), wanted=wanted)
    if columns.is_partial:
        columns = replace(columns, **features_of(router))
    streamed = stream_if_large(
        data, lambda large: stream_rewards(large, columns, keeping_plans(router, rival, _plan_on, settings))
    )
    loaded = streamed or rewards_of(data, columns, settings.alpha)

    table = loaded.scores() if isinstance(loaded, Loaded) else loaded.sample
    scores = ScoreColumns.of(table) if streamed is None else streamed.columns
    cost_unit = "reward"
    if scores.costs is None or scores.costs[COSTLY].size == 0:
        cost = saved.get("cost")
        cost_unit = "reward" if cost else "calls"
        scores = scores.with_cost(cost or 1.0)
        table = replace(table, costs=two_columns(0, np.full(len(table), cost or 1.0)))
    return AuditedTrial(
        router=router,
        table=table,
        market=_Pair(scores),
        streamed=streamed,
        goal=Worth(1.0, COSTLY, loaded.lower_is_better),
        cost_unit=cost_unit,
        sources=loaded.sources,
        warnings=loaded.warnings,
        cautions=loaded.cautions,
        dropped=loaded.dropped,
        design=loaded.design,
    )


def _saved_settings(router: Router, name: str) -> Mapping[str, Any]:
    provenance = router.about.get("provenance")
    saved = provenance.get("settings") if isinstance(provenance, dict) else None
    if not isinstance(saved, dict) or not isinstance(saved.get("cost") or 0, int | float):
        raise InputError(f"{name} is damaged (it has lost its audit's settings), so it cannot be judged. Audit again.")
    return saved


def _came_from_files(router: Router) -> bool:
    return "RewardTable" not in str(router.about["provenance"].get("inputs"))
