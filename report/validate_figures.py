"""A validation's measures, such as bias and coverage: how each is written, and how they are drawn."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..analyses.inference.monte_carlo import Simulated
from ..core.wording import number
from ..studies.validate.result import RATES, Cell, Validation
from .document import Picture
from .figures import BLUE, GREY, PALETTE, RED, canvas, literal, tidy
from .validate_phases import as_label, phase_picture, world_in_words

#: Each figure's heading.
COLUMNS = {
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "Coverage %",
    "false_alarms": "False alarms %",
    "power": "Power %",
    "sign_errors": "Sign errors %",
    "promised": "Promised %",
    "missed": "Missed %",
    "kept": "Score kept",
    "saving": "Saving",
    "true_gain": "True gain",
    "regret": "Regret",
    "failures": "Failed %",
}
#: The figures that only policies have, which get a table of their own.
GAINS = ("true_gain", "regret")
CHECKS_CAPTION = "Bars are 95% Monte Carlo intervals, and a dashed line is what is promised. Red breaks the promise."
_MOST_DRAWN = 120
_MOST_LINES = 12


def figure_text(name: str, figure: Simulated | None) -> str:
    """Return the figure called `name` with its error, rounded to that error's first digit, or "" if there is none."""
    if figure is None:
        return ""
    if name in RATES:
        return figure.percent().replace("%", "").replace(" ", "")
    if figure.se == 0:
        return number(figure.value)
    places = int(np.clip(-np.floor(np.log10(figure.se)), 0, 12))
    value = round(figure.value, places) + 0.0  # adding zero turns -0.0 into 0.0
    return f"{value:.{places}f}±{figure.se:.{places}f}"


def any_has(cells: Sequence[Cell], name: str) -> bool:
    """Return whether any of the cells has the figure called `name`. A router's coverage is shown as its misses."""
    return any(shown_figure(cell, name) is not None for cell in cells)


def shown_figure(cell: Cell, name: str) -> Simulated | None:
    return None if name == "coverage" and cell.missed else getattr(cell, name)


def pictures(result: Validation) -> dict[str, Picture]:
    """Return by name any phase diagrams, curves along a setting that has enough values, and the checks."""
    found = {"phases": phase_picture(result)} if result.diagrams else {}
    grid = result.provenance.settings["grid"]
    axis = _curve_axis(grid) if isinstance(grid, Mapping) else None
    if axis is not None:
        lines = _rejection_lines(result.cells, grid, axis)
        if 0 < len(lines) <= _MOST_LINES:
            caption = "The share of significant results, with 95% Monte Carlo bands."
            found["curves"] = Picture(lambda: _curves_figure(axis, lines), caption)
    caption = CHECKS_CAPTION
    if len(result.cells) > _MOST_DRAWN:
        caption += f" Only the first {_MOST_DRAWN} cells are drawn."
    return found | {"checks": Picture(lambda: checks_figure(result), caption)}


class CheckPanel(NamedTuple):
    """A figure to draw, with the promise that is about it and the value that is promised."""

    figure: str
    promise: str | None = None
    promised: float | None = None


def checks_of(result: Validation) -> list[CheckPanel]:
    """Return which of bias, coverage, false alarms, power and a router's misses and regret any cell has."""
    alpha = result.provenance.settings["alpha"]
    checks = [
        CheckPanel("bias", "unbiased", 0.0),
        CheckPanel("coverage", "coverage", 1 - alpha),
        CheckPanel("false_alarms", "level", alpha),
        CheckPanel("power"),
        CheckPanel("missed", "coverage", alpha),
        *([CheckPanel("regret")] if any(cell.regret and not cell.bias for cell in result.cells) else []),
    ]
    return [check for check in checks if any_has(result.cells, check.figure)]


def cell_label(result: Validation, cell: Cell) -> str:
    """Return the cell's world, after its method if there are several."""
    world = world_in_words(cell.world)
    return f"{cell.method}: {world}" if len(result.methods) > 1 else world


def checks_figure(result: Validation) -> Figure:
    """Return a figure with a row for each cell, and panels for bias, coverage, false alarms and power."""
    return panels_figure(result, result.cells[:_MOST_DRAWN], checks_of(result), width=10)


def panels_figure(result: Validation, cells: Sequence[Cell], checks: Sequence[CheckPanel], width: float) -> Figure:
    """Return a figure, `width` inches wide, with a row for each of these cells and a panel for each check."""
    figure = canvas(width, 1 + 0.24 * len(cells))
    panels = figure.subplots(1, max(len(checks), 1), sharey=True, squeeze=False)[0]
    for axes, check in zip(panels, checks, strict=False):
        _draw_check(axes, cells, check)
    panels[0].set_yticks(range(len(cells)), [literal(cell_label(result, cell), 52) for cell in cells])
    panels[0].set_ylim(len(cells) - 0.5, -0.5)
    return figure


def _draw_check(axes: Axes, cells: Sequence[Cell], check: CheckPanel) -> None:
    for row, cell in enumerate(cells):
        found = shown_figure(cell, check.figure)
        if found is not None:
            colour = RED if check.promise in cell.broken else BLUE
            axes.errorbar(found.value, row, xerr=1.96 * found.se, fmt="o", ms=3, color=colour)
    if check.promised is not None:
        axes.axvline(check.promised, color=GREY, lw=0.8, ls="--")
    if check.figure in RATES:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=4)
    tidy(axes, COLUMNS[check.figure].removesuffix(" %"))


#: Values of a world's setting in rising order, each with the share of significant results there.
_Line = list[tuple[float, Simulated]]


def _curve_axis(grid: Mapping[str, Sequence[Any]]) -> str | None:
    """Return the grid's numeric setting with the most values, or None if none has enough for a curve."""
    numeric = [
        name for name, values in grid.items() if len(values) > 2 and all(type(each) in (int, float) for each in values)
    ]
    return max(numeric, key=lambda name: len(grid[name]), default=None)


def _rejection_lines(cells: Sequence[Cell], grid: Mapping[str, Sequence[Any]], axis: str) -> dict[str, _Line]:
    """Return a line along `axis` for each method and each value of the other settings that vary, by its label."""
    fixed = {name for name, values in grid.items() if len(values) == 1}
    lines: dict[str, _Line] = {}
    for cell in sorted(cells, key=lambda each: each.settings[axis]):
        rejections = cell.false_alarms if cell.power is None else cell.power
        if rejections is not None:
            others = [f"{name} = {value}" for name, value in cell.settings.items() if name not in {axis, *fixed}]
            lines.setdefault(", ".join([cell.method, *map(world_in_words, others)]), []).append(
                (cell.settings[axis], rejections)
            )
    return lines


def _curves_figure(axis: str, lines: Mapping[str, _Line]) -> Figure:
    figure = canvas(8, 4)
    axes = figure.subplots()
    for at, (label, line) in enumerate(lines.items()):
        x = [place for place, _ in line]
        value = np.array([rate.value for _, rate in line])
        margin = 1.96 * np.array([rate.se for _, rate in line])
        colour = PALETTE[at % len(PALETTE)]
        style = "o-" if at < len(PALETTE) else "s--"
        # A legend leaves out a label that starts with an underscore, as a function's name may.
        axes.plot(x, value, style, ms=3, color=colour, label=" " + literal(label, 50))
        axes.fill_between(x, value - margin, value + margin, color=colour, alpha=0.15, lw=0)
    tidy(axes, "Significant results", literal(as_label(axis)))
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(fontsize=8, frameon=False, loc="outside right upper")
    return figure
