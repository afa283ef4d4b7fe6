"""The router of a chosen plan, with the promise that new rows are held to."""

from dataclasses import replace

import numpy as np

from ...analyses.choosing.goals import Goal
from ...analyses.choosing.limits import LatencyLimit
from ...analyses.features.fitted_rows import ScoredRows, sketch_of
from ...analyses.features.profile import training_profile
from ...analyses.policies.views import View
from ...core.arrays import Floats
from ...core.records import Provenance
from ...core.scores import ScoreTable
from ...core.verdict import Verdict
from ...serving.router import Promise, Router
from ...serving.rules import Rule
from ...serving.steps import Steps
from .result import Choice


def reads_features(rule: Rule) -> bool:
    return isinstance(rule, Steps) and bool(rule.predictor.intercepts.size)


def promising_router(
    table: ScoreTable,
    features: View | None,
    rule: Rule,
    goal: Goal,
    choice: Choice,
    verdict: Verdict,
    provenance: Provenance,
    held_out_calls: Floats,
) -> Router:
    """Return the router that follows `rule`, with what `evaluate` and `route` hold new rows to."""
    columns = features.columns if features and reads_features(rule) else ()
    score, cost, saving = (
        np.zeros(3) if value is None else np.array([value.estimate, *value.ci])
        for value in (choice.score, choice.cost, choice.saving)
    )
    calls = np.array([choice.calls.get(name, 0.0) for name in table.systems])
    p95 = next((each.p95 for each in goal.limits if isinstance(each, LatencyLimit)), None)
    promise = Promise(goal.name, goal.target, table.systems[goal.reference], score, cost, saving, calls, p95)
    if goal.segments is not None:
        promise = replace(promise, segments=goal.segments.column, segment_keep=goal.segments.keep)
    profile = training_profile(table, columns, budget=1.0, call_share=1.0)
    if any(column.projects for column in columns):
        profile = replace(profile, other_calls=held_out_calls)
    return Router(
        about={"policy": choice.kind, "verdict": str(verdict), "provenance": provenance.to_dict()},
        systems=table.systems,
        rule=rule,
        columns=columns,
        id_column=table.layout.get("id") or None,
        group_column=table.layout.get("group") or None,
        layout=table.layout,
        promise=promise,
        profile=profile,
        fitted_rows=sketch_of(ScoredRows.of_table(table, promise.concerns(table.systems))),
    )
