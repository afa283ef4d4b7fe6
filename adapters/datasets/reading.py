"""What reading a dataset gives: what qualifies, and a count of the rest by reason."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ...core.records import Source

T = TypeVar("T")


class Ineligible(Exception):
    """A well-formed row that does not qualify. The text is the reason that it is counted under."""


@dataclass(frozen=True)
class Reading(Generic[T]):
    """The `items` that qualify among `rows` records. `eligible` counts them, even if a file they need is missing."""

    items: tuple[T, ...]
    rows: int
    eligible: int
    dropped: dict[str, int]
    sources: tuple[Source, ...]
    notes: tuple[str, ...] = ()

    @property
    def reasons(self) -> str:
        return "; ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())


def sift(rows: Iterable[Any], convert: Callable[[Any], T]) -> tuple[tuple[T, ...], dict[str, int]]:
    """The rows that convert, and a count of the others by reason."""
    kept, dropped = [], Counter[str]()
    for row in rows:
        try:
            kept.append(convert(row))
        except Ineligible as reason:
            dropped[str(reason)] += 1
    return tuple(kept), dict(dropped)
