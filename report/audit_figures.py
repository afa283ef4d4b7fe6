"""The audit's figures: both floors, and the gain curves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..analyses.routing.summary import PolicyResult
from ..studies.audit.result import AuditResult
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


def _untested(axes: Axes, reason: str) -> None:
    axes.text(0.5, 0.5, reason, ha="center", color=GREY, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def draw_floors(left: Axes, right: Axes, result: AuditResult) -> None:
    """Draw the mean floor on the left, and the routing floor on the right."""
    curves = result.floors
    routing = result.routing
    _floor(left, curves.n, curves.mean, result.n, abs(result.mean_effect.snr))
    tidy(left, "Mean floor: does it help on average?", "examples", "|mean / sd| of the effect")
    known = [(size, floor) for size, floor in zip(curves.n, curves.routing, strict=True) if floor]
    if known and routing.heterogeneity is not None:
        sizes, floors = zip(*known, strict=True)
        _floor(right, sizes, floors, result.n, min(routing.heterogeneity, 100))
    else:
        _untested(right, "No features were tested")
    tidy(right, "Routing floor: can you learn when?", "examples", "linear heterogeneity")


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


def _leading_policy(result: AuditResult) -> PolicyResult | None:
    """Return the best router's policy, or else the one with the smallest p-value."""
    policies = result.routing.policies
    if result.best_router is not None:
        return next(policy for policy in policies if policy.name == result.best_router.policy)
    return min(policies, key=lambda policy: policy.adjusted_p_value, default=None)


def draw_gains(left: Axes, right: Axes, result: AuditResult, truth: Sequence[float] | None = None) -> None:
    """Draw the leading policy beside the true oracle, if known, and beside what cannot be deployed."""
    routing = result.routing
    leader = _leading_policy(result)
    for axes in (left, right):
        if leader is not None:
            _policy(axes, result, leader, " " + literal(leader.name))  # a leading _ would hide the label
        _budget_axes(axes, result)
    if truth is not None:
        _curve(left, routing.budgets, truth, color=GREEN, ls="--", label="true oracle (not deployable)")
    for each, colour in zip(routing.references, (RED, ORANGE), strict=True):
        _curve(right, routing.budgets, each.curve, color=colour, ls="--", label=f"{each.name} (not deployable)")
    if leader is None:
        _untested(left, "No policy was tested")
    for axes, title in ((left, "Leading policy"), (right, "Beside the in-sample oracle")):
        tidy(axes, title, "share of examples called", "gain over random")
        if axes.get_legend_handles_labels()[0]:
            low, high = axes.get_ylim()
            axes.set_ylim(low, high + 0.3 * (high - low))
            axes.legend(fontsize=8, frameon=False, loc="upper right")


def overview(result: AuditResult, truth: Sequence[float] | None = None) -> Figure:
    """Return the audit's main figure: both floors above, and the gain curves below."""
    figure = canvas(10, 6.6)
    axes = figure.subplots(2, 2)
    draw_floors(axes[0, 0], axes[0, 1], result)
    draw_gains(axes[1, 0], axes[1, 1], result, truth)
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
