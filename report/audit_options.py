"""An audit's first picture: quality against cost, for both systems and each way of splitting requests between them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..analyses.routing.summary import PolicyResult
from ..core.records import Estimate
from ..studies.audit.result import AuditResult
from .document import Bar, Picture, Sketch
from .labels import Label, name_points
from .style import BLUE, FIRST_SIZE, GREEN, GREY, RED, canvas, legend_below, literal, tidy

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
    return Picture(lambda: options_figure(result), caption, sketch)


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
