"""Judging a user's own router, which has no promise but the goal that they state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...adapters.scores.layout import Layout, Needs, given
from ...analyses.checks.stage import check_scores
from ...analyses.choosing.goals import Goal
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.selection import select
from ...analyses.choosing.values import plan_value, ratio
from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.plans import Plan, outcomes
from ...core.scores import ScoreTable
from ...serving.router import Router
from ..choose.goal import goal_on
from ..choose.settings import DEFAULT_KEEP, ChooseSettings
from ..own_routers import plan_of
from ..pipeline import load_table, provenance_of
from .promises import PlanOnRows, reaches
from .result import CallShare, Evaluation, FixedMix, Rivalry
from .rivals import plan_in_column, rivalry
from .settings import EvaluateSettings
from .study import RouterStudy, standings
from .verdict import promise_verdict

_GOALS = ("keep", "quality", "spend", "worth")
_UNKNOWN_ROWS = "Nothing shows which rows your router was fitted on. They would flatter it, so give it only new ones."


def evaluate_own(router: Any, rival: Any, rival_name: str, data: Any, settings: EvaluateSettings) -> Evaluation:
    """Return the evaluation of a user's router, beside any `rival`, on data that are read as `choose` reads them."""
    if settings.cost is not None:
        raise InputError("--cost is for a router from audit. Give your systems' costs with --price or --cost-col.")
    goal = ChooseSettings(alpha=settings.alpha, **{name: getattr(settings, name) for name in (*_GOALS, "of")})
    layout = Layout(**{name: value for name, value in settings.overrides.items() if name != "worth"})
    extra = [*(rival.needs if isinstance(rival, Router) else ()), *given(settings.against_col)]
    needs = Needs(command="snrfloor evaluate ROUTER", costs="required", fills_gaps=True, extra=extra)
    table = load_table(data, layout, needs, settings.alpha).each_way(lambda own: replace(own, costs_in_dollars=True))
    if all(getattr(settings, name) is None for name in _GOALS):
        table.notes.remark(f"No goal was given, so it is held to --keep {DEFAULT_KEEP}, the default of choose.")
    table.notes.remark(_UNKNOWN_ROWS)
    return _OwnStudy(settings.alpha, settings, router, rival, rival_name, goal).run(table)


@dataclass(frozen=True, eq=False)
class _OwnPlan(PlanOnRows):
    asked: ChooseSettings

    @cached_property
    def goal(self) -> Goal:
        return goal_on(self.priced, self.asked)

    @property
    def state(self) -> str:
        """It is kept against every system that may be the best, or broken against one, allowing for their number."""
        if reaches(self.margin) == "kept":
            return "kept"
        margins = self.goal.margins(self.priced, self.plan)
        alpha = self.alpha / (len(self.priced.systems) if len(margins) > 1 else 1)
        return "broken" if any(each.interval(alpha, self.share_seen).negative for each in margins) else "open"

    def fixed_mix(self) -> FixedMix | None:
        """Return the best fixed mix that is shown to meet the goal, and how much more than the router it saves."""
        priced, reference = self.priced, self.goal.reference
        pick = select(priced, self.goal, (), self.alpha).pick()
        if not pick.meets_goal or pick.shares is None:
            return None
        mix = priced.mixed(pick.shares)
        regret = ratio(
            self.plan.cost - mix.cost, priced.systems[reference].cost, priced.groups, self.alpha, self.share_seen
        )
        shares = zip(priced.table.systems, pick.shares.tolist(), strict=True)
        return FixedMix(
            **vars(plan_value(priced, reference, mix, self.alpha, share_seen=self.share_seen)),
            shares={name: share for name, share in shares if share},
            regret=regret if self.goal.name in ("keep", "quality") else None,
        )


@dataclass(frozen=True, eq=False)
class _OwnStudy(RouterStudy):
    router: Any
    rival: Any
    rival_name: str
    asked: ChooseSettings

    def check(self, table: ScoreTable) -> tuple[Caution, ...]:
        """A rival's columns are not the router's own features, and may well give away the scores."""
        return check_scores(replace(table, extra=pd.DataFrame()))

    def analyse(self, table: ScoreTable) -> Evaluation:
        sample = self.sample(table)
        plan = _plan(self.router, table, table.features)
        ours = outcomes(table, plan)
        if np.array_equal(plan.calls, plan.answers) and not np.ptp(plan.calls, axis=0).any():
            ours = replace(ours, shares=plan.calls[0])
        ours = self.with_failures(ours, table)
        found = _OwnPlan(PricedSystems(table), ours, self.level(table), sample.share_seen, self.asked)
        check = found.of_goal(found.state)
        against = self._against(found)
        verdict = promise_verdict([check], sample, standings(found, against))
        units = table.summary(ours.score).units
        shares = zip(table.systems, plan.calls.mean(axis=0).tolist(), strict=True)
        return Evaluation(
            **vars(found.value),
            n=table.n,
            groups=None if units == table.n else units,
            holds=verdict.action != "broken",
            verdict=verdict,
            warnings=(),
            cautions=(),
            reference=table.systems[found.goal.reference],
            cost_unit="dollars",
            gain=found.gain,
            promised={},
            checks=(check,),
            calls=tuple(CallShare(name, share, None) for name, share in shares if share),
            against=against,
            fixed_mix=found.fixed_mix(),
            provenance=provenance_of(table, self.settings),
        )

    def _against(self, found: _OwnPlan) -> Rivalry | None:
        table = found.priced.table
        if self.rival is not None:
            requests = table.extra if isinstance(self.rival, Router) else table.features
            return rivalry(found, outcomes(table, _plan(self.rival, table, requests)), self.rival_name)
        name = self.settings.against_col
        if name is None:
            return None
        plan = plan_in_column(found.priced, table.extra[name], float(found.plan.cost.mean()))
        return rivalry(found, outcomes(table, plan), name)


def _plan(router: Any, table: ScoreTable, requests: pd.DataFrame) -> Plan:
    try:
        return plan_of(router, table.systems, requests.reindex(range(len(table))), table.signals)
    except InputError:
        raise
    except Exception as error:
        columns = f"the columns {listing(requests.columns)}" if len(requests.columns) else "no columns"
        raise InputError(
            f"The router failed: {type(error).__name__}: {error}. Its requests have {columns}. Name any others that "
            "it reads with --features, --categorical or --text."
        ) from error
