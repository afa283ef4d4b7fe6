"""A study plan's figures."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ..studies.plan.result import Curve, StudyPlan
from .style import FIRST_SIZE, GREY, PALETTE, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def curves_figure(plan: StudyPlan, measure: str | None = None) -> Figure:
    """Return a figure of the plan's curves, with a panel for one `measure` or for each."""
    by_measure: dict[str, list[Curve]] = {}
    for curve in plan.curves:
        if measure in (None, curve.measure):
            by_measure.setdefault(curve.measure, []).append(curve)
    panels = list(by_measure.values()) if by_measure else [[]]
    figure = canvas(FIRST_SIZE[0] * len(panels), 3.8)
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
