"""What a study plan's report says."""

from collections.abc import Iterator

import pandas as pd

from ..core.wording import count, money, number
from ..studies.plan.result import Design, ReaderPlan, StudyPlan
from .document import Block, Heading, Table
from .invocation import FROM_PYTHON, Invocation
from .methods_text import plan_methods
from .paper import figure_files, table_files
from .plan_figures import curves_figure
from .plan_screen import curves_picture, plan_screen
from .register import METHODS_FILES, Files, Report
from .verdict import verdict_report

#: A paper's table of a closed-form curve has about so many rows.
_CURVE_ROWS = 10


def plan_blocks(plan: StudyPlan, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    return verdict_report(
        plan_screen(plan, invocation),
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


def _files(plan: StudyPlan) -> Files:
    """Return a study plan's files, by name."""

    answer = ("kind", "solved_for", "n", "effect", "gain", "power", "power_se", "calls", "cost")
    frame = pd.DataFrame([{name: getattr(plan, name) for name in answer if hasattr(plan, name)}])
    files = table_files("plan", frame, _answer_table(plan))
    if isinstance(plan, ReaderPlan) and len(plan.designs) > 1:
        designs = pd.concat([design.to_frame() for design in plan.designs])
        files |= table_files("designs", designs, designs_table(plan))
    if plan.curves:
        files |= table_files("curves", plan.to_frame(), _curves_table(plan))
        files |= figure_files("curves", curves_figure(plan))
    return files | dict(zip(METHODS_FILES, plan_methods(plan), strict=True))


def _answer_table(plan: StudyPlan) -> Table:
    gain = getattr(plan, "gain", None)
    rows = {
        "Queries" if plan.kind == "readers" else "Examples": None if plan.n is None else count(plan.n),
        "Effect": None if plan.effect is None else number(plan.effect),
        "Best gain": None if gain is None else number(gain),
        "Power": None if plan.power is None else f"{plan.power:.0%}",
        "Calls": None if plan.calls is None else count(plan.calls),
        "Cost": None if plan.cost is None else money(plan.cost),
    }
    return Table([(name, value) for name, value in rows.items() if value is not None], ("Quantity", "Planned"))


def _curves_table(plan: StudyPlan) -> Table:
    """Return the simulated points of each curve, or a few of its values if it has a closed form."""
    rows = []
    for curve in plan.curves:
        every = max(len(curve.x) // _CURVE_ROWS, 1)
        for x, value, se in curve.points or list(zip(curve.x, curve.value, curve.se, strict=True))[::every]:
            place = f"{count(x) if x >= 10 else number(x)} {curve.axis}"
            rows.append((curve.label, curve.measure, place, f"{value:.3f}±{se:.3f}" if se else f"{value:.3f}"))
    return Table(rows, ("Curve", "Measure", "At", "Value"))


REPORT = Report("How large a study do you need?", plan_blocks, curves_figure, _files)
