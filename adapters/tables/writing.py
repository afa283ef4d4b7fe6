"""Writing a table as CSV or Parquet."""

import re
from pathlib import Path

import pandas as pd

from ...core.errors import InputError


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and re.match(r"[\t\r]|\s*([=@]|[+-](?![\d.]+$))", cell)
        return f"'{cell}" if risky else cell

    text = frame.select_dtypes(exclude=["number", "bool"]).columns
    safe = frame.assign(**{name: frame[name].map(inert) for name in text})
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")


def check_writable_type(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell which format to write to {path}. End the name in .csv or .parquet.")


def table_file(frame: pd.DataFrame, path: Path) -> str | bytes:
    """The content for a file of this name."""
    check_writable_type(path)
    return frame.to_parquet(index=False) if path.suffix.lower() == ".parquet" else to_csv(frame)
