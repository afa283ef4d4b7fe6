"""The top of every report: the verdict's box, with any caution that could reverse it, and then the other warnings."""

from collections.abc import Iterator, Sequence

from ..core.cautions import Caution
from .document import Block, Callout, Command, Note


def verdict_blocks(
    summary: str,
    details: Sequence[str],
    warnings: Sequence[str],
    cautions: Sequence[Caution],
    command: str | None = None,
) -> Iterator[Block]:
    """Yield the box, any command that it asks for, and then each warning that is not in it."""
    in_box = doubts(cautions)
    yield Callout(summary, details, in_box)
    if command is not None:
        yield Command(command)
    yield from (Note(text, warning=True) for text in warnings if text not in in_box)


def doubts(cautions: Sequence[Caution]) -> list[str]:
    """Return the messages of the cautions that could reverse a verdict."""
    return [caution.message for caution in cautions if caution.could_reverse]
