"""`snrfloor.evaluate`: reads new scored rows, and holds a router to its promise."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...adapters.own_code import is_reference, load
from ...adapters.scores.served import check_not_for_log, served_logs
from ...analyses.checks.new_rows import request_drift
from ...analyses.checks.stage import check_scores
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.features.fitted_rows import ScoredRows
from ...core.cautions import Caution, from_sample, messages
from ...core.commands import command_line, typed_files
from ...core.errors import InputError
from ...core.plans import Outcomes, outcomes
from ...core.scores import BASE, COSTLY, ScoreTable, two_columns
from ...core.settings import takes_settings
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ...serving.router import Router
from ...serving.rules import Mix
from ..own_routers import is_router
from ..pipeline import provenance_of
from .doubts import lost_costs, other_scale
from .own import evaluate_own
from .own_log import uncalled
from .promises import Performance
from .ranked import RankerEvaluation, evaluate_ranker
from .reading import RouterPlanner, UnscoredCalls, as_judged, new_rows, systems_to_read
from .result import CallShare, Evaluation, Rivalry
from .rivals import plan_in_column, rivalry
from .settings import EvaluateSettings
from .study import RouterStudy, standings
from .verdict import on_fitted_rows, promise_verdict, without_verdict
from .watch.entry import watch_logs
from .watch.result import Watch

_RESCALED = "No verdict: the promise was made about scores on another scale than these seem to have."


@takes_settings(EvaluateSettings)
def evaluate(router: Any, data: Any, settings: EvaluateSettings) -> Evaluation | RankerEvaluation | Watch:
    """Judge a router from `choose`, `audit` or `stability` on new scored rows: does it do what was promised?

    `router` is the object or its file. `data` is a table from `load_scores` or `simulate`, or a DataFrame or paths
    laid out like the rows that it was fitted on. The result's `holds` is False if the promise is shown to be broken,
    or if the rows cannot be judged.

    `data` may also be the logs that `router.wrap` wrote, with any `scores` that came later. Then it may be run as
    often as you like, and also finds a recent fall (docs/how-to/watching.md).

    The router may also be your own: anything with `decide` or `next_system`, or its "module:name". Then name the
    columns and the goal as in `choose`. Its requests have the features, and nothing else.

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


def run_evaluation(given: Any, data: Any, settings: EvaluateSettings) -> Evaluation | RankerEvaluation | Watch:
    """Return the evaluation of the router on `data`."""
    router, name = _loaded(given, "The router")
    result: Evaluation | RankerEvaluation
    rival, rival_name = (None, "") if settings.against is None else _loaded(settings.against, "the other router")
    if isinstance(rival, Ranker):
        raise InputError(
            f"{rival_name} ranks documents, and picks no system. Compare with a router from choose or audit."
        )
    logs = served_logs(data)
    if not logs:
        check_not_for_log(settings.scores, settings.since)
    elif not isinstance(router, Router):
        raise InputError(f"{name} did not write this log. Give the router.json that was served.")
    if not isinstance(router, Router | Ranker):
        result = evaluate_own(router, rival, rival_name, data, settings)
    elif named := [name for name in ("keep", "of", "quality", "spend") if getattr(settings, name) is not None]:
        raise InputError(f"{name} knows its own goal, and --{named[0]} is for a router of your own. Leave it out.")
    elif isinstance(router, Ranker):
        result = evaluate_ranker(router, data, settings)
    elif logs:
        return watch_logs(router, name, logs, settings)
    elif not isinstance(rival, Router | None):
        raise InputError("To compare your own router with a saved one, evaluate yours, with the other as --against.")
    else:
        result = _evaluate_router(router, name, rival, rival_name, data, settings)
    words = typed_files([given, *(data if isinstance(data, list | tuple) else [data])])
    if words is None or result.verdict.up_to is None or is_router(settings.against):
        return result
    command = command_line("evaluate", words, replace(settings, up_to=result.verdict.up_to))
    return replace(result, verdict=replace(result.verdict, command=command))


def _evaluate_router(
    router: Router, name: str, rival: Router | None, rival_name: str, data: Any, settings: EvaluateSettings
) -> Evaluation:
    routers = (router,) if rival is None else (router, rival)
    systems = systems_to_read(data, routers, settings)
    while True:
        try:
            table, cost_unit = new_rows(data, routers, systems, name, settings)
            as_read = settings
            if table.layout.get("cost_col") and (router.layout.get("price") or router.layout.get("prices")):
                as_read = replace(settings, cost_col=table.layout["cost_col"])  # a new fit should not go back to them
            if settings.cost is None and settings.price is None and settings.cost_col != "":
                table.notes.add(lost_costs(router, table, cost_unit))
            return _Evaluation(settings.alpha, as_read, router, rival, rival_name, cost_unit).run(table)
        except UnscoredCalls as calls:  # a learned router may pick a system that it never did on the fitted rows
            if set(calls.systems) <= set(systems):
                raise calls.refusal() from None
            systems = list(dict.fromkeys([*systems, *calls.systems]))


def _loaded(given: Any, name: str) -> tuple[Any, str]:
    """Return the router, and what messages call it."""
    if isinstance(given, str | os.PathLike):
        if not is_reference(str(given)) or os.path.exists(given):
            return load_router(given), str(given)
        given, name = load(str(given))[0], str(given)
    if not is_router(given):
        raise InputError(
            f"{name} is a {type(given).__name__}. Pass a router's file, or an object with decide or next_system."
        )
    return given, name


@dataclass(frozen=True, eq=False)
class _Evaluation(RouterStudy):
    router: Router
    rival: Router | None
    rival_name: str
    cost_unit: str

    @property
    def routers(self) -> tuple[Router, ...]:
        return (self.router,) if self.rival is None else (self.router, self.rival)

    def on_fitted_rows(self, table: ScoreTable) -> list[Caution]:
        return on_fitted_rows(self.router, self._scored_rows(table), table.notes.sources)

    @property
    def knows_old_scores(self) -> bool:
        return self.router.promise is not None or self.router.profile.mean_scores.size > 0

    def _scored_rows(self, table: ScoreTable) -> ScoredRows | None:
        """Return the rows as the router's sketch of its own has them, if they have the systems for that."""
        router, sketch = self.router, self.router.fitted_rows
        if sketch is None or not (router.promise is None or set(sketch.systems) <= set(table.systems)):
            return None
        systems = table.systems if router.promise is None else sketch.systems
        return ScoredRows.of_table(as_judged(table, router), systems, table.layout.get("id"))

    def check(self, table: ScoreTable) -> tuple[Caution, ...]:
        """A rival's columns are not the router's own features, and may well give away the scores."""
        own = [name for name in table.extra if name in self.router.needs]
        table = replace(as_judged(table, self.router), extra=table.extra[own])
        if partial := uncalled(table):
            table = table.without_call_columns().of_systems(
                [at for at in range(len(table.systems)) if at not in partial]
            )
        return check_scores(table if len(table.systems) > 1 else _against_zero(table))

    def analyse(self, table: ScoreTable) -> Evaluation:
        router, promise = self.router, self.router.promise
        as_paid, table = table, as_judged(table, router)
        sample = self.sample(table)
        # An audit's fixed mix is as many random calls, even if the costly system is the worse.
        priced = PricedSystems(table, mixed_between=(BASE, COSTLY) if promise is None else (), excluded=uncalled(table))
        planner = RouterPlanner(self.routers)
        ours, calls = table.following(planner)
        called = list(map(table.summary, calls))
        if isinstance(router.rule, Mix):
            ours = replace(ours, shares=np.array([each.mean for each in called]))
        ours = self.with_failures(ours, table)
        found = Performance(priced, ours, self.level(table), sample.share_seen, router)
        if promise is None:
            checks = found.of_audit(called[COSTLY], is_priced=self.cost_unit != "calls")
        else:
            checks = found.of_choice(promise)
        against = self._against(found, as_paid)
        verdict = promise_verdict(checks, sample, standings(found, against))

        places = planner.places(table)
        shares = [0.0 if at is None else called[at].mean for at in places]
        names = [own if at is None else table.systems[at] for own, at in zip(router.systems, places, strict=True)]
        # These rows are scored, so what they show stands however unlike the old ones they are.
        drift = [replace(caution, minor=True) for caution in request_drift(router, planner.requests(table), shares)]
        rescaled = list(other_scale(found))
        cautions = (*rescaled, *found.falls, *(map(from_sample, drift) if table.is_sample else drift))
        result = Evaluation(
            **vars(found.value),
            n=table.n,
            groups=None if called[0].units == table.n else called[0].units,
            holds=verdict.action != "broken",
            verdict=verdict,
            warnings=messages(cautions),
            cautions=cautions,
            reference=table.systems[found.goal.reference],
            cost_unit=self.cost_unit,
            gain=found.gain,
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
        return without_verdict(result, _RESCALED) if rescaled else result

    def _against(self, found: Performance, as_paid: ScoreTable) -> Rivalry | None:
        table = found.priced.table
        if self.rival is not None:
            theirs, _ = as_paid.following(RouterPlanner(self.routers, for_rival=True))
            if self.router.promise is None:  # a cascade pays for both systems, so the base is taken off once
                theirs = Outcomes(theirs.score, theirs.cost - as_paid.alone(BASE).cost)
            return rivalry(found, theirs, self.rival_name)
        name = self.settings.against_col
        if name is None:
            return None
        plan = plan_in_column(found.priced, table.extra[name], table.summary(found.plan.cost).mean)
        return rivalry(found, outcomes(table, plan), name)


def _against_zero(table: ScoreTable) -> ScoreTable:
    """Return one system's scores as its effects over a system that scores zero, since the checks compare systems."""
    scores = two_columns(0.0, table.scores[:, 0])
    table = table.without_call_columns()
    return replace(table, systems=("zero", *table.systems), scores=scores, relative=True, costs=None, streamed=None)
