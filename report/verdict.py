"""The top of every report: the verdict's box, with any caution that could reverse it, and then the other warnings."""

from collections.abc import Iterator, Sequence

from ..core.cautions import Caution
from .document import Block, Callout, Note


def verdict_blocks(
    summary: str, details: Sequence[str], warnings: Sequence[str], cautions: Sequence[Caution]
) -> Iterator[Block]:
    """Yield the box, and then each warning that is not in it."""
    doubts = [caution.message for caution in cautions if caution.could_reverse]
    yield Callout(summary, details, doubts)
    yield from (Note(text, warning=True) for text in warnings if text not in doubts)
