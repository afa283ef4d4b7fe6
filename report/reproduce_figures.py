"""The ledger's figures: each claim beside our measurement, and the datasets against the floor."""

from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..studies.reproduce.result import FloorLine, Row, Section
from ..studies.reproduce.statuses import AGREES, DISAGREES, EXCLUDES, OPEN
from .style import BLUE, GREY, ORANGE, PALETTE, RED, canvas, literal, tidy

_COLOURS = {AGREES: BLUE, DISAGREES: RED, EXCLUDES: ORANGE, OPEN: GREY}
#: The foot of the floor figure's logarithmic axis. A smaller SNR is drawn just above it.
_LOWEST_SNR = 1e-3


def claims_figure(section: Section) -> Figure:
    """Draw a line for each claim, with the published value and ours. With no common unit, both are ratios."""
    figure = canvas(9, 1.05 + 0.24 * len(section.rows))
    axes = figure.subplots()
    for line, row in enumerate(section.rows):
        _draw_claim(axes, row, line, scale=1.0 if section.unit else float(row.published))
    axes.axvline(0 if section.unit else 1, color="black", lw=0.6)
    axes.set_yticks(range(len(section.rows)), [row.id for row in section.rows])
    axes.set_ylim(len(section.rows) - 0.5, -0.5)
    tidy(axes, "", section.unit or "as a multiple of the published value")

    handles, labels = axes.get_legend_handles_labels()
    by_label = dict(zip(labels, handles, strict=True))  # one entry for each kind of mark
    if by_label:
        labels = sorted(by_label)
        handles = [by_label[label] for label in labels]
        figure.legend(handles, labels, fontsize=8, frameon=False, loc="outside upper right", ncols=5)
    return figure


def _draw_claim(axes: Axes, row: Row, line: int, scale: float) -> None:
    if not isinstance(row.published, str):
        axes.plot(row.published / scale, line, "D", ms=6, mfc="none", color="black", label="published")
    if row.measured is None:
        return
    colour = _COLOURS[row.leaning]
    if row.low is not None and row.high is not None:
        axes.plot([row.low / scale, row.high / scale], [line, line], color=colour, lw=1.4)
    axes.plot(row.measured / scale, line, "o", ms=4, color=colour, label=f"ours: {row.leaning}")


def floor_figure(floor: FloorLine) -> Figure:
    """Draw each audited run's size and SNR against the mean floor."""
    figure = canvas(9, 3.6)
    axes = figure.subplots()
    axes.loglog(floor.sizes, floor.floors, color="black", lw=1, label="floor, for independent rows")
    axes.fill_between(floor.sizes, _LOWEST_SNR, floor.floors, color=GREY, alpha=0.15, lw=0, label="likely to be missed")
    for (title, audit), colour in zip(floor.audits.items(), cycle(PALETTE)):
        snr = max(abs(audit.mean_effect.snr), 1.2 * _LOWEST_SNR)
        # The space keeps a title that starts with an underscore in the legend.
        axes.plot(audit.n, snr, "o", color=colour, label=" " + literal(title, 44))
    axes.set(xlim=floor.sizes, ylim=(_LOWEST_SNR, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    tidy(axes, "", "windows", "|mean / sd| of the effect")
    figure.legend(fontsize=8, frameon=False, loc="outside right center")
    return figure
