"""The chosen plan, as a router that can be saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...analyses.features.expected import expectations
from ...core.arrays import Floats
from ...core.records import Estimate
from ...core.scores import ScoreTable
from ...serving.chooser import Chooser, Promise
from ...serving.columns import Column
from ...serving.rules import Rule
from .result import Choice, GoalAsked


def chooser_for(
    table: ScoreTable,
    rule: Rule,
    columns: tuple[Column, ...],
    *,
    asked: GoalAsked,
    choice: Choice,
    about: Mapping[str, Any],
    layout: Mapping[str, Any],
) -> Chooser:
    """Return the router that follows `rule`, with what `evaluate` and `route` hold new rows to."""
    promise = Promise(
        goal=asked.name,
        target=asked.target,
        reference=asked.reference,
        score=_with_ends(choice.score),
        cost=_with_ends(choice.cost),
        saving=_with_ends(choice.saving),
        calls=np.array([choice.calls.get(name, 0.0) for name in table.systems]),
    )
    return Chooser(
        about=about,
        id_column=layout["id"],
        systems=table.systems,
        rule=rule,
        columns=columns,
        layout=layout,
        promise=promise,
        audited=expectations(table, columns, budget=1.0, call_share=1.0),
    )


def _with_ends(value: Estimate | None) -> Floats:
    return np.zeros(3) if value is None else np.array([value.estimate, *value.ci])
