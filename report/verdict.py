"""The shape of every verdict's report: a first screen, the other warnings, and then the evidence, folded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..core.cautions import Caution
from ..core.designs import Design, JudgedDesign, LoggedDesign
from ..core.records import Provenance
from .document import Block, FirstScreen, Heading, Note, Section
from .provenance import provenance_blocks


def verdict_report(
    first: FirstScreen,
    *,
    reasons: Sequence[str],
    warnings: Sequence[str],
    evidence: Iterable[Block],
    provenance: Provenance,
) -> Iterator[Block]:
    """Yield a whole report. It leaves out those `reasons` and `warnings` that the first screen already gives."""
    if first.callout.doubts and first.command is not None:
        purpose = f"First settle what is in doubt. {first.command.purpose}"
        first = replace(first, command=replace(first.command, purpose=purpose))
    yield first
    yield from (Note(text, warning=True) for text in warnings if text not in first.callout.doubts)
    why = [Note(text) for text in reasons if text not in first.callout.details]
    yield from folded([Heading("Why this verdict?"), *why, *evidence, *provenance_blocks(provenance)])


def folded(blocks: Iterable[Block]) -> list[Section]:
    """Return a section for each heading that has something under it. The blocks must start with a heading."""
    parts: list[tuple[Heading, list[Block]]] = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append((block, []))
        else:
            _, content = parts[-1]
            content.append(block)
    return [Section(heading, content) for heading, content in parts if content]


def doubts(cautions: Sequence[Caution]) -> list[str]:
    """Return the messages of the cautions that could reverse a verdict."""
    return [caution.message for caution in cautions if caution.could_reverse]


def level(provenance: Provenance) -> str:
    """Return the confidence level of a result's intervals, such as "95%"."""
    return f"{100 - 100 * provenance.settings['alpha']:g}%"


def sample_sentence(
    n: int, groups: int | None, provenance: Provenance, design: Design | None = None, unit: str = "examples"
) -> str:
    """Return the sentence that says what the numbers rest on, and what their brackets mean."""
    sample = f"{n:,} {unit} in {groups:,} groups" if groups else f"{n:,} {unit}"
    if isinstance(design, LoggedDesign):
        sample = f"a log of {sample}"
    elif isinstance(design, JudgedDesign):
        sample = f"a judge's scores of {sample}, corrected by {design.labels:,} trusted labels"
    return f"Brackets are {level(provenance)} intervals, from {sample}."
