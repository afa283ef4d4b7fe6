"""What a plan's report says, and its curves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..core.wording import count, money, number
from ..studies.planning.plan import Plan, ReaderPlan
from .document import Block, Callout, Note, Picture, Table
from .provenance import provenance_blocks
from .style import GREY, PALETTE, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def curves_figure(plan: Plan) -> Figure:
    measures = list(dict.fromkeys(curve.measure for curve in plan.curves)) or ["power"]
    figure = canvas(min(6.4 * len(measures), 10), 3.8)
    for measure, axes in zip(measures, figure.subplots(1, len(measures), squeeze=False)[0], strict=True):
        curves = [curve for curve in plan.curves if curve.measure == measure]
        for at, curve in enumerate(curves):
            colour, value, margin = PALETTE[at % len(PALETTE)], np.array(curve.value), 1.96 * np.array(curve.se)
            axes.plot(curve.x, value, "o-" if margin.any() else "-", ms=3, color=colour, label=literal(curve.label))
            axes.fill_between(curve.x, value - margin, value + margin, color=colour, alpha=0.2, lw=0)
            if curve.answer is not None:
                axes.axvline(curve.answer, color=colour, lw=0.8, ls=":")
            if curve.target is not None:
                axes.axhline(curve.target, color=GREY, lw=0.8, ls="--")
        tidy(axes, measure.capitalize() if curves else "Nothing to draw", curves[0].axis if curves else "")
        axes.set_ylim(min([0.0, *(value for curve in curves for value in curve.value)]), 1.02)
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if abs(x) >= 10 else f"{x:.3g}")
        if curves:
            axes.legend(fontsize=8, frameon=False, loc="best")
    return figure


def plan_blocks(plan: Plan) -> Iterator[Block]:
    yield Callout(plan.summary, plan.details)
    yield from (Note(text, warning=True) for text in plan.warnings)
    if isinstance(plan, ReaderPlan) and len(plan.designs) > 1:
        rows = [
            (
                str(each.readers),
                count(each.n) if each.n else "unreachable",
                number(each.effect),
                f"{each.power or 0:.0%}" if each.n and each.effect is not None else "",
                count(each.calls) if each.calls else "",
                "" if each.cost is None else money(each.cost),
            )
            for each in plan.designs
        ]
        yield Table(rows, ("Readers", "Queries", "Stability", "Power", "Calls", "Cost"))
    if plan.curves:
        yield Picture(
            lambda: curves_figure(plan),
            "Points are simulated, with 95% Monte Carlo bands. A dashed line is the target, a dotted one the plan.",
        )
    yield from provenance_blocks(plan.provenance)
