"""A picture of a few named amounts, as bars."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..core.wording import count, number
from .document import Bar, Picture, Sketch
from .style import BLUE, FIRST_SIZE, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def bars_picture(amounts: Mapping[str, float], measure: str, caption: str) -> Picture:
    """Return the picture of the `amounts`, by name, with its sketch for a terminal."""
    bars = [Bar((name,), amount, _written(amount)) for name, amount in amounts.items()]
    return Picture(lambda: _figure(amounts, measure), caption, Sketch(("", measure.capitalize()), bars))


def _written(amount: float) -> str:
    return count(amount) if abs(amount) >= 100 else number(amount)


def _figure(amounts: Mapping[str, float], measure: str) -> Figure:
    figure = canvas(FIRST_SIZE[0], 1 + 0.4 * len(amounts))
    axes = figure.subplots()
    bars = axes.barh(range(len(amounts)), list(amounts.values()), color=BLUE, tick_label=list(map(literal, amounts)))
    axes.bar_label(bars, fmt=_written, padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    tidy(axes, "", measure)
    return figure
