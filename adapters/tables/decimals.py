"""Decimal commas. 1,234 and 1.234 could each be a fraction or thousands, so other cells must settle which."""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto

from ...core.errors import InputError
from ...core.values import try_numbers
from .table import Body, Column

_DECIMAL_COMMA = "[+\\-\N{MINUS SIGN}]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?[ \N{NO-BREAK SPACE}]*%?"
_DECIMAL_POINT = r"-?[0-9]*\.[0-9]+%?"
_MAYBE_THOUSANDS = "[+\\-\N{MINUS SIGN}]?[1-9][0-9]{0,2}[.,][0-9]{3}"


class DecimalMark(Enum):
    """What a file as a whole seems to use."""

    POINT = auto()
    COMMA = auto()
    #: No cell shows it, but semicolons separate the cells, as they do where commas are the custom.
    PROBABLY_COMMA = auto()


def decimal_mark(sample: Iterable[str], separator: str) -> DecimalMark:
    """Return the mark that a `sample` of cells from all of a file's columns shows."""
    telling = [cell for cell in map(str.strip, sample) if not re.fullmatch(_MAYBE_THOUSANDS, cell)]
    if separator != "," and any(re.fullmatch(_DECIMAL_COMMA, cell) for cell in telling):
        return DecimalMark.COMMA
    if separator == ";" and not any(re.fullmatch(_DECIMAL_POINT, cell) for cell in telling):
        return DecimalMark.PROBABLY_COMMA
    return DecimalMark.POINT


def reading_decimals(body: Body, mark: DecimalMark, name: str) -> Body:
    """Return the body, set to turn decimal commas into points in the columns that play a part."""
    return replace(body, tidied=lambda columns: with_decimal_points(body.tidied(columns), mark, name))


def with_decimal_points(columns: dict[str, Column], mark: DecimalMark, name: str) -> dict[str, Column]:
    """Return the columns with points for decimal commas, if the file's `mark` or the cells show that they are such."""
    with_commas = [column for column, cells in columns.items() if _is_comma_numbers(cells)]
    if mark is DecimalMark.POINT:
        convert = not all(_all_maybe_thousands(_containing(columns[column], ",")) for column in with_commas)
    else:
        convert = mark is DecimalMark.COMMA or bool(with_commas)
    if not convert:
        return columns
    for column, cells in columns.items():
        dotted = _containing(cells, ".")
        if len(dotted) and _all_maybe_thousands(dotted):
            raise InputError(
                f"{name} has decimal commas, so {dotted.iloc[0]!r} in the column {column!r} could be thousands or a "
                "fraction. Save it without thousands separators."
            )
    return columns | {column: columns[column].str.replace(",", ".") for column in with_commas}


def _is_comma_numbers(cells: Column) -> bool:
    """Return whether every cell with a comma is a number, and those are no fewer than the cells of text."""
    has_comma = cells.str.contains(",", regex=False)
    if not has_comma.any() or not cells[has_comma].str.strip().str.fullmatch(_DECIMAL_COMMA).all():
        return False
    _, is_text = try_numbers(cells[~has_comma])
    return bool(is_text.sum() <= has_comma.sum())


def _containing(cells: Column, character: str) -> Column:
    return cells[cells.str.contains(character, regex=False)].str.strip()


def _all_maybe_thousands(cells: Column) -> bool:
    return bool(cells.str.fullmatch(_MAYBE_THOUSANDS).all())
