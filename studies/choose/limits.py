"""A choice's limits in words, what each of them costs, and the harm to a segment that no limit protects."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...analyses.choosing.breakdown import Segment
from ...analyses.choosing.goals import Goal
from ...analyses.choosing.limits import LatencyLimit, Limit, MetricLimit, SegmentFloor
from ...analyses.choosing.priced_systems import PricedSystems
from ...analyses.choosing.selection import Pick
from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ...core.wording import joined
from ...serving.router import Router
from .result import Choice, LimitCost
from .settings import SEGMENT_KEEP

#: A segment is badly harmed if it keeps less than `SEGMENT_KEEP`, and this much less than all requests together.
_HARM = 0.05
_MOST_NAMED = 3


def latency_unit(table: ScoreTable | Router) -> str:
    """Return the unit that the name of the column of latencies gives, or "" if it gives none."""
    words = set(re.findall("[a-z]+", str(table.layout.get("latency")).lower()))
    if words & {"ms", "millis", "milliseconds"}:
        return "ms"
    return "s" if words & {"s", "sec", "secs", "seconds"} else ""


def duration(time: float, unit: str) -> str:
    return f"{time:,.0f} {unit}".strip() if time >= 100 else f"{time:.3g} {unit}".strip()


def limit_in_words(limit: Limit | SegmentFloor, table: ScoreTable) -> str:
    """Return the limit as words that follow "to"."""
    if isinstance(limit, LatencyLimit):
        return f"answer 95% of requests within {duration(limit.p95, latency_unit(table))}"
    if isinstance(limit, MetricLimit):
        return f"keep {100 * limit.share:.4g}% on {limit.metric}"
    assert isinstance(limit, SegmentFloor)
    return f"keep {100 * limit.keep:.4g}% for every {limit.column}"


def _without_each(priced: PricedSystems, goal: Goal) -> Iterator[tuple[str, str, PricedSystems, Goal]]:
    """Yield each limit's option and words, with the systems and the goal as they are without it."""
    table = priced.table
    if goal.segments is not None:
        yield "segments", limit_in_words(goal.segments, table), priced, replace(goal, segments=None)
    for limit in goal.limits:
        others = tuple(each for each in goal.limits if each is not limit)
        option = "p95" if isinstance(limit, LatencyLimit) else "also"
        yield option, limit_in_words(limit, table), priced, replace(goal, limits=others)
    if priced.excluded:
        names = [table.systems[at] for at in priced.excluded]
        which = joined(names, "or") if len(names) <= _MOST_NAMED else f"any of {len(names)} systems"
        yield "exclude", f"never call {which}", replace(priced, excluded=()), goal


def limit_costs(
    priced: PricedSystems, goal: Goal, chosen: Pick, pick_for: Callable[[PricedSystems, Goal], Pick]
) -> tuple[LimitCost, ...]:
    """Return what each limit costs, by choosing again without it, and if there are several, without any."""

    def cost_of(options: Sequence[str], words: str, freer: PricedSystems, easier: Goal) -> LimitCost:
        pick = pick_for(freer, easier)
        lead = goal.merit(pick.score, pick.cost) - goal.merit(chosen.score, chosen.cost)
        binds = pick.meets_goal and (not chosen.meets_goal or lead > goal.least_step(priced))
        return LimitCost(
            tuple(options), words, pick.meets_goal, priced.table.in_users_sign(pick.score), pick.cost, binds
        )

    costs = [cost_of([option], words, freer, easier) for option, words, freer, easier in _without_each(priced, goal)]
    if len(costs) > 1:
        options = [each.options[0] for each in costs]
        free = replace(priced, excluded=()), replace(goal, limits=(), segments=None)
        costs.append(cost_of(options, "keep all these limits", *free))
    return tuple(costs)


def harm_floor(choice: Choice) -> float:
    """Return the share of the reference's score below which a segment is badly harmed by the plan."""
    overall = 1.0 if choice.kept is None else choice.kept.estimate
    return max(min(SEGMENT_KEEP, round(overall - _HARM, 2)), _HARM)


def segment_cautions(segments: Sequence[Segment], floor: float) -> list[Caution]:
    """Return a caution for each column in which some segment is shown to keep less than the share `floor`."""
    cautions = []
    for column in dict.fromkeys(each.column for each in segments if each.harmed):
        harmed = [each for each in segments if each.harmed and each.column == column]
        falls = [
            f"{each.name!r} goes from {each.reference_score:.3g} to {each.score:.3g} on {each.n:,} examples"
            for each in harmed[:_MOST_NAMED]
        ]
        others = f" So do {len(harmed) - _MOST_NAMED} more." if len(harmed) > _MOST_NAMED else ""
        options = f"--segments {shlex.quote(column)}" + (f" --segment-keep {floor:g}" if floor < SEGMENT_KEEP else "")
        message = (
            f"The plan harms some requests. In {column!r}, {joined(falls)}, which is shown to keep less than "
            f"{floor:.0%}.{others} To protect every segment, add {options}."
        )
        cautions.append(Caution("segment", message, (column,)))
    return cautions
