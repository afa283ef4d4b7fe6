"""An audit's figures: quality against cost, the floors, the oracle and its placebo, and each policy's gains."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..analyses.routing.summary import PolicyResult
from ..core.records import Estimate
from ..studies.audit.result import AuditResult
from .document import Bar, Picture, Sketch
from .figures import BLUE, FIRST_SIZE, GREEN, GREY, ORANGE, RED, canvas, legend_below, literal, tidy
from .labels import Label, name_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class _Way:
    """A way to answer requests: its `share` of costly calls, and its `gain` over the base system with the interval."""

    name: str
    share: float
    gain: float
    ci: tuple[float, float]
    colour: str
    is_advised: bool


class _Quality:
    """Turns gains over the base system into the quality that is drawn, in the user's own sign.

    A cost that differs between requests cannot be taken out of a policy's gain, so the quality is then net of it.
    """

    def __init__(self, result: AuditResult) -> None:
        self.terms = result.terms
        self.is_net = result.provenance.settings.get("cost_col") is not None
        self.cost = 0.0 if self.is_net else result.cost or 0.0
        self.start = result.systems[0].score.estimate if result.systems else None

    def of(self, gain: float) -> float:
        if self.start is None:
            return gain
        return self.start - gain if self.terms.lower_is_better else self.start + gain

    def text(self, gain: float) -> str:
        if self.start is None:
            return self.terms.amount(gain)
        return f"{self.of(gain):.1%}" if self.terms.in_points else f"{self.of(gain):.3g}"

    @property
    def name(self) -> str:
        name = "mean loss" if self.terms.lower_is_better else "mean score"
        if self.start is None:
            name = "mean gain"
        return f"{name}, after cost" if self.is_net else name


def leading_policy(result: AuditResult) -> PolicyResult | None:
    """Return the best router's policy, or else the one with the smallest p-value."""
    policies = result.routing.policies
    if result.best_router is not None:
        return next(policy for policy in policies if policy.name == result.best_router.policy)
    return min(policies, key=lambda policy: policy.adjusted_p_value, default=None)


def _ways(result: AuditResult, quality: _Quality) -> list[_Way]:
    """Return the base system, the costly one, and then any router, gate or boosted model that the verdict weighs."""
    action = result.verdict.action

    def way(name: str, share: float, net: Estimate, colour: str, advised_by: str | None) -> _Way:
        paid = share * quality.cost
        low, high = net.ci
        return _Way(name, share, net.estimate + paid, (low + paid, high + paid), colour, action == advised_by)

    never, always, *_ = result.options
    ways = [
        way(result.terms.base, 0, never.value, "black", "never"),
        way(result.terms.costly, 1, always.value, "black", "always"),
    ]
    if router := result.best_router:
        ways.append(way("the router", router.share, router.vs_never, BLUE, "route"))
    if gate := result.gate:
        ways.append(way("the gate", gate.share, gate.vs_never, GREEN, "gate"))
    if boosted := result.routing.boosted:
        ways.append(way("a boosted model", boosted.share, boosted.vs_never, GREY, None))
    return ways


def options_picture(result: AuditResult) -> Picture:
    """Return the picture with its caption, and its sketch for a terminal."""
    quality = _Quality(result)
    ways = sorted(_ways(result, quality), key=lambda way: way.share)
    bars = [Bar((way.name, quality.text(way.gain)), way.share, f"{way.share:.0%}", way.is_advised) for way in ways]
    caption = f"Quality against cost. Bars are intervals for the difference from {result.terms.base}."
    if result.routing.policies:
        caption += " Policies are judged on examples that they were not fitted to."
    sketch = Sketch(("", quality.name.capitalize(), "Costly calls"), bars)
    return Picture(lambda: options_figure(result), caption, sketch, name="options")


def options_figure(result: AuditResult) -> Figure:
    """Return each way's quality against its share of costly calls."""
    quality = _Quality(result)
    ways = _ways(result, quality)
    effect = ways[1].gain
    figure = canvas(*FIRST_SIZE)
    axes = figure.subplots()
    axes.plot([0, 1], [quality.of(0), quality.of(effect)], color=GREY, ls="--", lw=1.2, label="split at random")
    if quality.cost:
        axes.plot([0, 1], [quality.of(0), quality.of(quality.cost)], color=RED, ls=":", label="just pays for its calls")
    if policy := leading_policy(result):
        _draw_policy(axes, result, policy, quality, effect)

    labels = []
    for way in ways:
        place = (way.share, quality.of(way.gain))
        axes.plot([way.share] * 2, [quality.of(end) for end in way.ci], color=way.colour, lw=1.2)
        axes.plot(*place, "o", ms=6, color=way.colour)
        if way.is_advised:
            axes.plot(*place, "*", ms=15, color=RED, label="advised")
        labels.append(Label(f"{literal(way.name, 40)}\n{quality.text(way.gain)}", place, way.colour))

    tidy(axes, "", f"cost: share of requests sent to {literal(result.terms.costly)}", quality.name)
    axes.margins(x=0.05, y=0.2)
    axes.xaxis.set_major_formatter("{x:.0%}")
    if result.terms.in_points:
        unit = "%" if result.systems else " points"
        axes.yaxis.set_major_formatter(lambda y, _: f"{round(100 * y, 6):zg}{unit}")
    legend_below(figure, axes)
    name_points(axes, labels)
    return figure


def _draw_policy(axes: Axes, result: AuditResult, policy: PolicyResult, quality: _Quality, effect: float) -> None:
    """Draw what the policy scores at each budget: as many random calls, plus its gain over them."""
    shares = np.array([0, *result.routing.budgets, 1])
    gains = np.array([(0, 0, 0), *((gain.estimate, *gain.ci) for gain in policy.curve), (0, 0, 0)])
    middle, low, high = ([quality.of(each) for each in shares * effect + column] for column in gains.T)
    passed = policy.adjusted_p_value <= result.provenance.settings["alpha"]
    colour = BLUE if passed else GREY
    standing = "" if passed else ",\nnot shown to beat random"
    axes.plot(shares, middle, color=colour, lw=1.5, label=f"split by {literal(policy.name, 24)}{standing}")
    axes.fill_between(shares, low, high, color=colour, alpha=0.15, lw=0)


def _floor(axes: Axes, sizes: Sequence[int], floors: Sequence[float], n: int, value: float) -> None:
    """Draw a floor against the sample's size, and mark the `value` that these `n` examples show."""
    from matplotlib.ticker import LogLocator

    bottom = min(floors) / 2
    top = max(*floors, value) * 2
    axes.loglog(sizes, floors, color=BLUE, label="floor")
    axes.fill_between(sizes, bottom, floors, color=GREY, alpha=0.15, lw=0, label="likely to be missed")
    marker = "o" if value > bottom else "v"
    axes.plot(n, max(value, bottom * 1.15), marker, color=RED, label=f"these data: {value:.3g}")
    axes.set(ylim=(bottom, top), xlim=(min(sizes[0], n / 1.3), sizes[-1]))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.minorticks_off()
    axes.legend(fontsize=8, frameon=False, loc="upper right")


def _mean_floor(axes: Axes, result: AuditResult) -> None:
    _floor(axes, result.floors.n, result.floors.mean, result.n, abs(result.mean_effect.snr))
    tidy(axes, "Mean floor: does it help on average?", "examples", "size of the SNR")


def floors_figure(result: AuditResult) -> Figure:
    """Return the mean floor, and beside it the routing floor if features were tested."""
    curves = result.floors
    heterogeneity = result.routing.heterogeneity
    known = [(size, floor) for size, floor in zip(curves.n, curves.routing, strict=True) if floor]
    if not known or heterogeneity is None:
        figure = canvas(5, 3.3)
        _mean_floor(figure.subplots(), result)
        return figure
    figure = canvas(10, 3.3)
    left, right = figure.subplots(1, 2)
    _mean_floor(left, result)
    sizes, floors = zip(*known, strict=True)
    _floor(right, sizes, floors, result.n, min(heterogeneity, 100))
    tidy(right, "Routing floor: can you learn when?", "examples", "linear heterogeneity")
    return figure


def _curve(axes: Axes, budgets: Sequence[float], gains: Sequence[float], **style: object) -> None:
    """Draw a gain curve, which is zero with no calls and with all."""
    axes.plot([0, *budgets, 1], [0, *gains, 0], **style)  # type: ignore[arg-type]


def _policy(axes: Axes, result: AuditResult, policy: PolicyResult, label: str | None = None) -> None:
    budgets = result.routing.budgets
    passed = policy.adjusted_p_value <= result.provenance.settings["alpha"]
    colour = BLUE if passed else GREY
    low, high = zip(*(gain.ci for gain in policy.curve), strict=True)
    axes.fill_between([0, *budgets, 1], [0, *low, 0], [0, *high, 0], color=colour, alpha=0.2, lw=0)
    _curve(axes, budgets, [gain.estimate for gain in policy.curve], color=colour, label=label)


def _budget_axes(axes: Axes, result: AuditResult) -> None:
    axes.axhline(0, color="black", lw=0.7)
    axes.axvline(result.routing.budget, color=GREY, lw=0.7, ls=":")
    axes.xaxis.set_major_formatter("{x:.0%}")


def hindsight_figure(result: AuditResult, truth: Sequence[float] | None = None) -> Figure:
    """Return the oracle and the placebo, above any leading policy and the `truth` of a simulated world."""
    routing = result.routing
    figure = canvas(7, 3.3)
    axes = figure.subplots()
    for each, colour in zip(routing.references, (RED, ORANGE), strict=True):
        _curve(axes, routing.budgets, each.curve, color=colour, ls="--", label=f"{each.name} (not deployable)")
    if truth is not None:
        _curve(axes, routing.budgets, truth, color=GREEN, ls="--", label="true oracle (not deployable)")
    if leader := leading_policy(result):
        _policy(axes, result, leader, " " + literal(leader.name))  # a leading _ would hide the label
    _budget_axes(axes, result)
    tidy(axes, "", "share of examples called", "gain over random")
    figure.legend(fontsize=8, frameon=False, loc="outside right center")
    return figure


def every_policy(result: AuditResult) -> Figure:
    """Return a small panel with each policy's gain curve."""
    policies = result.routing.policies
    columns = min(len(policies), 4)
    rows = math.ceil(len(policies) / columns)
    figure = canvas(2.4 * columns + 0.4, 2 * rows + 0.3)
    grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for at, policy in enumerate(policies):
        _policy(grid[at], result, policy)
        _budget_axes(grid[at], result)
        starts_row = at % columns == 0
        tidy(grid[at], literal(policy.name), y="gain over random" if starts_row else "")
    for axes in grid[len(policies) :]:
        axes.remove()
    figure.supxlabel("share of examples called", fontsize=9)
    return figure
