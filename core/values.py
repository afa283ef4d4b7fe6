"""How a DataFrame's column becomes numbers or labels, by the rules in `cells`."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrays import Bools, Floats, Labels
from .cells import position, to_label, to_number
from .errors import InputError, listing

_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[1-9][0-9]")

#: Index names of a frame read from files. Its entries, such as ("a.csv, line", 7), say where a row came from.
LOCATED = ("source", "number")


def to_labels(column: "pd.Series[Any]") -> Labels:
    """Every cell as text, with "" for a missing one. 3 and 3.0 are one label, as are TRUE and True."""
    if isinstance(column.dtype, pd.StringDtype):  # each distinct cell is then converted, and held, only once
        codes, cells = pd.factorize(column)
        return np.asarray(np.array([*map(to_label, cells.tolist()), ""], dtype=object)[codes])
    return np.array([to_label(cell) for cell in column.tolist()], dtype=object)


def try_numbers(column: "pd.Series[Any]") -> tuple[Floats, Bools]:
    """The values (NaN where missing or unreadable), and which cells are unreadable."""
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_complex_dtype(column):
        return column.to_numpy(dtype=np.float64, na_value=np.nan), np.zeros(len(column), dtype=bool)
    if isinstance(column.dtype, pd.StringDtype):
        with suppress(pa.ArrowInvalid):  # the quick way, for a column of plain numbers
            plain = pa.array(column).cast(pa.float64()).to_numpy(zero_copy_only=False)
            return np.array(plain, dtype=np.float64), np.zeros(len(column), dtype=bool)
    codes, cells = pd.factorize(to_labels(column))
    parsed = [to_number(cell) for cell in cells]
    unreadable = np.array([value is None for value in parsed], dtype=bool)
    return np.array(parsed, dtype=np.float64)[codes], unreadable[codes]


def to_numbers(column: "pd.Series[Any]", remedy: str = "Write it as a plain number, such as 0.25.") -> Floats:
    """The values, with NaN where missing. Text and infinities are refused."""
    values, unreadable = try_numbers(column)
    refuse(column, unreadable, "is not a number", remedy)
    refuse(column, np.isinf(values), "is infinite", "Replace it with a finite number.")
    return values


def place_of(index: "pd.Index[Any]", at: int) -> str:
    return " ".join(map(str, index[at])) if tuple(index.names) == LOCATED else f"Row {index[at]}"


def refuse(column: "pd.Series[Any]", bad: Bools, problem: str, remedy: str) -> None:
    """Raise if any cell is `bad`, naming the first one's place and content."""
    if not bad.any():
        return
    at, count = int(np.argmax(bad)), int(bad.sum())
    content = to_label(column.iloc[at])
    cell = listing([content]) if content else "the cell"
    others = f" ({count:,} such rows)" if count > 1 else ""
    raise InputError(f"{place_of(column.index, at)}, column {column.name!r}: {cell} {problem}{others}. {remedy}")


def pick(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """The one column of that name."""
    return frame.iloc[:, position([str(column) for column in frame.columns], str(name))]


def to_names(column: "pd.Series[Any]") -> Labels:
    """Labels that no row may lack."""
    labels = to_labels(column)
    refuse(column, labels == "", "is empty", "Give every row one.")
    if pd.api.types.is_float_dtype(column):
        rounded = np.abs(column.to_numpy(dtype=np.float64)) >= 2**53
    else:
        rounded = pd.Series(labels, dtype=object).isin(list(filter(_ROUNDED.fullmatch, set(labels)))).to_numpy()
    refuse(column, rounded, "is a long number that has lost digits", "Export the column again, as text.")
    return labels
