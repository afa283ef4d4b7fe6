"""How one cell becomes a number or a label, and how a column's name is found.

Audits and saved routers share these, so that they read cells alike. Only NumPy is imported, for `serving/`.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from .errors import InputError, unknown

#: In a wide table, this stands for each system's name in the name of a column.
SYSTEM = "{system}"
#: What a wide table may put between a system's name and that of a column.
SEPARATORS = "_|.: -"
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
_NUMBER = re.compile(r"([+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity))\s*(%?)")
#: The types of pandas.NA and pandas.NaT, by name, so that pandas need not be imported.
_PANDAS_MISSING = ("NAType", "NaTType")


def to_number(label: str) -> float | None:
    """Return the label's value, NaN for a missing one, or None for text that is no number."""
    text = label.lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return float("nan")
    match = _NUMBER.fullmatch(text)
    if match is None:
        return _TRUTH.get(text)
    digits, percent_sign = match.groups()
    return float(digits) / 100 if percent_sign else float(digits)


def to_label(cell: Any) -> str:
    """Return the cell as text, with "" for a missing one. 3 and 3.0 are one label, as are TRUE and True."""
    if isinstance(cell, float | np.floating):
        if np.isnan(cell):
            return ""
        return str(int(cell)) if float(cell).is_integer() else str(cell)
    if cell is None or type(cell).__name__ in _PANDAS_MISSING:
        return ""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()  # NumPy would print it rounded, without commas, and cut short
    text = str(cell).strip().replace("\r\n", "\n").replace("\r", "\n")
    if text.endswith(".0"):
        whole_part = text.removesuffix(".0")
        if whole_part.removeprefix("-").isdigit():
            return whole_part
    if len(text) <= len("false") and text.lower() in ("true", "false"):
        return text.lower()
    return text


def normalised(text: str) -> str:
    """Return the text without differences of letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def matches(names: Sequence[str], name: str) -> list[int]:
    """Return where `name` stands in `names`. Letter case and spaces matter only where they tell columns apart."""
    exact = [at for at, each in enumerate(names) if each == name]
    if exact:
        return exact
    return [at for at, each in enumerate(names) if normalised(each) == normalised(name)]


def position(names: Sequence[str], name: str) -> int:
    """Return the one place of the column `name`, refusing a name that is missing or stands twice."""
    found = matches(names, name)
    if not found:
        raise unknown("column", name, names)
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}. Rename all but one.")
    return found[0]


def spellings(part: str, system: str) -> list[str]:
    """Return the names that a wide table could give to a system's column for `part`, such as its cost."""
    if SYSTEM in part:
        return [part.replace(SYSTEM, system)]
    return [separator.join(pair) for pair in ((system, part), (part, system)) for separator in SEPARATORS]


def fits_pattern(name: str, pattern: str) -> bool:
    """Return whether a whole name fits a pattern in which * stands for any text."""
    return re.fullmatch(".*".join(map(re.escape, normalised(pattern).split("*"))), normalised(name)) is not None
