"""The stability figures: reliability against its nulls, distance heatmaps, and the variance split."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..analyses.readers.nulls import NullTest
from ..analyses.readers.reliability import Reliability
from ..analyses.readers.terms import pairs
from ..studies.stability.result import ListStabilityResult, StabilityResult
from .style import BLUE, GREEN, GREY, ORANGE, PURPLE, canvas, literal, tidy

TERM_NAMES = {
    "reader": "reader",
    "query": "query",
    "position": "position",
    "reader_query": "reader x query",
    "reader_position": "reader x position",
    "query_position": "query x position",
    "rest": "rest",
}
_Nulls = Mapping[str, NullTest | None]


def _nulls(result: StabilityResult | ListStabilityResult) -> dict[str, _Nulls]:
    if isinstance(result, ListStabilityResult):
        return {
            name: {"readers interchangeable": each.interchangeable}
            | {"lengths only": each.identity_shuffle, "order shuffled": each.order_shuffle}
            for name, each in result.geometries.items()
        }
    own: dict[str, _Nulls] = {"ordinal": {"evidence type only": result.within_type}}
    own["signed"] = {"stable world": next(iter(result.stable_world.values()))}
    return {
        name: {"readers interchangeable": each.interchangeable, **own.get(name, {})}
        for name, each in result.geometries.items()
    }


def _observed(axes: Axes, row: int, each: Reliability) -> None:
    if each.reliability is None or each.split_range is None:
        axes.text(0, row, "undefined", ha="center", va="center", color=GREY, fontsize=9)
    else:
        axes.plot(each.split_range, [row, row], color=BLUE, lw=1.5)
        axes.plot(each.reliability, row, "o", color=BLUE, label="observed, with 95% of splits")


def reliability_figure(
    result: StabilityResult | ListStabilityResult, truth: Mapping[str, float] | None = None
) -> Figure:
    figure = canvas(9, 1 + 0.75 * len(result.geometries))
    axes, colours = figure.subplots(), {"readers interchangeable": GREY}
    for row, (name, nulls) in enumerate(_nulls(result).items()):
        _observed(axes, row, result.geometries[name])
        if truth is not None:
            axes.plot(truth[name], row, "x", color=GREEN, ms=9, mew=2, label="truth (simulated)")
        for below, (label, test) in enumerate(nulls.items(), start=1):
            if test is not None and test.null_band is not None and test.null_median is not None:
                colour = colours.setdefault(label, (ORANGE, PURPLE)[len(colours) % 2])
                axes.plot(
                    test.null_band, [row + 0.2 * below] * 2, color=colour, lw=6, alpha=0.6, label=f"null: {label}"
                )
                axes.plot(test.null_median, row + 0.2 * below, "|", color="black")
    axes.axvline(0, color="black", lw=0.7)
    axes.set_yticks(range(len(result.geometries)), list(result.geometries))
    axes.set(ylim=(len(result.geometries) - 0.2, -0.4), xlim=(min(axes.get_xlim()[0], -0.2), 1.03))
    tidy(axes, "Do distances between readers carry over to new queries?", "split-half reliability")
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    if handles:
        figure.legend(handles.values(), handles, fontsize=8, frameon=False, loc="outside right center")
    return figure


def _heatmap(axes: Axes, distances: Sequence[Sequence[float]], names: Sequence[str], title: str) -> None:
    matrix = np.array(distances)
    np.fill_diagonal(matrix, np.nan)
    image = axes.imshow(matrix, cmap=colormaps["viridis"].with_extremes(bad="#e8ecf1"))
    labels = [literal(name, 18) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90)
    axes.set_yticks(range(len(names)), labels)
    tidy(axes, title)
    axes.tick_params(labelsize=min(8, 160 / len(names)), length=0)
    if not np.isnan(matrix).all():
        axes.figure.colorbar(image, ax=axes, shrink=0.7).ax.tick_params(labelsize=8)


def distance_figure(result: StabilityResult | ListStabilityResult) -> Figure:
    figure = canvas(3.4 * len(result.geometries), 3.3)
    for axes, name in zip(figure.subplots(1, len(result.geometries)), result.geometries, strict=True):
        _heatmap(axes, result.geometries[name].distances, result.reader_names, f"{name} distance")
    return figure


def variance_figure(result: StabilityResult) -> Figure:
    figure, split = canvas(9, 2.8), result.heterogeneity
    axes = figure.subplots()
    for row, term in enumerate(TERM_NAMES):
        share = split.variance[term]
        if share.estimate is not None and share.ci is not None:
            axes.barh(row, share.estimate, color=BLUE if "reader" in term else GREY, alpha=0.6)
            axes.plot(share.ci, [row, row], color="black", lw=1)
    tests = {"cell shuffle (paper)": split.reader_query.cell_shuffle, "score shuffle": split.reader_query.score_shuffle}
    for (label, test), colour in zip(tests.items(), (ORANGE, PURPLE), strict=True):
        if test is not None and test.null_median is not None:
            axes.plot(
                test.null_median, list(TERM_NAMES).index("reader_query"), "D", color=colour, label=f"null: {label}"
            )
    axes.set_yticks(range(len(TERM_NAMES)), list(TERM_NAMES.values()))
    axes.set(ylim=(len(TERM_NAMES) - 0.4, -0.6), xlim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    tidy(axes, "Where the utilities' variance lies", "share of variance")
    if axes.get_legend_handles_labels()[0]:
        figure.legend(fontsize=8, frameon=False, loc="outside right center")
    return figure


def regret_figure(result: StabilityResult) -> Figure:
    """Each geometry's distance against the regret of two readers with each other's sets."""
    assert result.transfer is not None
    figure, regret = canvas(9, 2.8), np.array(result.transfer.regret)
    places = np.array([result.reader_names.index(name) for name in result.transfer.readers])
    first, second = pairs(len(places))
    row = figure.subplots(1, len(result.geometries), sharey=True)
    for at, (name, geometry) in enumerate(result.geometries.items()):
        apart = np.array(geometry.distances)[places[first], places[second]]
        row[at].plot(apart, (regret + regret.T)[first, second] / 2, "o", ms=4, color=BLUE)
        tidy(row[at], "", f"{name} distance", "" if at else "symmetrised regret")
    return figure
