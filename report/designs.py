"""What a report says of a log, or of a judge."""

from collections.abc import Iterator
from typing import TypeGuard

from ..core.amounts import change_between, score_between
from ..core.designs import Design, JudgedDesign, LoggedDesign
from .bars import bars_picture
from .document import Block, Heading, Note, Picture, Table

LOG_AGAIN = "Log requests that go to each system with a known chance, and run the same command."


def is_unsound(design: Design | None) -> TypeGuard[LoggedDesign]:
    """Return whether the scores come from a log that can bear no verdict, so that no estimate may be put first."""
    return isinstance(design, LoggedDesign) and not design.is_sound


def coverage_picture(design: LoggedDesign) -> Picture:
    """Return the picture of how many requests each system got."""
    requests = {each.name: each.rows for each in design.systems}
    return bars_picture(
        requests, "requests in the log", "No scores are drawn, since this log could mislead about them."
    )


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
            f"Picking among these systems at random would score {score_between(design.uniform)}, from an effective "
            f"size of {design.effective_rows:,.0f}."
        )
    elif isinstance(design, JudgedDesign):
        yield Heading("How far is the judge from the labels?")
        rows = [
            (each.name, f"{each.labels:,}", score_between(each.judge_score), change_between(each.bias))
            for each in design.systems
        ]
        yield Table(rows, ("System", "Labels", "Mean by the judge", "The judge's bias"))
        yield Note("A bias that differs between systems does not cancel in their difference.")
