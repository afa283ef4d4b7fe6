"""A validation's phase diagrams: their figure, and the table of where each method reaches 80% power."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from matplotlib.ticker import NullLocator, PercentFormatter

from ..core.arrays import Floats
from ..studies.validate.result import WANTED_POWER, PhaseDiagram, Validation
from .document import Bar, Picture, Sketch, TextTable
from .figures import RED, canvas, literal, tidy

_MOST_PANELS = 12
_MOST_ACROSS = 3
_MOST_BARS = 6
#: With more values than this along an axis, cells are not labelled and the ticks are Matplotlib's.
_MOST_LABELLED = 9
_CONTOUR = f"Measured {WANTED_POWER:.0%} power"
_FLOOR = f"Floor: {WANTED_POWER:.0%} in theory"
_SETTING_WORDS = {"n": "examples", "snr": "SNR"}


def setting_in_words(name: str) -> str:
    """Return what a figure or a sentence calls a world's setting."""
    return _SETTING_WORDS.get(name, name.replace("_", " "))


def world_in_words(label: str) -> str:
    """Return a world's label, such as "price_ratio = 30.0", with its settings as words and numbers."""
    return re.sub(r"(\w+) = (?:(-?\d+)\.0\b)?", lambda found: f"{setting_in_words(found[1])} {found[2] or ''}", label)


def as_label(name: str) -> str:
    words = setting_in_words(name)
    return words[:1].upper() + words[1:]


def phase_picture(result: Validation, sketch: Sketch | None = None) -> Picture:
    """Return the picture of a validation that has diagrams. A terminal shows the `sketch`, or else the contours."""
    trials = sorted({cell.trials for cell in result.cells})
    caption = (
        f"The percentage of significant results, in {' or '.join(f'{each:,}' for each in trials)} data sets a cell. "
        f"The solid line is where the measured power is {WANTED_POWER:.0%}."
    )
    if any(each.floor for each in result.diagrams):
        caption += " The dashed line is the floor that theory gives for independent examples."
    if len(result.diagrams) > _MOST_PANELS:
        caption += f" Only the first {_MOST_PANELS} of {len(result.diagrams)} diagrams are drawn."
    return Picture(lambda: phase_figure(result), caption, sketch or _contour_sketch(result))


def _contour_sketch(result: Validation) -> Sketch | None:
    """Return the signal that each method needs, at the largest size where the grid shows it."""
    bars = []
    for each in result.diagrams:
        for x, y in [point for point in zip(each.x_values, each.contour, strict=True) if point[1] is not None][-1:]:
            assert y is not None
            floor = _floor_at(each, x)
            label = f"{y:.2g}" if floor is None else f"{y:.2g} (floor {floor:.2g})"
            place = f"{setting_in_words(each.y)}, at {world_in_words(f'{each.x} = {x:,g}')}"
            bars.append(Bar((_title(each, result), place), abs(y), label))
    return Sketch(("Method", "Setting", f"Needed for {WANTED_POWER:.0%} power"), bars[:_MOST_BARS]) if bars else None


def phase_figure(result: Validation) -> Figure:
    """Return a heat map for each diagram, with its contour and its floor."""
    shown = result.diagrams[:_MOST_PANELS]
    across = 2 if len(shown) == 4 else min(len(shown), _MOST_ACROSS)
    down = math.ceil(len(shown) / across)
    figure = canvas(1.2 + 3.3 * across, 0.5 + 3.0 * down)
    panels = [figure.add_subplot(down, across, at + 1) for at in range(len(shown))]
    broken = {cell.method for cell in result.cells if "level" in cell.broken}
    for axes, diagram in zip(panels, shown, strict=True):
        mesh = _draw_rates(axes, diagram)
        _draw_lines(axes, diagram)
        title = _title(diagram, result) + (" (too many false alarms)" if diagram.method in broken else "")
        labels = (literal(as_label(name)) for name in (diagram.x, diagram.y))
        tidy(axes, textwrap.fill(literal(title, 100), 36), *labels)
    bar = figure.colorbar(mesh, ax=panels, format=PercentFormatter(1), aspect=25 * down, pad=0.02)
    bar.set_label("Significant results", fontsize=9)
    bar.ax.tick_params(labelsize=8)
    lines = {line.get_label(): line for axes in panels for line in axes.lines}
    if lines:
        figure.legend(lines.values(), map(str, lines), fontsize=9, frameon=False, loc="outside lower center", ncols=2)
    return figure


def _title(diagram: PhaseDiagram, result: Validation) -> str:
    """Return the method, with the settings that tell this diagram from its others over the same axes."""
    alike = [each.others for each in result.diagrams if (each.x, each.y) == (diagram.x, diagram.y)]
    differing = {name: value for name, value in diagram.others.items() if any(o.get(name) != value for o in alike)}
    return ", ".join([diagram.method, *(f"{setting_in_words(name)} {value}" for name, value in differing.items())])


def _is_geometric(values: Sequence[float]) -> bool:
    """Return whether the values are more evenly spread on a logarithmic axis."""
    if values[0] <= 0:
        return False
    steps, ratios = np.diff(values), np.diff(np.log(values))
    return bool(len(values) == 2 or ratios.std() / ratios.mean() < steps.std() / steps.mean())


def _edges(values: Sequence[float]) -> Floats:
    """Return the borders of the cells around some values."""
    places = np.log(values) if _is_geometric(values) else np.array(values, dtype=float)
    padded = np.pad(places, 1, mode="reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return np.asarray(np.exp(edges) if _is_geometric(values) else edges)


def _draw_rates(axes: Axes, diagram: PhaseDiagram) -> QuadMesh:
    rates = np.array([[math.nan if rate is None else rate.value for rate in row] for row in diagram.rates])
    x_edges, y_edges = _edges(diagram.x_values), _edges(diagram.y_values)
    mesh = axes.pcolormesh(x_edges, y_edges, rates, cmap="Blues", vmin=0, vmax=1)
    axes.set_xscale("log" if _is_geometric(diagram.x_values) else "linear")
    axes.set_yscale("log" if _is_geometric(diagram.y_values) else "linear")
    axes.set(xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
    for axis, values in ((axes.xaxis, diagram.x_values), (axes.yaxis, diagram.y_values)):
        if len(values) <= _MOST_LABELLED:
            axis.set_ticks(values, [f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" for value in values])
            axis.set_minor_locator(NullLocator())
    if max(rates.shape) <= _MOST_LABELLED:
        for (row, column), rate in np.ndenumerate(rates):
            axes.annotate(  # in a corner, since the contour's points are in the middle
                "failed" if math.isnan(rate) else f"{100 * rate:.0f}",
                (x_edges[column], y_edges[row]),
                (2.5, 3.5),
                textcoords="offset points",
                annotation_clip=False,
                color="white" if rate > 0.6 else "black",
                fontsize=7,
                bbox={"facecolor": mesh.cmap(rate), "lw": 0, "pad": 0.5},
            )
    return mesh


def _draw_lines(axes: Axes, diagram: PhaseDiagram) -> None:
    outline: list[Any] = [withStroke(linewidth=3, foreground="white")]
    if diagram.floor:
        x, y = zip(*diagram.floor, strict=True)
        axes.plot(x, y, "--", color="black", lw=1.3, label=_FLOOR, path_effects=outline, zorder=2.5)
    if any(each is not None for each in diagram.contour):
        heights = np.array(diagram.contour, dtype=float)
        axes.plot(diagram.x_values, heights, "o-", color=RED, lw=1.6, ms=3, label=_CONTOUR, path_effects=outline)


def contour_table(result: Validation) -> TextTable:
    """Return the signal at which each method reaches the wanted power, for each x where it does, beside the floor."""
    records: list[Mapping[str, Any]] = [
        {"method": _title(each, result), "x": each.x, "at": x, "y": each.y, "measured": y, "floor": _floor_at(each, x)}
        for each in result.diagrams
        for x, y in zip(each.x_values, each.contour, strict=True)
        if y is not None
    ]
    x_names, y_names = ({each[axis] for each in records} for axis in ("x", "y"))
    columns = {
        "Method": [each["method"] for each in records],
        " or ".join(map(as_label, sorted(x_names))): [f"{each['at']:,g}" for each in records],
    }
    if len(y_names) > 1:
        columns["Signal"] = [setting_in_words(each["y"]) for each in records]
    columns["Measured"] = [f"{each['measured']:.2g}" for each in records]
    if any(each["floor"] is not None for each in records):
        columns["Floor"] = ["" if each["floor"] is None else f"{each['floor']:.2g}" for each in records]
    signal = " or ".join(map(setting_in_words, sorted(y_names)))
    return TextTable(
        list(zip(*columns.values(), strict=True)),
        tuple(columns),
        name="contour",
        caption=f"The {signal} at which each method has {WANTED_POWER:.0%} power, interpolated between cells.",
        numbers=pd.DataFrame(records),
    )


def _floor_at(diagram: PhaseDiagram, x: float) -> float | None:
    """Return the floor's height at `x`, if it reaches that far. It is nearly straight on logarithmic axes."""
    points = np.array(sorted(each for each in diagram.floor if min(each) > 0))
    if not len(points) or not points[0, 0] * (1 - 1e-9) <= x <= points[-1, 0] * (1 + 1e-9):
        return None
    return math.exp(np.interp(math.log(x), *np.log(points).T))
