"""`snrfloor.evaluate`: reads new scored rows, and holds a router to its promise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...analyses.checks.new_rows import request_drift
from ...analyses.checks.stage import check_scores
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.features.fitted_rows import ScoredRows
from ...core.amounts import change_between
from ...core.cautions import Caution, from_sample, messages
from ...core.commands import command_line, typed_files
from ...core.errors import InputError
from ...core.plans import Outcomes, outcomes
from ...core.records import Estimate
from ...core.rewards import LEAST_ROWS
from ...core.scores import BASE, COSTLY, ScoreTable, two_columns
from ...core.settings import takes_settings
from ...core.storage import PathLike
from ...core.verdict import Verdict
from ...serving.loading import load_router
from ...serving.ranker import Ranker
from ...serving.router import Router
from ...serving.rules import Mix
from ..pipeline import Study, provenance_of
from .promises import Performance
from .ranked import RankerEvaluation, evaluate_ranker
from .reading import RouterPlanner, UnscoredCalls, as_judged, new_rows, systems_to_read
from .result import CallShare, Evaluation, Rivalry
from .rivals import plan_in_column, rivalry
from .settings import EvaluateSettings
from .verdict import Sample, on_fitted_rows, promise_verdict, unless_trusted, without_verdict

#: The share of alpha at which rows past --up-to are tested.
_PAST_THE_LIMIT = 0.002


@takes_settings(EvaluateSettings)
def evaluate(
    router: Router | Ranker | PathLike, data: Any, settings: EvaluateSettings
) -> Evaluation | RankerEvaluation:
    """Judge a router from `choose`, `audit` or `stability` on new scored rows: does it do what was promised?

    `router` is the object or its file. `data` is a table from `load_scores` or `simulate`, or a DataFrame or paths
    laid out like the rows that it was fitted on. The result's `holds` is False if the promise is shown to be broken,
    or if the rows cannot be judged.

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
    result: Evaluation | RankerEvaluation
    if isinstance(router, Ranker):
        result = evaluate_ranker(router, data, settings)
    else:
        result = _evaluate_router(router, name, data, settings)
    words = typed_files([given, *(data if isinstance(data, list | tuple) else [data])])
    if words is None or result.verdict.up_to is None or isinstance(settings.against, Router):
        return result
    command = command_line("evaluate", words, replace(settings, up_to=result.verdict.up_to))
    return replace(result, verdict=replace(result.verdict, command=command))


def _evaluate_router(router: Router, name: str, data: Any, settings: EvaluateSettings) -> Evaluation:
    rival, rival_name = (None, "") if settings.against is None else _loaded(settings.against, "the other router")
    if isinstance(rival, Ranker):
        raise InputError(
            f"{rival_name} ranks documents, and picks no system. Compare with a router from choose or audit."
        )
    routers = (router,) if rival is None else (router, rival)
    systems = systems_to_read(data, routers, settings)
    while True:
        try:
            table, cost_unit = new_rows(data, routers, systems, name, settings)
            as_read = settings
            if table.layout.get("cost_col") and (router.layout.get("price") or router.layout.get("prices")):
                as_read = replace(settings, cost_col=table.layout["cost_col"])  # a new fit should not go back to them
            return _Evaluation(settings.alpha, router, rival, rival_name, cost_unit, as_read).run(table)
        except UnscoredCalls as calls:  # a learned router may pick a system that it never did on the fitted rows
            if set(calls.systems) <= set(systems):
                raise calls.refusal() from None
            systems = list(dict.fromkeys([*systems, *calls.systems]))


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

    def run(self, table: ScoreTable) -> Evaluation:
        """Return the result, which holds only if these rows can be judged."""
        up_to = self.settings.up_to
        if up_to is not None and table.n > up_to and table.streamed is None:
            return self._run_to_limit(table, up_to)
        Sample(table.n, "examples", up_to).check_within_limit()
        fitted = on_fitted_rows(self.router, self._scored_rows(table), table.notes.sources)
        table.notes.add(fitted)
        result = super().run(table)
        if result.holds and not table.lower_is_better and _is_all_zero(table):
            return without_verdict(result, "No verdict: every score is 0. Check the scoring, and which column is read.")
        cautions = result.cautions
        if table.at_worst is not None and self.analyse(table.at_worst).holds:  # the failed calls do not break it
            cautions = tuple(each for each in cautions if each.code != "scoring" or each in table.notes.cautions)
        return unless_trusted(result, fitted, cautions)

    def _run_to_limit(self, table: ScoreTable, up_to: int) -> Evaluation:
        """Judge the first rows, for which the error rates hold. Later ones can only break the promise, and clearly."""
        later = table.each_way(lambda own: own.take(np.arange(min(up_to, len(own)), len(own))))
        if len(later) >= LEAST_ROWS:
            settings = replace(self.settings, up_to=None, alpha=self.alpha * _PAST_THE_LIMIT)
            design = later.design and replace(later.design, alpha=later.design.alpha * _PAST_THE_LIMIT)
            later = replace(later, design=design, notes=table.notes.copy())
            later.notes.remark(f"These figures are of the {len(later):,} examples after the {up_to:,} of --up-to.")
            result = replace(self, alpha=settings.alpha, settings=settings).run(later)
            if result.verdict.action == "broken":
                return result
        table.notes.remark(
            f"Only the first {up_to:,} of {len(table):,} examples give these figures, since the error rates hold up to "
            "the size that was named in advance. Judge the later ones as a new sample."
        )
        return self.run(table.each_way(lambda own: own.take(np.arange(min(up_to, len(own))))))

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
        return check_scores(table if len(table.systems) > 1 else _against_zero(table))

    def analyse(self, table: ScoreTable) -> Evaluation:
        router, promise = self.router, self.router.promise
        as_paid, table = table, as_judged(table, router)
        up_to = self.settings.up_to
        sample = Sample(table.n, "examples", up_to and max(up_to, table.n))  # failed calls may add some
        # An audit's fixed mix is as many random calls, even if the costly system is the worse.
        priced = PricedSystems(table, mixed_between=(BASE, COSTLY) if promise is None else ())
        planner = RouterPlanner(self.routers)
        ours, calls = table.following(planner)
        called = list(map(table.summary, calls))
        if isinstance(router.rule, Mix):
            ours = replace(ours, shares=np.array([each.mean for each in called]))
        found = Performance(router, priced, ours, self.level(table), sample.share_seen)
        if promise is None:
            checks = found.of_audit(called[COSTLY], is_priced=self.cost_unit != "calls")
        else:
            checks = found.of_choice(promise)
        against = self._against(found, as_paid)
        verdict = promise_verdict(checks, sample, _standings(found, against))

        places = planner.places(table)
        shares = [0.0 if at is None else called[at].mean for at in places]
        names = [own if at is None else table.systems[at] for own, at in zip(router.systems, places, strict=True)]
        # These rows are scored, so what they show stands however unlike the old ones they are.
        drift = [replace(caution, minor=True) for caution in request_drift(router, planner.requests(table), shares)]
        cautions = (*found.falls, *(map(from_sample, drift) if table.is_sample else drift))
        return Evaluation(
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

    def conclusion(self, result: Evaluation) -> str:
        return f"the verdict {result.verdict.action}"

    def withheld(self, result: Evaluation, verdict: Verdict) -> Evaluation:
        return without_verdict(result, verdict.summary, verdict.details)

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


def _is_all_zero(table: ScoreTable) -> bool:
    return all(table.summary(table.alone(at).score).size == 0 for at in range(len(table.systems)))


def _against_zero(table: ScoreTable) -> ScoreTable:
    """Return one system's scores as its effects over a system that scores zero, since the checks compare systems."""
    scores = two_columns(0.0, table.scores[:, 0])
    return replace(
        table, systems=("zero", *table.systems), scores=scores, relative=True, costs=None, signals=None, streamed=None
    )


def _standings(found: Performance, against: Rivalry | None) -> list[str]:
    """Return a sentence on how the plan compares at equal spend with a fixed mix, and with any rival."""
    gains = {"the best fixed mix": found.gain} if len(found.priced.systems) > 1 else {}
    gains |= {} if against is None else {against.name: against.gain}
    return [
        f"At equal spend it {_standing(gain)} {name}: {change_between(gain)} in score." for name, gain in gains.items()
    ]


def _standing(gain: Estimate) -> str:
    if gain.positive:
        return "beats"
    return "loses to" if gain.negative else "is not shown to differ from"
