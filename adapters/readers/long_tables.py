"""From a long table, with one row per cell, to an array with one axis per key column."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Ints, Labels
from ...core.errors import listing
from ...core.limits import check_limit
from ...core.values import refuse

_DIGITS = re.compile(r"([0-9]{1,30})")


class Axis(NamedTuple):
    """One axis of an array: each row's place on it (rows,), and its labels."""

    places: Ints
    labels: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.labels)


def _natural_key(label: str) -> list[tuple[int, int, str]]:
    """Return a sort key under which runs of digits compare as numbers, and come before text."""
    key = []
    for piece in _DIGITS.split(label):
        if piece.isascii() and piece.isdecimal():
            key.append((0, int(piece), ""))
        elif piece:
            key.append((1, 0, piece))
    return key


def axis_of(column: "Labels | pd.Series[Any]") -> Axis:
    """Return the axis that a key column spans, with its labels in natural order (d2 before d10)."""
    cells = np.asarray(column, dtype=object)
    labels = tuple(sorted(set(cells), key=lambda label: (_natural_key(label), label)))
    places = pd.Index(labels, dtype=object).get_indexer(pd.Index(cells, dtype=object))
    return Axis(np.asarray(places), labels)


def check_unique(frame: pd.DataFrame, keys: Sequence[str], remedy: str) -> None:
    """Refuse a table in which two rows agree on all the `keys`."""
    repeated = frame.duplicated(list(keys)).to_numpy()
    if repeated.any():
        cell = listing(frame[list(keys)].iloc[int(repeated.argmax())])
        refuse(frame[keys[-1]], repeated, f"is a duplicate: the cell {cell} has an earlier row", remedy)


def to_array(values: NDArray[Any], places: Sequence[Ints], shape: Sequence[int], fill: Any = np.nan) -> NDArray[Any]:
    """Return an array of `shape` with `values` (rows,) at `places`, one (rows,) per axis, and `fill` elsewhere."""
    cells = math.prod(shape)
    spans = f"The table spans {' x '.join(f'{size:,}' for size in shape)} = {cells:,} cells"
    check_limit("array_cells", cells, spans, "Check that each key column names the same things across rows")
    array = np.full(shape, fill, dtype=values.dtype)
    array[tuple(places)] = values
    return array


def label_of_each(owner: str, column: "pd.Series[Any]", places: Sequence[Ints], shape: Sequence[int]) -> Labels:
    """Return an array of `shape` with the label of each `owner`, such as a query's stratum.

    Rows may leave the label blank, but not disagree.
    """
    labels = column.to_numpy(dtype=object)
    given = labels != ""
    last_to_first = np.flatnonzero(given)[::-1]  # so that an owner's first label is the one that stays
    array: Labels = to_array(labels[last_to_first], [place[last_to_first] for place in places], shape, fill="")
    differs = given & (array[tuple(places)] != labels)
    refuse(column, differs, f"differs from an earlier row of the same {owner}", f"Give each {owner} one.")
    return array
