"""What a file format is given and what it returns, and the helpers with which formats build a table."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from ...core.errors import InputError
from ...core.limits import check_limit, limit, over_limit
from ...core.storage import opened
from .json_text import Numbered, json_values, looks_like_json
from .text import decode, detect_encoding, remarks_on_guess

#: A row's line or number, and its cells.
Line = tuple[int, list[str]]
Column: TypeAlias = "pd.Series[Any]"
TOTALS_WITHIN_LAST = 8
_ROWS_AT_ONCE = 2000
_BYTES_LOOKED_AT = 500
ZIP_MAGIC = b"PK\x03\x04"
#: Arrow's own pool keeps what it frees to itself, where the analysis that follows could not use it.
SYSTEM_POOL = pa.system_memory_pool()
_TOTALS = re.compile(r"\s*((grand |sub)?totals?|sum|mean|average|avg|overall)( score| \(.*\))?\s*:?\s*", re.IGNORECASE)


@dataclass(frozen=True, eq=False, kw_only=True)
class InputFile:
    """A file whose format is to be found. Its text and its JSON are worked out once, when first asked for.

    Attributes:
        name: its path, for messages.
        content: its bytes, after any gzip is undone.
        expected: the names of the columns that will be asked for, which help to find a header.
        sheet: the sheet that the user named, in a workbook.
        encoding: the encoding that the user named.
        warnings: remarks on how it was read, which reading adds to.
    """

    name: str
    content: bytes
    expected: Sequence[str]
    sheet: str | None
    encoding: str | None
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def text(self) -> str:
        """The content as text, with line feeds for line endings. Asking refuses a file that is not text."""
        if self.encoding is not None:
            return decode(self.content, self.name, self.encoding)
        detected = detect_encoding(self.content, self.name)
        text = decode(self.content, self.name, detected)
        self.warnings.extend(remarks_on_guess(text, self.name, detected))
        return text

    @cached_property
    def json_values(self) -> list[Numbered]:
        """Each top-level JSON value with its line: one for a JSON file, many for JSON lines, none for other text."""
        values: list[Numbered] = []
        if looks_like_json(self.text):
            for numbered in json_values(self.text, self.name):
                values.append(numbered)
                if len(values) % _ROWS_AT_ONCE == 0:
                    check_rows(len(values), self.name)
        return values


@dataclass(frozen=True, eq=False)
class Body:
    """Some of a table's columns.

    Attributes:
        numbers: each row's line or number.
        columns: the columns by name.
        totals: the number of a row that looks like a summary.
        tidied: takes those of the columns that play a part, and returns them ready for use, as with points for decimal
            commas. It may refuse them. The others are left as they are, so that they can never stop a run.
    """

    numbers: Sequence[int]
    columns: dict[str, Column]
    totals: int | None = None
    tidied: Callable[[dict[str, Column]], dict[str, Column]] = lambda columns: columns


@dataclass(frozen=True, eq=False, kw_only=True)
class EvalTool:
    """Marks a table as an evaluation tool's results, with a row per example and a column `id`.

    Attributes:
        must_agree: the columns that two runs must agree on, each with what a difference means.
        runs_called: takes the labels of the column `system` and a name that is none of them, and returns those that
            the name is short for.
        scores: the columns of scores, each under its shortest name, where the file says which they are.
        lower_is_better: the direction of each column of scores for which the tool states one.
        repeat: the column that numbers an example's samples, if there are several.
    """

    must_agree: Mapping[str, str] = field(default_factory=dict)
    runs_called: Callable[[Sequence[str], str], list[str]] = lambda labels, name: []
    scores: Sequence[str] = ()
    lower_is_better: Mapping[str, bool] = field(default_factory=dict)
    repeat: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """A file's header, and the means to read only the columns that are wanted.

    Attributes:
        header: the names of all columns.
        unit: what the rows' numbers count, such as "line", for messages.
        body: takes each wanted name with its place in the header, and returns those columns.
        tool: set if an evaluation tool wrote the file.
        only_if_named: the columns that are no use to the checks, such as vectors, and so are not read unasked.
        title: the text above the header, such as a unit.
    """

    header: list[str]
    unit: str
    body: Callable[[dict[str, int]], Body]
    tool: EvalTool | None = None
    only_if_named: Collection[str] = ()
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class Format:
    """A kind of file. Each format's module has one, called FORMAT.

    Attributes:
        recognises: says whether a file is of this kind, by what it holds.
        read: returns the table of a file that was recognised.
        side_files: takes all the paths given, and returns the names of files that the tool writes beside its tables.
            A pattern such as * picks those up, and they are passed over.
        is_log: says whether a file in a folder is one of the tool's logs, by its name or its first bytes.
        replaced: takes the paths of the tool's logs, and returns those that a rerun replaces, each with the rerun's.
    """

    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile], Table]
    side_files: Callable[[Sequence[str]], Collection[str]] = lambda paths: ()
    is_log: Callable[[Path], bool] = lambda path: False
    replaced: Callable[[Sequence[str]], Mapping[str, str]] = lambda paths: {}


def starts_like(path: Path, *marks: bytes) -> bool:
    """Return whether the file's first bytes hold all the marks."""
    with opened(path) as file:
        start = file.read(_BYTES_LOOKED_AT)
    return all(mark in start for mark in marks)


def gather(rows: Iterable[Line], places: dict[str, int], name: str) -> Body:
    """Return the columns that stand at `places` in rows of text cells.

    Cells are packed into Arrow arrays a batch at a time, since as Python strings they take ten times the memory.
    """
    remaining = iter(rows)
    numbers: list[int] = []
    last_rows: list[Line] = []
    chunks: dict[str, list[Any]] = {column: [] for column in places}
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        numbers += [number for number, _ in batch]
        check_rows(len(numbers), name)
        by_column = list(zip(*(cells for _, cells in batch), strict=False))
        for column, at in places.items():
            chunks[column].append(pa.array(by_column[at], pa.large_string(), memory_pool=SYSTEM_POOL))
        last_rows = (last_rows + batch)[-TOTALS_WITHIN_LAST:]
    arrays = {column: pa.chunked_array(parts, pa.large_string()) for column, parts in chunks.items()}
    return text_body(numbers, arrays, last_rows, name)


def text_body(numbers: Sequence[int], arrays: Mapping[str, Any], last_rows: Iterable[Line], name: str) -> Body:
    """Return the body of Arrow arrays of text. A row of totals is looked for among the `last_rows`."""
    columns = {column: pd.Series(array, dtype="string") for column, array in arrays.items()}
    return Body(numbers, columns, totals=_labelled_total(last_rows), tidied=partial(_without_long_cells, name))


def _without_long_cells(name: str, columns: dict[str, Column]) -> dict[str, Column]:
    """Return the columns of text as they are, or refuse a cell that is over the limit."""
    for column, cells in columns.items():
        if (cells.str.len() > limit("cell_characters")).any():
            raise long_cell(f"{name}, column {column!r}")
    return columns


def _labelled_total(rows: Iterable[Line]) -> int | None:
    """Return the number of the first row that has a word such as Total in one of its first two cells."""
    for number, cells in rows:
        if any(map(_TOTALS.fullmatch, cells[:2])):
            return number
    return None


def release_memory() -> None:
    """Once a table's text has been converted, give the memory that it took back to the system."""
    for pool in (SYSTEM_POOL, pa.default_memory_pool()):
        pa.set_memory_pool(pool)  # PyArrow releases the current pool, whichever is asked. The last restores it
        pool.release_unused()


def check_rows(count: int, name: str) -> None:
    """Refuse more rows than the limit."""
    check_limit("rows", count, f"{name} has {count:,} rows or more", "Use a random sample")


def check_columns(count: int, name: str) -> None:
    """Refuse more columns than the limit."""
    check_limit("columns", count, f"{name} has {count:,} columns or more", "Keep only those that are needed")


def check_unpacked_size(size: int, name: str, remedy: str) -> None:
    """Refuse a compressed file that unpacks to more bytes than the limit."""
    check_limit("bytes", size, f"{name} unpacks to {size:,} bytes", remedy)


def long_cell(place: str) -> InputError:
    """Return the error for a cell that is over the limit."""
    return over_limit("cell_characters", f"{place}: a cell has too many characters", "Check for an unclosed quote")
