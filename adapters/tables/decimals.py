"""Decimal commas. 1,234 and 1.234 could each be a fraction or thousands, so other cells must settle which."""

import re
from collections.abc import Iterable

from ...core.errors import InputError
from ...core.values import try_numbers
from .table import Column

_DECIMAL_COMMA = "[+\\-\N{MINUS SIGN}]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?[ \N{NO-BREAK SPACE}]*%?"
_THOUSANDS = "[+\\-\N{MINUS SIGN}]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def uses_commas(cells: Iterable[str], separator: str) -> bool | None:
    """Going by a sample of a whole file's cells. With nothing to go by, semicolons suggest it."""
    clear = [cell.strip() for cell in cells if not re.fullmatch(_THOUSANDS, cell.strip())]
    if separator != "," and any(re.fullmatch(_DECIMAL_COMMA, cell) for cell in clear):
        return True
    if any(re.fullmatch(r"-?[0-9]*\.[0-9]+%?", cell) for cell in clear):
        return False
    return None if separator == ";" else False


def with_decimal_points(columns: dict[str, Column], usual: bool | None, name: str) -> dict[str, Column]:
    """Rewrite the columns of decimal commas. `usual` is what `uses_commas` found."""
    commas, certain = [], usual is not False
    for column, cells in columns.items():
        if (has := cells.str.contains(",", regex=False)).any():
            marked = cells[has].str.strip()
            if marked.str.fullmatch(_DECIMAL_COMMA).all() and try_numbers(cells[~has])[1].sum() <= has.sum():
                commas.append(column)
                certain |= not marked.str.fullmatch(_THOUSANDS).all()
    if not (usual or (commas and certain)):
        return columns
    for column, cells in columns.items():
        dotted = cells[cells.str.contains(".", regex=False)].str.strip()
        if len(dotted) and dotted.str.fullmatch(_THOUSANDS).all():
            raise InputError(
                f"{name} has decimal commas, so {dotted.iloc[0]!r} in the column {column!r} could be thousands or a "
                "fraction. Save it without thousands separators."
            )
    return columns | {column: columns[column].str.replace(",", ".") for column in commas}
