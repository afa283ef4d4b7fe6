"""Long tables of transfer scores, behavioural probes and preference lists."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.cells import normalised
from ...core.errors import InputError
from ...core.readers import PreferenceLists, ProbeScores, TransferScores
from ...core.records import Source
from ...core.values import refuse, to_labels, to_names, to_numbers
from ..tables.files import Tabular, read
from .long_tables import Axis, axis_of, check_unique, label_of_each, to_array


def _read_rows(
    data: Tabular,
    keys: Sequence[str],
    value: str,
    *,
    labels: Sequence[str] = (),
    renamed: Mapping[str, str] | None = None,
    encoding: str | None,
) -> tuple[pd.DataFrame, tuple[Source, ...]]:
    """Return a table's rows, with each column named for its part, and their sources. A cell given twice is refused.

    Args:
        keys: the parts that together name a cell.
        value: the part that holds the cell's number.
        labels: parts that hold text, and are read if the table has them.
        renamed: the column of any part that is called otherwise. The table must have it.
    """
    renamed = renamed or {}
    column = {part: renamed.get(part, part) for part in (*keys, value, *labels)}
    required = [name for part, name in column.items() if part not in labels or part in renamed]
    sheet = read(data, required, list(column.values()), encoding=encoding)
    frame = sheet.frame
    if frame.empty:
        raise InputError(f"The table has no rows. It needs one per {', '.join(keys)}.")
    rows = pd.DataFrame({key: to_names(frame[column[key]]) for key in keys}, index=frame.index, dtype=object)
    check_unique(rows, keys, "Keep one row for each.")
    rows[value] = to_numbers(frame[column[value]])
    for part in labels:
        if column[part] in frame:
            rows[part] = to_labels(frame[column[part]])
    return rows, tuple(sheet.notes.sources)


def read_transfer(data: Tabular, *, encoding: str | None = None) -> tuple[TransferScores, tuple[Source, ...]]:
    """Read the columns source, target, query and score, and optionally documents: the source's set, joined by "|"."""
    rows, sources = _read_rows(data, ["source", "target", "query"], "score", labels=["documents"], encoding=encoding)
    readers = axis_of(np.concatenate([rows["source"], rows["target"]]))
    source_places, target_places = np.split(readers.places, 2)
    queries = axis_of(rows["query"])
    places = [source_places, target_places, queries.places]
    scores = to_array(rows["score"].to_numpy(), places, (readers.size, readers.size, queries.size))
    sets = None
    if "documents" in rows:
        chosen = rows["documents"].map(_sorted_set)
        sets = label_of_each("source and query", chosen, [source_places, queries.places], (readers.size, queries.size))
    return TransferScores(scores=scores, readers=readers.labels, queries=queries.labels, sets=sets), sources


def _sorted_set(documents: str) -> str:
    return "|".join(sorted(label.strip() for label in documents.split("|")))


def read_probe(data: Tabular, *, encoding: str | None = None) -> tuple[ProbeScores, tuple[Source, ...]]:
    """Read the columns reader, item and score."""
    rows, sources = _read_rows(data, ["reader", "item"], "score", encoding=encoding)
    refuse(rows["score"], rows["score"].isna().to_numpy(), "is missing", "Fill it in, or remove the row.")
    readers = axis_of(rows["reader"])
    items = axis_of(rows["item"])
    scores = to_array(rows["score"].to_numpy(), [readers.places, items.places], (readers.size, items.size))
    return ProbeScores(scores=scores, readers=readers.labels), sources


def read_lists(
    data: Tabular, renamed: Mapping[str, str], *, by_text: bool, encoding: str | None = None
) -> tuple[PreferenceLists, tuple[Source, ...]]:
    """Read the columns reader, query, document and rank, and optionally stratum, or those that `renamed` gives.

    A row with no rank only adds its document to the query's pool. With `by_text`, the document column holds text,
    which is matched whatever its case and spacing.
    """
    keys = ["reader", "query", "document"]
    rows, sources = _read_rows(data, keys, "rank", labels=["stratum"], renamed=renamed, encoding=encoding)
    if by_text:
        rows["document"] = rows["document"].map(_text_digest)
        check_unique(rows, keys, "Its text differs only in case or spacing: keep one.")
    readers = axis_of(rows["reader"])
    queries = axis_of(rows["query"])
    numbers = _numbers_within_query(axis_of(rows["document"]), queries)

    chosen = rows["rank"].notna().to_numpy()
    if not chosen.any():
        raise InputError("No row has a rank. Number each list's documents from 1, best first.")
    check_unique(rows[chosen], ["reader", "query", "rank"], "Give each document of a list its own rank.")
    ranks = rows[chosen].groupby(["reader", "query"])["rank"].rank().to_numpy(np.int64)  # from 1, with no gaps
    places = [readers.places[chosen], queries.places[chosen], ranks - 1]
    lists = to_array(numbers[chosen], places, (readers.size, queries.size, int(ranks.max())), fill=-1)

    pool = pd.Series(numbers).groupby(queries.places).max().to_numpy() + 1
    strata = None
    if "stratum" in rows:
        strata = label_of_each("query", rows["stratum"], [queries.places], [queries.size])
    read_in = PreferenceLists(lists=lists, pool=pool, readers=readers.labels, queries=queries.labels, strata=strata)
    return read_in, sources


def _text_digest(text: str) -> str:
    return hashlib.sha256(normalised(text).encode()).hexdigest()


def _numbers_within_query(documents: Axis, queries: Axis) -> Ints:
    """Return each row's document (rows,) as 0, 1, ... among the documents of its query."""
    return pd.Series(documents.places).groupby(queries.places).rank(method="dense").to_numpy(np.int64) - 1
