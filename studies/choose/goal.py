"""The goal that the options ask for on a table, and what its reader should know of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...adapters.scores.layout import ReplyColumn
from ...analyses.choosing.breakdown import MOST_SEGMENTS
from ...analyses.choosing.goals import GOALS, Goal, least_limit
from ...analyses.choosing.limits import LatencyLimit, Limit, MetricLimit, SegmentFloor
from ...analyses.choosing.priced_systems import PricedSystems
from ...core.amounts import dollars
from ...core.cautions import Caution
from ...core.cells import fits_pattern, matches
from ...core.designs import LoggedDesign
from ...core.errors import InputError, listing, unknown
from ...core.scores import ScoreTable
from ...core.values import pick
from .settings import GoalSettings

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


def goal_on(priced: PricedSystems, settings: GoalSettings) -> Goal:
    """Return the goal, or refuse one that means nothing on these scores and costs."""
    table = priced.table
    name, target = settings.goal
    named = settings.of or table.layout.get("agree_with")
    if named is None:
        reference, rivals = priced.leader, priced.may_be_best(rival_level(settings.alpha, len(table.systems)))
    else:
        reference, rivals = _place(table, named), ()
    if (agreed := table.layout.get("agree_with")) and _place(table, agreed) != reference:
        raise InputError(f"With --agree-with, the reference is {agreed!r} itself. Leave out --of.")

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
    goal = GOALS[name](target, reference, table.lower_is_better, tuple(at for at in rivals if at != reference))
    return replace(goal, limits=_limits(table, settings, reference), segments=_floor(table, settings, reference))


def rival_level(alpha: float, systems: int) -> float:
    """Return the error rate at which one of so many systems has to be shown to trail, to be no rival of the leader."""
    return _SURELY_BEHIND * alpha / max(systems - 1, 1)


def _place(table: ScoreTable, system: str) -> int:
    found = matches(list(table.systems), system)
    if len(found) != 1:
        raise unknown("system", system, table.systems)
    return found[0]


def allowed_systems(table: ScoreTable, settings: GoalSettings) -> PricedSystems:
    """Return the table's systems, with those marked that a plan may not call."""
    return PricedSystems(table, excluded=excluded_among(table.systems, settings.exclude))


def excluded_among(systems: Sequence[str], patterns: Sequence[str]) -> tuple[int, ...]:
    """Return the places of the systems that --exclude names."""
    excluded: set[int] = set()
    for pattern in patterns:
        found = {at for at, name in enumerate(systems) if fits_pattern(name, pattern)}
        if not found:
            raise InputError(
                f"--exclude {pattern!r} matches none of {listing(systems)}. Use a whole name, or * for a part."
            )
        excluded |= found
    if len(excluded) == len(systems):
        raise InputError("--exclude leaves no system to call. Exclude fewer.")
    return tuple(sorted(excluded))


def metric_limits(also: Mapping[str, float] | None, reference: int) -> tuple[MetricLimit, ...]:
    """Return the limits that the option --also stands for."""
    return tuple(MetricLimit(ReplyColumn("also", name).name, share, reference) for name, share in (also or {}).items())


def _limits(table: ScoreTable, settings: GoalSettings, reference: int) -> tuple[Limit, ...]:
    metrics = metric_limits(table.layout.get("also"), reference)
    for each in metrics:
        if table.other_scores[each.metric][:, reference].mean() <= 0:
            raise InputError(
                f"On {each.metric!r}, {table.systems[reference]!r} has no mean above zero, and a share of that means "
                "nothing. Leave it out of --also."
            )
    if settings.p95 is None:
        return metrics
    if isinstance(table.design, LoggedDesign):
        raise InputError("--p95 needs every system's time on the same requests, which a log lacks. Leave it out.")
    if table.latency is None:
        raise InputError("--p95 limits how long requests take. Name the column of each call's time with --latency.")
    typical = np.nan_to_num(table.latency, nan=np.inf)
    quickest = float(np.median(typical, axis=0).min())
    if settings.p95 * _OTHER_SCALE < quickest:
        raise InputError(
            f"--p95 is in the unit of the column of latencies, in which the quickest system's median is "
            f"{quickest:,.4g}. {settings.p95:g} is far below that. Give it in that unit."
        )
    return (LatencyLimit(settings.p95), *metrics)


def _floor(table: ScoreTable, settings: GoalSettings, reference: int) -> SegmentFloor | None:
    if not settings.segments:
        return None
    floor = SegmentFloor.of(pick(table.features, settings.segments), settings.segment_floor, reference)
    if len(floor.names) > MOST_SEGMENTS:
        raise InputError(
            f"{floor.column!r} has {len(floor.names):,} different values, and at most {MOST_SEGMENTS} segments can "
            "each have a floor. Merge the small ones."
        )
    for name, rows in zip(floor.names, floor.members, strict=True):
        if table.in_users_sign(table.scores[rows, reference].mean()) < 0:
            raise InputError(
                f"On {name!r}, {table.systems[reference]!r} has a mean score below zero, and a share of that means "
                "nothing. Shift the scores so that they start at zero."
            )
    return floor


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
    best_alone = goal.own_margins(priced, priced.systems[priced.best])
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
