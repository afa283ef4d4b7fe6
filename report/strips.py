"""A figure of a few quantities in units of their own, each with its interval, beside a line that it has to clear."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .style import FIRST_SIZE, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLE_WIDTH = 62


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
