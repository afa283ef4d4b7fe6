"""The look that all figures share, and two small ones that many reports use. Matplotlib's global state is untouched."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.wording import count, number
from .document import Bar, Picture, Sketch

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: From the Okabe-Ito palette, which colour-blind readers can tell apart.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
PURPLE = "#cc79a7"
GREY = "#6b7684"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, RED, GREY)
#: The size in inches of a first screen's picture, whose labels can still be read on a phone.
FIRST_SIZE = (5.2, 4.0)
_TITLE_WIDTH = 62


def canvas(width: float, height: float) -> Figure:
    """Return an empty figure of this size in inches."""
    from matplotlib.figure import Figure  # it takes a second, which a run that writes no page is spared

    return Figure(figsize=(width, height), layout="constrained")


def literal(text: str, most: int = 28) -> str:
    """Return users' text for a label: shortened, and with dollar signs kept from starting a formula."""
    shown = "".join(char if char.isprintable() else " " for char in text)
    if len(shown) > most:
        shown = shown[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return shown.replace("$", r"\$")


def tidy(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    """Give the axes their title, labels and the shared look."""
    axes.set_title(title, fontsize=10, loc="left")
    axes.set_xlabel(x, fontsize=9)
    axes.set_ylabel(y, fontsize=9)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def legend_below(figure: Figure, axes: Axes) -> None:
    """Put the legend of the axes under the figure, where it covers nothing."""
    handles, labels = axes.get_legend_handles_labels()
    columns = 3 if max(map(len, labels)) < 20 else 2
    figure.legend(handles, labels, fontsize=9, frameon=False, loc="outside lower center", ncols=columns)


def bars_picture(amounts: Mapping[str, float], measure: str, caption: str) -> Picture:
    """Return the picture of the `amounts`, by name, with its sketch for a terminal."""
    bars = [Bar((name,), amount, _written(amount)) for name, amount in amounts.items()]
    return Picture(lambda: _bars_figure(amounts, measure), caption, Sketch(("", measure.capitalize()), bars))


def _written(amount: float) -> str:
    return count(amount) if abs(amount) >= 100 else number(amount)


def _bars_figure(amounts: Mapping[str, float], measure: str) -> Figure:
    figure = canvas(FIRST_SIZE[0], 1 + 0.4 * len(amounts))
    axes = figure.subplots()
    bars = axes.barh(range(len(amounts)), list(amounts.values()), color=BLUE, tick_label=list(map(literal, amounts)))
    axes.bar_label(bars, fmt=_written, padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    tidy(axes, "", measure)
    return figure


@dataclass(frozen=True)
class Strip:
    """A `value` with its interval, and the place of its `line`, if it has one."""

    title: str
    value: float
    ci: tuple[float, float]
    line: float | None
    colour: str
    is_share: bool = False


def strips_figure(strips: Sequence[Strip]) -> Figure:
    """Return the strips, one above the other."""
    figure = canvas(FIRST_SIZE[0], 0.2 + 0.95 * len(strips))
    for axes, strip in zip(figure.subplots(len(strips), squeeze=False)[:, 0], strips, strict=True):
        axes.plot(strip.ci, [0, 0], color=strip.colour, lw=2)
        axes.plot(strip.value, 0, "o", color=strip.colour)
        if strip.line is not None:
            axes.plot([strip.line] * 2, [-1, 1], color="black", lw=1, ls="--")
        axes.margins(x=0.15)
        axes.set_ylim(-1, 1)
        axes.set_yticks([])
        axes.locator_params(axis="x", nbins=5)
        tidy(axes, textwrap.fill(literal(strip.title, 2 * _TITLE_WIDTH), _TITLE_WIDTH))
        axes.spines["left"].set_visible(False)
        if strip.is_share:
            axes.xaxis.set_major_formatter(lambda x, _: f"{round(100 * x, 6):zg}%")
    return figure
