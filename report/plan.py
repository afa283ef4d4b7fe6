"""What a study plan's report says."""

from collections.abc import Iterator

from ..core.wording import count, money, number
from ..studies.plan.result import Design, ReaderPlan, StudyPlan
from .document import Block, Heading, Table
from .next_steps import Typed
from .plan_screen import curves_picture, plan_screen
from .verdict import verdict_report


def plan_blocks(plan: StudyPlan, typed: Typed | None = None) -> Iterator[Block]:
    """Yield the whole report. With the command that was `typed`, it says which one to run next."""
    return verdict_report(
        plan_screen(plan, typed),
        reasons=plan.details,
        warnings=plan.warnings,
        evidence=_evidence(plan),
        provenance=plan.provenance,
    )


def _evidence(plan: StudyPlan) -> Iterator[Block]:
    if isinstance(plan, ReaderPlan) and len(plan.designs) > 1:
        yield Heading("More readers, or more queries?")
        yield designs_table(plan)
    measures = list(dict.fromkeys(curve.measure for curve in plan.curves))
    yield Heading("What else grows with the study?", page_only=True)
    for measure in measures[1:]:
        yield curves_picture(plan, measure)


def designs_table(plan: ReaderPlan) -> Table:
    """Return a row for each number of readers that was planned for."""
    header = ("Readers", "Queries", "Stability", "Power", "8 in 10 panels", "Calls", "Cost")
    return Table([_design_row(design) for design in plan.designs], header)


def _design_row(design: Design) -> tuple[str, ...]:
    reached = design.n is not None and design.effect is not None
    return (
        str(design.readers),
        "unreachable" if design.n is None else count(design.n),
        number(design.effect),
        f"{design.power:.0%}" if reached else "",
        "{:.0%} to {:.0%}".format(*design.panel_range) if reached and design.panel_range else "",
        "" if design.calls is None else count(design.calls),
        "" if design.cost is None else money(design.cost),
    )
