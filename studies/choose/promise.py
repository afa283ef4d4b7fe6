"""The router of a chosen plan, with the promise that new rows are held to."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...analyses.features.fitted_rows import ScoredRows, sketch_of
from ...analyses.features.profile import training_profile
from ...analyses.policies.views import View
from ...core.records import Provenance
from ...core.scores import ScoreTable
from ...core.verdict import Verdict
from ...serving.router import Promise, Router
from ...serving.rules import Rule
from .result import Choice, GoalAsked


def promising_router(
    table: ScoreTable,
    features: View | None,
    rule: Rule,
    asked: GoalAsked,
    choice: Choice,
    verdict: Verdict,
    provenance: Provenance,
    held_out_calls: Mapping[str, float],
) -> Router:
    """Return the router that follows `rule`, with what `evaluate` and `route` hold new rows to."""
    columns = features.columns if features and choice.kind == "router" else ()
    score, cost, saving = (
        np.zeros(3) if value is None else np.array([value.estimate, *value.ci])
        for value in (choice.score, choice.cost, choice.saving)
    )
    calls = np.array([choice.calls.get(name, 0.0) for name in table.systems])
    promise = Promise(asked.name, asked.target, asked.reference, score, cost, saving, calls)
    profile = training_profile(table, columns, budget=1.0, call_share=1.0)
    if any(column.projects for column in columns):
        profile = replace(profile, other_calls=np.array([held_out_calls.get(name, 0.0) for name in table.systems]))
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
