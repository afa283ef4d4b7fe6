"""What reading a dataset gives: what qualifies, and a count of the rest by reason."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ...core.notes import Notes

T = TypeVar("T")


class Ineligible(Exception):
    """A well-formed row that does not qualify. The text is the reason that it is counted under."""


@dataclass(frozen=True)
class Reading(Generic[T]):
    """What was read from a dataset's files.

    Attributes:
        items: the records that qualify and can be used.
        rows: the number of records read.
        eligible: the number that qualify, even if a file that they need is missing.
        dropped: the number that do not, by reason.
        notes: the files that were read, and what was noticed in them.
    """

    items: tuple[T, ...]
    rows: int
    eligible: int
    dropped: dict[str, int]
    notes: Notes

    @property
    def reasons(self) -> str:
        """The counts of dropped records, as text for a message."""
        return "; ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())


def sift(rows: Iterable[Any], convert: Callable[[Any], T]) -> tuple[tuple[T, ...], dict[str, int]]:
    """Return the converted rows, and a count by reason of those for which `convert` raises `Ineligible`."""
    kept = []
    dropped: Counter[str] = Counter()
    for row in rows:
        try:
            kept.append(convert(row))
        except Ineligible as reason:
            dropped[str(reason)] += 1
    return tuple(kept), dict(dropped)
