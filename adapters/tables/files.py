"""The one door for tables: the named columns of any supported file, of standard input or of a DataFrame.

`open_tables` gets as far as each table's header, and `select` then reads the columns that are chosen. `read` and
`read_each` do both.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.cautions import Caution
from ...core.cells import matches, position
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.progress import track
from ...core.records import SIMULATED, Source
from ...core.storage import PathLike, is_simulated
from ...core.values import LOCATED
from .content import decompressed, display_name, file_bytes
from .formats import logs_in, parse, replaced_logs, side_files
from .hints import hinted
from .table import EvalTool, Format, InputFile, Table, check_columns, check_rows

#: The column that holds each row's file name, without folder or ending, unless the file has its own.
FILE_COLUMN = "file"
#: What messages call a table that came from no file.
DATAFRAME = "DataFrame"
_MOST_SPARE_COLUMNS = 24
_BOOK_AND_SHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
#: What a file's label leaves out: an ending such as .csv.gz, or the workbook before a sheet's name.
_NOT_IN_LABEL = re.compile(r"\.\w+(\.gz)?$|.*\.xls[xm]#")


@dataclass(frozen=True, eq=False)
class Sheet:
    """The chosen columns of a table.

    Attributes:
        frame: those columns, under the names that they were asked by. A file's index says where each row came from.
        others: the names of the columns that were not asked for. With `unnamed=True`, `frame` has some of them too.
        notes: the files that were read, and what was noticed in them, such as a row of totals.
        tool: set if an evaluation tool wrote them.
        is_part: whether these are some rows of a streamed input, to which the limit on rows does not apply.
    """

    frame: pd.DataFrame
    others: tuple[str, ...]
    notes: Notes
    tool: EvalTool | None = None
    is_part: bool = False

    @property
    def name(self) -> str:
        """What messages call the table: the name of its first file."""
        return self.notes.sources[0].name

    def require(self, *names: str) -> None:
        """Refuse unless these columns, which were read as optional, are there."""
        for name in names:
            if name not in self.frame:
                asked_for = [column for column in self.frame.columns if column not in self.others]
                locate_columns([*asked_for, *self.others], [name], (), self.name)


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenFile:
    """A file whose header has been found. `label` fills its `FILE_COLUMN`."""

    name: str
    label: str
    sha256: str
    table: Table
    warnings: tuple[str, ...]
    is_part: bool = False
    simulated: bool = False

    @property
    def tool(self) -> EvalTool | None:
        return self.table.tool

    @property
    def header(self) -> list[str]:
        return self.table.header

    @property
    def where(self) -> str:
        """What a row's number follows in a message, such as "a.csv, line"."""
        return f"{self.name}, {self.table.unit}"

    def select(self, wanted: Sequence[str], optional: Sequence[str] | None, *, unnamed: bool = False) -> Sheet:
        """Return the `wanted` columns and the `optional` ones that are there. With None, all are optional.

        With `unnamed`, the frame also has the other columns that the checks can use.
        """
        header = self.header
        offered = header if matches(header, FILE_COLUMN) else [*header, FILE_COLUMN]
        places = locate_columns(offered, wanted, optional, self.name)
        named = {column: at for column, at in places.items() if at < len(header)}
        spare = _spare_columns(header, places, self.table.only_if_named) if unnamed else {}
        body = self.table.body(named | spare)
        cells = body.columns | body.tidied({column: body.columns[column] for column in named})
        rows = len(body.numbers)
        if rows == 0:
            raise no_rows(self.name)
        if not self.is_part:
            check_rows(rows, self.name)
        columns = {column: cells.get(column, self.label) for column in places | spare}
        frame = pd.DataFrame(columns, pd.RangeIndex(rows), copy=False)
        frame.index = _located(self.where, body.numbers)
        notes = Notes(list(self.warnings), sources=[Source(self.name, rows, self.sha256, self.simulated)])
        if body.totals is not None:
            notes.add([totals_row(f"{self.where} {body.totals}")])
        return Sheet(frame=frame, others=_unread(header, places), notes=notes, tool=self.tool, is_part=self.is_part)


@dataclass(frozen=True, eq=False)
class OpenFrame:
    """A DataFrame, from which columns are chosen as they are from a file."""

    frame: pd.DataFrame
    tool: None = None

    @property
    def header(self) -> list[str]:
        return [str(name) for name in self.frame.columns]

    def select(self, wanted: Sequence[str], optional: Sequence[str] | None, *, unnamed: bool = False) -> Sheet:
        """Return the columns that `OpenFile.select` would."""
        header = self.header
        places = locate_columns(header, wanted, optional, DATAFRAME)
        spare = _spare_columns(header, places, self._bulky_columns()) if unnamed else {}
        sha256 = checksum(self.frame.iloc[:, sorted(set(places.values()))])
        source = Source(DATAFRAME, len(self.frame), sha256, self.frame.attrs.get(SIMULATED) is True)
        return Sheet(
            frame=self._columns_at(places | spare), others=_unread(header, places), notes=Notes(sources=[source])
        )

    def _columns_at(self, places: dict[str, int]) -> pd.DataFrame:
        return self.frame.iloc[:, list(places.values())].set_axis(list(places), axis="columns")

    def _bulky_columns(self) -> list[str]:
        """Return the names of the columns that hold lists, bytes or other objects."""
        kinds = {str(name): pd.api.types.infer_dtype(cells) for name, cells in self.frame.items()}
        return [name for name, kind in kinds.items() if kind in ("mixed", "mixed-integer", "bytes", "unknown-array")]


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of each of the `files` of a streamed input. `starts` has the number of rows before each file."""

    files: Sequence[OpenFile]
    starts: Sequence[int]

    def rows_of(self, index: "pd.Index[Any]") -> Ints:
        """Return (n,) the place in the whole input, from 0, of each row of a frame that was read from this part."""
        assert isinstance(index, pd.MultiIndex)
        start_of = {file.where: start for file, start in zip(self.files, self.starts, strict=True)}
        starts = np.array([start_of[where] - 1 for where in index.levels[0]], dtype=np.int64)
        return np.asarray(starts[index.codes[0]] + index.levels[1].to_numpy()[index.codes[1]])


OpenTable = OpenFile | OpenFrame
Tabular = pd.DataFrame | PathLike | Sequence[PathLike] | Part


def _located(where: str, numbers: Sequence[int]) -> pd.MultiIndex:
    """Return the index that says where each of a file's rows came from."""
    own = pd.Index(numbers, copy=False)
    is_rising = bool((own[1:] > own[:-1]).all())  # this saves hashing them
    codes, distinct = (np.arange(len(own)), own) if is_rising else own.factorize()
    levels: list[Any] = [[where], distinct]
    places: list[Any] = [np.zeros(len(own), dtype=np.int8), codes]
    return pd.MultiIndex(levels, places, names=LOCATED, verify_integrity=False)


def read(data: Tabular, wanted: Sequence[str], optional: Sequence[str] = (), *, encoding: str | None = None) -> Sheet:
    """Return the `wanted` columns, and the `optional` ones where present. Several files are stacked."""
    return stack(read_each(data, wanted, optional, encoding=encoding))


def read_each(
    data: Tabular, wanted: Sequence[str], optional: Sequence[str] | None = (), *, encoding: str | None = None
) -> list[Sheet]:
    """Return each file's `wanted` columns, and the `optional` ones that it has. With None, all are optional."""
    expected = [*dict.fromkeys(wanted), *(optional or ())]
    return [table.select(wanted, optional) for table in open_tables(data, expected, encoding=encoding)]


def open_tables(
    data: Tabular, expected: Sequence[str], *, encoding: str | None = None, json_formats: Sequence[Format] = ()
) -> Iterator[OpenTable]:
    """Yield each table of `data` in turn. The `expected` column names help to find a header, and need not be there."""
    if isinstance(data, pd.DataFrame):
        yield OpenFrame(data)
        return
    if isinstance(data, Part):
        yield from data.files
        return
    paths = table_paths(data)
    rerun_of = replaced_logs(paths)
    paths = [path for path in paths if path not in rerun_of]
    name_by_checksum: dict[str, str] = {}
    for path, label in track(list(zip(paths, file_labels(paths), strict=True)), "Reading files"):
        file = _open_file(path, label, expected, encoding, json_formats)
        check_distinct(file.name, file.sha256, name_by_checksum)
        passed_over = [
            f"{old} takes no part, since {new} is its rerun." for old, new in rerun_of.items() if new == path
        ]
        yield replace(file, warnings=(*file.warnings, *passed_over))


def check_distinct(name: str, sha256: str, name_by_checksum: dict[str, str]) -> None:
    """Refuse a file that has the checksum of an earlier one, and otherwise add it to those."""
    if sha256 in name_by_checksum:
        raise InputError(
            f"{listing([name_by_checksum[sha256]])} and {listing([name])} hold the same rows, which would count "
            "twice. Name only one."
        )
    name_by_checksum[sha256] = name


def no_rows(name: str) -> InputError:
    """Return the error for a file that has only a header."""
    return InputError(f"{name} has a header but no rows. It needs one row per example.")


def stated_repeat(tables: Sequence[OpenTable]) -> str | None:
    """Return the column that a tool says numbers an example's samples, or None."""
    return next((table.tool.repeat for table in tables if table.tool and table.tool.repeat), None)


def stack(sheets: Sequence[Sheet]) -> Sheet:
    """Return the rows of all the sheets, in the columns that all of them have."""
    if not sheets[0].is_part:
        check_rows(sum(len(sheet.frame) for sheet in sheets), "The input")
    notes = Notes()
    for sheet in sheets:
        notes.extend(sheet.notes)
    return replace(sheets[0], frame=pd.concat([sheet.frame for sheet in sheets], join="inner"), notes=notes)


def locate_columns(
    header: Sequence[str], wanted: Sequence[str], optional: Sequence[str] | None, name: str
) -> dict[str, int]:
    """Return the place in `header` of each `wanted` name, and of each `optional` one that is there.

    With None, every name that stands once is optional. `name` is the table's, for messages.
    """
    if optional is None:
        optional = [column for column, count in Counter(header).items() if column and count == 1]
    present = [column for column in optional if matches(header, column)]
    try:
        return {column: position(header, column) for column in (*wanted, *present)}
    except InputError as error:
        raise InputError(str(error) if name == DATAFRAME else f"{name}: {error}") from None


def file_labels(paths: Sequence[str]) -> list[str]:
    """Return the names without folder or ending. If two would be alike, return the part of each path that differs."""
    names = [Path(display_name(path)) for path in paths]
    stems = [_NOT_IN_LABEL.sub("", name.name) for name in names]
    if len(set(stems)) == len(stems):
        return stems
    parts = [(*name.absolute().parent.parts, stem) for name, stem in zip(names, stems, strict=True)]
    start = _shared_start(parts)
    end = _shared_start([each[::-1] for each in parts])
    labels = ["/".join(each[start : len(each) - end]) for each in parts]
    return labels if len(set(labels)) == len(labels) and all(labels) else list(paths)


def _shared_start(paths: Sequence[Sequence[str]]) -> int:
    """Return how many first parts all the paths share."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def checksum(frame: pd.DataFrame) -> str:
    """Return a SHA-256 of the frame's cells, which stands for a file's in a result's provenance."""
    if frame.columns.empty:
        return hashlib.sha256().hexdigest()
    numeric = frame.select_dtypes(["number", "bool"]).columns
    hashable = frame.astype({name: str for name in frame.columns if name not in numeric})
    return hashlib.sha256(pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes()).hexdigest()


def totals_row(place: str, columns: Sequence[str] = ()) -> Caution:
    """Return the caution for a row that seems to sum up the others."""
    return Caution("totals", f"{place} looks like a totals row. If it is one, remove it.", tuple(columns))


def table_paths(data: PathLike | Sequence[PathLike]) -> list[str]:
    """Return the paths that were given or the logs in those folders, without files that only accompany a table."""
    given = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(given, Sequence) or not given or not all(isinstance(p, str | os.PathLike) for p in given):
        raise InputError(f"Cannot read a {type(data).__name__}. Pass a DataFrame, a path or a list of paths.")
    paths = []
    for path in map(str, given):  # a folder with no logs stays, to be refused
        paths += (logs_in(Path(path)) if os.path.isdir(path) else []) or [path]
    passed_over = side_files(paths)
    return [path for path in paths if Path(path).name not in passed_over]


def _open_file(
    path: str, label: str, expected: Sequence[str], encoding: str | None, json_formats: Sequence[Format]
) -> OpenFile:
    """Parse the file as far as its header. Its bytes, which may be gigabytes, are let go on return."""
    name = display_name(path)
    sheet = None
    if in_book := _BOOK_AND_SHEET.fullmatch(path):
        path, sheet = in_book.groups()
    content = file_bytes(path)
    digest = hashlib.sha256(content)
    if sheet is not None:  # two sheets of one workbook are different inputs
        digest.update(sheet.encode(errors="replace"))
    content = decompressed(content, name)
    file = InputFile(name=name, content=content, expected=expected, sheet=sheet, encoding=encoding)
    table = parse(file, json_formats)
    check_columns(len(table.header), name)
    sha256 = digest.hexdigest()
    return OpenFile(
        name=name,
        label=label,
        sha256=sha256,
        table=table,
        warnings=tuple(file.warnings),
        simulated=is_simulated(path, sha256),
    )


def _spare_columns(header: Sequence[str], places: dict[str, int], passed_over: Collection[str]) -> dict[str, int]:
    """Return the places of the columns to read for the checks alone.

    A wide table gives only some: first those whose names suggest that they describe the example.
    """
    counts = Counter(header)
    unread = set(_unread(header, places)).difference(passed_over, places)
    usable = {name: at for at, name in enumerate(header) if name in unread and counts[name] == 1}
    by_promise = list(dict.fromkeys([*hinted("example", list(usable)), *usable]))
    chosen = set(by_promise[:_MOST_SPARE_COLUMNS])
    return {name: at for name, at in usable.items() if name in chosen}


def _unread(header: Sequence[str], places: dict[str, int]) -> tuple[str, ...]:
    taken = set(places.values())
    return tuple(name for at, name in enumerate(header) if name and at not in taken)


def read_whole(data: Tabular, required: Sequence[str], *, encoding: str | None = None) -> Sheet:
    """Return every column of the data, which must have the `required` ones."""
    return stack([table.select(required, None) for table in open_tables(data, required, encoding=encoding)])
