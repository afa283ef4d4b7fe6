"""The look that all figures share. Nothing here touches Matplotlib's global state."""

from __future__ import annotations

from typing import TYPE_CHECKING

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
