"""The figures of a recommender study."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..analyses.she.lifts import Lift
from ..analyses.she.quality import Quality
from ..core.records import Estimate
from ..studies.audit.result import AuditResult
from ..studies.recommend.result import Findings, Replication
from .style import BLUE, GREY, ORANGE, PALETTE, canvas, literal, tidy

#: Each series' estimates by their row's label.
Series = Mapping[str, Mapping[str, Estimate]]


def _intervals(axes: Axes, series: Series, title: str, unit: str) -> None:
    rows = list(dict.fromkeys(row for each in series.values() for row in each))
    for at, (colour, (name, estimates)) in enumerate(zip(PALETTE, series.items(), strict=False)):
        shift = 0.75 * (at - (len(series) - 1) / 2) / len(series)
        places = [rows.index(row) + shift for row in estimates]
        low, high = ([each.ci[end] for each in estimates.values()] for end in (0, 1))
        axes.hlines(places, low, high, color=colour, lw=1.2)
        axes.plot([each.estimate for each in estimates.values()], places, "o", ms=4, color=colour, label=name)
    axes.axvline(0, color="black", lw=0.7)
    axes.set_yticks(range(len(rows)), [literal(row) for row in rows])
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    tidy(axes, title, unit)
    if len(series) > 1:
        axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _forest(series: Series, unit: str) -> Figure:
    figure = canvas(10, 1 + max(len(each) for each in series.values()) * (0.2 + 0.09 * len(series)))
    _intervals(figure.subplots(), series, "", unit)
    return figure


def _by_slice(lifts: Sequence[Lift]) -> Series:
    return {
        part: {each.name: each.lift for each in lifts if each.slice == part}
        for part in dict.fromkeys(each.slice for each in lifts)
    }


def lifts_figure(lifts: Sequence[Lift], reward: str) -> Figure:
    return _forest(_by_slice(lifts), f"difference in {reward}")


def degradation_figure(lifts: Sequence[Lift]) -> Figure:
    figure = canvas(10, 3)
    (left, right), levels = figure.subplots(1, 2), [float(each.name) for each in lifts]
    left.plot(levels, [each.without for each in lifts], "o-", color=GREY, label="base")
    left.plot(levels, [each.with_ for each in lifts], "o-", color=BLUE, label="with SHE")
    left.legend(fontsize=8, frameon=False)
    right.plot(levels, [each.lift.estimate for each in lifts], "o-", color=BLUE)
    right.fill_between(levels, *([each.lift.ci[end] for each in lifts] for end in (0, 1)), color=BLUE, alpha=0.2, lw=0)
    right.axhline(0, color="black", lw=0.7)
    for axes, title in ((left, "Mean reward"), (right, "Lift from SHE")):
        tidy(axes, title, "noise added to the base, in its standard deviations")
    return figure


def quality_figure(quality: Quality, control: Quality | None) -> Figure:
    figure = canvas(10, 3.4)
    left, right = figure.subplots(1, 2)
    judged = {"this generator": quality, "no-model control": control}
    series = {
        name: {part: found for part in ("faithfulness", "distinctiveness") if (found := getattr(each, part))}
        for name, each in judged.items()
        if each is not None
    }
    _intervals(left, series, "Faithfulness and distinctiveness", "difference of cosines")
    right.plot([0, 1], [0, 1], color=GREY, lw=0.7, ls="--")
    for name, each, colour in (("raw", quality.raw, ORANGE), ("isotonic", quality.isotonic, BLUE)):
        _, said, seen = zip(*each.bins, strict=True)
        right.plot(said, seen, "o-", ms=4, color=colour, label=f"{name}, ECE {each.ece:.3f}")
    right.legend(fontsize=8, frameon=False)
    tidy(right, "Calibration", "confidence of the first hypothesis", "how often it came true")
    return figure


def checks_figure(findings: Findings) -> Figure:
    figure = canvas(10, 4.6)
    grid = figure.subplots(2, 2).flat
    for at, (name, title) in enumerate({"b1": "B1: seeds", "b2": "B2: less order", "b3": "B3: residual"}.items()):
        _intervals(grid[at], _by_slice(findings.experiments[name]), title, "lift from SHE")
    grid[3].barh([literal(name, 32) for name in findings.explained], list(findings.explained.values()), color=BLUE)
    grid[3].invert_yaxis()
    tidy(grid[3], "B4: SHE explained by the GRU", "R squared, out of fold")
    return figure


def granularity_figure(audit: AuditResult, paper: AuditResult | None) -> Figure:
    protocols = {"calibrated": audit, "the paper's protocol": paper}
    series = {
        name: {policy.name: policy.gain for policy in each.routing.policies} for name, each in protocols.items() if each
    }
    return _forest(series, f"gain over random, calling on {audit.routing.budget:.0%}")


def gate_figure(audit: AuditResult) -> Figure:
    figure = canvas(10, 2.8)
    axes = figure.subplots()
    for colour, each in zip(PALETTE, audit.options, strict=False):
        axes.vlines(each.share, *each.value.ci, color=colour)
        axes.plot(each.share, each.value.estimate, "o", color=colour, label=literal(each.name))
    axes.axhline(0, color="black", lw=0.7)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    tidy(axes, "", "share of windows called", "reward over never calling")
    return figure


def cost_figure(result: Replication) -> Figure:
    figure = canvas(10, 1.9)
    (left, right), names = figure.subplots(1, 2), [f"Scheme {each.scheme}" for each in result.generation]
    read = [each.tokens_in / each.calls for each in result.generation]
    left.barh(names, read, color=GREY, label="in")
    left.barh(names, [each.tokens_out / each.calls for each in result.generation], left=read, color=BLUE, label="out")
    right.barh(names, [each.seconds[1] for each in result.generation], color=GREY, label="95th percentile")
    right.barh(names, [each.seconds[0] for each in result.generation], color=BLUE, label="median")
    for axes, title in ((left, "Tokens a call"), (right, "Seconds a call")):
        axes.invert_yaxis()
        axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        tidy(axes, title)
    return figure
