"""The frontier of cost and quality."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..core.amounts import requests
from ..core.records import Estimate
from ..studies.choose.result import ChoiceResult
from .style import BLUE, GREEN, GREY, RED, canvas, literal, tidy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_KINDS = {"mix": ("best fixed mix", GREY), "router": ("router", BLUE), "cascade": ("cascade", GREEN)}
#: Costs that span more than this ratio get a logarithmic axis.
_LINEAR_RATIO = 10
_MOST_NAMED = 12


def frontier_figure(result: ChoiceResult) -> Figure:
    """Return the frontiers, and beside them the learned plans' gains over a fixed mix."""
    from matplotlib.ticker import LogLocator

    has_learned = any(point.gain is not None for point in result.frontier)
    figure = canvas(10 if has_learned else 7, 4.4)
    panels = figure.subplots(1, 2, width_ratios=[3, 2]) if has_learned else [figure.subplots()]
    for kind, (label, colour) in _KINDS.items():
        points = [point for point in result.frontier if point.kind == kind]
        costs = [point.cost.estimate * result.volume for point in points]
        gains = [point.gain for point in points if point.gain is not None]
        if points:
            _band(panels[0], costs, [point.score for point in points], label, colour)
        if gains:
            _band(panels[1], costs, gains, label, colour)
    _draw_systems(panels[0], result)
    _draw_goal(panels[0], result)

    cost_label = f"dollars {requests(result.volume)}"
    score_label = "mean score (lower is better)" if result.goal.lower_is_better else "mean score"
    tidy(panels[0], "What does each spend buy?", cost_label, score_label)
    if has_learned:
        panels[1].axhline(0, color=GREY, lw=0.8)
        _zoom_on_zero(panels[1], [point.gain for point in result.frontier if point.gain is not None])
        tidy(panels[1], "What does learning add at equal spend?", cost_label, "gain over the best fixed mix")
    costs = [each.cost.estimate for each in result.systems if each.cost is not None]
    for axes in panels:
        if min(costs) > 0 and max(costs) > _LINEAR_RATIO * min(costs):
            axes.set_xscale("log")
            axes.set_xticks([], minor=True)
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(costs) < 300 * min(costs) else (1,)))
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if abs(x) >= 10 else f"{x:.3g}")
    figure.legend(
        *panels[0].get_legend_handles_labels(), fontsize=8, frameon=False, loc="outside lower center", ncols=5
    )
    return figure


def _zoom_on_zero(axes: Axes, gains: Sequence[Estimate]) -> None:
    """Cut off the deep losses of cascades that can afford only one call, which would flatten the rest."""
    reach = max(max(gain.ci[1] for gain in gains), 3 * float(np.median([abs(gain.ci[0]) for gain in gains])))
    if reach > 0:
        axes.set_ylim(bottom=max(axes.get_ylim()[0], -reach))


def _band(axes: Axes, costs: Sequence[float], values: Sequence[Estimate], label: str, colour: str) -> None:
    low, high = np.transpose([value.ci for value in values])
    axes.plot(costs, [value.estimate for value in values], color=colour, lw=1.5, label=label)
    axes.fill_between(costs, low, high, color=colour, alpha=0.13, lw=0)


def _draw_systems(axes: Axes, result: ChoiceResult) -> None:
    """Mark every system, and name those that can be named without crowding."""
    places = [(each.cost.estimate * result.volume, each.score.estimate) for each in result.systems if each.cost]
    dearest = max(cost for cost, _ in places)
    for system, place in zip(result.systems, places, strict=True):
        axes.plot(*place, "o", ms=4, color="black", mfc="black" if system.on_frontier else "white")
        if len(places) <= _MOST_NAMED or system.on_frontier:
            on_right = place[0] > 0.75 * dearest
            offset = (-4 if on_right else 4, 5 if system.on_frontier and on_right else -9)
            side = "right" if on_right else "left"
            axes.annotate(literal(system.name), place, offset, textcoords="offset points", fontsize=7, ha=side)


def _draw_goal(axes: Axes, result: ChoiceResult) -> None:
    goal = result.goal
    style = {"color": RED, "lw": 0.8, "ls": "--", "label": "goal"}
    reference = next(each for each in result.systems if each.name == goal.reference)
    if goal.name == "keep":
        axes.axhline(reference.score.estimate * (1 / goal.target if goal.lower_is_better else goal.target), **style)  # type: ignore[arg-type]
    elif goal.name == "quality":
        axes.axhline(goal.target, **style)  # type: ignore[arg-type]
    elif goal.name == "spend":
        axes.axvline(goal.target * result.volume, **style)  # type: ignore[arg-type]
    choice = result.choice
    axes.plot(choice.cost.estimate * result.volume, choice.score.estimate, "*", ms=12, color=RED, label="chosen plan")
