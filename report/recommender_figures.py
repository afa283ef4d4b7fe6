"""The figures of a recommender study."""

from collections.abc import Iterable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..analyses.she.lifts import Lift
from ..analyses.she.quality import HypothesisQuality
from ..core.records import Estimate
from ..studies.audit.result import AuditResult
from ..studies.papers.recommenders.result import Findings, Replication
from .figures import BLUE, GREY, ORANGE, PALETTE, canvas, literal, tidy

#: Each series' estimates by their row's label.
Series = Mapping[str, Mapping[str, Estimate]]
#: The share of a row's height that its series are spread over.
_SPREAD = 0.75


def _legend(axes: Axes) -> None:
    axes.legend(fontsize=8, frameon=False)


def _legend_outside(axes: Axes) -> None:
    axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def _interval_ends(estimates: Iterable[Estimate]) -> tuple[list[float], list[float]]:
    intervals = [each.ci for each in estimates]
    return [low for low, _ in intervals], [high for _, high in intervals]


def _intervals(axes: Axes, series: Series, title: str, unit: str) -> None:
    """Draw each estimate as a dot on its interval, with a row for each label and a colour for each series."""
    rows = list(dict.fromkeys(row for each in series.values() for row in each))
    middle = (len(series) - 1) / 2
    for at, (colour, name) in enumerate(zip(PALETTE, series, strict=False)):
        estimates = series[name]
        shift = _SPREAD * (at - middle) / len(series)
        heights = [rows.index(row) + shift for row in estimates]
        low, high = _interval_ends(estimates.values())
        axes.hlines(heights, low, high, color=colour, lw=1.2)
        axes.plot([each.estimate for each in estimates.values()], heights, "o", ms=4, color=colour, label=name)
    axes.axvline(0, color="black", lw=0.7)
    axes.set_yticks(range(len(rows)), [literal(row) for row in rows])
    axes.set_ylim(max(len(rows), 1) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    tidy(axes, title, unit)
    if len(series) > 1:
        _legend_outside(axes)


def _forest(series: Series, unit: str) -> Figure:
    """Return `_intervals` as a figure of its own, as tall as its rows need."""
    rows = max(len(each) for each in series.values())
    row_height = 0.2 + 0.09 * len(series)
    figure = canvas(10, 1 + rows * row_height)
    _intervals(figure.subplots(), series, "", unit)
    return figure


def _by_slice(lifts: Sequence[Lift]) -> Series:
    series: dict[str, dict[str, Estimate]] = {}
    for each in lifts:
        series.setdefault(each.slice, {})[each.name] = each.lift
    return series


def lifts_figure(lifts: Sequence[Lift], reward: str) -> Figure:
    """Draw one experiment's lifts, with a colour for each slice."""
    return _forest(_by_slice(lifts), f"difference in {reward}")


def degradation_figure(lifts: Sequence[Lift]) -> Figure:
    """Draw the mean rewards and their difference against the noise in the base, for which each lift is named."""
    figure = canvas(10, 3)
    left, right = figure.subplots(1, 2)
    levels = [float(each.name) for each in lifts]
    left.plot(levels, [each.without for each in lifts], "o-", color=GREY, label="base")
    left.plot(levels, [each.with_ for each in lifts], "o-", color=BLUE, label="with SHE")
    _legend(left)
    low, high = _interval_ends(each.lift for each in lifts)
    right.plot(levels, [each.lift.estimate for each in lifts], "o-", color=BLUE)
    right.fill_between(levels, low, high, color=BLUE, alpha=0.2, lw=0)
    right.axhline(0, color="black", lw=0.7)
    for axes, title in ((left, "Mean reward"), (right, "Lift from SHE")):
        tidy(axes, title, "noise added to the base, in its standard deviations")
    return figure


def _measures(quality: HypothesisQuality) -> dict[str, Estimate]:
    measures = {"faithfulness": quality.faithfulness, "distinctiveness": quality.distinctiveness}
    return {name: estimate for name, estimate in measures.items() if estimate is not None}


def quality_figure(quality: HypothesisQuality, control: HypothesisQuality | None) -> Figure:
    """Draw faithfulness and distinctiveness beside the control's, and the generator's calibration."""
    figure = canvas(10, 3.4)
    left, right = figure.subplots(1, 2)
    series = {"this generator": _measures(quality)}
    if control is not None:
        series["no-model control"] = _measures(control)
    _intervals(left, series, "Faithfulness and distinctiveness", "difference of cosines")
    right.plot([0, 1], [0, 1], color=GREY, lw=0.7, ls="--")
    for name, calibration, colour in (("raw", quality.raw, ORANGE), ("isotonic", quality.isotonic, BLUE)):
        _, confidence, came_true = zip(*calibration.bins, strict=True)
        right.plot(confidence, came_true, "o-", ms=4, color=colour, label=f"{name}, ECE {calibration.ece:.3f}")
    _legend(right)
    tidy(right, "Calibration", "confidence of the first hypothesis", "how often it came true")
    return figure


def checks_figure(findings: Findings) -> Figure:
    """Draw checks B1 to B4, one to a panel."""
    figure = canvas(10, 4.6)
    b1, b2, b3, b4 = figure.subplots(2, 2).flat
    _intervals(b1, _by_slice(findings.experiments["b1"]), "B1: seeds", "lift from SHE")
    _intervals(b2, _by_slice(findings.experiments["b2"]), "B2: less order", "lift from SHE")
    _intervals(b3, _by_slice(findings.experiments["b3"]), "B3: residual", "lift from SHE")
    b4.barh([literal(name, 32) for name in findings.explained], list(findings.explained.values()), color=BLUE)
    b4.invert_yaxis()
    tidy(b4, "B4: SHE explained by the GRU", "R squared, out of fold")
    return figure


def _gains(audit: AuditResult) -> dict[str, Estimate]:
    return {policy.name: policy.gain for policy in audit.routing.policies}


def granularity_figure(audit: AuditResult, paper: AuditResult | None) -> Figure:
    """Draw each policy's gain over random calls, under each protocol."""
    series = {"calibrated": _gains(audit)}
    if paper is not None:
        series["the paper's protocol"] = _gains(paper)
    return _forest(series, f"gain over random, calling on {audit.routing.budget:.0%}")


def gate_figure(audit: AuditResult) -> Figure:
    """Draw what each of the audit's options earns, against the share of windows that it calls on."""
    figure = canvas(10, 2.8)
    axes = figure.subplots()
    for colour, each in zip(PALETTE, audit.options, strict=False):
        axes.vlines(each.share, *each.value.ci, color=colour)
        axes.plot(each.share, each.value.estimate, "o", color=colour, label=literal(each.name))
    axes.axhline(0, color="black", lw=0.7)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _legend_outside(axes)
    tidy(axes, "", "share of windows called", "reward over never calling")
    return figure


def cost_figure(result: Replication) -> Figure:
    """Draw the tokens and the seconds that a call of each scheme takes."""
    figure = canvas(10, 1.9)
    left, right = figure.subplots(1, 2)
    names = [f"Scheme {each.scheme}" for each in result.generation]
    tokens_in = [each.tokens_in / each.calls for each in result.generation]
    tokens_out = [each.tokens_out / each.calls for each in result.generation]
    left.barh(names, tokens_in, color=GREY, label="in")
    left.barh(names, tokens_out, left=tokens_in, color=BLUE, label="out")
    median, slow = zip(*(each.seconds for each in result.generation), strict=True)
    right.barh(names, slow, color=GREY, label="95th percentile")
    right.barh(names, median, color=BLUE, label="median")
    for axes, title in ((left, "Tokens a call"), (right, "Seconds a call")):
        axes.invert_yaxis()
        _legend_outside(axes)
        tidy(axes, title)
    return figure
