"""Reading a pilot's rewards, and the words for what it leaves open."""

import math
from dataclasses import dataclass
from typing import Any

from ...adapters.rewards.columns import RewardColumns
from ...adapters.rewards.load import load_rewards
from ...adapters.tables.files import read
from ...core.errors import InputError
from ...core.records import Source
from ...core.rewards import LEAST_ROWS, RewardTable
from ...core.wording import count, money
from .plan import Ask, PilotRange

LAYOUT = ("base", "costly", "delta", "id", "score", "system", "reference", "metric", "repeat", "drop", "group")


@dataclass(frozen=True, eq=False)
class Pilot:
    table: RewardTable
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]


def reward_pilot(data: Any, roles: dict[str, Any]) -> Pilot:
    """`roles` are the fields of `RewardColumns`. Unnamed rewards are the columns called base and costly, or delta."""
    if not (isinstance(data, RewardTable) or any(roles.get(name) for name in ("base", "costly", "delta", "score"))):
        found = read(data, [], ["base", "costly", "delta"]).frame.columns
        named = ["base", "costly"] if {"base", "costly"} <= set(found) else [n for n in found if n == "delta"]
        roles = roles | {name: name for name in named}
    loaded = load_rewards(data, RewardColumns(**roles), command="snrfloor plan --pilot")
    table = loaded.table
    units = len(table) if table.groups is None else len(set(table.groups))
    if units < LEAST_ROWS:
        kind = "rows" if table.groups is None else "groups"
        raise InputError(
            f"The pilot has {units} {kind}, which is too small: a plan takes at least {LEAST_ROWS}. Collect more."
        )
    if table.delta.std() <= 1e-12 * abs(table.delta).max():
        raise InputError("The pilot's effect is the same on every row, so it shows no noise. Collect more rows.")
    return Pilot(table.sorted(), loaded.sources, loaded.warnings)


def no_pilot_columns(roles: dict[str, Any]) -> None:
    if named := [name for name, value in roles.items() if value]:
        raise InputError(f"--{named[0]} names a column of a pilot. Pass --pilot FILE, or leave it out.")


def _range_text(pilot: PilotRange, ask: Ask, unit: str, calls_each: int) -> str:
    """What the pilot's uncertainty does to the answer."""
    low, high = pilot.answer
    said = f"The pilot's {pilot.rows:,} {unit} put {pilot.measured} at {pilot.estimate:.3g} "
    said += f"[{pilot.ci[0]:.3g}, {pilot.ci[1]:.3g}]"
    if ask.solved_for == "power":
        return f"{said}, so the power may be anywhere from {low:.0%} to {high:.0%}."
    if ask.solved_for == "effect":
        return f"{said}, so the smallest effect may be anywhere from {low:.3g} to {high:.3g}."
    price = "" if ask.price is None else f" (cost {money(low * calls_each * ask.price)}"
    if math.isinf(high):
        price += " or more)" * bool(price)
        if math.isinf(low):
            return f"{said}. No size is known to be enough."
        return f"{said}, so you need at least {count(low)} {unit}{price}, and perhaps no number is enough."
    price += "" if ask.price is None else f" to {money(high * calls_each * ask.price)})"
    return f"{said}, so you may need anywhere from {count(low)} to {count(high)} {unit}{price}."


def with_pilot(
    plan: dict[str, Any], pilot: PilotRange, ask: Ask, unit: str, doubt: tuple[str, str] | None, calls_each: int = 1
) -> dict[str, Any]:
    """A plan's fields, with the pilot's uncertainty in them.

    `doubt` is for a plan that rests on the pilot's own effect: what its interval may fail to rule out, and what to
    give in its place. If it does fail to, the plan names no size and no cost.
    """
    lead, summary = _range_text(pilot, ask, unit, calls_each), plan["summary"]
    if doubt is None or pilot.ci[0] > 0 or pilot.ci[1] < 0:
        if doubt is not None:
            summary = f"If the pilot's estimate is the truth: {summary}"
        return plan | {"pilot": pilot, "summary": summary, "details": (lead, *plan["details"])}
    return (
        plan
        | dict.fromkeys(("n", "calls", "cost", "answer_range"))
        | {
            "reachable": False,
            "pilot": pilot,
            "summary": f"The pilot cannot fix a size: it does not rule out that {doubt[0]}. Give {doubt[1]}.",
            "details": (lead, *[f"Only if its estimate were the truth: {summary}"] * bool(plan["n"])),
        }
    )
