"""Cautions: signs that an answer may not hold, each with a code that programs can act on."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .arrays import Ints
from .cells import normalised
from .errors import listing
from .records import TRANSIENT, Record

AnyCaution = TypeVar("AnyCaution", bound="Caution")

#: The codes of signs that could reverse a verdict, and not only blur it.
REVERSING = frozenset(
    {"repeats", "leak", "scale", "direction", "pairing", "scoring", "drift", "overlap", "sampling", "cost"}
)


@dataclass(frozen=True, repr=False)
class Caution(Record):
    """A sign that an answer may not hold. A result's `warnings` repeat each caution's message.

    Attributes:
        code: the kind of sign, such as "repeats" or "leak". docs/reference/cautions.md lists the codes.
        message: what was seen, and what to do about it.
        columns: the user's columns that it is about.
        minor: whether this case was found too slight to reverse the verdict, whatever its code.
    """

    code: str
    message: str
    columns: tuple[str, ...] = ()
    minor: bool = field(default=False, kw_only=True, metadata=TRANSIENT)

    @property
    def could_reverse(self) -> bool:
        """Whether the verdict could be wrong for this reason. Reports then show the caution in the verdict's box."""
        return self.code in REVERSING and not self.minor


@dataclass(frozen=True, repr=False, kw_only=True)
class SuspectedGroups(Caution):
    """A `repeats` caution on a score table, with the grouping under which a study should check its answer.

    Attributes:
        groups: (n,) each row's suspected group as 0, 1, ..., in the order of the table that was checked. It joins
            any groups that the table already has.
        streamed: if that table is a sample, every example under this grouping. None if only the sample shows it.
    """

    groups: Ints = field(metadata=TRANSIENT, compare=False)
    streamed: Any = field(default=None, metadata=TRANSIENT, compare=False)


@dataclass(frozen=True, repr=False)
class UnstatedDirection(Caution):
    """A `direction` caution on scores that are named like a loss. Nothing is advised until that is settled."""


def from_sample(caution: AnyCaution) -> AnyCaution:
    """Return the caution, saying that its figures are those of a sample."""
    return replace(caution, message=f"{caution.message} This was seen in a sample.")


def in_doubt(cautions: Iterable[Caution]) -> bool:
    """Return whether any of the cautions could reverse the verdict."""
    return any(caution.could_reverse for caution in cautions)


def messages(cautions: Iterable[Caution]) -> tuple[str, ...]:
    """Return the cautions as the sentences that a result's `warnings` hold."""
    return tuple(caution.message for caution in cautions)


def lookalike_labels(name: str, labels: Iterable[str]) -> list[Caution]:
    """Return a caution if two labels of the column `name` differ only in letter case, spacing or a final period."""
    first_spelling: dict[str, str] = {}
    for label in sorted(set(labels)):
        other = first_spelling.setdefault(normalised(label).rstrip("."), label)
        if other != label:
            message = (
                f"In {name!r}, {listing([other, label])} differ only in letter case, spacing, encoding or a final "
                "period, and count as different. If they are one, spell them alike."
            )
            return [Caution("labels", message, (name,))]
    return []
