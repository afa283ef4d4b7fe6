"""What every RAG dataset is read into."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from ...core.records import Source

SUPPORTING, MISLEADING, NOISE = "supporting", "misleading", "noise"
#: The single-document design: the first documents of each type, in file order.
TYPED_DESIGN = {"support1": SUPPORTING, "support2": SUPPORTING, "mislead1": MISLEADING, "noise1": NOISE}
T = TypeVar("T")


class Ineligible(Exception):
    """A well-formed row that does not qualify. The text is the reason that it is counted under."""


@dataclass(frozen=True)
class Passage:
    text: str
    kind: str
    title: str = ""
    answer: str = ""

    @property
    def whole(self) -> str:
        return ": ".join(filter(None, [self.title, self.text]))


@dataclass(frozen=True)
class Question:
    """`options` are a forced choice's A and B, if the dataset allows one. A `claim` is to be judged true or false."""

    id: str
    text: str
    gold: tuple[str, ...]
    passages: tuple[Passage, ...]
    stratum: str = ""
    options: tuple[str, ...] = ()
    claim: bool = False

    def trimmed(self, words: int) -> "Question":
        """Every passage cut to its first `words`, the title included."""
        cut = (replace(each, title="", text=" ".join(each.whole.split()[:words])) for each in self.passages)
        return replace(self, passages=tuple(cut))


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


def typed_places(kinds: Sequence[str], *, any_four: bool = False) -> list[int]:
    """Where the design's four documents stand among a query's."""
    if any_four:
        if len(kinds) < len(TYPED_DESIGN):
            raise Ineligible("fewer than four documents")
        return list(range(len(TYPED_DESIGN)))
    places = []
    for kind, count in Counter(TYPED_DESIGN.values()).items():
        found = [at for at, each in enumerate(kinds) if each == kind][:count]
        if len(found) < count:
            raise Ineligible(f"fewer than two {kind} documents" if count > 1 else f"no {kind} document")
        places += found
    return places
