"""Cautions: signs that an answer may not hold, each with a code that programs can act on."""

from collections.abc import Iterable
from dataclasses import dataclass

from .cells import normalised
from .errors import listing
from .records import Record


@dataclass(frozen=True, repr=False)
class Caution(Record):
    """A sign that an answer may not hold. A result's `warnings` repeat each caution's message.

    Attributes:
        code: the kind of sign, such as "repeats" or "leak". docs/cautions.md lists the codes.
        message: what was seen, and what to do about it.
        columns: the user's columns that it is about.
    """

    code: str
    message: str
    columns: tuple[str, ...] = ()


def messages(cautions: Iterable[Caution]) -> tuple[str, ...]:
    """Return the cautions as the sentences that a result's `warnings` hold."""
    return tuple(caution.message for caution in cautions)


def lookalike_labels(name: str, labels: Iterable[str]) -> list[Caution]:
    """Return a caution if two labels of the column `name` differ only in letter case, spacing or a final period."""
    first_spelling: dict[str, str] = {}
    for label in sorted(set(labels)):
        other = first_spelling.setdefault(normalised(label).rstrip("."), label)
        if other != label:
            message = f"In {name!r}, {listing([other, label])} count as different. If they are one, spell them alike."
            return [Caution("labels", message, (name,))]
    return []
