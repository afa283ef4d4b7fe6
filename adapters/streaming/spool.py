"""Keeping each example's numbers on disk, so that estimators can go through them as often as they need."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.parts import Parts, Section, Values
from ...core.piles import ANY_HASH, KEY, deal
from ...core.shelf import Shelf

Columns = Mapping[str, Any]
_MOST_CODES = 256
_TRIED_FIRST = 1024


def spooled(batches: Iterable[Columns]) -> dict[str, Values]:
    """Store batches of independent examples, each with the same columns of numbers (n,), and return those."""
    spool = _Spool()
    for batch in batches:
        spool.add(batch)
    return spool.columns(Parts(spool.rows, spool.parts))


def spooled_by_group(batches: Iterable[Columns], *, rows: int, size: int) -> tuple[dict[str, Values], int]:
    """Return the same for examples whose column `KEY` is a hash of their group, and the number of groups.

    The batches have about so many `rows` in all, and a part gets about `size`.
    """
    spool = _Spool()
    sections = []
    for pile in deal((pa.table(dict(batch)) for batch in batches), ANY_HASH, rows=rows, size=size):
        first = spool.parts
        for table in pile.batches():  # if there are several, they are all of one group
            codes, groups = pd.factorize(table[KEY].to_numpy())
            spool.add({name: table[name].to_numpy() for name in table.column_names} | {KEY: codes})
        sections.append(Section(range(first, spool.parts), len(groups)))
    group_count = sum(section.groups for section in sections)
    if group_count == spool.rows:
        return spool.columns(Parts(spool.rows, spool.parts)), group_count
    return spool.columns(Parts(spool.rows, spool.parts, spool.group_codes, sections)), group_count


def stored(values: Values) -> Values:
    """Return the same values, worked out once and then read from disk."""
    if values.parts.count == 1:
        return values
    spool = _Spool()
    for part in values:
        spool.add({"values": part})
    return spool.columns(values.parts)["values"]


def gathered(columns: Sequence[Values], arrival: Values, chosen: Callable[[int], Any]) -> Floats:
    """Return (m, columns) the few examples that `chosen` marks in each part, in the order that they came."""
    found = [np.empty((0, 1 + len(columns)))]
    for part in range(arrival.parts.count):
        marked = chosen(part)
        if marked.any():
            found.append(np.column_stack([values.part(part)[marked] for values in (arrival, *columns)]))
    rows = np.concatenate(found)
    return np.asarray(rows[np.argsort(rows[:, 0]), 1:])


class _Spool:
    """Columns of numbers on a shelf, a part at a time."""

    def __init__(self) -> None:
        self.rows = 0
        self.parts = 0
        self._shelf = Shelf()
        self._names: list[str] = []

    def add(self, columns: Columns) -> None:
        for name, values in columns.items():
            self._shelf.put((self.parts, name), _coded(values))
        self._names = [name for name in columns if name != KEY]
        self.rows += len(columns[self._names[0]])
        self.parts += 1

    def columns(self, parts: Parts) -> dict[str, Values]:
        return {name: Values(parts, partial(self._read, name, np.float64)) for name in self._names}

    def group_codes(self, part: int) -> Ints:
        return np.asarray(self._read(KEY, np.int64, part))

    def _read(self, name: str, kind: type, part: int) -> Any:
        ((values, codes),) = self._shelf.items((part, name))
        values = values.astype(kind, copy=False)
        return values if codes is None else values.take(codes)


def _coded(values: Any) -> tuple[Any, Any]:
    """Return the distinct values and a byte (n,) that picks each, or if there are too many, the values and None."""
    if len(pd.unique(values[:_TRIED_FIRST])) <= _MOST_CODES:
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        if len(distinct) <= _MOST_CODES:
            return distinct, codes.astype(np.uint8)
    return np.ascontiguousarray(values), None
