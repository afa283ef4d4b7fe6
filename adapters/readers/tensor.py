"""From long tables and arrays to a `UtilityTensor`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.cautions import Caution, lookalike_labels, messages
from ...core.cells import matches
from ...core.errors import InputError, check_choice, listing
from ...core.readers import BASELINES, UtilityTensor, apply_operator, numbered
from ...core.records import Source
from ...core.values import to_labels, to_names, to_numbers
from ..tables.files import Sheet, Tabular, file_labels, read
from .advice import reader_advice
from .long_tables import attribute, axis, check_unique, spread

#: Read where a table has a column of this name, or of the name that an option gives.
_OPTIONAL = ("evidence_type", "stratum", "repeat", "answer")


@dataclass(frozen=True, eq=False)
class Loaded:
    tensor: UtilityTensor
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ReaderColumns:
    """`names` maps a part (reader, query, score, ...) to its column, where that is not the part's own name.

    A row's condition or document joins those of the columns in `items` that its file has.
    """

    operator: str | None = None
    baseline: str | None = None
    reader_from: str | None = None
    encoding: str | None = None
    items: tuple[str, ...] = ()
    names: Mapping[str, str]

    def __post_init__(self) -> None:
        if self.operator is not None:
            check_choice("operator", self.operator, BASELINES)
        elif self.baseline is not None or "score" in self.names:
            raise InputError("Scores need an operator to become utilities. Pass --operator loo or --operator single.")

    def name(self, part: str) -> str:
        return self.names.get(part, part)


def _reader_in_name(path: str, pattern: str) -> str:
    try:
        match = re.search(pattern, Path(path).name)
    except re.error as error:
        raise InputError(f"--reader-from is not a regular expression: {error}. Try 'scores_(.+)\\.csv'.") from error
    if match is None or not match.groups() or not match[1]:
        raise InputError(f"--reader-from finds no reader in {Path(path).name!r}. Put the reader's part in brackets.")
    return match[1]


def _rows(data: Tabular, label: str | None, columns: ReaderColumns) -> tuple[pd.DataFrame, Sheet]:
    """One file's rows under the parts' own names. `label` is the reader of a file that names none."""
    item, value = ("condition", "score") if columns.operator else ("document", "utility")
    items = columns.items or (item,)
    unnamed = label is not None and "reader" not in columns.names
    named = ["query"] if columns.reader_from or unnamed else ["reader", "query"]
    optional = [*(columns.name(part) for part in _OPTIONAL), *items, *["reader"] * unnamed]
    try:
        sheet = read(data, [columns.name(part) for part in (*named, value)], optional, encoding=columns.encoding)
    except InputError as error:
        hint = (
            reader_advice(data, [*named, item, value], columns.names, columns.operator)
            if "There is no column" in str(error)
            else ""
        )
        raise InputError(f"{error}{hint}") from None
    frame, source = sheet.frame, sheet.sources[0].name
    if not (present := [name for name in items if name in frame]):
        others = f" Its other columns are {listing(sheet.others)}." * bool(sheet.others)
        raise InputError(f"{source} has no column {listing(items)}. Add it, or name another with --{item}.{others}")
    rows = pd.DataFrame({part: to_names(frame[columns.name(part)]) for part in named}, index=frame.index, dtype=object)
    if columns.reader_from:
        rows["reader"] = _reader_in_name(source, columns.reader_from)
    elif unnamed:
        rows["reader"] = to_names(frame["reader"]) if "reader" in frame else label
    rows[item] = reduce(lambda joined, part: joined + "/" + part, (to_names(frame[name]) for name in present))
    rows["value"] = to_numbers(frame[columns.name(value)], "Write a number, or leave it empty if the call failed.")
    for part in _OPTIONAL:
        if columns.name(part) in frame:
            rows[part] = (to_names if part == "repeat" else to_labels)(frame[columns.name(part)])
    return rows, sheet


def _positions(rows: pd.DataFrame, item: str, notes: list[str]) -> tuple[Ints, tuple[str, ...]]:
    """Documents share an axis by label, or by their order in each query if labels are query-specific."""
    cells = rows[["query", item]].drop_duplicates()
    order = cells.groupby("query").cumcount().to_numpy()
    if cells[item].nunique() <= 2 * (order.max() + 1):
        return axis(rows[item].to_numpy(dtype=object))
    notes.append(
        "Documents differ from query to query, so a document's position is its order of first appearance. The "
        "verdict depends on it: keep the rows in retrieval order, or label each document by its rank."
    )
    at = pd.MultiIndex.from_frame(cells).get_indexer(pd.MultiIndex.from_frame(rows[["query", item]]))
    return order[at].astype(np.int64), tuple(f"position {place + 1}" for place in range(order.max() + 1))


def _split_baselines(rows: pd.DataFrame, columns: ReaderColumns) -> tuple[Any, Any]:
    """Which rows are the baseline, and which are the other operator's, and so no document either."""
    conditions = sorted(set(rows["condition"]))
    baseline = columns.baseline or BASELINES[str(columns.operator)]

    def called(name: str) -> Any:
        return rows["condition"].isin([conditions[at] for at in matches(conditions, name)]).to_numpy()

    if not (is_baseline := called(baseline)).any():
        raise InputError(
            f"No row has the baseline condition {baseline!r}, so no utility can be formed. Add the file of baselines, "
            f"or pass --baseline with one of {listing(conditions)}."
        )
    return is_baseline, called(BASELINES["single" if columns.operator == "loo" else "loo"]) & ~is_baseline


def _tensor(rows: pd.DataFrame, columns: ReaderColumns, notes: list[str]) -> UtilityTensor:
    operator, item = columns.operator, "condition" if columns.operator else "document"
    if "repeat" in rows and rows["repeat"].isna().any():
        raise InputError(f"Only some files have the column {columns.name('repeat')!r}. Add it to the others.")
    rows = rows.fillna({part: "" for part in _OPTIONAL if part in rows})
    keys = ["repeat"] * ("repeat" in rows) + ["reader", "query", item]
    check_unique(rows, keys, "Remove it, or if it is a repeated run, number the runs in a column and pass --repeat.")
    run, runs = axis(rows["repeat"].to_numpy(dtype=object) if "repeat" in rows else np.full(len(rows), "1", object))
    (reader, readers), (query, queries) = (axis(rows[part].to_numpy(dtype=object)) for part in ("reader", "query"))
    for part in ("reader", "query", item, "evidence_type", "stratum"):
        notes += messages(lookalike_labels(columns.name(part), rows.get(part, ())))
    is_baseline = closed = np.zeros(len(rows), dtype=bool)
    if operator:
        is_baseline, closed = _split_baselines(rows, columns)
    if not (cell := ~is_baseline & ~closed).any():
        raise InputError("The table has no row for any document. Add the files that score the documents.")
    slot = np.zeros(len(rows), dtype=np.int64)
    document, documents = _positions(rows[cell], item, notes)
    slot[cell] = document + bool(operator)
    shape, kept = (len(runs), len(readers), len(queries), len(documents) + bool(operator)), ~closed
    places = [part[kept] for part in (run, reader, query, slot)]
    values = spread(rows["value"].to_numpy()[kept], places, shape)
    if operator and (orphans := np.isnan(values[..., 0]) & ~np.isnan(values[..., 1:]).all(axis=-1)).any():
        _, who, what = np.argwhere(orphans)[0]
        notes.append(
            f"The baseline is missing for {orphans.sum():,} reader-query pairs, such as {listing([readers[who]])} on "
            f"{listing([queries[what]])}. Their {np.sum(~np.isnan(values[orphans])):,} scores give no utility and "
            "count as missing."
        )
    parts: dict[str, Any] = {}
    if "stratum" in rows:
        parts["strata"] = attribute(rows["stratum"], [query], shape[2:3], "query")
    if "evidence_type" in rows:
        grid = (len(queries), len(documents))
        parts["evidence_types"] = attribute(rows["evidence_type"][cell], [query[cell], document], grid, "document")
    if "answer" in rows:
        parts["answers"] = spread(rows["answer"].to_numpy(dtype=object)[kept], places, shape, "")
    if operator == "single" and closed.any():
        notes.append(f"{closed.sum():,} rows of the condition 'full' name no single document, and are left out.")
    elif (closed := closed & (run == 0)).any():
        parts["closed_book"] = spread(rows["value"].to_numpy()[closed], [reader[closed], query[closed]], shape[1:3])
    return UtilityTensor(
        runs=apply_operator(values, operator) if operator else values,
        readers=readers,
        queries=queries,
        documents=documents,
        operator=operator,
        scores=values if operator else None,
        **parts,
    )


def read_tensor(data: Tabular, columns: ReaderColumns) -> Loaded:
    """Files are read one by one, so baselines may come apart and in other columns."""
    single = isinstance(data, pd.DataFrame | str | os.PathLike) or not isinstance(data, Sequence) or not data
    parts: Any = [data] if single else data
    labels = file_labels(list(map(str, parts))) if len(parts) > 1 else [None]
    each = [_rows(part, label, columns) for part, label in zip(parts, labels, strict=True)]
    rows = pd.concat([own for own, _ in each])
    if rows.empty:
        raise InputError("The table has no rows. It needs one per reader, query and document.")
    for part in _OPTIONAL:
        if part in columns.names and part not in rows:
            raise InputError(f"There is no column {columns.name(part)!r}. Choose from {listing(each[0][1].others)}.")
    notes = [warning for _, sheet in each for warning in sheet.warnings]
    tensor = _tensor(rows, columns, notes)
    return Loaded(tensor, tuple(sheet.sources[0] for _, sheet in each), tuple(notes))


def array_tensor(utility: Any, strata: Any = None, evidence_types: Any = None) -> UtilityTensor:
    """From (readers, queries, documents) with NaN or a mask for missing cells."""
    try:
        values = np.ma.filled(np.ma.asarray(utility, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Utilities must be an array of numbers, with NaN for a missing cell: {error}.") from error
    if values.ndim != 3 or not values.size:
        raise InputError(f"Utilities must have shape (readers, queries, documents), not {values.shape}.")

    def labels(given: Any, name: str, *shapes: tuple[int, ...]) -> Any:
        if given is not None and np.shape(given) not in shapes:
            raise InputError(f"{name} has shape {np.shape(given)}. Give {' or '.join(map(str, shapes))} labels.")
        flat = None if given is None else to_labels(pd.Series(np.ravel(given)))
        return None if flat is None else np.broadcast_to(flat.reshape(np.shape(given)), shapes[0])

    return UtilityTensor(
        runs=values[None],
        readers=numbered("r", values.shape[0]),
        queries=numbered("q", values.shape[1]),
        documents=numbered("d", values.shape[2]),
        strata=labels(strata, "stratum", values.shape[1:2]),
        evidence_types=labels(evidence_types, "evidence_type", values.shape[1:], values.shape[2:]),
    )
