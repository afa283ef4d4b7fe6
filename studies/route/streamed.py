"""Deciding the rows of a large input a part at a time. The lines wait on disk until every row has been accepted."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...adapters.rewards.log import ReadingLog
from ...adapters.streaming.files import LargeInput
from ...adapters.streaming.keys import drawn
from ...adapters.streaming.logs import PartLogs
from ...adapters.streaming.parts import PartReader
from ...adapters.streaming.samples import sample_share
from ...adapters.tables.files import Part
from ...core.piles import KEY, deal
from ...core.shelf import Shelf
from ..streaming.checks import from_sample, streaming_note
from .decided import Decided, Routing
from .result import RouteResult

_LINES = "lines"
_TIES_BY_PART = "Each part of the stream is a batch of its own, within which rows that tie share the budget."


def route_streamed(routing: Routing, large: LargeInput, *, width: int, by: str | None = None) -> RouteResult:
    """Return the decisions on a large input, in which an example's rows share their cell in any column `by`.

    The router holds `width` numbers for each row.
    """

    def decide(part: Part) -> tuple[Decided, ReadingLog]:
        log = ReadingLog(may_drop=False, of_part=True)
        return routing.decide(part, log), log

    large.read_sources()
    reader = PartReader(large, decide, by, width)
    share = sample_share(large.rows, reader.row_bytes)
    logs = PartLogs(may_drop=False)
    samples = []

    def tables() -> Iterator[Any]:
        for decided, log in reader:
            logs.add(log)
            samples.append(decided.sample(drawn(decided.rows, share, seed=0)))
            table = pa.Table.from_pandas(decided.lines, preserve_index=False, nthreads=1)
            yield table if by is None else table.append_column(KEY, pa.array(decided.rows.astype(np.uint64)))

    shelf = Shelf()
    for table in tables() if by is None else _in_order(tables(), large.rows, reader.part_rows):
        shelf.put(_LINES, table)
    log = logs.whole()
    sample = Decided.joined(samples)
    examples = sample.counts["rows"]
    drift = routing.drift(sample)
    if len(sample.rows) < examples:
        drift = [from_sample(caution) for caution in drift]
    log.note(streaming_note(examples, len(sample.rows), "the check for drift"))
    if sample.counts["tied without an id"]:
        log.note(_TIES_BY_PART)
    result = routing.result(sample, drift, log)
    return replace(result, decisions=result.decisions[:0], streamed=partial(shelf.items, _LINES))


def _in_order(tables: Iterable[Any], rows: int, size: int) -> Iterator[Any]:
    """Yield the same lines in the order of their `KEY`, which is below `rows`, and without it."""
    for pile in deal(tables, range(rows), rows=rows, size=size):
        for table in pile.batches():
            yield table.sort_by(KEY).drop_columns(KEY)
