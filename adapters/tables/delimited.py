"""Delimited text as people and spreadsheets save it: any usual separator and decimal mark."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.errors import InputError
from ...core.limits import limit
from ...core.values import try_numbers
from .table import Body, Column, Line, Table, check_columns, gather, header_row, long_cell

_SEPARATORS = ",;\t|"
_DECIMAL_COMMA = "[+\\-\N{MINUS SIGN}]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?[ \N{NO-BREAK SPACE}]*%?"
_THOUSANDS = "[+\\-\N{MINUS SIGN}]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def _lines(text: str, separator: str, name: str) -> Iterator[Line]:
    """Each row that is not blank, with the line it starts on."""
    csv.field_size_limit(min(limit("cell_characters"), 2**31 - 1))
    pieces = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader, line = csv.reader(pieces, delimiter=separator, skipinitialspace=True, strict=True), 1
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


def _with_decimal_points(columns: dict[str, Column], separator: str, name: str) -> dict[str, Column]:
    """Rewrite the columns of decimal commas. 1,234 alone shows one only in a file split by semicolons."""
    commas, certain = [], separator == ";"
    for column, cells in columns.items():
        if (has := cells.str.contains(",", regex=False)).any():
            marked = cells[has].str.strip()
            if marked.str.fullmatch(_DECIMAL_COMMA).all() and try_numbers(cells[~has])[1].sum() <= has.sum():
                commas.append(column)
                certain |= not marked.str.fullmatch(_THOUSANDS).all()
    if not (commas and certain):
        return columns
    for column, cells in columns.items():
        dotted = cells[cells.str.contains(".", regex=False)].str.strip()
        if len(dotted) and dotted.str.fullmatch(_THOUSANDS).all():
            raise InputError(
                f"{name} has decimal commas, so {dotted.iloc[0]!r} in the column {column!r} could be thousands or a "
                "fraction. Save it without thousands separators."
            )
    return columns | {column: columns[column].str.replace(",", ".") for column in commas}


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
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{name}, line {line}: the row has {len(cells)} cells but the header has {width}. Complete or "
                    f"remove the row, and put quotes around any cell that holds {separator!r}."
                )
            yield line, cells

    def body(found: dict[str, int]) -> Body:
        read = gather(rows(), found, name)
        return replace(read, columns=_with_decimal_points(read.columns, separator, name))

    return Table(header, "line", body)
