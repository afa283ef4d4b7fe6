"""The stops of the slider on `choose`'s page: the best plan that was computed at each level of quality."""

import math

from ..core.amounts import dollars, dollars_between, requests, roughly
from ..core.wording import joined
from ..studies.choose.result import Choice, ChoiceResult, FrontierPoint
from ..studies.choose.verdict import instruction
from .document import Slider, Stop

Plan = Choice | FrontierPoint


def quality_slider(result: ChoiceResult) -> Slider | None:
    """Return the slider, or None if there is nothing to slide along."""
    plans = _best_plans(result)
    if len(plans) < 2:
        return None
    label = "Mean score:" if _kept(result, result.choice) is None else f"Quality to keep, of {result.goal.reference}'s:"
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
        plan=_in_words(plan),
        outcome=_outcome(result, plan),
        standing=_standing(result, plan, kept),
        place=(plan.cost.estimate * result.volume, plan.score.estimate),
    )


def _in_words(plan: Plan) -> str:
    if isinstance(plan, FrontierPoint) and plan.kind == "cascade":  # its calls are not in the order of its steps
        calls = [f"{name} on {share:.0%}" for name, share in plan.calls.items() if round(share, 2) > 0]
        return f"Use a cascade, which calls {joined(calls)} of requests."
    return f"{instruction(plan.kind, plan.calls)}."


def _outcome(result: ChoiceResult, plan: Plan) -> str:
    choice = result.choice
    reference_cost = choice.cost.estimate + choice.dollars_saved.estimate
    saved = reference_cost - plan.cost.estimate
    cost = roughly(plan.cost.times(result.volume), dollars_between)
    bill = f"It costs {cost} {requests(result.volume)}"
    if math.isclose(plan.cost.estimate, reference_cost):
        return f"{bill}, and saves nothing."
    amount = dollars(abs(saved) * result.volume)
    if plan is choice:  # as the verdict rounds it
        amount = roughly(choice.dollars_saved.times(result.volume), dollars_between).removeprefix("-")
    if saved < 0:
        return f"{bill}, which is {amount} more than {result.goal.reference}."
    return f"{bill}, and saves {amount} ({saved / reference_cost:.0%})."


def _standing(result: ChoiceResult, plan: Plan, kept: float | None) -> str:
    if plan is result.choice:
        if not result.choice.meets_goal:
            return "This is the nearest plan, and it is not shown to meet your goal."
        if result.goal.name == "worth":
            return "This is the chosen plan. Its figures are estimates."
        return "This is the chosen plan, and the only point that carries the promise."
    goal = f"--quality {plan.score.estimate:.3g}" if kept is None or kept > 1 else f"--keep {kept:.3g}"
    return f"This is an estimate, and no promise. To get one, which may cost more, choose again with the goal {goal}."
