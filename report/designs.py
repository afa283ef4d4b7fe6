"""What a report says of a log, or of a judge."""

from collections.abc import Iterator

from ..core.designs import Design, JudgedDesign, LoggedDesign
from ..core.wording import with_interval
from .document import Block, Heading, Note, Table


def design_blocks(design: Design | None) -> Iterator[Block]:
    """Yield the section, if scores were estimated."""
    if isinstance(design, LoggedDesign):
        yield Heading("How well does the log cover each system?")
        rows = [
            (each.name, f"{each.rows:,}", f"{each.effective_rows:,.0f}", f"{each.mean_weight:.2f}")
            for each in design.systems
        ]
        yield Table(rows, ("System", "Requests", "Effective sample size", "Mean weight"))
        yield Note(
            "The effective size is how many evenly drawn requests would tell as much. Mean weights should be near 1. "
            f"Picking among these systems at random would score {with_interval(design.uniform)}, from an effective "
            f"size of {design.effective_rows:,.0f}."
        )
    elif isinstance(design, JudgedDesign):
        yield Heading("How far is the judge from the labels?")
        rows = [
            (each.name, f"{each.labels:,}", with_interval(each.judge_score), with_interval(each.bias))
            for each in design.systems
        ]
        yield Table(rows, ("System", "Labels", "Mean by the judge", "The judge's bias"))
        yield Note("A bias that differs between systems does not cancel in their difference.")
