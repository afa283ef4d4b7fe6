"""The rows that a router is asked about. A DataFrame, a dict and a list of dicts are read by the same rules."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from ..core import values
from ..core.arrays import Bools, Floats, Labels
from ..core.cells import matches, position, to_label
from ..core.errors import InputError
from ..core.vectors import to_vectors

if TYPE_CHECKING:
    import pandas as pd

OneRow: TypeAlias = Mapping[str, Any]
ManyRows: TypeAlias = "pd.DataFrame | Sequence[OneRow] | Rows"


class Rows(ABC):
    """Rows whose columns are read by name. Letter case and spaces matter only where they tell names apart."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, kept: Bools) -> "Rows":
        """Return the rows where `kept` (n,) holds."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Return whether every row has a column of exactly this name."""

    @abstractmethod
    def labels(self, name: str) -> Labels:
        """Return the column as text (n,), with "" for a missing cell."""

    @abstractmethod
    def optional_labels(self, name: str) -> Labels | None:
        """Return the same, or None if the rows have no such column."""

    @abstractmethod
    def numbers(self, name: str, remedy: str = values.WRITE_A_NUMBER) -> Floats:
        """Return the column's values (n,), with NaN for a missing cell. Text and plus infinity are refused."""

    @abstractmethod
    def _cells(self, name: str) -> list[Any]:
        """Return the column's cells as they were given."""

    def vectors(self, name: str, length: int) -> Floats:
        """Return the column's vectors (n, length), with NaN throughout a missing one. Other cells are refused."""
        return to_vectors(self._cells(name), length, partial(self.refuse, name))

    @abstractmethod
    def refuse(self, name: str, bad: Bools, problem: str, remedy: str) -> None:
        """Raise if any cell of the column is `bad` (n,), naming the first one's place and content."""


@dataclass(frozen=True, eq=False)
class FrameRows(Rows):
    """The rows of a DataFrame."""

    frame: "pd.DataFrame"

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, kept: Bools) -> Rows:
        return FrameRows(self.frame[kept])

    def has(self, name: str) -> bool:
        return name in self.frame

    def labels(self, name: str) -> Labels:
        return values.to_labels(values.pick(self.frame, name))

    def optional_labels(self, name: str) -> Labels | None:
        found = matches([str(column) for column in self.frame.columns], name)
        return self.labels(name) if len(found) == 1 else None

    def numbers(self, name: str, remedy: str = values.WRITE_A_NUMBER) -> Floats:
        return values.to_numbers(values.pick(self.frame, name), remedy, log_of_zero=True)

    def _cells(self, name: str) -> list[Any]:
        return values.pick(self.frame, name).tolist()

    def refuse(self, name: str, bad: Bools, problem: str, remedy: str) -> None:
        values.refuse(values.pick(self.frame, name), bad, problem, remedy)


@dataclass(frozen=True, eq=False)
class DictRows(Rows):
    """Rows that are each a dict."""

    dicts: Sequence[OneRow]

    def __len__(self) -> int:
        return len(self.dicts)

    def take(self, kept: Bools) -> Rows:
        return DictRows([self.dicts[at] for at in np.flatnonzero(kept).tolist()])

    def has(self, name: str) -> bool:
        return all(name in row for row in self.dicts)

    def labels(self, name: str) -> Labels:
        return np.array([to_label(self._cell(at, name)) for at in range(len(self))], dtype=object)

    def optional_labels(self, name: str) -> Labels | None:
        """Where only some dicts have the key, the others' cells count as missing, as they would in a DataFrame."""
        has_key = [len(matches(_keys(row), name)) == 1 for row in self.dicts]
        if not any(has_key):
            return None
        return np.array([to_label(self._cell(at, name)) if has else "" for at, has in enumerate(has_key)], dtype=object)

    def numbers(self, name: str, remedy: str = values.WRITE_A_NUMBER) -> Floats:
        numbers, unreadable = values.parse_labels(self.labels(name))
        for fault in values.number_faults(numbers, unreadable, remedy, log_of_zero=True):
            self.refuse(name, *fault)
        return numbers

    def _cells(self, name: str) -> list[Any]:
        return [self._cell(at, name) for at in range(len(self))]

    def refuse(self, name: str, bad: Bools, problem: str, remedy: str) -> None:
        if bad.any():
            first = int(np.argmax(bad))
            fault = values.describe_bad_cell(self._cell(first, name), problem, int(bad.sum()))
            raise InputError(f"Row {first}, column {name!r}: {fault}. {remedy}")

    def _cell(self, at: int, name: str) -> Any:
        row = self.dicts[at]
        cell = row[name] if name in row else self._cell_by_similar_key(at, name)
        # A DataFrame widens single precision too, and the digits of the label depend on that.
        return float(cell) if isinstance(cell, np.floating) else cell

    def _cell_by_similar_key(self, at: int, name: str) -> Any:
        row = self.dicts[at]
        keys = _keys(row)
        if not matches(keys, name):
            raise InputError(
                f"Row {at} has no key {name!r}, which the router reads. Add it, with None if its value is unknown."
            )
        return list(row.values())[position(keys, name)]


def _keys(row: OneRow) -> list[str]:
    return [str(key) for key in row]


def as_rows(given: "OneRow | ManyRows") -> Rows:
    """Return a DataFrame, one dict or a list of dicts as `Rows`."""
    if isinstance(given, Rows):
        return given
    if isinstance(given, Mapping):
        return DictRows([given])
    if isinstance(given, list | tuple):
        for at, row in enumerate(given):
            if not isinstance(row, Mapping):
                raise InputError(f"Row {at} is a {type(row).__name__}. A router needs a dict for each row.")
        return DictRows(given)
    if hasattr(given, "iloc") and hasattr(given, "columns"):  # a DataFrame, told without importing pandas
        return FrameRows(cast("pd.DataFrame", given))
    raise InputError(
        f"A router needs a DataFrame with the audited columns, a dict or a list of dicts, not a {type(given).__name__}."
    )
