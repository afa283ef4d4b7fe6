"""Excel workbooks. A formula gives the value that was saved with it, and nothing is calculated."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ...core.cells import matches
from ...core.errors import InputError, listing
from ...core.limits import check_limit
from .decimals import with_decimal_points
from .table import Body, Line, Table, check_rows, gather, header_row

MAGIC = b"PK\x03\x04"
#: Excel keeps fifteen digits of a number.
_EXACT_BELOW = 1e15


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of styles that it would not save
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise InputError(
            f"{name} is not a readable .xlsx spreadsheet ({type(error).__name__}). Save it again as .xlsx or CSV, or "
            "unpack it if it is a zip archive."
        ) from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if abs(value) >= _EXACT_BELOW:
        return f"{value:.16e}"
    padded = value == int(value) and re.fullmatch("00+", cell.number_format or "")  # an id shown with its zeros
    return str(int(value)).zfill(len(padded[0])) if padded else str(value)


def _lines(sheet: Any, name: str) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs write wrong ones
    for number, row in enumerate(sheet.iter_rows(), 1):
        if not number % 10_000:
            check_rows(number, name)
        if any(map(str.strip, cells := list(map(_text, row)))):
            yield number, cells


def workbook_table(content: bytes, wanted: Sequence[str], name: str, choice: str | None) -> Table:
    """Of the sheet that is the `choice`, or else of the one visible sheet that has any of the `wanted` names."""
    import openpyxl

    with _readable(name):
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
        check_limit("bytes", size, f"{name} unpacks to {size:,} bytes", "Save the sheet as CSV")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        sheets = [
            each
            for each in book.worksheets
            if (matches([each.title], choice) if choice else each.sheet_state == "visible")
        ]
        headers = {sheet: found for sheet in sheets if (found := header_row(_lines(sheet, name), wanted))}
    if not headers:
        raise InputError(f"{name} has no such sheet, or it is empty. Its sheets are {listing(book.sheetnames)}.")
    fits = {each: (rank[0] > 0, rank[1]) for each, (rank, _) in headers.items()}
    sheet, *others = [each for each in fits if fits[each] == max(fits.values())]
    if others:
        raise InputError(
            f"{name} has several sheets that could be meant: {listing(each.title for each in (sheet, *others))}. "
            f"Name one, as in {listing([f'{name}#{sheet.title}'])}."
        )
    start, header = headers[sheet][1]

    def body(found: dict[str, int]) -> Body:
        with _readable(name):
            rows = ((number, cells + [""] * len(header)) for number, cells in _lines(sheet, name) if number > start)
            read = gather(rows, found, name)
        return replace(read, columns=with_decimal_points(read.columns, False, name))

    return Table(header, f"sheet {sheet.title!r}, row", body)
