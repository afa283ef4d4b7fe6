"""Seeded random samples of streamed examples, for the checks that need whole rows. No batch size changes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.scores import ScoreTable
from .keys import cell_hashes, drawn

SAMPLE_ROWS = 200_000
_SAMPLE_BYTES = 100_000_000
#: A sample by a column's values is this many times smaller than the sample of rows.
_SMALLER_BY_COLUMN = 10
#: One that grows to this many times its size is given up: its values are so common that the sample of rows shows it.
_OVERGROWN = 3
_MOST_COLUMNS = 32
_FRAMES = ("extra", "unnamed")


def sample_share(rows: int, row_bytes: int) -> float:
    """Return the share of an input's rows to sample."""
    return min(SAMPLE_ROWS / rows, _SAMPLE_BYTES / row_bytes / rows, 1.0)


class Sampler:
    """Takes a `share` of the examples at random, and for each column, all the examples of some of its values.

    A sample of rows seldom holds both of two copies, so repeats are looked for in the samples by column.
    """

    def __init__(self, share: float, rows: int, seed: int) -> None:
        self._share = share
        self._seed = seed
        self._most_by_column = _OVERGROWN * rows * share / _SMALLER_BY_COLUMN
        self._rows: list[ScoreTable] = []
        self._by_column: dict[str, list[ScoreTable]] = {}

    def add(self, table: ScoreTable) -> None:
        """Take its share of a part, whose `arrival` numbers the rows of the whole input."""
        # The ids are known not to repeat. A frame with no columns would keep the index of the whole part.
        blank: dict[str, Any] = {name: pd.DataFrame() for name in _FRAMES if getattr(table, name).columns.empty}
        table = replace(table, ids=None, **blank)
        columns = {str(name): cells for frame in (table.unnamed, table.extra) for name, cells in frame.items()}
        if not self._rows and self._share < 1:
            self._by_column = {name: [] for name in list(columns)[:_MOST_COLUMNS]}
        self._rows.append(table.take(np.flatnonzero(drawn(table.arrival, self._share, self._seed))))
        for name, pieces in list(self._by_column.items()):
            if name in columns:
                chosen = drawn(cell_hashes(columns[name]), self._share / _SMALLER_BY_COLUMN, self._seed)
                pieces.append(table.take(np.flatnonzero(chosen)))
            if name not in columns or sum(map(len, pieces)) > self._most_by_column:
                del self._by_column[name]

    def of_rows(self) -> ScoreTable:
        return _stacked(self._rows)

    def by_column(self) -> dict[str, ScoreTable]:
        return {name: _stacked(pieces) for name, pieces in self._by_column.items()}


def _stacked(tables: Sequence[ScoreTable]) -> ScoreTable:
    """Return the tables' rows in the order that they came, with the columns that all of them have."""
    stacked: dict[str, Any] = {}
    for name in ("scores", "costs", "signals", "arrival", "groups"):
        if getattr(tables[0], name) is not None:
            stacked[name] = np.concatenate([getattr(table, name) for table in tables])
    for name in _FRAMES:
        stacked[name] = pd.concat([getattr(table, name) for table in tables], join="inner", ignore_index=True)
    return replace(tables[0], **stacked).take(np.argsort(stacked["arrival"]))
