"""Dealing more rows than memory holds into piles on disk, so that rows with the same key come together."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from .shelf import Shelf

#: The column of unsigned 64-bit numbers that rows are dealt by.
KEY = "key"
ANY_HASH = range(2**64)
_MOST_PILES = 512
#: A pile may be this many times the size that was asked for, before it is dealt again.
_SLACK = 1.25
_BYTES_AT_ONCE = 1 << 26


@dataclass(frozen=True)
class Pile:
    """All `rows` of some keys. `tables` yields them as Arrow tables, in the order that they came.

    A pile is `oversized` only if all its rows have one key.
    """

    rows: int
    oversized: bool
    tables: Callable[[], Iterator[Any]]

    def batches(self) -> Iterator[Any]:
        """Yield the rows as one table, or as several if they are too many. All must have the same columns."""
        if self.oversized:
            yield from self.tables()
        else:
            yield pa.concat_tables(self.tables())


def deal(tables: Iterable[Any], keys: range, *, rows: int, size: int) -> Iterator[Pile]:
    """Yield piles of about `size` rows, in the order of their keys.

    The Arrow `tables` have about so many `rows` in all, and their column `KEY` lies within `keys`.
    """
    count = min(max(math.ceil(rows / size), 2), _MOST_PILES)
    step = (keys.stop - keys.start) // count + 1
    shelf = Shelf()
    sizes = np.zeros(count, dtype=np.int64)
    lowest: dict[int, int] = {}
    highest: dict[int, int] = {}
    for table in _joined(tables):
        own_keys = table[KEY].to_numpy()
        pile_of = ((own_keys - np.uint64(keys.start)) // np.uint64(step)).astype(np.uint16)
        counts = np.bincount(pile_of, minlength=count)
        sizes += counts
        members = np.split(np.argsort(pile_of, kind="stable"), np.cumsum(counts)[:-1])
        for pile in np.flatnonzero(counts).tolist():
            shelf.put(pile, table.take(members[pile]))
            found = own_keys[members[pile]]
            lowest[pile] = min(lowest.get(pile, keys.stop), int(found.min()))
            highest[pile] = max(highest.get(pile, keys.start), int(found.max()))

    for pile in np.flatnonzero(sizes).tolist():
        held = int(sizes[pile])
        oversized = held > _SLACK * size
        if oversized and lowest[pile] < highest[pile]:
            yield from deal(shelf.items(pile), range(lowest[pile], highest[pile] + 1), rows=held, size=size)
        else:
            yield Pile(held, oversized, partial(shelf.items, pile))


def _joined(tables: Iterable[Any]) -> Iterator[Any]:
    """Yield the same rows in larger tables, since many small pieces are slow to store."""
    waiting: list[Any] = []
    size = 0
    for table in tables:
        if waiting and (size > _BYTES_AT_ONCE or table.schema != waiting[0].schema):
            joined = pa.concat_tables(waiting).combine_chunks()
            waiting = []
            size = 0
            yield joined
        waiting.append(table)
        size += table.nbytes
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
