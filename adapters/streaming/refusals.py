"""Refusing bad cells in parts as they would be refused in the whole: by the first check, first cell and full count."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ...core.values import BadCells, CellError

T = TypeVar("T")


@dataclass(frozen=True)
class _Fault:
    """A part's `tables`, the `cells` that it was refused for, and the `total` of such cells in all parts so far."""

    tables: list[Any]
    cells: BadCells
    total: int


def read_or_refuse(parts: Iterable[list[Any]], read: Callable[[list[Any]], T]) -> Iterator[T]:
    """Yield what `read` makes of each part's tables. After a bad cell, read the rest only to word the refusal."""
    first: _Fault | None = None
    for tables in parts:
        try:
            made = read(tables)
        except CellError as error:
            fault = _Fault(tables, error.cells, error.cells.count)
            first = fault if first is None else _earlier(first, fault, read)
            continue
        if first is None:
            yield made
    if first is not None:
        raise CellError.of(replace(first.cells, count=first.total))


def _earlier(one: _Fault, other: _Fault, read: Callable[[list[Any]], object]) -> _Fault:
    """Return the fault that a reader of both parts meets first. If one check finds both, their totals are added."""
    try:
        read(one.tables + other.tables)
    except CellError as error:
        earlier = one if error.cells.place == one.cells.place else other
        if error.cells.count == one.cells.count + other.cells.count:
            return replace(earlier, total=one.total + other.total)
        return earlier
    return one
