"""Every command reads its scores through these two functions, which estimate those that were not seen."""

from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...adapters.partial import Calls, partial_scores, read_calls
from ...adapters.rewards.columns import RewardColumns, given
from ...adapters.rewards.load import Loaded, load_rewards
from ...adapters.systems.columns import SystemColumns
from ...adapters.systems.load import LoadedSystems, dollars_of, load_systems, with_prices
from ...adapters.tables.files import Tabular, read_whole
from ...analyses.checks.partial import check_seen_scores
from ...core.arrays import Floats
from ...core.cells import matches
from ...core.designs import Design, PartialScores
from ...core.errors import InputError
from ...core.examples import ExampleTable
from ...core.notes import Notes
from ...core.rewards import LEAST_ROWS, RewardTable, too_small
from ...core.scores import BASE, COSTLY, ScoreTable
from ...core.values import to_numbers
from .signs import in_users_sign

Columns = TypeVar("Columns", bound=RewardColumns | SystemColumns)


def as_table(data: Any, columns: Columns) -> tuple[Any, Columns]:
    """Return a simulated log or judged table as users' data, with the options that read it."""
    if isinstance(data, PartialScores):
        return data.to_frame(), replace(columns, **data.options)
    return data, columns


def rewards_of(data: Any, columns: RewardColumns, alpha: float, command: str = "snrfloor audit") -> Loaded:
    """Return two systems' rewards. `command` starts any command that a message suggests."""
    if not columns.is_partial:
        return load_rewards(data, columns, command)
    if columns.base is None or columns.costly is None or columns.reference is not None:
        raise InputError("--logged and --label take a long table: --system COL --score COL --base NAME --costly NAME.")
    calls = read_calls(data, columns, [columns.base, columns.costly], given(columns.cost_col))
    costs = None
    if columns.cost_col is not None:  # as in any audit, only the costly call has a cost
        costs = np.zeros(len(calls.system_of_row))
        is_costly = calls.system_of_row == COSTLY
        costs[is_costly] = calls.amounts(columns.cost_col, is_costly)
    table, design, notes = _reduced(calls, partial_scores(calls, costs), alpha)
    rewards = RewardTable(
        delta=table.effects[:, 0],
        base=table.scores[:, BASE],
        costly=table.scores[:, COSTLY],
        cost=None if table.costs is None else table.costs[:, COSTLY],
        **{each.name: getattr(table, each.name) for each in fields(ExampleTable)},
    )
    return replace(
        calls.loaded,
        table=rewards,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        dropped={**calls.loaded.dropped, **calls.log.left_out},
        unnamed=table.unnamed,
        systems=(table.systems[BASE], table.systems[COSTLY]),
        design=design,
    )


def systems_of(data: Any, columns: SystemColumns, alpha: float) -> LoadedSystems:
    """Return many systems' scores, and their costs in dollars."""
    if not columns.is_partial:
        return load_systems(data, columns)
    if columns.logged and columns.confidence is not None:
        raise InputError(
            "A cascade needs each system's answer to the same request, which a log lacks. Drop --confidence."
        )
    if not columns.priced_by and columns.price is None:
        columns = replace(columns, cost_col="cost")
    calls = read_calls(
        _with_examples(data, columns), columns, columns.systems, [*columns.priced_by, *given(columns.confidence)]
    )
    assert isinstance(calls.columns, SystemColumns)
    columns = with_prices(replace(calls.columns, systems=calls.systems, lower_is_better=calls.loaded.lower_is_better))
    confidence = None if columns.confidence is None else to_numbers(calls.column(columns.confidence))
    table, design, notes = _reduced(calls, partial_scores(calls, _dollars(calls, columns), confidence), alpha)
    return LoadedSystems(
        table=table,
        columns=columns,
        sources=calls.loaded.sources,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        dropped={**calls.loaded.dropped, **calls.log.left_out},
        design=design,
    )


def _with_examples(data: Tabular, columns: SystemColumns) -> Tabular:
    """Return the data with the columns of any file of examples joined on."""
    if columns.examples is None:
        return data
    key = columns.id or "id"
    calls, examples = (read_whole(each, [key], encoding=columns.encoding).frame for each in (data, columns.examples))
    if examples[key].duplicated().any() or not calls[key].isin(examples[key]).all():
        raise InputError("The examples' file needs exactly one row for each id. Check --id.")
    new_columns = [name for name in examples.columns if name == key or not matches(list(calls.columns), name)]
    joined: pd.DataFrame = calls.merge(examples[new_columns], on=key, how="left")
    return joined


def _dollars(calls: Calls, columns: SystemColumns) -> Floats:
    """Return each row's cost (rows,), which is 0 for a system that is not wanted."""
    costs = np.zeros(len(calls.system_of_row))
    for at, system in enumerate(calls.systems):
        own = calls.system_of_row == at
        priced_by = [calls.amounts(name, own) for name in columns.priced_by]
        costs[own] = dollars_of(system, priced_by, columns, int(own.sum()))
    return costs


def _reduced(calls: Calls, partial: PartialScores, alpha: float) -> tuple[ScoreTable, Design, Notes]:
    # These load JAX, which a plan in closed form does without.
    from ...analyses.designs.judged import reduce_judged
    from ...analyses.designs.logged import reduce_log

    if len(partial) < LEAST_ROWS:
        raise too_small(len(partial))
    calls.log.sum_up_dropped()
    notes = Notes([*calls.loaded.warnings, *calls.log.warnings], [*calls.loaded.cautions, *calls.log.cautions])
    notes.add(check_seen_scores(partial))
    table, design = reduce_log(partial, alpha, notes) if partial.is_log else reduce_judged(partial, alpha, notes)
    return table, in_users_sign(design) if calls.loaded.lower_is_better else design, notes
