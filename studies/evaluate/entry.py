"""`snrfloor.evaluate`: reads new scored rows, and holds a router to its promise."""

from dataclasses import dataclass, replace
from typing import Any

from ...analyses.checks.new_rows import request_drift
from ...analyses.checks.stage import check_scores
from ...analyses.choosing.goals import GOALS, Goal, Worth
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.values import plan_value
from ...analyses.inference.intervals import mean_interval
from ...core.amounts import change_between
from ...core.cautions import Caution, from_sample, messages
from ...core.errors import InputError
from ...core.plans import Outcomes, outcomes
from ...core.records import Estimate
from ...core.scores import BASE, COSTLY, ScoreTable
from ...core.settings import takes_settings
from ...core.storage import PathLike
from ...core.verdict import Verdict
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ...serving.router import Router
from ...serving.rules import Mix
from ..pipeline import Study, provenance_of
from .promises import Performance, on_fitted_rows, promise_verdict
from .ranked import RankerEvaluation, evaluate_ranker
from .reading import RouterPlanner, as_judged, new_rows
from .result import CallShare, Evaluation, Rivalry
from .rivals import plan_in_column, rivalry
from .settings import EvaluateSettings


@takes_settings(EvaluateSettings)
def evaluate(
    router: Router | Ranker | PathLike, data: Any, settings: EvaluateSettings
) -> Evaluation | RankerEvaluation:
    """Judge a router from `choose`, `audit` or `stability` on new scored rows: does it do what was promised?

    `router` is the object or its file. `data` is a table from `load_scores` or `simulate`, or a DataFrame or paths
    laid out like the rows that it was fitted on. The result's `holds` is False only if the
    promise is shown to be broken.

    >>> import snrfloor
    >>> world = snrfloor.SystemWorld(n=1000, systems=3, features=1)
    >>> router = snrfloor.choose(snrfloor.simulate(world)[0], keep=0.9).router
    >>> new_rows = snrfloor.simulate(world, seed=1)[0].to_frame()
    >>> evaluate(router, new_rows).holds
    True
    >>> new_rows.loc[new_rows["system"] != "s2", "score"] *= 0.5
    >>> evaluate(router, new_rows).holds
    False
    """
    return run_evaluation(router, data, settings)


def run_evaluation(
    given: Router | Ranker | PathLike, data: Any, settings: EvaluateSettings
) -> Evaluation | RankerEvaluation:
    """Return the evaluation of the router on `data`."""
    router, name = _loaded(given, "The router")
    if isinstance(router, Ranker):
        return evaluate_ranker(router, data, settings)
    rival, rival_name = (None, "") if settings.against is None else _loaded(settings.against, "the other router")
    if isinstance(rival, Ranker):
        raise InputError(
            f"{rival_name} ranks documents, and picks no system. Compare with a router from choose or audit."
        )
    table, cost_unit = new_rows(data, [router] if rival is None else [router, rival], name, settings)
    table.notes.add(on_fitted_rows(router.about, table.notes.sources))
    return _Evaluation(settings.alpha, router, rival, rival_name, cost_unit, settings).run(table)


def _loaded(given: Router | Ranker | PathLike, name: str) -> tuple[Router | Ranker, str]:
    """Return the router, and what messages call it."""
    if isinstance(given, Router | Ranker):
        return given, name
    return load_router(given), str(given)


@dataclass(frozen=True, eq=False)
class _Evaluation(Study[Evaluation]):
    router: Router
    rival: Router | None
    rival_name: str
    cost_unit: str
    settings: EvaluateSettings

    @property
    def routers(self) -> tuple[Router, ...]:
        return (self.router,) if self.rival is None else (self.router, self.rival)

    def check(self, table: ScoreTable) -> tuple[Caution, ...]:
        """A rival's columns are not the router's own features, and may well give away the scores."""
        own = [name for name in table.extra if name in self.router.needs]
        return check_scores(replace(as_judged(table, self.router), extra=table.extra[own]))

    def analyse(self, table: ScoreTable) -> Evaluation:
        router = self.router
        as_paid, table = table, as_judged(table, router)
        promise = router.promise
        alpha = self.level(table)
        goal: Goal
        if promise is None:  # its fixed mix is as many random calls, even if the costly system is the worse
            priced = PricedSystems(table, mixed_between=(BASE, COSTLY))
            goal = Worth(1.0, COSTLY, table.lower_is_better)
        else:
            priced = PricedSystems(table)
            goal = GOALS[promise.goal](promise.target, table.systems.index(promise.reference), table.lower_is_better)

        planner = RouterPlanner(self.routers)
        ours, calls = table.following(planner)
        called = list(map(table.summary, calls))
        value = plan_value(priced, goal.reference, ours, alpha)
        gain = mean_interval(priced.over_best_mix(ours), priced.groups, alpha)
        found = Performance(priced, ours, value, gain, alpha)
        if promise is None:
            checks = found.of_audit(router.profile, called[COSTLY], is_priced=self.cost_unit != "calls")
        else:
            checks = found.of_choice(promise, goal, is_learned=not isinstance(router.rule, Mix))
        against = self._against(priced, as_paid, ours, alpha)

        places = planner.places(table)
        shares = [0.0 if at is None else called[at].mean for at in places]
        names = [own if at is None else table.systems[at] for own, at in zip(router.systems, places, strict=True)]
        # These rows are scored, so what they show stands however unlike the old ones they are.
        drift = [replace(caution, minor=True) for caution in request_drift(router, planner.requests(table), shares)]
        drift = list(map(from_sample, drift)) if table.is_sample else drift

        action, summary, details = promise_verdict(checks, f"{table.n:,} examples")
        details.append(f"At equal spend it {_standing(gain)} the best fixed mix: {change_between(gain)} in score.")
        if against is not None:
            details.append(
                f"At equal spend it {_standing(against.gain)} {against.name}: {change_between(against.gain)}."
            )
        return Evaluation(
            **vars(value),
            n=table.n,
            groups=None if called[0].units == table.n else called[0].units,
            holds=action != "broken",
            verdict=Verdict(action, summary, tuple(details)),
            warnings=messages(drift),
            cautions=tuple(drift),
            reference=table.systems[goal.reference],
            cost_unit=self.cost_unit,
            gain=gain,
            promised={}
            if promise is None
            else {part: tuple(getattr(promise, part).tolist()) for part in ("score", "cost", "saving")},
            checks=tuple(checks),
            calls=tuple(
                CallShare(*each) for each in zip(names, shares, router.expected_calls, strict=True) if any(each[1:])
            ),
            against=against,
            provenance=provenance_of(table, self.settings),
        )

    def conclusion(self, result: Evaluation) -> str:
        return f"the verdict {result.verdict.action}"

    def withheld(self, result: Evaluation, verdict: Verdict) -> Evaluation:
        checks = tuple(replace(check, status="open") for check in result.checks)
        return replace(result, verdict=replace(verdict, action="open"), checks=checks, holds=True)

    def _against(self, priced: PricedSystems, as_paid: ScoreTable, ours: Outcomes, alpha: float) -> Rivalry | None:
        table = priced.table
        if self.rival is not None:
            theirs, _ = as_paid.following(RouterPlanner(self.routers, for_rival=True))
            if self.router.promise is None:  # a cascade pays for both systems, so the base is taken off once
                theirs = Outcomes(theirs.score, theirs.cost - as_paid.alone(BASE).cost)
            return rivalry(priced, ours, theirs, self.rival_name, alpha)
        name = self.settings.against_col
        if name is None:
            return None
        plan = plan_in_column(priced, table.extra[name], table.summary(ours.cost).mean)
        return rivalry(priced, ours, outcomes(table, plan), name, alpha)


def _standing(gain: Estimate) -> str:
    if gain.positive:
        return "beats"
    return "loses to" if gain.negative else "is not shown to differ from"
