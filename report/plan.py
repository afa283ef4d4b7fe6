"""What a study plan's report says, and its curves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ..core.wording import count, money, number
from ..studies.planning.result import Curve, Design, ReaderPlan, StudyPlan
from .document import Block, Picture, Table
from .provenance import provenance_blocks
from .style import GREY, PALETTE, canvas, literal, tidy
from .verdict import verdict_blocks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plan_blocks(plan: StudyPlan) -> Iterator[Block]:
    """Yield the report: the answer, its warnings, any designs that were compared, and the curves."""
    yield from verdict_blocks(plan.summary, plan.details, plan.warnings, plan.cautions, plan.command)
    if isinstance(plan, ReaderPlan) and len(plan.designs) > 1:
        yield designs_table(plan)
    if plan.curves:
        yield Picture(lambda: curves_figure(plan), _caption(plan))
    yield from provenance_blocks(plan.provenance)


def _caption(plan: StudyPlan) -> str:
    caption = "A dashed line is the target, and a dotted one the plan."
    if any(curve.points for curve in plan.curves):
        caption += " Points are simulated. The curve through them is fitted, and has a 95% Monte Carlo band."
    return caption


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


def curves_figure(plan: StudyPlan) -> Figure:
    """Return a figure of the plan's curves, with a panel for each thing that they measure."""
    by_measure: dict[str, list[Curve]] = {}
    for curve in plan.curves:
        by_measure.setdefault(curve.measure, []).append(curve)
    panels = list(by_measure.values()) if by_measure else [[]]
    figure = canvas(min(6.4 * len(panels), 10), 3.8)
    for axes, curves in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        _draw_panel(axes, curves)
    return figure


def _draw_panel(axes: Axes, curves: Sequence[Curve]) -> None:
    lowest = 0.0
    for curve, colour in zip(curves, cycle(PALETTE)):
        _draw_curve(axes, curve, colour)
        lowest = min([lowest, *(value for _, value, _ in curve.points)])
    if curves:
        tidy(axes, curves[0].measure.capitalize(), curves[0].axis)
        axes.legend(fontsize=8, frameon=False, loc="best")
    else:
        tidy(axes, "Nothing to draw")
    axes.set_ylim(lowest, 1.02)
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if abs(x) >= 10 else f"{x:.3g}")


def _draw_curve(axes: Axes, curve: Curve, colour: str) -> None:
    value = np.array(curve.value)
    margin = 1.96 * np.array(curve.se)
    axes.plot(curve.x, value, color=colour, label=literal(curve.label))
    axes.fill_between(curve.x, (value - margin).clip(0, 1), (value + margin).clip(0, 1), color=colour, alpha=0.2, lw=0)
    axes.plot([x for x, _, _ in curve.points], [value for _, value, _ in curve.points], "o", ms=3, color=colour)
    if curve.answer is not None:
        axes.axvline(curve.answer, color=colour, lw=0.8, ls=":")
    if curve.target is not None:
        axes.axhline(curve.target, color=GREY, lw=0.8, ls="--")
