"""The figures of an audit's evidence: the floors, the oracle and its placebo, and each policy's gains."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..analyses.routing.summary import PolicyResult
from ..studies.audit.result import AuditResult
from .audit_options import leading_policy
from .style import BLUE, GREEN, GREY, ORANGE, RED, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def _floor(axes: Axes, sizes: Sequence[int], floors: Sequence[float], n: int, value: float) -> None:
    """Draw a floor against the sample's size, and mark the `value` that these `n` examples show."""
    bottom = min(floors) / 2
    top = max(*floors, value) * 2
    axes.loglog(sizes, floors, color=BLUE, label="floor")
    axes.fill_between(sizes, bottom, floors, color=GREY, alpha=0.15, lw=0, label="likely to be missed")
    marker = "o" if value > bottom else "v"
    axes.plot(n, max(value, bottom * 1.15), marker, color=RED, label=f"these data: {value:.3g}")
    axes.set(ylim=(bottom, top), xlim=(min(sizes[0], n / 1.3), sizes[-1]))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(fontsize=8, frameon=False, loc="upper right")


def _mean_floor(axes: Axes, result: AuditResult) -> None:
    _floor(axes, result.floors.n, result.floors.mean, result.n, abs(result.mean_effect.snr))
    tidy(axes, "Mean floor: does it help on average?", "examples", "|mean / sd| of the effect")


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
