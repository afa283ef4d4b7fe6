"""From one file's columns to rows whose columns are named for their parts: reader, query, value and so on."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.values import refuse, to_labels, to_names, to_numbers
from ..scores.features import to_feature
from ..tables.files import Sheet
from .layout import OPTIONAL_PARTS, ReaderColumns


def key_parts(columns: ReaderColumns, file_label: str | None) -> list[str]:
    """Return which of reader and query a file must have a column for.

    `file_label` is the file's short name if it is one of several. It can then stand in for the reader.
    """
    if columns.reader_from or _label_is_default_reader(columns, file_label):
        return ["query"]
    return ["reader", "query"]


def _label_is_default_reader(columns: ReaderColumns, file_label: str | None) -> bool:
    return file_label is not None and columns.reader is None


def columns_to_read(columns: ReaderColumns, file_label: str | None) -> list[str]:
    """Return the name of every column that is used if the file has it."""
    parts = [*key_parts(columns, file_label), columns.value_part, *OPTIONAL_PARTS]
    if _label_is_default_reader(columns, file_label):
        parts.append("reader")
    return [*map(columns.column, parts), *columns.item_columns, *columns.feature_columns]


def named_rows(sheet: Sheet, columns: ReaderColumns, file_label: str | None, notes: Notes) -> pd.DataFrame:
    """Return a file's rows, with the columns reader, query, condition or document, value and any optional parts."""
    frame = sheet.frame
    item_columns = _present_item_columns(sheet, columns)
    for name in (*map(columns.column, key_parts(columns, file_label)), *item_columns):
        is_empty = to_labels(frame[name]) == ""
        kept = notes.drop_or_refuse(
            frame[name], is_empty, problem="is empty", remedy="Name it.", counted_as="an empty name"
        )
        frame = frame.iloc[kept]
    keys = {part: to_names(frame[columns.column(part)]) for part in key_parts(columns, file_label)}
    rows = pd.DataFrame(keys, index=frame.index, dtype=object)
    if columns.reader_from:
        rows["reader"] = _reader_in_name(sheet.name, columns.reader_from)
    elif "reader" not in keys:
        rows["reader"] = to_names(frame["reader"]) if "reader" in frame else file_label

    items = to_names(frame[item_columns[0]])
    for name in item_columns[1:]:
        items = items + "/" + to_names(frame[name])
    rows[columns.item_part] = items

    values = frame[columns.column(columns.value_part)]
    rows["value"] = to_numbers(values, "Write a number, or leave it empty if the call failed.")
    for part in OPTIONAL_PARTS:
        name = columns.column(part)
        if name in frame:
            rows[part] = to_names(frame[name]) if part == "repeat" else to_labels(frame[name])
    for name in columns.feature_columns:
        if name in frame:
            rows[feature_key(name)] = to_labels(frame[name])
    return rows


def _present_item_columns(sheet: Sheet, columns: ReaderColumns) -> list[str]:
    """Return the columns that name the condition or document in this file. A file of baselines may have fewer."""
    present = [name for name in columns.item_columns if name in sheet.frame]
    if not present:
        others = f" Its other columns are {listing(sheet.others)}." if sheet.others else ""
        raise InputError(
            f"{sheet.name} has no column {listing(columns.item_columns)}. Add it, or name another with "
            f"--{columns.item_part}.{others}"
        )
    return present


def _reader_in_name(path: str, pattern: str) -> str:
    """Return what the first group of `pattern` finds in the file's name."""
    file_name = Path(path).name
    try:
        match = re.search(pattern, file_name)
    except re.error as error:
        raise InputError(f"--reader-from is not a regular expression: {error}. Try 'scores_(.+)\\.csv'.") from error
    if match is None or not match.groups() or not match[1]:
        raise InputError(f"--reader-from finds no reader in {file_name!r}. Put the reader's part in brackets.")
    return match[1]


def feature_key(name: str) -> str:
    """Return what a user's feature is called among the named rows, where it must not clash with a part."""
    return f"feature: {name}"


def cell_features(
    rows: pd.DataFrame, cells: Ints, cell_count: int, names: Sequence[str], text: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each of `cell_count` cells, given each row's cell (rows,). Some rows may be blank."""
    features = {}
    for name in names:
        if feature_key(name) not in rows:
            raise InputError(f"There is no column {name!r}. Check --features and --text.")
        column = rows[feature_key(name)].fillna("").rename(name)
        is_given = (column != "").to_numpy()
        if not is_given.any():
            raise InputError(f"The column {name!r} is empty for every document. Leave it out.")
        given = column[is_given]
        given_cells, first_rows, cell_of_row = np.unique(cells[is_given], return_index=True, return_inverse=True)
        differs = given.to_numpy() != given.to_numpy()[first_rows][cell_of_row]
        remedy = "A feature must be known before any reader is called, and so be the same for all."
        refuse(given, differs, "differs from an earlier row of the same query and document", remedy)

        firsts = given.iloc[first_rows]
        values = pd.Series(firsts.to_numpy() if name in text else to_feature(firsts), index=given_cells)
        gap = np.nan if pd.api.types.is_float_dtype(values) else ""
        features[name] = values.reindex(range(cell_count), fill_value=gap)
    return pd.DataFrame(features)
