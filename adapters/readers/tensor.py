"""From named rows, or from an array, to a `UtilityTensor`."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Labels
from ...core.cautions import Caution, lookalike_labels
from ...core.cells import matches
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.readers import BASELINES, UtilityTensor, apply_operator, numbered
from ...core.values import to_labels
from .layout import OPTIONAL_PARTS, ReaderColumns
from .long_tables import Axis, axis_of, check_unique, label_of_each, to_array
from .rows import cell_features

#: Labels are taken as specific to each query when there are more of them than this many times one query's most.
_SHARED_LABELS = 2


def table_tensor(rows: pd.DataFrame, columns: ReaderColumns, notes: Notes) -> UtilityTensor:
    """Return the tensor that the `named_rows` of all files hold, and add what is noticed on the way to `notes`."""
    operator = columns.operator
    rows = _checked(rows, columns, notes)
    runs = axis_of(rows["repeat"])
    readers = axis_of(rows["reader"])
    queries = axis_of(rows["query"])
    is_baseline, is_other_baseline = _baseline_rows(rows, columns)
    is_document = ~is_baseline & ~is_other_baseline
    if not is_document.any():
        raise InputError("The table has no row for any document. Add the files that score the documents.")
    documents = _document_axis(rows[is_document], columns, notes)

    # With an operator, the last axis holds the baseline and then the documents.
    first_document = 1 if operator else 0
    item_places = np.zeros(len(rows), dtype=np.int64)
    item_places[is_document] = first_document + documents.places
    kept = ~is_other_baseline
    places = [each[kept] for each in (runs.places, readers.places, queries.places, item_places)]
    shape = (runs.size, readers.size, queries.size, first_document + documents.size)
    values = to_array(rows["value"].to_numpy()[kept], places, shape)
    if operator:
        notes.add(_missing_baselines(values, readers, queries, columns))

    strata = None
    if "stratum" in rows:
        strata = label_of_each("query", rows["stratum"], [queries.places], [queries.size])
    evidence_types = None
    if "evidence_type" in rows:
        cells = [queries.places[is_document], documents.places]
        grid = (queries.size, documents.size)
        evidence_types = label_of_each("document", rows["evidence_type"][is_document], cells, grid)
    answers = None
    if "answer" in rows:
        answers = to_array(rows["answer"].to_numpy(dtype=object)[kept], places, shape, fill="")
    features = None
    if columns.feature_columns:
        cell_of_row = queries.places[is_document] * documents.size + documents.places
        cell_count = queries.size * documents.size
        features = cell_features(rows[is_document], cell_of_row, cell_count, columns.feature_columns, columns.text)
    closed_book = None
    if operator == "loo":
        closed_book = _closed_book(rows, is_other_baseline & (runs.places == 0), readers, queries)
    elif is_other_baseline.any():
        notes.remark(
            f"{is_other_baseline.sum():,} rows of the condition 'full' name no single document, and are left out."
        )

    return UtilityTensor(
        runs=apply_operator(values, operator) if operator else values,
        readers=readers.labels,
        queries=queries.labels,
        documents=documents.labels,
        strata=strata,
        evidence_types=evidence_types,
        operator=operator,
        scores=values if operator else None,
        closed_book=closed_book,
        answers=answers,
        features=features,
        text=tuple(columns.text),
    )


def _checked(rows: pd.DataFrame, columns: ReaderColumns, notes: Notes) -> pd.DataFrame:
    """Return the rows with a run for each, and "" for a label that a file lacks. A cell given twice is refused."""
    keys = ["reader", "query", columns.item_part]
    if "repeat" in rows:
        if rows["repeat"].isna().any():
            raise InputError(f"Only some files have the column {columns.column('repeat')!r}. Add it to the others.")
        keys.insert(0, "repeat")
    rows = rows.fillna({part: "" for part in OPTIONAL_PARTS if part in rows})
    if notes.may_drop:
        rows = _without_repeated_cells(rows, keys, notes)
    check_unique(rows, keys, "Remove it, or pass --drop. If it is a repeated run, number the runs and pass --repeat.")
    for part in ("reader", "query", columns.item_part, "evidence_type", "stratum"):
        name = part if part == columns.item_part else columns.column(part)
        if part in rows:
            notes.add(lookalike_labels(name, rows[part].unique()))
    if "repeat" not in rows:
        rows["repeat"] = pd.Series("1", index=rows.index, dtype=object)
    return rows


def _without_repeated_cells(rows: pd.DataFrame, keys: list[str], notes: Notes) -> pd.DataFrame:
    """Return the rows with one of each set of exact copies, and with no cell whose rows disagree."""
    is_copy = rows.duplicated([*keys, "value"]).to_numpy()
    distinct = rows[~is_copy]
    disagrees = distinct.duplicated(keys, keep=False).to_numpy()
    notes.dropped += Counter({"an earlier copy": int(is_copy.sum()), "a cell in dispute": int(disagrees.sum())})
    if disagrees.all():
        raise InputError("Every cell has rows that disagree. If they are repeated runs, number them and pass --repeat.")
    return distinct[~disagrees].copy()


def _baseline_rows(rows: pd.DataFrame, columns: ReaderColumns) -> tuple[Bools, Bools]:
    """Return which rows (rows,) are the baseline, and which are the other operator's and so no document either."""
    if columns.operator is None:
        no_rows = np.zeros(len(rows), dtype=bool)
        return no_rows, no_rows
    conditions = sorted(rows["condition"].unique())

    def rows_called(name: str) -> Bools:
        spellings = [conditions[at] for at in matches(conditions, name)]
        return np.asarray(rows["condition"].isin(spellings))

    baseline = columns.baseline or BASELINES[columns.operator]
    is_baseline = rows_called(baseline)
    if not is_baseline.any():
        raise InputError(
            f"No row has the baseline condition {baseline!r}, so no utility can be formed. Add the file of baselines, "
            f"or pass --baseline with one of {listing(conditions)}."
        )
    other_operator = "single" if columns.operator == "loo" else "loo"
    return is_baseline, rows_called(BASELINES[other_operator]) & ~is_baseline


def _document_axis(rows: pd.DataFrame, columns: ReaderColumns, notes: Notes) -> Axis:
    """Return the axis that documents share: by label, or by their order in each query if labels are its own."""
    item = columns.item_part
    cells = rows[["query", item]].drop_duplicates()
    positions = cells.groupby("query").cumcount().to_numpy()
    most_in_a_query = positions.max() + 1
    if cells[item].nunique() <= _SHARED_LABELS * most_in_a_query:
        return axis_of(rows[item])
    notes.caution(
        "positions",
        "Documents differ from query to query, so a document's position is its order of first appearance. The "
        "verdict depends on it: keep the rows in retrieval order, or label each document by its rank.",
        tuple(columns.item_columns),
    )
    cell_of_row = pd.MultiIndex.from_frame(cells).get_indexer(pd.MultiIndex.from_frame(rows[["query", item]]))
    labels = tuple(f"position {number}" for number in range(1, most_in_a_query + 1))
    return Axis(positions[cell_of_row].astype(np.int64), labels)


def _missing_baselines(scores: Floats, readers: Axis, queries: Axis, columns: ReaderColumns) -> list[Caution]:
    """Return a caution if some of `scores` (runs, readers, queries, 1 + documents) have no baseline."""
    lacking = np.isnan(scores[..., 0]) & ~np.isnan(scores[..., 1:]).all(axis=-1)
    if not lacking.any():
        return []
    _, reader, query = np.argwhere(lacking)[0]
    wasted = np.sum(~np.isnan(scores[lacking]))
    message = (
        f"The baseline is missing for {lacking.sum():,} reader-query pairs, such as "
        f"{listing([readers.labels[reader]])} on {listing([queries.labels[query]])}. Their {wasted:,} scores give no "
        "utility and count as missing."
    )
    return [Caution("missing", message, (columns.column("score"),))]


def _closed_book(rows: pd.DataFrame, is_closed_book: Bools, readers: Axis, queries: Axis) -> Floats | None:
    """Return the (readers, queries) scores with no evidence, or None if no row has one."""
    if not is_closed_book.any():
        return None
    places = [readers.places[is_closed_book], queries.places[is_closed_book]]
    return to_array(rows["value"].to_numpy()[is_closed_book], places, (readers.size, queries.size))


def array_tensor(utility: Any, strata: Any = None, evidence_types: Any = None) -> UtilityTensor:
    """Return the tensor of a (readers, queries, documents) array, in which NaN or a mask marks a missing cell.

    `strata` is (queries,). `evidence_types` is (queries, documents), or (documents,) if all queries are alike.
    """
    try:
        values = np.ma.filled(np.ma.asarray(utility, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Utilities must be an array of numbers, with NaN for a missing cell: {error}.") from error
    if values.ndim != 3 or not values.size:
        raise InputError(f"Utilities must have shape (readers, queries, documents), not {values.shape}.")
    readers, queries, documents = values.shape
    return UtilityTensor(
        runs=values[None],
        readers=numbered("r", readers),
        queries=numbered("q", queries),
        documents=numbered("d", documents),
        strata=_array_labels("stratum", strata, [(queries,)]),
        evidence_types=_array_labels("evidence_type", evidence_types, [(queries, documents), (documents,)]),
    )


def _array_labels(name: str, given: Any, shapes: list[tuple[int, ...]]) -> Labels | None:
    """Return labels that were given in any of the `shapes`, as text and in the first shape."""
    if given is None:
        return None
    if np.shape(given) not in shapes:
        raise InputError(f"{name} has shape {np.shape(given)}. Give {' or '.join(map(str, shapes))} labels.")
    labels = to_labels(pd.Series(np.ravel(given))).reshape(np.shape(given))
    return np.broadcast_to(labels, shapes[0])
