"""Streaming many systems' scores, in the layout that a plan was chosen on."""

from dataclasses import replace
from functools import partial

from ..rewards.log import ReadingLog
from ..systems.columns import SystemColumns
from ..systems.load import read_systems
from ..systems.requests import present_systems
from ..tables.files import Part
from .files import CannotStream, LargeInput
from .parts import PartReader
from .scores import LoadedPart, StreamedScores, Streaming, check_streams, stream_scores
from .totals import totals_rows


def _check_one_table(columns: SystemColumns) -> None:
    """Raise `CannotStream` if some columns are in a file of their own."""
    if columns.examples is not None:
        raise CannotStream("--examples joins a second table", "Join its columns to these rows first")


def example_column(large: LargeInput, columns: SystemColumns) -> str | None:
    """Return the column that says which rows are one request, or None if each row is one."""
    _check_one_table(columns)
    if columns.system is not None and columns.id is not None and large.has(columns.system) and large.has(columns.id):
        return columns.id
    return None


def systems_in(large: LargeInput, columns: SystemColumns) -> list[str]:
    """Return those of the layout's systems that a large input has scores for."""
    check_streams(columns)
    _check_one_table(columns)
    if columns.system is None:
        return [system for system in columns.systems if large.has(system)]
    found = {system for own in PartReader(large, partial(present_systems, columns=columns)) for system in own}
    return [system for system in columns.systems if system in found]


def stream_systems(large: LargeInput, columns: SystemColumns, asked: Streaming) -> StreamedScores:
    """Read the `columns` of a large input, as `load_systems` reads those of a smaller one."""
    name = columns.id or "id"
    may_repeat = columns.id is None and "id" in columns.about
    streamed = stream_scores(
        large,
        partial(_load_part, columns),
        asked,
        by=name if large.has(name) and not may_repeat else None,
        grouped=columns.group is not None,
        drop=columns.drop,
        lower_is_better=columns.lower_is_better,
    )
    streamed.log.caution(*totals_rows(large, streamed, columns.systems if columns.score is None else [columns.score]))
    return streamed


def _load_part(columns: SystemColumns, part: Part) -> LoadedPart:
    log = ReadingLog(may_drop=columns.drop, of_part=True)
    loaded = read_systems(part, columns, log)
    table = replace(loaded.table, systems=tuple(columns.systems), arrival=part.row_numbers(loaded.table.extra.index))
    return LoadedPart(table, log)
