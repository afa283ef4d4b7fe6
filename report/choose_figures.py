"""The frontier of cost and quality, and the slider that moves along its best plans."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..analyses.choosing.standings import Standing
from ..core.amounts import dollars, dollars_between, requests, roughly
from ..core.records import Estimate
from ..core.wording import joined
from ..studies.choose.result import Choice, ChoiceResult, FrontierPoint
from ..studies.choose.verdict import instruction, measure
from .document import Slider, Stop
from .figures import BLUE, FIRST_SIZE, GREEN, GREY, RED, canvas, legend_below, literal, tidy
from .labels import Label, name_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_KINDS = {"mix": ("best fixed mix", GREY), "router": ("router", BLUE), "cascade": ("cascade", GREEN)}
#: Costs that span more than this ratio get a logarithmic axis.
_LINEAR_RATIO = 10
_MOST_NAMED = 12
_LEAST_SHARE = 0.005
_MOST_SEGMENTS = 15
_LONGEST_LABEL = 30
#: A small segment's interval is cut off this many points beyond the estimates, so that it does not flatten the rest.
_REACH = 25
Plan = Choice | FrontierPoint


def frontier_figure(result: ChoiceResult) -> Figure:
    """Return quality against cost: the systems, each kind of plan's frontier, the goal and the chosen plan."""
    figure = canvas(*FIRST_SIZE)
    axes = figure.subplots()
    for kind, (label, colour) in _KINDS.items():
        if points := [point for point in result.frontier if point.kind == kind]:
            _band(axes, _costs(result, points), [point.score for point in points], label, colour)
    places = _draw_systems(axes, result)
    labels = [
        Label(literal(result.short_names[each.name]), places[each.name]) for each in named_systems(result, _MOST_NAMED)
    ]
    marks = list(places.values())
    _draw_goal(axes, result)
    choice = result.choice
    if choice.meets_goal:
        place = (choice.cost.estimate * result.volume, choice.score.estimate)
        axes.plot(*place, "*", ms=15, color=RED, label="chosen plan")
        marks.append(place)
    _cost_axis(
        axes, result, f"mean {measure(result.goal)}{' (lower is better)' if result.goal.lower_is_better else ''}"
    )
    axes.margins(y=0.14)
    legend_below(figure, axes)
    name_points(axes, labels, marks)
    return figure


def learning_figure(result: ChoiceResult) -> Figure:
    """Return what each kind of learned plan gains over the best fixed mix of equal spend."""
    figure = canvas(6, 3.6)
    axes = figure.subplots()
    for kind, (label, colour) in _KINDS.items():
        points = [point for point in result.frontier if point.kind == kind]
        if gains := [point.gain for point in points if point.gain is not None]:
            _band(axes, _costs(result, points), gains, label, colour)
    axes.axhline(0, color=GREY, lw=0.8, label="best fixed mix")
    _zoom_on_zero(axes, [point.gain for point in result.frontier if point.gain is not None])
    _cost_axis(axes, result, "gain over the best fixed mix")
    legend_below(figure, axes)
    return figure


def segments_figure(result: ChoiceResult) -> Figure:
    """Return the share of the reference's score that each of the worst segments keeps, beside the share overall."""
    shown = [(each, each.kept.times(100)) for each in result.choice.segments if each.kept is not None][:_MOST_SEGMENTS]
    figure = canvas(6, 1.4 + 0.25 * len(shown))
    axes = figure.subplots()
    for row, (segment, kept) in enumerate(shown):
        colour = RED if segment.harmed else BLUE
        axes.plot(kept.ci, [row, row], color=colour, lw=1.2)
        axes.plot(kept.estimate, row, "o", ms=4, color=colour)
    axes.set_yticks(range(len(shown)), [literal(f"{each.name[:_LONGEST_LABEL]} ({each.n:,})") for each, _ in shown])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    estimates = [kept.estimate for _, kept in shown]
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, min(estimates) - _REACH), min(high, max(estimates) + _REACH))
    if result.choice.kept is not None:
        axes.axvline(100 * result.choice.kept.estimate, color=GREY, lw=0.8, label="all requests")
    if result.router is not None and result.router.promise is not None and result.router.promise.segments:
        axes.axvline(100 * result.router.promise.segment_keep, color=RED, lw=0.8, ls="--", label="floor")
    tidy(axes, "", "percent of the reference's score that is kept", "segment (examples)")
    legend_below(figure, axes)
    return figure


def _costs(result: ChoiceResult, points: Sequence[FrontierPoint]) -> list[float]:
    return [point.cost.estimate * result.volume for point in points]


def _cost_axis(axes: Axes, result: ChoiceResult, measure: str) -> None:
    """Label the axes, and set out the dollars."""
    from matplotlib.ticker import LogLocator

    costs = [each.cost.estimate for each in result.systems if each.cost is not None]
    scale = ""
    if min(costs) > 0 and max(costs) > _LINEAR_RATIO * min(costs):
        scale = " (log scale)"
        axes.set_xscale("log")
        axes.set_xticks([], minor=True)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if max(costs) < 300 * min(costs) else (1,)))
    axes.xaxis.set_major_formatter(lambda x, _: f"{x:,.0f}" if abs(x) >= 10 else f"{x:.3g}")
    tidy(axes, "", f"dollars {requests(result.volume)}{scale}", measure)


def _zoom_on_zero(axes: Axes, gains: Sequence[Estimate]) -> None:
    """Cut off the deep losses of cascades that can afford only one call, which would flatten the rest."""
    reach = max(max(gain.ci[1] for gain in gains), 3 * float(np.median([abs(gain.ci[0]) for gain in gains])))
    if reach > 0:
        axes.set_ylim(bottom=max(axes.get_ylim()[0], -reach))


def _band(axes: Axes, costs: Sequence[float], values: Sequence[Estimate], label: str, colour: str) -> None:
    low, high = np.transpose([value.ci for value in values])
    scores = [value.estimate for value in values]
    if len(values) == 1:  # one point makes neither a line nor a band
        axes.errorbar(costs, scores, [scores - low, high - scores], fmt="s", ms=4, color=colour, label=label)
    else:
        axes.plot(costs, scores, color=colour, lw=1.5, label=label)
        axes.fill_between(costs, low, high, color=colour, alpha=0.13, lw=0)


def named_systems(result: ChoiceResult, most: int) -> list[Standing]:
    """Return the systems, or if they are over `most`, the reference, those that the plan calls, and the best others."""

    def rank(system: Standing) -> tuple[bool, bool]:
        is_mentioned = system is result.reference or result.choice.calls.get(system.name, 0) >= _LEAST_SHARE
        return not is_mentioned, not system.on_frontier

    by_score = sorted(result.systems, key=lambda each: each.score.estimate, reverse=not result.goal.lower_is_better)
    return sorted(by_score, key=rank)[:most]


def _draw_systems(axes: Axes, result: ChoiceResult) -> dict[str, tuple[float, float]]:
    """Mark every system, and return the place of each by its name."""
    places = {
        each.name: (each.cost.estimate * result.volume, each.score.estimate) for each in result.systems if each.cost
    }
    for system in result.systems:
        axes.plot(*places[system.name], "o", ms=5, color="black", mfc="black" if system.on_frontier else "white")
    return places


def _draw_goal(axes: Axes, result: ChoiceResult) -> None:
    goal = result.goal
    style = {"color": RED, "lw": 0.8, "ls": "--", "label": "goal"}
    reference = result.reference
    if goal.name == "keep":
        axes.axhline(reference.score.estimate * (1 / goal.target if goal.lower_is_better else goal.target), **style)  # type: ignore[arg-type]
    elif goal.name == "quality":
        axes.axhline(goal.target, **style)  # type: ignore[arg-type]
    elif goal.name == "spend":
        axes.axvline(goal.target * result.volume, **style)  # type: ignore[arg-type]


def quality_slider(result: ChoiceResult) -> Slider | None:
    """Return the slider, or None if there is nothing to slide along."""
    plans = _best_plans(result)
    if len(plans) < 2:
        return None
    reference = result.short_names[result.goal.reference]
    label = "Mean score:" if _kept(result, result.choice) is None else f"Quality to keep, of {reference}'s:"
    start = next(at for at, plan in enumerate(plans) if plan is result.choice)
    return Slider(label, [_stop(result, plan) for plan in plans], start)


def _best_plans(result: ChoiceResult) -> list[Plan]:
    """Return, from the worst to the best, the chosen plan and each other that no cheaper one matches.

    A learned plan counts only where it is shown to beat the fixed mix, or else luck would pick the stops.
    """
    choice = result.choice
    sign = -1 if result.goal.lower_is_better else 1
    others = [point for point in result.frontier if point.gain is None or point.gain.positive]
    best_so_far = -math.inf
    kept: list[Plan] = []
    candidates: list[Plan] = [choice, *(point for point in others if not _is_same(point, choice))]
    for plan in sorted(candidates, key=lambda each: (each.cost.estimate, -sign * each.score.estimate)):
        if plan is choice or sign * plan.score.estimate > best_so_far:
            kept.append(plan)
            best_so_far = max(best_so_far, sign * plan.score.estimate)
    return sorted(kept, key=lambda each: sign * each.score.estimate)


def _is_same(one: Plan, other: Plan) -> bool:
    same_cost = math.isclose(one.cost.estimate, other.cost.estimate)
    return same_cost and math.isclose(one.score.estimate, other.score.estimate)


def _kept(result: ChoiceResult, plan: Plan) -> float | None:
    """Return the share of the reference's quality that the plan keeps, if such a share means anything."""
    reference = result.reference.score.estimate
    if reference <= 0 or min(point.score.estimate for point in result.frontier) <= 0:
        return None
    score = plan.score.estimate
    return reference / score if result.goal.lower_is_better else score / reference


def _stop(result: ChoiceResult, plan: Plan) -> Stop:
    kept = _kept(result, plan)
    return Stop(
        level=f"{plan.score.estimate:.3g}" if kept is None else f"{kept:.1%}",
        plan=_in_words(plan, result.short_names),
        outcome=_outcome(result, plan),
        standing=_assurance(result, plan, kept),
        place=(plan.cost.estimate * result.volume, plan.score.estimate),
    )


def _in_words(plan: Plan, short: Mapping[str, str]) -> str:
    calls = {short[name]: share for name, share in plan.calls.items()}
    if isinstance(plan, Choice):
        return f"{instruction(plan.kind, calls, {short[name]: share for name, share in plan.first_calls.items()})}."
    if plan.kind != "cascade" or len(calls) == 1:
        return f"{instruction(plan.kind, calls, calls)}."
    shares = [f"{name} on {share:.0%}" for name, share in calls.items() if round(share, 2) > 0]
    return f"Use a cascade, which calls {joined(shares)} of requests."


def _outcome(result: ChoiceResult, plan: Plan) -> str:
    choice = result.choice
    reference_cost = result.reference_cost
    saved = reference_cost - plan.cost.estimate
    cost = roughly(plan.cost.times(result.volume), dollars_between)
    bill = f"It costs {cost} {requests(result.volume)}"
    if math.isclose(plan.cost.estimate, reference_cost):
        return f"{bill}, and saves nothing."
    amount = dollars(abs(saved) * result.volume)
    if plan is choice:  # as the verdict rounds it
        amount = roughly(choice.dollars_saved.times(result.volume), dollars_between).removeprefix("-")
    if saved < 0:
        return f"{bill}, which is {amount} more than {result.short_names[result.goal.reference]}."
    return f"{bill}, and saves {amount} ({saved / reference_cost:.0%})."


def _assurance(result: ChoiceResult, plan: Plan, kept: float | None) -> str:
    if plan is result.choice:
        if not result.choice.meets_goal:
            return "This is the nearest plan, and it is not shown to meet your goal."
        if result.goal.name == "worth":
            return "This is the chosen plan. Its figures are estimates."
        return "This is the chosen plan, and the only point that carries the promise."
    goal = f"--quality {plan.score.estimate:.3g}" if kept is None or kept > 1 else f"--keep {kept:.3g}"
    return f"This is an estimate, and no promise. To get one, which may cost more, choose again with the goal {goal}."
