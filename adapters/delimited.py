"""Delimited text as people and spreadsheets save it: any usual encoding, separator and decimal mark."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from ..core.errors import InputError
from ..core.values import matches

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30
_DECIMAL_COMMA = re.compile(r"\s*([+\-\N{MINUS SIGN}]?\d*(,\d+)?([eE][+-]?\d+)?\s*%?)\s*")
_THOUSANDS = re.compile(r"\s*[+\-\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}\s*")


@dataclass(frozen=True)
class Layout:
    """How a text is split, and the line on which its header starts."""

    separator: str
    header: list[str]
    line: int


def wide_encoding(start: bytes) -> str | None:
    """The kind of UTF-16 that a file's first two bytes show, if any."""
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    return None if b"\0" not in start else "utf-16-be" if start[0] == 0 else "utf-16-le"


def decode(content: bytes, path: str) -> str:
    wide = wide_encoding(content[:2])
    for encoding in [wide] if wide else ["utf-8-sig", "cp1252"]:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.rstrip("\x1a")
    raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8 CSV, or as Parquet.")


def records(text: str, separator: str, path: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell is not closed properly ({error}). Close the quote, and "
            "double any quote inside it."
        ) from error


def find_layout(text: str, wanted: Sequence[str], path: str) -> Layout:
    """The separator and row that show the most `wanted` names, which passes over any title above the header."""
    best, best_rank, failure = None, (-1, 0), None
    for separator in _SEPARATORS:
        try:
            for line, cells in islice(records(text, separator, path), _HEADER_WITHIN):
                header = [cell.strip() for cell in cells]
                while not header[-1]:
                    header.pop()
                found = sum(bool(matches(header, name)) for name in wanted)
                # With no name to go by, the first row that splits at all is taken for the header.
                rank = (found, -line if found or len(header) > 1 else -len(text) - line)
                if rank > best_rank or (best and rank == best_rank and len(header) > len(best.header)):
                    best, best_rank = Layout(separator, header, line), rank
        except InputError as error:
            failure = failure or error
    if best is None:
        raise failure or InputError(f"{path} is empty. It needs a header row and one row per example.")
    return best


def body(text: str, layout: Layout, path: str) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header, each as wide as it."""
    width = len(layout.header)
    for line, cells in records(text, layout.separator, path):
        if line <= layout.line:
            continue
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{path}, line {line}: the row has {len(cells)} cells but the header has {width}. Complete or "
                f"remove the row, and put quotes around any cell that holds {layout.separator!r}."
            )
        yield line, cells


def with_decimal_points(columns: dict[str, list[str]], separator: str, path: str) -> dict[str, list[str]]:
    """Rewrite the columns of decimal commas. 1,234 alone shows one only in a file split by semicolons."""
    commas = [
        name
        for name, cells in columns.items()
        if any("," in cell for cell in cells) and all(map(_DECIMAL_COMMA.fullmatch, cells))
    ]
    certain = any("," in cell and not _THOUSANDS.fullmatch(cell) for name in commas for cell in columns[name])
    if not commas or not (certain or separator == ";"):
        return columns
    for name, cells in columns.items():
        dotted = [cell for cell in cells if "." in cell]
        if dotted and all(map(_THOUSANDS.fullmatch, dotted)):
            raise InputError(
                f"{path} has decimal commas, so {dotted[0]!r} in the column {name!r} could be thousands or a "
                "fraction. Save it without thousands separators."
            )
    return columns | {name: [cell.replace(",", ".") for cell in columns[name]] for name in commas}
