"""Delimited text as people and spreadsheets save it: any usual separator and decimal mark."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ...core.errors import InputError
from ...core.limits import limit
from .decimals import uses_commas, with_decimal_points
from .table import Body, Line, Table, check_columns, gather, header_row, long_cell

_SEPARATORS = ",;\t|"
_MALFORMED = re.compile(r'(?:^|\t)"(?!(?:[^"\t\n]|"")*+"(?:\t|$))', re.MULTILINE)
_SAMPLE_ROWS = 200


def _unquoted(text: str) -> bool:
    """Whether tabs alone mark the cells: every line has as many, and some quote would otherwise run on."""
    if "\t" not in text or not _MALFORMED.search(text):
        return False
    rows = re.finditer(r".+", text[text.rfind("\n", 0, text.index("\t")) + 1 :])
    return len({row[0].count("\t") for row in rows if row[0].strip()}) == 1


def _lines(text: str, separator: str, name: str) -> Iterator[Line]:
    """Each row that is not blank, with the line it starts on."""
    csv.field_size_limit(min(limit("cell_characters"), 2**31 - 1))
    pieces = (match[0] for match in re.finditer(r".*\n|.+", text))
    quote = None if separator == "\t" and _unquoted(text) else '"'
    reader, line = csv.reader(pieces, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise long_cell(f"{name}, line {line}") from None
        raise InputError(
            f"{name}, line {line}: a quoted cell is not closed properly ({error}). Close the quote, and "
            "double any quote inside it."
        ) from error


def _leniently(lines: Iterator[Line], failures: list[InputError]) -> Iterator[Line]:
    """A wrong separator may trip over a quote, and a right one must still show its header if a later row does."""
    try:
        yield from lines
    except InputError as error:
        failures.append(error)


def delimited_table(text: str, wanted: Sequence[str], name: str) -> Table:
    failures: list[InputError] = []
    opening = text[: text.find("\n") % (len(text) + 1)]
    if '"' not in opening:
        check_columns(max(map(opening.count, _SEPARATORS)) + 1, name)
    tried = {each: header_row(_leniently(_lines(text, each, name), failures), wanted) for each in _SEPARATORS}
    if not (headers := {separator: found for separator, found in tried.items() if found}):
        raise [*failures, InputError(f"{name} is empty. It needs a header row and one row per example.")][0]
    separator = max(headers, key=lambda each: headers[each][0])
    start, header = headers[separator][1]

    def rows() -> Iterator[Line]:
        width = len(header)
        for line, cells in _lines(text, separator, name):
            if line <= start:
                continue
            if cells[:width] == header:
                raise InputError(f"{name}, line {line}: the header again. Remove it, or pass the files one by one.")
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{name}, line {line}: the row has {len(cells)} cells but the header has {width}. Complete or "
                    f"remove the row, and put quotes around any cell that holds {separator!r}."
                )
            yield line, cells

    def body(found: dict[str, int]) -> Body:
        read = gather(rows(), found, name)
        sample = (cell for _, cells in islice(rows(), _SAMPLE_ROWS) for cell in cells)
        return replace(read, columns=with_decimal_points(read.columns, uses_commas(sample, separator), name))

    return Table(header, "line", body)
