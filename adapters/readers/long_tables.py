"""From a long table, with one row per cell, to an array with one axis per key column."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Ints, Labels
from ...core.errors import listing
from ...core.limits import check_limit
from ...core.values import refuse


def _natural(label: str) -> list[Any]:
    return [
        (0, int(part), "") if part.isascii() and part.isdecimal() else (1, 0, part)
        for part in re.split(r"([0-9]{1,30})", label)
        if part
    ]


def axis(labels: Labels) -> tuple[Ints, tuple[str, ...]]:
    """Each row's place on an axis, and the axis's labels in natural order (d2 before d10)."""
    names = tuple(sorted(set(labels), key=lambda label: (_natural(label), label)))
    return np.asarray(pd.Index(names, dtype=object).get_indexer(pd.Index(labels, dtype=object))), names


def check_unique(frame: pd.DataFrame, keys: Sequence[str], remedy: str) -> None:
    repeated = frame.duplicated(list(keys)).to_numpy()
    if repeated.any():
        cell = listing(frame[list(keys)].iloc[int(repeated.argmax())])
        refuse(frame[keys[-1]], repeated, f"is a duplicate: the cell {cell} has an earlier row", remedy)


def spread(values: Any, places: Sequence[Ints], shape: Sequence[int], fill: Any = np.nan) -> Any:
    cells = math.prod(shape)
    spans = f"The table spans {' x '.join(f'{size:,}' for size in shape)} = {cells:,} cells"
    check_limit("array_cells", cells, spans, "Check that each key column names the same things across rows")
    array = np.full(shape, fill, dtype=values.dtype)
    array[tuple(places)] = values
    return array


def attribute(column: "pd.Series[Any]", places: Sequence[Ints], shape: Sequence[int], owner: str) -> Labels:
    """A label that belongs to each `owner`, such as a query. Rows may leave it blank but not disagree."""
    labels = column.to_numpy(dtype=object)
    given = labels != ""
    array: Labels = spread(labels[given][::-1], [place[given][::-1] for place in places], shape, "")
    differs = given & (array[tuple(places)] != labels)
    refuse(column, differs, f"differs from an earlier row of the same {owner}", f"Give each {owner} one.")
    return array
