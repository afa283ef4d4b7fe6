"""What every parser gives: a header at once, and then the columns that are asked for."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from ...core.cells import normalised
from ...core.errors import InputError
from ...core.limits import check_limit, limit, over_limit

#: A row's line or number, and its cells.
Line = tuple[int, list[str]]
Column: TypeAlias = "pd.Series[Any]"
_HEADER_WITHIN, _TOTALS_WITHIN, _ROWS_AT_ONCE = 30, 8, 2000
#: Arrow's own pool keeps what it frees to itself, where the analysis that follows could not use it.
_RETURNED = pa.system_memory_pool()
_TOTALS = re.compile(r"\s*((grand |sub)?totals?|sum|mean|average|avg|overall)( score| \(.*\))?\s*:?\s*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Body:
    """The rows' `numbers`, and the `columns` by name. `totals` is the number of a row that looks like a summary."""

    numbers: Sequence[int]
    columns: dict[str, Column]
    totals: int | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """`body` takes each wanted name with its place in the `header`. `tool` names the program whose output it is."""

    header: list[str]
    unit: str
    body: Callable[[dict[str, int]], Body]
    tool: str = ""


def release_memory() -> None:
    """Once a table's text has been converted, give the memory that it took back to the system."""
    for pool in (_RETURNED, pa.default_memory_pool()):
        pool.release_unused()


def check_rows(count: int, name: str) -> None:
    check_limit("rows", count, f"{name} has {count:,} rows or more", "Use a random sample")


def check_columns(count: int, name: str) -> None:
    check_limit("columns", count, f"{name} has {count:,} columns or more", "Keep only those that are needed")


def long_cell(place: str) -> InputError:
    return over_limit("cell_characters", f"{place}: a cell has too many characters", "Check for an unclosed quote")


def header_row(rows: Iterable[Line], wanted: Sequence[str]) -> tuple[tuple[int, bool, int, int], Line] | None:
    """The row that shows the most `wanted` names, with its rank. So a title above the header is passed over.

    With no name to go by, it is the first row that is as full as most.
    """
    first = [(line, [cell.strip() for cell in cells]) for line, cells in islice(rows, _HEADER_WITHIN)]
    if not first:
        return None
    filled, names = [sum(map(bool, cells)) for _, cells in first], set(map(normalised, wanted))
    usual = max(Counter(filled).most_common(1)[0][0] - (not all(cells[0] for _, cells in first)), 2)
    ranks = [
        (len(names.intersection(map(normalised, cells))), count >= usual, -line, count)
        for (line, cells), count in zip(first, filled, strict=True)
    ]
    line, header = first[ranks.index(max(ranks))]
    while not header[-1]:
        header.pop()
    return max(ranks), (line, header)


def gather(rows: Iterable[Line], found: dict[str, int], name: str) -> Body:
    """Text cells are packed a share at a time, since as Python strings they take ten times the memory."""
    rows, numbers, last, most = iter(rows), list[int](), list[Line](), limit("cell_characters")
    chunks: dict[str, list[Any]] = {column: [] for column in found}
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        numbers += [number for number, _ in batch]
        check_rows(len(numbers), name)
        across = list(zip(*(row for _, row in batch), strict=False))
        for column, at in found.items():
            chunks[column].append(cells := pa.array(across[at], pa.large_string(), memory_pool=_RETURNED))
            if cells.nbytes > most and max(map(len, across[at])) > most:
                raise long_cell(f"{name}, column {column!r}")
        last = (last + batch)[-_TOTALS_WITHIN:]
    totals = next((number for number, row in last if any(map(_TOTALS.fullmatch, row[:2]))), None)
    packed = {column: pa.chunked_array(parts, pa.large_string()) for column, parts in chunks.items()}
    return Body(numbers, {column: pd.Series(cells, dtype="string") for column, cells in packed.items()}, totals)
