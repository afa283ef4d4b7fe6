"""The ledger's figures: each claim beside our measurement, and the datasets against the floor."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..analyses.effects.floors import floor
from ..studies.reproduction.result import RecommenderFigures, Section
from ..studies.reproduction.statuses import LEANINGS, leaning
from .style import BLUE, GREY, PALETTE, RED, canvas, literal, tidy

_COLOURS = dict(zip(LEANINGS, (BLUE, RED, GREY), strict=True))


def claims_figure(section: Section) -> Figure:
    figure = canvas(9, 1.05 + 0.24 * len(section.rows))
    axes = figure.subplots()
    for at, row in enumerate(section.rows):
        scale = 1.0 if section.unit else float(row.published)
        if not isinstance(row.published, str):
            axes.plot(row.published / scale, at, "D", ms=6, mfc="none", color="black", label="published")
        if row.measured is not None:
            colour = _COLOURS[leaning(row.status)]
            if row.low is not None and row.high is not None:
                axes.plot([row.low / scale, row.high / scale], [at, at], color=colour, lw=1.4)
            axes.plot(row.measured / scale, at, "o", ms=4, color=colour, label=f"ours: {leaning(row.status)}")
    axes.axvline(0 if section.unit else 1, color="black", lw=0.6)
    axes.set_yticks(range(len(section.rows)), [row.id for row in section.rows])
    axes.set_ylim(len(section.rows) - 0.5, -0.5)
    tidy(axes, "", section.unit or "as a multiple of the published value")
    handles = dict(sorted(zip(*axes.get_legend_handles_labels()[::-1], strict=True), key=lambda pair: pair[0]))
    if handles:
        figure.legend(handles.values(), handles, fontsize=8, frameon=False, loc="outside upper right", ncols=4)
    return figure


def floor_figure(runs: Sequence[RecommenderFigures]) -> Figure:
    figure = canvas(9, 3.6)
    axes = figure.subplots()
    audits = {run.title: run.audit for run in runs if run.audit}
    sizes = np.array([50, max(5000, *(2 * audit.n for audit in audits.values()))])
    floors = [floor(size) for size in sizes.tolist()]
    axes.loglog(sizes, floors, color="black", lw=1, label="floor, for independent rows")
    axes.fill_between(sizes, 1e-3, floors, color=GREY, alpha=0.15, lw=0, label="likely to be missed")
    for at, (title, audit) in enumerate(audits.items()):
        size = max(abs(audit.mean_effect.snr), 1.2e-3)
        axes.plot(audit.n, size, "o", color=PALETTE[at % len(PALETTE)], label=" " + literal(title, 44))
    axes.set(xlim=tuple(sizes), ylim=(1e-3, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    tidy(axes, "", "windows", "|mean / sd| of the effect")
    figure.legend(fontsize=8, frameon=False, loc="outside right center")
    return figure
