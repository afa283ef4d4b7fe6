"""Excel workbooks. A formula gives the value that was saved with it, and nothing is calculated."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...core.cells import matches
from ...core.errors import InputError, listing
from .decimals import DecimalMark, reading_decimals
from .header import Header, find_header
from .table import ZIP_MAGIC, Body, Format, InputFile, Line, Table, check_rows, check_unpacked_size, gather

#: Excel keeps fifteen digits of a number.
_EXACT_BELOW = 1e15
_ROWS_BETWEEN_CHECKS = 10_000


def _read(file: InputFile) -> Table:
    name = file.name
    with _refusing_damage(name):
        sheet, header = _choose_sheet(_open_book(file), file)
    padding = [""] * len(header.names)  # a row stops at its last filled cell

    def body(places: dict[str, int]) -> Body:
        with _refusing_damage(name):
            rows = ((number, cells + padding) for number, cells in _rows(sheet, name) if number > header.line)
            read = gather(rows, places, name)
        return reading_decimals(read, DecimalMark.POINT, name)

    return Table(header=header.names, unit=f"sheet {sheet.title!r}, row", body=body, title=header.title)


def _open_book(file: InputFile) -> Any:
    import openpyxl

    size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(file.content)).infolist())
    check_unpacked_size(size, file.name, "Save the sheet as CSV")
    return openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True, keep_links=False)


def _choose_sheet(book: Any, file: InputFile) -> tuple[Any, Header]:
    """Return the sheet that the user named, or else the one visible sheet with an expected column, and its header."""
    if file.sheet:
        candidates = [sheet for sheet in book.worksheets if matches([sheet.title], file.sheet)]
    else:
        candidates = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    headers = {}
    for sheet in candidates:
        if header := find_header(_rows(sheet, file.name), file.expected):
            headers[sheet] = header
    if not headers:
        raise InputError(f"{file.name} has no such sheet, or it is empty. Its sheets are {listing(book.sheetnames)}.")
    fits = {sheet: (header.expected > 0, header.full) for sheet, header in headers.items()}
    best = [sheet for sheet, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        example = f"{file.name}#{best[0].title}"
        raise InputError(
            f"{file.name} has several sheets that could be meant: {listing(sheet.title for sheet in best)}. "
            f"Name one, as in {listing([example])}."
        )
    return best[0], headers[best[0]]


def _rows(sheet: Any, name: str) -> Iterator[Line]:
    """Yield each row that is not blank, with its number."""
    sheet.reset_dimensions()  # some programs write wrong ones
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number % _ROWS_BETWEEN_CHECKS == 0:
            check_rows(number, name)
        cells = list(map(_cell_text, row))
        if any(map(str.strip, cells)):
            yield number, cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= _EXACT_BELOW:
        return f"{value:.16e}"  # in this form it is refused as an id, having lost digits
    if value == int(value) and re.fullmatch("00+", cell.number_format or ""):  # an id shown with its leading zeros
        return str(int(value)).zfill(len(cell.number_format))
    return str(value)


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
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


FORMAT = Format(recognises=lambda file: file.content.startswith(ZIP_MAGIC), read=_read)
