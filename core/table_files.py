"""Writing a table as CSV or Parquet."""

import re
from pathlib import Path

import pandas as pd

from .errors import InputError

#: How text begins that a spreadsheet would run as a formula. A plain signed number is safe.
_FORMULA_START = re.compile(r"[\t\r]|\s*([=@]|[+-](?![\d.]+$))")


def to_csv(frame: pd.DataFrame) -> str:
    """Return the frame as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text_columns = frame.select_dtypes(exclude=["number", "bool"]).columns
    safe = frame.assign(**{name: frame[name].map(_not_a_formula) for name in text_columns})
    return safe.rename(columns=_not_a_formula).to_csv(index=False, lineterminator="\n")


def _not_a_formula(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA_START.match(cell):
        return f"'{cell}"
    return cell


def check_writable_type(path: Path) -> None:
    """Refuse a name whose ending is not that of a format that can be written."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell which format to write to {path}. End the name in .csv or .parquet.")


def table_file(frame: pd.DataFrame, path: Path) -> str | bytes:
    """Return the content of a file that holds the frame, in the format that the name's ending asks for."""
    check_writable_type(path)
    return frame.to_parquet(index=False) if path.suffix.lower() == ".parquet" else to_csv(frame)
