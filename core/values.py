"""How a DataFrame's column becomes numbers or labels, by the rules in `cells`.

Only a column's own methods are called, and pandas is not imported, so that `serving/` can read columns this way too.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .arrays import Bools, Floats, Ints, Labels
from .cells import position, to_label, to_number
from .errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

#: Index names of a frame read from files. Its entries, such as ("a.csv, line", 7), say where a row came from.
LOCATED = ("source", "number")
WRITE_A_NUMBER = "Write it as a plain number, such as 0.25."

#: What a spreadsheet makes of a long id, such as 1.23E+18.
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[1-9][0-9]")
#: Such a string, as most ids and numbers are, is its own label.
_OWN_LABEL = "[0-9A-Za-z_.+-]*([1-9]|[0-9A-Za-z_-]0)|0"
#: From here up, a float cannot hold every whole number.
_FIRST_INEXACT_FLOAT = 2**53
#: NumPy's letters for booleans, signed and unsigned integers, and floats.
_NUMERIC_KINDS = ("b", "i", "u", "f")


@dataclass(frozen=True)
class BadCells:
    """The `count` cells of a column that have a `problem`. The first is `cell`, at `place`."""

    place: str
    column: object
    cell: Any
    problem: str
    remedy: str
    count: int


class CellError(InputError):
    """A refusal of some `cells`."""

    cells: BadCells

    @staticmethod
    def of(cells: BadCells) -> "CellError":
        fault = describe_bad_cell(cells.cell, cells.problem, cells.count)
        error = CellError(f"{cells.place}, column {cells.column!r}: {fault}. {cells.remedy}")
        error.cells = cells
        return error


def pick(frame: "pd.DataFrame", name: str) -> "pd.Series[Any]":
    """Return the one column of that name."""
    return frame.iloc[:, position([str(column) for column in frame.columns], str(name))]


def _holds_strings(column: "pd.Series[Any]") -> bool:
    return type(column.dtype).__name__ == "StringDtype"


def _holds_whole_numbers(column: "pd.Series[Any]") -> bool:
    """Return whether the column is of one of NumPy's types of integers, which have no missing value."""
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu"


def _coded_labels(column: "pd.Series[Any]") -> tuple[Ints, Labels]:
    """Return each string's code (n,) and each code's label, so that a repeated string is converted and held once."""
    codes, distinct = column.factorize()
    labels = np.array([*distinct.tolist(), ""], dtype=object)  # a missing cell has the code -1, and gets the last
    to_tidy = np.flatnonzero(~np.asarray(cast("pd.Index[str]", distinct).str.fullmatch(_OWN_LABEL), dtype=bool))
    labels[to_tidy] = [to_label(cell) for cell in labels[to_tidy]]
    return codes, labels


def to_labels(column: "pd.Series[Any]") -> Labels:
    """Return every cell as text (n,), with "" for a missing one. 3 and 3.0 are one label, as are TRUE and True."""
    if _holds_whole_numbers(column):
        return np.fromiter(map(str, column.tolist()), dtype=object, count=len(column))
    if not _holds_strings(column):
        return np.array([to_label(cell) for cell in column.tolist()], dtype=object)
    codes, labels = _coded_labels(column)
    return np.asarray(labels[codes])


def to_names(column: "pd.Series[Any]") -> Labels:
    """Return the labels (n,) of a column that names things, refusing an empty one or a rounded id."""
    labels = to_labels(column)
    if _holds_whole_numbers(column):
        return labels
    refuse(column, labels == "", "is empty", "Give every row one.")
    if column.dtype.kind == "f":
        rounded = np.abs(column.to_numpy(dtype=np.float64)) >= _FIRST_INEXACT_FLOAT
    else:
        rounded = np.zeros(len(labels), dtype=bool)
        if "+" in "".join(labels):  # one search spares most columns a pattern for each label
            rounded_labels = set(filter(_ROUNDED.fullmatch, set(labels)))
            rounded = np.array([label in rounded_labels for label in labels], dtype=bool)
    refuse(column, rounded, "is a long number that has lost digits", "Export the column again, as text.")
    return labels


def are_distinct_names(column: "pd.Series[Any]") -> bool:
    """Return whether no two of the names in a column are the same. It refuses what `to_names` does."""
    if _holds_whole_numbers(column):
        return column.is_unique
    return len(set(to_names(column))) == len(column)


def look_up(labels: Labels, codes: Mapping[str, int]) -> Ints:
    """Return each label's code (n,), or -1 where `codes` has none."""
    return np.fromiter(map(codes.get, labels, repeat(-1)), dtype=np.int64, count=len(labels))


def parse_labels(labels: Labels) -> tuple[Floats, Bools]:
    """Return the labels' values (n,), with NaN where missing or unreadable, and which are unreadable (n,)."""
    distinct = {label: code for code, label in enumerate(set(labels))}
    parsed = [to_number(label) for label in distinct]
    unreadable = np.array([value is None for value in parsed], dtype=bool)
    codes = look_up(labels, distinct)
    return np.array(parsed, dtype=np.float64)[codes], unreadable[codes]


def try_numbers(column: "pd.Series[Any]") -> tuple[Floats, Bools]:
    """Return the cells' values (n,), with NaN where missing or unreadable, and which are unreadable (n,)."""
    none_unreadable = np.zeros(len(column), dtype=bool)
    if column.dtype.kind in _NUMERIC_KINDS:
        return column.to_numpy(dtype=np.float64, na_value=np.nan), none_unreadable
    if not _holds_strings(column):
        return parse_labels(to_labels(column))
    cells: Any = column.array
    if cells.dtype.storage != "python":
        with suppress(ValueError):  # Arrow's own parser is the quick way, for a column of plain numbers
            parsed = cells.__arrow_array__().cast("float64")
            return np.array(parsed.to_numpy(), dtype=np.float64), none_unreadable
    codes, labels = _coded_labels(column)
    values, unreadable = parse_labels(labels)
    return values[codes], unreadable[codes]


def number_faults(
    values: Floats, unreadable: Bools, remedy: str, *, log_of_zero: bool = False
) -> list[tuple[Bools, str, str]]:
    """Return what `refuse` needs for each way that a cell can fail to be a usable number.

    With `log_of_zero`, minus infinity is an ordinary value, as it is among log probabilities.
    """
    return [
        (unreadable, "is not a number", remedy),
        (np.isposinf(values) if log_of_zero else np.isinf(values), "is infinite", "Replace it with a finite number."),
    ]


def to_numbers(column: "pd.Series[Any]", remedy: str = WRITE_A_NUMBER, *, log_of_zero: bool = False) -> Floats:
    """Return the cells' values (n,), with NaN where missing. What `number_faults` names is refused."""
    values, unreadable = try_numbers(column)
    for fault in number_faults(values, unreadable, remedy, log_of_zero=log_of_zero):
        refuse(column, *fault)
    return values


def to_feature_numbers(column: "pd.Series[Any]", remedy: str = WRITE_A_NUMBER) -> Floats:
    """Return a feature's values (n,). Minus infinity, the log of a zero probability, becomes the lowest other."""
    values = to_numbers(column, remedy, log_of_zero=True)
    is_log_of_zero = values == -np.inf
    if not is_log_of_zero.any():
        return values
    finite = values[np.isfinite(values)]
    return np.where(is_log_of_zero, finite.min() if len(finite) else np.nan, values)


def place_of(index: "pd.Index[Any]", at: int) -> str:
    """Return where the row at this position came from, such as "a.csv, line 7" or "Row 5"."""
    if tuple(index.names) == LOCATED:
        return " ".join(map(str, index[at]))
    return f"Row {index[at]}"


def describe_bad_cell(cell: Any, problem: str, count: int) -> str:
    """Return what is wrong with the first of `count` bad cells, such as "'x' is not a number (3 such rows)"."""
    content = to_label(cell)
    subject = listing([content]) if content else "the cell"
    others = f" ({count:,} such rows)" if count > 1 else ""
    return f"{subject} {problem}{others}"


def refuse(column: "pd.Series[Any]", bad: Bools, problem: str, remedy: str) -> None:
    """Raise if any cell is `bad` (n,), naming the first one's place and content."""
    if not bad.any():
        return
    first = int(np.argmax(bad))
    place = place_of(column.index, first)
    raise CellError.of(BadCells(place, column.name, column.iloc[first], problem, remedy, int(bad.sum())))


def in_row_order(values: Any, source: str, error: type[InputError] = InputError) -> Any:
    """Return what a user's code gave for rows that are numbered from 0. A Series is read by its index."""
    if not hasattr(values, "reindex"):
        return values
    rows = range(len(values))
    if set(values.index) != set(rows):
        raise error(
            f"Your {source} returned a Series whose index is not that of its rows. Keep it, or return an array."
        )
    return values.reindex(rows)
