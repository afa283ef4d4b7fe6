"""Long tables of transfer scores, behavioural probes and preference lists."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.cells import normalised
from ...core.errors import InputError
from ...core.readers import PreferenceLists, TransferScores
from ...core.records import Source
from ...core.values import refuse, to_labels, to_names, to_numbers
from ..tables.files import Tabular, read
from .long_tables import attribute, axis, check_unique, spread


def _long(
    data: Tabular, keys: Sequence[str], value: str, optional: str | None = None, names: Mapping[str, str] | None = None
) -> tuple[pd.DataFrame, tuple[Source, ...]]:
    """The parts under their own names, with no cell twice. `names` gives any column that is called otherwise."""
    column = {part: (names or {}).get(part, part) for part in (*keys, value, *filter(None, [optional]))}
    required = [name for part, name in column.items() if part != optional or part in (names or {})]
    sheet = read(data, required, list(column.values()))
    frame = sheet.frame
    if frame.empty:
        raise InputError(f"The table has no rows. It needs one per {', '.join(keys)}.")
    rows = pd.DataFrame({key: to_names(frame[column[key]]) for key in keys}, index=frame.index, dtype=object)
    check_unique(rows, keys, "Keep one row for each.")
    rows[value] = to_numbers(frame[column[value]])
    if optional and column[optional] in frame:
        rows[optional] = to_labels(frame[column[optional]])
    return rows, sheet.sources


def read_transfer(data: Tabular) -> tuple[TransferScores, tuple[Source, ...]]:
    """Columns source, target, query and score, and optionally documents: the source's set, joined by "|"."""
    rows, sources = _long(data, ["source", "target", "query"], "score", "documents")
    places, readers = axis(np.concatenate([rows["source"], rows["target"]]))
    (source, target), (query, queries) = np.split(places, 2), axis(rows["query"].to_numpy())
    shape = (len(readers), len(readers), len(queries))
    scores, sets = spread(rows["score"].to_numpy(), [source, target, query], shape), None
    if "documents" in rows:
        tidy = rows["documents"].map(lambda chosen: "|".join(sorted(part.strip() for part in chosen.split("|"))))
        sets = attribute(tidy, [source, query], shape[1:], "source and query")
    return TransferScores(scores=scores, readers=readers, queries=queries, sets=sets), sources


def read_probe(data: Tabular) -> tuple[Floats, tuple[str, ...], tuple[Source, ...]]:
    """Columns reader, item and score, to scores (readers, items) and the readers."""
    rows, sources = _long(data, ["reader", "item"], "score")
    refuse(rows["score"], rows["score"].isna().to_numpy(), "is missing", "Fill it in, or remove the row.")
    (reader, readers), (item, items) = (axis(rows[key].to_numpy()) for key in ("reader", "item"))
    return spread(rows["score"].to_numpy(), [reader, item], (len(readers), len(items))), readers, sources


def _digest(text: str) -> str:
    return hashlib.sha256(normalised(text).encode()).hexdigest()


def read_lists(data: Tabular, names: Mapping[str, str], *, by_text: bool) -> tuple[PreferenceLists, tuple[Source, ...]]:
    """Columns reader, query, document and rank. A row with no rank only adds its document to the query's pool."""
    rows, sources = _long(data, ["reader", "query", "document"], "rank", "stratum", names)
    if by_text:
        rows["document"] = rows["document"].map(_digest)
        check_unique(rows, ["reader", "query", "document"], "Its text differs only in case or spacing: keep one.")
    (reader, readers), (query, queries) = (axis(rows[key].to_numpy()) for key in ("reader", "query"))
    number = pd.Series(axis(rows["document"].to_numpy())[0]).groupby(query).rank(method="dense").to_numpy(np.int64) - 1
    if not (chosen := rows["rank"].notna().to_numpy()).any():
        raise InputError("No row has a rank. Number each list's documents from 1, best first.")
    check_unique(rows[chosen], ["reader", "query", "rank"], "Give each document of a list its own rank.")
    place = rows[chosen].groupby(["reader", "query"])["rank"].rank().to_numpy(np.int64) - 1
    shape = (len(readers), len(queries), int(place.max()) + 1)
    lists = PreferenceLists(
        lists=spread(number[chosen], [reader[chosen], query[chosen], place], shape, -1),
        pool=pd.Series(number).groupby(query).max().to_numpy() + 1,
        readers=readers,
        queries=queries,
        strata=attribute(rows["stratum"], [query], shape[1:2], "query") if "stratum" in rows else None,
    )
    return lists, sources
