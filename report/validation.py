"""What a validation's report says, and its figure."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..analyses.inference.monte_carlo import Simulated
from ..core.wording import number
from ..studies.validation.result import Validation
from ..studies.validation.tally import Cell
from .document import Block, Callout, Heading, Note, Picture, Table
from .provenance import provenance_blocks
from .style import BLUE, GREY, PALETTE, RED, canvas, literal, tidy

COLUMNS = {
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "Coverage %",
    "false_alarms": "False alarms %",
    "power": "Power %",
    "sign_errors": "Sign errors %",
    "true_gain": "True gain",
    "regret": "Regret",
    "failures": "Failed %",
}
GAINS = ("true_gain", "regret")
_MOST_DRAWN = 120
_MOST_LINES = 12


def figure_text(found: Simulated | None, *, percent: bool) -> str:
    if found is None:
        return ""
    if percent:
        return found.percent().replace("%", "").replace(" ", "")
    places = int(np.clip(-np.floor(np.log10(found.se)), 0, 12)) if found.se else 0
    return f"{round(found.value, places) + 0.0:.{places}f}±{found.se:.{places}f}" if found.se else number(found.value)


def _rejections(cell: Cell) -> Simulated | None:
    return cell.power or cell.false_alarms


def _dots(axes: Axes, cells: Sequence[Cell], name: str, promise: str, nominal: float | None) -> None:
    for at, cell in enumerate(cells):
        if found := getattr(cell, name):
            colour = RED if promise in cell.broken else BLUE
            axes.errorbar(found.value, at, xerr=1.96 * found.se, fmt="o", ms=3, color=colour)
    if nominal is not None:
        axes.axvline(nominal, color=GREY, lw=0.8, ls="--")
    if name != "bias":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="x", nbins=4)
    tidy(axes, COLUMNS[name].removesuffix(" %"))


def checks_figure(result: Validation) -> Figure:
    cells, alpha = result.cells[:_MOST_DRAWN], result.provenance.settings["alpha"]
    panels = [("bias", "unbiased", 0.0), ("coverage", "coverage", 1 - alpha), ("false_alarms", "level", alpha)]
    shown = [each for each in (*panels, ("power", "", None)) if any(getattr(cell, each[0]) for cell in cells)]
    figure = canvas(10, 1 + 0.24 * len(cells))
    row = figure.subplots(1, max(len(shown), 1), sharey=True, squeeze=False)[0]
    for axes, panel in zip(row, shown, strict=False):
        _dots(axes, cells, *panel)
    labels = [literal(f"{cell.method}: " * (len(result.methods) > 1) + cell.world, 52) for cell in cells]
    row[0].set_yticks(range(len(cells)), labels)
    row[0].set_ylim(len(cells) - 0.5, -0.5)
    return figure


def _lines(result: Validation) -> tuple[str, dict[str, list[Cell]]] | None:
    """The grid's longest numeric setting, and the cells along it by method and the other settings."""
    grid = result.provenance.settings["grid"]
    numeric = [
        name for name, values in grid.items() if len(values) > 2 and all(type(v) in (int, float) for v in values)
    ]
    if not numeric:
        return None
    axis, lines = max(numeric, key=lambda name: len(grid[name])), dict[str, list[Cell]]()
    for cell in sorted(filter(_rejections, result.cells), key=lambda each: each.settings[axis]):
        rest = [
            f"{name} = {value}"
            for name, value in cell.settings.items()
            if name != axis and len(grid.get(name, ())) != 1
        ]
        lines.setdefault(", ".join([cell.method, *rest]), []).append(cell)
    return (axis, lines) if 0 < len(lines) <= _MOST_LINES else None


def _curves_figure(axis: str, lines: dict[str, list[Cell]]) -> Figure:
    figure = canvas(8, 4)
    axes = figure.subplots()
    for at, (label, cells) in enumerate(lines.items()):
        x, colour = [cell.settings[axis] for cell in cells], PALETTE[at % len(PALETTE)]
        value, se = np.transpose([(found.value, found.se) for found in filter(None, map(_rejections, cells))])
        axes.plot(x, value, "o-" if at < len(PALETTE) else "s--", ms=3, color=colour, label=" " + literal(label, 50))
        axes.fill_between(x, value - 1.96 * se, value + 1.96 * se, color=colour, alpha=0.15, lw=0)
    tidy(axes, "Significant results", axis)
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(fontsize=8, frameon=False, loc="outside right upper")
    return figure


def _cells_table(cells: Sequence[Cell], names: Sequence[str]) -> Table:
    rows = [
        (
            cell.world + " (FAIL)" * bool(cell.broken),
            *(figure_text(getattr(cell, n), percent="%" in COLUMNS[n]) for n in names),
        )
        for cell in cells
    ]
    return Table(rows, ("World", *(COLUMNS[name] for name in names)))


def validation_blocks(result: Validation) -> Iterator[Block]:
    if len(result.methods) > 1:
        failed = [each.method for each in result.methods if each.passed is False]
        passed = sum(each.passed is True for each in result.methods)
        yield Callout(
            f"{passed} of {len(result.methods)} methods pass.", [f"Failed: {', '.join(failed)}."] * bool(failed)
        )
    for method in result.methods:
        cells = [cell for cell in result.cells if cell.method == method.method]
        if len(result.methods) == 1:
            yield Callout(method.summary)
        else:
            yield Heading(method.method)
            yield Note(method.summary)
        names = [name for name in COLUMNS if any(getattr(cell, name) for cell in cells)]
        yield _cells_table(cells, [name for name in names if name not in GAINS])
        yield from [_cells_table(cells, GAINS)] * any(name in GAINS for name in names)
    yield Note("Every figure is simulated, and ± is its Monte Carlo standard error.")
    if (lines := _lines(result)) is not None:
        yield Picture(lambda: _curves_figure(*lines), "The share of significant results, with 95% Monte Carlo bands.")
    cut = f" Only the first {_MOST_DRAWN} cells are drawn." * (len(result.cells) > _MOST_DRAWN)
    yield Picture(
        lambda: checks_figure(result),
        f"Bars are 95% Monte Carlo intervals, and a dashed line is what is promised. Red breaks the promise.{cut}",
    )
    yield from provenance_blocks(result.provenance)
