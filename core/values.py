"""How a cell becomes a number or a label. Audits and saved routers share it, so they read cells alike."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .arrays import Bools, Floats, Labels
from .errors import InputError, listing, unknown

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_NUMBER = re.compile(r"([+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity))\s*(%?)")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[1-9][0-9]")

#: Index names of a frame read from files. Its entries, such as ("a.csv, line", 7), say where a row came from.
LOCATED = ("source", "number")


def _number(cell: str) -> float | None:
    """The value, NaN for a missing one, or None for text that is no number."""
    text = cell.lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return float("nan")
    if match := _NUMBER.fullmatch(text):
        return float(match[1]) / (100 if match[2] else 1)
    return _TRUTH.get(text)


def to_label(cell: Any) -> str:
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else str(int(cell)) if float(cell).is_integer() else str(cell)
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    text = str(cell).strip().replace("\r\n", "\n").replace("\r", "\n")
    if text.endswith(".0") and text[:-2].removeprefix("-").isdigit():
        return text[:-2]
    return text.lower() if len(text) < 6 and text.lower() in ("true", "false") else text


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
    parsed = [_number(cell) for cell in cells]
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


def normalised(text: str) -> str:
    """Without differences of letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def lookalikes(name: str, labels: Iterable[str]) -> list[str]:
    """A warning, if two of a column's labels differ only in letter case, spacing or a final period."""
    seen: dict[str, str] = {}
    for label in sorted(set(labels)):
        if (other := seen.setdefault(normalised(label).rstrip("."), label)) != label:
            return [f"In {name!r}, {listing([other, label])} count as different. If they are one, spell them alike."]
    return []


def matches(names: Sequence[str], name: str) -> list[int]:
    """Where `name` stands in `names`. Letter case and spaces matter only where they tell columns apart."""
    exact = [at for at, each in enumerate(names) if each == name]
    return exact or [at for at, each in enumerate(names) if normalised(each) == normalised(name)]


def position(names: Sequence[str], name: str) -> int:
    found = matches(names, name)
    if not found:
        raise unknown("column", name, names)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}. Rename all but one.")
    return found[0]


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
