"""The goal that the options ask for on a table, and what its reader should know of it."""

from ...analyses.choosing.goals import GOALS, Goal, least_limit
from ...analyses.choosing.priced_systems import PricedSystems
from ...core.amounts import dollars
from ...core.cautions import Caution
from ...core.cells import matches
from ...core.errors import InputError, unknown
from .settings import ChooseSettings

#: Systems that are shown to trail the leader, at this share of alpha between them, are taken not to be best.
_SURELY_BEHIND = 0.1
#: A goal is in another unit if it is this many times below every system's mean, above every score, or above every cost.
_OTHER_SCALE = 10
_BEYOND = 4
_OTHER_BUDGET = 1000
#: If the best system is within the budget at this error rate, the room that is kept holds nothing back.
_SURELY_AFFORDED = 0.001
#: Costs are called skewed if one call costs this many times the mean.
_SKEWED = 5
#: Scores do not start at zero if the lowest is this share of their range away from it.
_FAR_FROM_ZERO = 0.1


def goal_on(priced: PricedSystems, settings: ChooseSettings) -> Goal:
    """Return the goal, or refuse one that means nothing on these scores and costs."""
    table = priced.table
    name, target = settings.goal
    if settings.of is None:
        reference, rivals = priced.best, priced.may_be_best(_SURELY_BEHIND * settings.alpha / (len(table.systems) - 1))
    else:
        found = matches(list(table.systems), settings.of)
        if len(found) != 1:
            raise unknown("system", settings.of, table.systems)
        reference, rivals = found[0], ()

    score = table.in_users_sign(float(priced.mean_scores[reference]))
    if name == "keep" and score <= 0:
        raise InputError(
            f"{table.systems[reference]!r} has a mean score of {score:.3g}, and a share of that means nothing. Give "
            "the goal as --quality, --spend or --worth."
        )
    if name == "quality":
        _check_scale(priced, target)
    if name == "spend" and target > _OTHER_BUDGET * priced.mean_costs.max() > 0:
        raise InputError(
            f"--spend is in dollars a request, and the dearest system costs {dollars(priced.mean_costs.max())}. If "
            f"{dollars(target)} is for many requests, divide it by their number."
        )
    return GOALS[name](target, reference, table.lower_is_better, tuple(at for at in rivals if at != reference))


def _check_scale(priced: PricedSystems, target: float) -> None:
    table = priced.table
    lowest, highest = table.seen_range
    means = table.in_users_sign(priced.mean_scores)
    is_a_share = 0 < target <= 1 < highest and lowest >= 0 and (target < lowest or target * _OTHER_SCALE < means.min())
    low, high = table.scale
    may_be_loose = table.lower_is_better and highest < high  # such as a limit of 1.2 seconds, where all took under 1
    is_beyond = target < low or (target > high and not may_be_loose) or target > _BEYOND * max(highest, -lowest) > 0
    if is_a_share or is_beyond:
        as_percent = target * 100 if is_a_share else target / 100
        guess = f", such as --quality {as_percent:g}" if lowest <= as_percent <= highest else ""
        raise InputError(
            f"--quality {target:g} is on another scale than the scores, which run from {lowest:g} to {highest:g}. "
            f"Give it in the scores' own units{guess}, or ask for a share of the best score with --keep."
        )


def about_the_goal(priced: PricedSystems, goal: Goal) -> str | None:
    """Return what a reader could get wrong about this goal on these examples, if anything."""
    return _room_in_the_budget(priced, goal) if goal.name == "spend" else _what_a_share_means(priced, goal)


def _room_in_the_budget(priced: PricedSystems, goal: Goal) -> str | None:
    tail = float(priced.unseen_cost_tails.max())
    best_alone = goal.margins(priced, priced.systems[priced.best])
    if tail == 1 or least_limit(best_alone, _SURELY_AFFORDED) >= 0:
        return None
    return (
        f"Costs vary, so the budget keeps room for a rare call of up to {tail:,.0f} times a system's mean cost. More "
        "examples would need less room."
    )


def _what_a_share_means(priced: PricedSystems, goal: Goal) -> str | None:
    """Return the fall that `--keep` allows, if the scores start so far above zero that a share understates it."""
    table = priced.table
    lowest, highest = table.seen_range
    if goal.name != "keep" or goal.lower_is_better or goal.target == 1 or lowest <= _FAR_FROM_ZERO * (highest - lowest):
        return None
    mean = float(priced.mean_scores[goal.reference])
    if mean <= lowest:
        return None
    least = goal.target * mean
    return (
        f"The share is counted from zero, but your scores start at {lowest:.3g}. It lets the mean fall from {mean:.3g} "
        f"to {least:.3g}, which is {min((mean - least) / (mean - lowest), 1):.0%} of the way down to that. To name the "
        "level yourself, use --quality."
    )


def about_the_budget(priced: PricedSystems, goal: Goal) -> tuple[list[str], list[Caution]]:
    """Return remarks on a `--spend` that may be in another unit, and a caution if skewed costs hold the plan back."""
    if goal.name != "spend":
        return [], []
    if goal.target > _OTHER_SCALE * priced.mean_costs.max():
        return [f"--spend is in dollars a request, and {goal.target:g} is far more than any system costs."], []
    at = int(priced.cost_tails.argmax())
    if priced.cost_tails[at] < _SKEWED:
        return [], []
    message = (
        f"Costs are skewed: one call to {priced.table.systems[at]} cost {priced.cost_tails[at]:,.0f} times its mean. "
        "A limit on the length of replies would let a plan use more of the budget."
    )
    return [], [Caution("cost", message, minor=True)]
