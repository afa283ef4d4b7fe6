"""The stability figures: the rules' gains, reliability against its nulls, distance heatmaps, and the variance split."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from ..analyses.readers.decisions import RuleGain
from ..analyses.readers.nulls import NullTest
from ..analyses.readers.reliability import Reliability
from ..studies.stability.result import ListStabilityResult, StabilityResult
from ..studies.stability.verdict import DECISION_NAMES
from .figures import BLUE, FIRST_SIZE, GREEN, GREY, ORANGE, PURPLE, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TERM_NAMES = {
    "reader": "reader",
    "query": "query",
    "position": "position",
    "reader_query": "reader x query",
    "reader_position": "reader x position",
    "query_position": "query x position",
    "rest": "rest",
}
BASES = {"profile": "from the reader's own record", "peers": "from similar readers' scores"}
_INTERCHANGEABLE = "readers interchangeable"
#: How far apart a geometry's dot and the bands of its nulls are, in rows.
_BAND_STEP = 0.2
_NO_DISTANCE = "#e8ecf1"


def judged_gains(result: StabilityResult) -> list[tuple[str, RuleGain]]:
    """Return each decision with each of its rules' gains. One document has no ranking."""
    decisions = [decision for decision in result.decisions if decision != "ranking" or result.documents > 1]
    return [(decision, each) for decision in decisions for each in result.decisions[decision]]


def gains_figure(result: StabilityResult) -> Figure:
    """Draw what each reader-specific rule gains over the pooled one, with its interval."""
    gains = judged_gains(result)
    figure = canvas(FIRST_SIZE[0], 1 + 0.55 * len(gains))
    axes = figure.subplots()
    for row, (_, each) in enumerate(gains):
        colour = BLUE if each.gain.positive else GREY
        axes.plot(each.gain.ci, [row, row], color=colour, lw=1.5)
        axes.plot(each.gain.estimate, row, "o", color=colour)
    axes.axvline(0, color=GREY, lw=0.8, ls="--")
    axes.set_yticks(
        range(len(gains)), [f"{DECISION_NAMES[decision]},\n{BASES[each.basis]}" for decision, each in gains]
    )
    axes.set_ylim(len(gains) - 0.5, -0.5)
    axes.locator_params(axis="x", nbins=5)
    tidy(axes, "", "gain in score per document")
    return figure


def _nulls(result: StabilityResult | ListStabilityResult) -> dict[str, dict[str, NullTest]]:
    """Return the nulls to draw under each geometry, by their labels in the legend."""
    nulls = {name: {_INTERCHANGEABLE: each.interchangeable} for name, each in result.geometries.items()}
    if isinstance(result, ListStabilityResult):
        for name, each in result.geometries.items():
            nulls[name] |= {"lengths only": each.identity_shuffle, "order shuffled": each.order_shuffle}
        return nulls
    if result.within_type is not None:
        nulls["ordinal"]["evidence type only"] = result.within_type
    nulls["signed"]["stable world"] = next(iter(result.stable_world.values()))  # the operator's own variant
    return nulls


def _draw_observed(axes: Axes, row: int, each: Reliability) -> None:
    if each.reliability is None or each.split_range is None:
        axes.text(0, row, "undefined", ha="center", va="center", color=GREY, fontsize=9)
    else:
        axes.plot(each.split_range, [row, row], color=BLUE, lw=1.5)
        axes.plot(each.reliability, row, "o", color=BLUE, label="observed, with 95% of splits")


def reliability_figure(
    result: StabilityResult | ListStabilityResult, truth: Mapping[str, float] | None = None
) -> Figure:
    """Draw each geometry's reliability above the bands of its nulls, and its `truth` if the world is simulated."""
    rows = len(result.geometries)
    figure = canvas(9, 1 + 0.75 * rows)
    axes = figure.subplots()
    colours = {_INTERCHANGEABLE: GREY}
    spare_colours = cycle([PURPLE, ORANGE])
    for row, (name, nulls) in enumerate(_nulls(result).items()):
        _draw_observed(axes, row, result.geometries[name])
        if truth is not None:
            axes.plot(truth[name], row, "x", color=GREEN, ms=9, mew=2, label="truth (simulated)")
        for steps_below, (label, test) in enumerate(nulls.items(), start=1):
            if test.null_band is None or test.null_median is None:
                continue
            if label not in colours:
                colours[label] = next(spare_colours)
            height = row + _BAND_STEP * steps_below
            axes.plot(test.null_band, [height, height], color=colours[label], lw=6, alpha=0.6, label=f"null: {label}")
            axes.plot(test.null_median, height, "|", color="black")
    axes.axvline(0, color="black", lw=0.7)
    axes.set_yticks(range(rows), list(result.geometries))
    axes.set(ylim=(rows - 0.2, -0.4), xlim=(min(axes.get_xlim()[0], -0.2), 1.03))
    tidy(axes, "Do distances between readers carry over to new queries?", "split-half reliability")
    handles, labels = axes.get_legend_handles_labels()
    one_per_label = dict(zip(labels, handles, strict=True))
    if one_per_label:
        figure.legend(one_per_label.values(), one_per_label, fontsize=8, frameon=False, loc="outside right center")
    return figure


def _heatmap(axes: Axes, distances: Sequence[Sequence[float]], names: Sequence[str], title: str) -> None:
    matrix = np.array(distances)
    np.fill_diagonal(matrix, np.nan)
    image = axes.imshow(matrix, cmap="viridis")
    image.set_cmap(image.get_cmap().with_extremes(bad=_NO_DISTANCE))
    labels = [literal(name, 18) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=90)
    axes.set_yticks(range(len(names)), labels)
    tidy(axes, title)
    axes.tick_params(labelsize=min(8, 160 / len(names)), length=0)
    if not np.isnan(matrix).all():
        axes.figure.colorbar(image, ax=axes, shrink=0.7).ax.tick_params(labelsize=8)


def distance_figure(result: StabilityResult | ListStabilityResult) -> Figure:
    """Draw each geometry's distances between readers as a heatmap."""
    figure = canvas(3.4 * len(result.geometries), 3.3)
    for axes, name in zip(figure.subplots(1, len(result.geometries)), result.geometries, strict=True):
        _heatmap(axes, result.geometries[name].distances, result.reader_names, f"{name} distance")
    return figure


def variance_figure(result: StabilityResult) -> Figure:
    """Draw each term's share of the variance, and the reader x query share that noise alone gives."""
    figure = canvas(9, 2.8)
    axes = figure.subplots()
    for row, term in enumerate(TERM_NAMES):
        share = result.heterogeneity.variance[term]
        if share.estimate is not None and share.ci is not None:
            axes.barh(row, share.estimate, color=BLUE if "reader" in term else GREY, alpha=0.6)
            axes.plot(share.ci, [row, row], color="black", lw=1)
    interaction = result.heterogeneity.reader_query
    interaction_row = list(TERM_NAMES).index("reader_query")
    nulls = [
        ("cell shuffle (paper)", interaction.cell_shuffle, ORANGE),
        ("score shuffle", interaction.score_shuffle, PURPLE),
    ]
    for label, test, colour in nulls:
        if test is not None and test.null_median is not None:
            axes.plot(test.null_median, interaction_row, "D", color=colour, label=f"null: {label}")
    axes.set_yticks(range(len(TERM_NAMES)), list(TERM_NAMES.values()))
    axes.set(ylim=(len(TERM_NAMES) - 0.4, -0.6), xlim=(0, None))
    axes.xaxis.set_major_formatter("{x:.0%}")
    tidy(axes, "Where the utilities' variance lies", "share of variance")
    handles, _ = axes.get_legend_handles_labels()
    if handles:
        figure.legend(fontsize=8, frameon=False, loc="outside right center")
    return figure


def regret_figure(result: StabilityResult) -> Figure:
    """Draw each geometry's distance against the regret of two readers with each other's sets."""
    assert result.transfer is not None
    regret = np.array(result.transfer.regret)
    first, second = np.triu_indices(len(regret), 1)
    symmetrised = (regret + regret.T)[first, second] / 2
    places = np.array([result.reader_names.index(name) for name in result.transfer.readers])
    figure = canvas(9, 2.8)
    panels = figure.subplots(1, len(result.geometries), sharey=True)
    for axes, (name, geometry) in zip(panels, result.geometries.items(), strict=True):
        apart = np.array(geometry.distances)[places[first], places[second]]
        axes.plot(apart, symmetrised, "o", ms=4, color=BLUE)
        tidy(axes, "", f"{name} distance", "symmetrised regret" if axes is panels[0] else "")
    return figure
