"""Reading a log, or a judge's scores with some labels. Both are long tables with a row for each call."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..core.cautions import lookalike_labels
from ..core.cells import matches
from ..core.designs import PartialScores
from ..core.errors import InputError, listing, unknown
from ..core.examples import ExampleTable
from ..core.scores import ScoreTable
from ..core.settings import Names, Option
from ..core.values import refuse, to_labels, to_names, to_numbers
from .rewards.columns import RewardColumns, given
from .rewards.conversion import complete_numbers
from .rewards.load import Loaded, load_rewards
from .rewards.log import ReadingLog
from .systems.columns import SystemColumns
from .tables.files import Tabular, read

_MOST_SYSTEMS = 50


@dataclass(frozen=True, kw_only=True)
class _RowColumns(RewardColumns):
    """Reads each row as an example of its own, whose score stands in `delta`."""

    wanted: Annotated[Names, Option("Further columns, to be read as text.")] = ()

    @property
    def extra(self) -> tuple[str, ...]:
        return tuple(self.wanted)


@dataclass(frozen=True, eq=False, kw_only=True)
class Calls:
    """The rows of a long table, before they are laid out by example and system.

    Attributes:
        loaded: each row as an example. Its `extra` has every further column that was asked for.
        system_of_row: (rows,) each row's place among the `systems`, or -1 if its system is not wanted.
        log: what is noticed beyond `loaded`'s own notes.
    """

    loaded: Loaded
    columns: RewardColumns | SystemColumns
    systems: tuple[str, ...]
    system_of_row: Ints
    log: ReadingLog

    def column(self, name: str) -> "pd.Series[Any]":
        return self.loaded.table.extra[name]

    def amounts(self, name: str, kept: Bools) -> Floats:
        """Return a column of costs or of tokens, on the rows that are `kept` (rows,)."""
        column = self.column(name)[kept]
        values = complete_numbers(column, "Write it as a plain number.")
        refuse(column, values < 0, "is negative", "Costs and token counts are zero or more.")
        return values


def read_calls(data: Tabular, columns: Any, systems: Sequence[str], further: Sequence[str]) -> Calls:
    """Read the rows of the `systems`, or of all if none is named, with the `further` columns.

    `columns` is a `RewardColumns` or a `SystemColumns`. Columns called id, system and score need not be named.
    """
    has_id = columns.id is not None or "id" in read(data, [], ["id"], encoding=columns.encoding).frame
    if columns.label is not None and not has_id:
        raise InputError("--label needs a row for each example and system. Name the example's column with --id.")
    if columns.logged and columns.repeat is not None:
        raise InputError("A log has one row for each request. Leave out --repeat, and name a user with --group.")
    columns = replace(
        columns,
        id=columns.id or ("id" if has_id else None),
        system=columns.system or "system",
        score=columns.score or "score",
    )
    after_call = given(columns.system, columns.propensity, columns.label)
    for name in (*columns.features, *columns.categorical, *columns.text):
        if matches(after_call, name):
            raise InputError(f"{name!r} is not known before a call, so it cannot be a feature. Leave it out.")
    wanted = [*after_call, *given(columns.id, columns.repeat), *further, *columns.extra]
    shared = {name: getattr(columns, name) for name in ("features", "categorical", "text", "group", "drop", "encoding")}
    as_rows = _RowColumns(
        delta=columns.score,
        wanted=wanted,
        slices=getattr(columns, "slices", ()),
        lower_is_better=columns.lower_is_better,
        **shared,
    )
    loaded = load_rewards(data, as_rows)

    log = ReadingLog(may_drop=columns.drop)
    labels = to_names(loaded.table.extra[columns.system])
    log.caution(*lookalike_labels(columns.system, labels))
    names = _spelt(systems, sorted(set(labels)))
    return Calls(
        loaded=loaded,
        columns=columns,
        systems=names,
        system_of_row=pd.Index(names).get_indexer(pd.Index(labels)),
        log=log,
    )


def _spelt(wanted: Sequence[str], present: list[str]) -> tuple[str, ...]:
    """Return the wanted systems as the table spells them, or all that it has."""
    for name in wanted:
        if len(matches(present, name)) != 1:
            raise unknown("system", name, present)
    names = tuple(dict.fromkeys(present[matches(present, name)[0]] for name in wanted)) or tuple(present)
    if not 2 <= len(names) <= _MOST_SYSTEMS:
        raise InputError(f"It takes 2 to {_MOST_SYSTEMS} systems, and these are {listing(names)}. Check --system.")
    return names


def partial_scores(calls: Calls, costs: Floats | None, confidence: Floats | None = None) -> PartialScores:
    """Lay the calls out by example and system. `costs` and `confidence` have a value for each row (rows,)."""
    rows, example_of_row = _requests(calls) if calls.columns.logged else _examples(calls)
    is_kept = (calls.system_of_row >= 0) & (example_of_row >= 0)
    cells = (example_of_row[is_kept], calls.system_of_row[is_kept])

    def by_cell(values: Floats) -> Floats:
        """Return each cell's mean (n, k), which is NaN if it has no row, or a row with none."""
        totals = np.zeros((len(rows), len(calls.systems)))
        counts = np.zeros(totals.shape)
        np.add.at(totals, cells, values[is_kept])
        np.add.at(counts, cells, 1)
        return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)

    columns = calls.columns
    described = calls.loaded.table.take(rows)
    about = {each.name: getattr(described, each.name) for each in fields(ExampleTable)}
    about["extra"] = described.extra[list(columns.extra)]
    about["ids"] = None if columns.id is None else to_names(described.extra[columns.id])
    scores = by_cell(calls.loaded.table.delta)
    table = ScoreTable(
        systems=calls.systems,
        scores=np.zeros(scores.shape) if columns.logged else scores,
        costs=None if costs is None else by_cell(costs),
        signals=None if confidence is None else by_cell(confidence)[..., None],
        arrival=np.arange(len(rows)),
        unnamed=calls.loaded.unnamed.iloc[rows] if len(calls.loaded.unnamed.columns) else pd.DataFrame(),
        **about,
    )
    if columns.label is None:
        return PartialScores(table=table, seen=scores, is_log=True, propensity=_propensities(calls, rows))
    labels = to_numbers(calls.column(columns.label), "Write a number, or leave it empty if the row has no label.")
    share_labelled = by_cell(np.where(np.isnan(labels), 0.0, 1.0))
    if partly := int(np.sum((share_labelled > 0) & (share_labelled < 1))):
        raise InputError(
            f"{partly:,} examples have labels on only some of a system's samples. Label all samples of an example or "
            "none, or keep one sample of each and leave out --repeat."
        )
    return PartialScores(
        table=table, seen=by_cell(0.0 - labels if calls.loaded.lower_is_better else labels), is_log=False
    )


def _requests(calls: Calls) -> tuple[Ints, Ints]:
    """Return the rows of a log that are kept, and each row's place among them or -1.

    Requests that went to a system which is not wanted stay, since they are part of the traffic.
    """
    count = len(calls.system_of_row)
    rows = np.arange(count)
    if calls.columns.id is not None:
        ids = calls.column(calls.columns.id)
        remedy = "A log has one row for each request. If the column names a user, pass it as --group."
        rows = calls.log.drop_or_refuse(
            ids, ids.duplicated().to_numpy(), problem="repeats an earlier id", remedy=remedy, counted_as="a repeated id"
        )
    return rows, pd.Index(rows).get_indexer(pd.RangeIndex(count))


def _examples(calls: Calls) -> tuple[Ints, Ints]:
    """Return the first row of each example that every system has, and each row's place among those or -1."""
    columns = calls.columns
    ids = calls.column(str(columns.id))
    keys = calls.loaded.table.extra[given(columns.id, columns.system, columns.repeat)]
    remedy = "Keep one row for each, or number an example's samples and pass --repeat."
    refuse(ids, keys.duplicated().to_numpy(), "repeats an earlier id of the same system", remedy)

    example, _ = pd.factorize(to_names(ids))
    first_rows = np.unique(example, return_index=True)[1]
    table = calls.loaded.table
    described = [cells for _, cells in table.features.items()]
    if table.groups is not None:
        described.append(pd.Series(table.groups, name=columns.group))
    for cells in described:
        labels = to_labels(cells)
        problem = f"has another {cells.name!r} than an earlier row"
        refuse(
            ids,
            labels != labels[first_rows][example],
            problem,
            "What is known before a call is the same for all systems.",
        )

    has_system = np.zeros((len(first_rows), len(calls.systems) + 1), dtype=bool)
    has_system[example, calls.system_of_row] = True  # systems that are not wanted fall in the last column
    lacks = np.asarray(~has_system[:, :-1].all(axis=1))
    kept = calls.log.drop_or_refuse(
        ids.iloc[first_rows],
        lacks,
        problem="lacks some system",
        remedy="Run it there.",
        counted_as="an example that lacks a system",
    )
    return first_rows[kept], pd.Index(kept).get_indexer(pd.Index(example))


def _propensities(calls: Calls, rows: Ints) -> Floats | None:
    if calls.columns.propensity is None:
        return None
    column = calls.column(calls.columns.propensity).iloc[rows]
    chances = complete_numbers(column, "Write it as a plain number, such as 0.25.")
    refuse(
        column,
        (chances <= 0) | (chances > 1),
        "is not a chance",
        "It is above 0 and at most 1, for the system that ran.",
    )
    return chances
