"""Delimited text as people and spreadsheets save it: any usual separator and decimal mark."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ...core.errors import InputError
from ...core.limits import limit
from ...core.table_files import unguarded
from .decimals import decimal_mark, reading_decimals
from .header import Header, find_header
from .table import (
    SYSTEM_POOL,
    TOTALS_WITHIN_LAST,
    Body,
    Column,
    Format,
    Line,
    Table,
    check_columns,
    check_rows,
    gather,
    long_cell,
    text_body,
)

#: A shorter text is read in a moment either way.
_LEAST_CHARACTERS = 1_000_000
_SEPARATORS = ",;\t|"
#: A quote that opens a tab-separated cell, and does not close at the end of that cell.
_RUNAWAY_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t\n]|"")*+"(?:\t|$))', re.MULTILINE)
_ROWS_SAMPLED_FOR_DECIMALS = 200
_LARGEST_C_INT = 2**31 - 1


def delimited_table(text: str, expected: Sequence[str], name: str) -> Table:
    """Return the table in `text`. The `expected` column names help to find its separator and its header."""
    _check_first_line_width(text, name)
    separator, header = _separator_and_header(text, expected, name)

    def body(places: dict[str, int]) -> Body:
        read = plain_body(text, separator, header, places, name)
        if read is None:
            read = gather(_rows_under(header, text, separator, name), places, name)
        first_rows = islice(_rows_under(header, text, separator, name), _ROWS_SAMPLED_FOR_DECIMALS)
        mark = decimal_mark((cell for _, cells in first_rows for cell in cells), separator)
        if "'" in text:
            read = replace(read, columns={column: _unguarded(cells) for column, cells in read.columns.items()})
        return reading_decimals(read, mark, name)

    return Table(header=list(map(unguarded, header.names)), unit="line", body=body, title=header.title)


def _unguarded(cells: Column) -> Column:
    guarded = cells.str.startswith("'")
    return cells.mask(guarded, cells[guarded].map(unguarded)) if guarded.any() else cells


def _check_first_line_width(text: str, name: str) -> None:
    """Refuse too many columns before any line is split. A line with quotes cannot be judged so cheaply."""
    first_line = next(_text_lines(text), "")
    if '"' not in first_line:
        check_columns(max(map(first_line.count, _SEPARATORS)) + 1, name)


def _separator_and_header(text: str, expected: Sequence[str], name: str) -> tuple[str, Header]:
    """Try each separator, and return the one that gives the likeliest header, with that header."""
    failures: list[InputError] = []

    def until_failure(rows: Iterator[Line]) -> Iterator[Line]:
        # A wrong separator may trip over a quote, and the right one must still show its header if a later row does.
        try:
            yield from rows
        except InputError as error:
            failures.append(error)

    headers = {}
    for separator in _SEPARATORS:
        if header := find_header(until_failure(_rows(text, separator, name)), expected):
            headers[separator] = header
    if headers:
        best = max(headers, key=lambda separator: headers[separator].rank())
        return best, headers[best]
    if failures:
        raise failures[0]
    raise InputError(f"{name} is empty. It needs a header row and one row per example.")


def _rows_under(header: Header, text: str, separator: str, name: str) -> Iterator[Line]:
    """Yield the rows under the header, refusing one that does not fit it."""
    width = len(header.names)
    for line, cells in _rows(text, separator, name):
        if line <= header.line:
            continue
        if cells[:width] == header.names:
            raise InputError(f"{name}, line {line}: the header again. Remove it, or pass the files one by one.")
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise InputError(
                f"{name}, line {line}: the row has {len(cells)} cells but the header has {width}. Complete or "
                f"remove the row, and put quotes around any cell that holds {separator!r}."
            )
        yield line, cells


def _rows(text: str, separator: str, name: str) -> Iterator[Line]:
    """Yield each row that is not blank, with the line that it starts on."""
    longest = min(limit("cell_characters"), _LARGEST_C_INT)
    csv.field_size_limit(longest)
    quote = None if separator == "\t" and _quotes_are_text(text) else '"'
    reader = csv.reader(_text_lines(text), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        row_so_far = islice(_text_lines(text), line - 1, reader.line_num)
        if sum(map(len, row_so_far)) > longest:
            raise long_cell(f"{name}, line {line}") from None
        raise InputError(
            f"{name}, line {line}: a quoted cell is not closed properly ({error}). Close the quote, and "
            "double any quote inside it."
        ) from error


def _text_lines(text: str) -> Iterator[str]:
    """Yield each line with its ending, without making a copy of the whole text."""
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _quotes_are_text(text: str) -> bool:
    """Return whether tabs alone mark the cells: every line has as many, and some quote would otherwise run on."""
    if "\t" not in text or not _RUNAWAY_QUOTE.search(text):
        return False
    end_of_title = text.rfind("\n", 0, text.index("\t")) + 1
    tab_counts = {line.count("\t") for line in _text_lines(text[end_of_title:]) if line.strip()}
    return len(tab_counts) == 1


#: Any text that no other format has recognised is taken to be delimited.
FORMAT = Format(recognises=lambda file: True, read=lambda file: delimited_table(file.text, file.expected, file.name))


def plain_body(text: str, separator: str, header: Header, places: dict[str, int], name: str) -> Body | None:
    """Return the columns at `places`, or None if the text needs the reader that can say what is wrong and where."""
    if len(text) < _LEAST_CHARACTERS or header.line != 1 or '"' in text:
        return None
    if " " in text and (f"{separator} " in text or "\n " in text):
        return None
    numbered = [str(at) for at in range(len(header.names))]
    wanted = [str(at) for at in sorted({0, *places.values()})]
    try:
        read = pyarrow.csv.read_csv(
            pa.BufferReader(text.encode()),
            pyarrow.csv.ReadOptions(skip_rows=1, column_names=numbered),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.large_string())),
            memory_pool=SYSTEM_POOL,
        )
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None
    blank_or_header = pc.is_in(pc.utf8_trim_whitespace(read["0"]), pa.array(["", header.names[0].strip()]))
    if pc.any(blank_or_header).as_py():
        return None
    check_rows(len(read), name)
    numbers = range(2, len(read) + 2)
    last_rows = [line.split(separator) for line in _last_lines(text, min(TOTALS_WITHIN_LAST, len(read)))]
    columns = {column: read[str(at)] for column, at in places.items()}
    return text_body(numbers, columns, zip(numbers[-TOTALS_WITHIN_LAST:], last_rows, strict=True), name)


def _last_lines(text: str, count: int) -> list[str]:
    """Return the text's last lines, without making a copy of the rest."""
    start = len(text) - 1
    for _ in range(count):
        start = text.rfind("\n", 0, start)
    return text[start + 1 :].split("\n")[:count]
