"""Whatever a user passes for reader data: paths, a DataFrame, an array or a tensor."""

import hashlib
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.cells import matches
from ...core.errors import InputError, check_choice, listing
from ...core.notes import Notes
from ...core.readers import BASELINES, UtilityTensor
from ...core.records import Source
from ...core.score_names import direction_cautions
from ...core.values import to_labels
from ..scores.join import unnamed_columns
from ..scores.patterns import expanded
from ..tables.files import Sheet, file_labels, open_tables, stack
from ..tables.hints import hinted
from ..tables.table import release_memory
from .layout import OPTIONAL_PARTS, ReaderColumns, ReaderLayout
from .rows import columns_to_read, key_parts, named_rows
from .tensor import array_tensor, table_tensor


def load_readers(data: Any, layout: ReaderLayout) -> UtilityTensor:
    """Return the tensor that `data` holds, with notes that the caller may add to.

    `data` is a long table (a DataFrame, a path or several), a (readers, queries, documents) array or a tensor.
    Higher is better in the tensor: scores that `layout` calls lower-is-better have their signs changed.
    """
    columns = layout.part(ReaderColumns)
    if _is_table(data):
        tensor = _load_table(data, columns)
        release_memory()
    else:
        tensor = _load_array(data, columns)
    return tensor.negated() if columns.lower_is_better else tensor


def array_source(name: str, values: Any) -> Source:
    """Return the provenance of an array that was passed in memory."""
    digest = hashlib.sha256(np.ascontiguousarray(values).tobytes()).hexdigest()
    return Source(name=name, rows=int(np.size(values)), sha256=digest)


def _is_table(data: Any) -> bool:
    if isinstance(data, pd.DataFrame | str | os.PathLike):
        return True
    return isinstance(data, Sequence) and all(isinstance(each, str | os.PathLike) for each in data)


def _load_array(data: Any, columns: ReaderColumns) -> UtilityTensor:
    is_tensor = isinstance(data, UtilityTensor)
    allowed = {"lower_is_better", "higher_is_better", "encoding"}  # other inputs of the same study may be files
    if not is_tensor:
        allowed |= {"stratum", "evidence_type"}
    misplaced = [name for name in columns.given() if name not in allowed]
    if misplaced:
        raise InputError(f"{listing(misplaced)} only applies to a long table. Leave it out, or pass a table.")
    tensor = data if is_tensor else array_tensor(data, columns.stratum, columns.evidence_type)
    notes = tensor.notes.copy()
    if not notes.sources:
        notes = Notes(sources=[replace(array_source("UtilityTensor", tensor.runs), simulated=tensor.simulated)])
    return replace(tensor, notes=notes)


def _load_table(data: Any, columns: ReaderColumns) -> UtilityTensor:
    """Read the files one by one, so that baselines may come apart and in other columns."""
    _check_table_options(columns)
    notes = Notes(may_drop=columns.drop)
    sheets = []
    each_files_rows = []
    each_files_unnamed = []
    for file, label in _labelled_files(data):
        tables = list(open_tables(file, columns_to_read(columns, label), encoding=columns.encoding))
        if any("*" in name for name in columns.features):
            taken = columns_to_read(replace(columns, features=()), label)
            columns = replace(columns, features=expanded(columns.features, tables[0].header, taken, notes))
        names = columns_to_read(columns, label)
        sheet = stack([table.select([], names, unnamed=True) for table in tables])
        unnamed = unnamed_columns(sheet.frame, names)
        sheet = replace(sheet, frame=sheet.frame.filter(names))
        _check_required_columns(sheet, columns, label)
        each_files_rows.append(named_rows(sheet, columns, label, notes))
        each_files_unnamed.append(unnamed.set_axis(to_labels(sheet.frame[columns.column("query")])))
        sheets.append(sheet)
        notes.extend(sheet.notes)

    rows = pd.concat(each_files_rows)
    if rows.empty:
        raise InputError("The table has no rows. It needs one per reader, query and document.")
    for part in OPTIONAL_PARTS:
        if getattr(columns, part) is not None and part not in rows:
            raise InputError(f"There is no column {columns.column(part)!r}. Choose from {listing(sheets[0].others)}.")
    tensor = table_tensor(rows, columns, notes)
    notes.sum_up_dropped()
    notes.add(
        direction_cautions(
            [columns.column(columns.value_part)],
            lower_is_better=columns.lower_is_better,
            higher_is_better=columns.higher_is_better,
        )
    )
    about_queries = _about_queries(pd.concat(each_files_unnamed, join="inner"), notes)
    return replace(tensor, notes=notes, unnamed=about_queries)


def _about_queries(unnamed: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    """Return a row for each query, with the columns that have one value for it. Note a question that has several."""
    labels = pd.DataFrame({name: to_labels(cells) for name, cells in unnamed.items()}, index=unnamed.index)
    by_query = labels.groupby(level=0, sort=False)
    varying = by_query.nunique() > 1
    for name in hinted("question", list(labels.columns)):
        if varying[name].any():
            notes.caution(
                "pairing",
                f"For {varying[name].sum():,} queries, such as {listing([varying[name].idxmax()])}, the rows disagree "
                f"about {name!r}. If the readers numbered their queries differently, pass --query {shlex.quote(name)}.",
                (name,),
            )
    return by_query.first().loc[:, ~varying.any()]


def _labelled_files(data: Any) -> list[tuple[Any, str | None]]:
    """Return each file of `data` with its short name, or with None if it is the only one."""
    if isinstance(data, pd.DataFrame | str | os.PathLike) or len(data) <= 1:
        return [(data, None)]
    return list(zip(data, file_labels([str(path) for path in data]), strict=True))


def _check_table_options(columns: ReaderColumns) -> None:
    if columns.document and columns.condition:
        raise InputError("Name the document column for utilities, or the condition column for scores, not both.")
    not_names = [part for part in ("evidence_type", "stratum") if not isinstance(getattr(columns, part), str | None)]
    if not_names:
        raise InputError(f"With a table, {listing(not_names)} must be the name of a column.")
    if columns.column(columns.value_part) in columns.feature_columns:
        raise InputError(f"{columns.column(columns.value_part)!r} is known only after a call, so it is no feature.")
    if columns.operator is not None:
        check_choice("operator", columns.operator, BASELINES)
    elif columns.baseline is not None or columns.score is not None:
        raise InputError("Scores need an operator to become utilities. Pass --operator loo or --operator single.")


def _check_required_columns(sheet: Sheet, columns: ReaderColumns, file_label: str | None) -> None:
    """Refuse a file that lacks its keys or values, and suggest the options that would name them."""
    keys = key_parts(columns, file_label)
    try:
        sheet.require(*(columns.column(part) for part in (*keys, columns.value_part)))
    except InputError as error:
        header = [*sheet.others, *sheet.frame.columns]
        raise InputError(f"{error}{reader_advice(header, keys, columns)}") from None


def reader_advice(header: Sequence[str], keys: Sequence[str], columns: ReaderColumns) -> str:
    """Return a sentence with the options that would name the parts which `header` lacks, or "" if there are none.

    `keys` are the parts that the table needs beside its items and values: the query, and perhaps the reader.
    """
    item = columns.item_part
    value = columns.value_part
    options = []
    if columns.operator is None and hinted("score", header) and not hinted("utility", header):
        item = "condition"
        value = "score"
        options += ["--operator", "|".join(BASELINES)]
    expected = {part: columns.column(part) for part in keys} | {item: item, value: columns.column(value)}
    for part, name in expected.items():
        if not matches(header, name):
            guesses = hinted(part, header)
            options += [f"--{part}", shlex.quote(guesses[0]) if guesses else "COL"]
    if not options:
        return ""
    return f" Check these, and add them to the command: {' '.join(options)}"
