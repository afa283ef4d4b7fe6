"""`snrfloor.plan_routing`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from scipy import stats

from ...analyses.effects.floors import routing_floor
from ...analyses.routing.family import MOST_REFIT_ROWS
from ...core.errors import InputError, check_number, check_whole
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.settings import as_names
from .pilots import LAYOUT, no_pilot_columns, with_pilot
from .plan import DEFAULT_POWER, Ask, Capture, Curve, PilotRange, RoutingPlan, chance
from .routing_setup import Setup, from_pilot, from_world
from .routing_trials import RoutingTrials
from .search import MOST_TARGET, UNSETTLED, Axis, Found, around, effects, search, sizes

#: A search stops at this many times the floor's size.
_MOST_FLOORS = 60
#: A simulated table that stands for a larger one is given at most this heterogeneity. Past it they part ways.
_MOST_RAISED = 0.35
_LEAST, _MOST = 1e-4, 100


def _floor(setup: Setup, ask: Ask) -> float:
    """The plan's answer by the second floor."""
    if ask.n is not None and ask.effect is not None:
        critical = stats.chi2.isf(ask.alpha, setup.contrasts)
        return float(stats.ncx2.sf(critical, setup.contrasts, ask.n * ask.effect**2))
    unit = routing_floor(1, setup.contrasts, ask.alpha, ask.power or DEFAULT_POWER)
    return unit / math.sqrt(ask.n) if ask.n else math.ceil((unit / ask.effect) ** 2) if ask.effect else math.inf


def _floor_rows(setup: Setup, ask: Ask) -> float:
    return _floor(setup, replace(ask, n=None, power=DEFAULT_POWER))


def _sizes(setup: Setup, heterogeneity: float, floor: float) -> Axis:
    alike = setup.most_rows * max(_MOST_RAISED / heterogeneity, 1) ** 2
    return sizes(setup.least_rows, min(max(_MOST_FLOORS * floor, 10 * setup.least_rows), alike))


def _solve(setup: Setup, trials: RoutingTrials, ask: Ask, floor: float) -> Found:
    """An audit takes the sequential test above `MOST_REFIT_ROWS`, so the plan does too."""

    def method(n: float) -> str:
        return "sequential" if n > MOST_REFIT_ROWS else "auto"

    n, size, target = ask.n or 0, ask.effect or 0.0, ask.power or 0.0
    if ask.solved_for == "effect":
        most = min(8 * floor, _MOST_RAISED * (setup.most_rows / n) ** 0.5) if n > setup.most_rows else 8 * floor
        try:
            return search(lambda h, at: trials.power(n, h, at, method(n)), target, floor, effects(floor / 4, most))
        except InputError as error:
            raise InputError(f"Searching for what {n:,} examples detect went too far. Raise --n. {error}") from None
    axis = _sizes(setup, size, _floor_rows(setup, ask))
    if ask.solved_for == "power":
        # Beyond the sizes that can be simulated, the power of the largest is a lower limit.
        axis = replace(axis, high=max(axis.high, min(n, setup.most_rows)))
        return around(lambda x, at: trials.power(min(x, axis.high), size, at, method(x)), n, sizes(axis.low, 4 * n))
    if floor <= MOST_REFIT_ROWS:
        small = replace(axis, high=min(axis.high, MOST_REFIT_ROWS))
        found = search(lambda x, at: trials.power(x, size, at, "auto"), target, floor * 1.15, small)
        if found.x is not None or small == axis:
            return found
    large = sizes(MOST_REFIT_ROWS + 1, axis.high)
    return search(lambda x, at: trials.power(x, size, at, "sequential"), target, floor * 1.7, large)


def _capture(
    setup: Setup, trials: RoutingTrials, size: float, share: float, budget: float
) -> tuple[Capture, Curve, str]:
    floor = (routing_floor(1, setup.contrasts) / size) ** 2
    found = search(lambda x, at: trials.captured(x, size, at, budget), share, floor, _sizes(setup, size, floor))
    curve, goal = found.curve("captured", "examples", "share of the best gain", share), f"{share:.0%} of the best"
    if found.x is None:
        said = f"Capturing {goal} possible gain is unreachable within {max(found.points):,.0f} examples: it gets "
        return Capture(share, budget, None, None), curve, f"{said}{found.last.percent()}."
    said = f"To capture {goal} possible gain at a {budget:.0%} budget, it needs about {found.x:,.0f} examples."
    return Capture(share, budget, int(found.x), found.x_range), curve, said


def _summary(ask: Ask, found: Found, name: str, n: int | None, size: float | None, power: float) -> str:
    if n is None or size is None:
        limit = f"{max(found.points):,.0f} examples" if n is None else f"a heterogeneity of {max(found.points):.3g}"
        return (
            f"Unreachable within {limit}: {name} does not get to {chance(power)} power, only to "
            f"{found.last.percent()}.{' Try a policy that suits the signal.' * (found.last.value < 0.5)}"
        )
    if ask.solved_for == "n":
        wanted = f"a heterogeneity of {size:.3g} with {chance(power)} power"
        return f"Collect about {n:,} examples for {name} to detect {wanted}."
    least = " or more" * (ask.solved_for == "effect")
    return f"On {n:,} examples, {name} detects a heterogeneity of {size:.3g}{least} with {chance(power)} power."


def plan_routing(
    heterogeneity: float | None = None,
    *,
    n: int | None = None,
    power: float | None = None,
    alpha: float = 0.05,
    features: int | str | Sequence[str] | None = None,
    policy: Any = "ridge",
    share: float | None = 0.8,
    budget: float = 0.2,
    world: Any = None,
    shape: str | None = None,
    noise: str | None = None,
    group_size: float | None = None,
    group_correlation: float | None = None,
    pilot: Any = None,
    base: str | None = None,
    costly: str | None = None,
    delta: str | None = None,
    id: str | None = None,
    score: str | None = None,
    system: str | None = None,
    reference: str | None = None,
    metric: str | None = None,
    repeat: str | None = None,
    drop: bool = False,
    categorical: str | Sequence[str] | None = None,
    text: str | Sequence[str] | None = None,
    slices: str | Sequence[str] | None = None,
    group: str | None = None,
    price: float | None = None,
    trials: int = 2400,
    seed: int = 0,
    progress: bool = False,
) -> RoutingPlan:
    """Plan the test of whether you can learn when to call, by simulating the pipeline that `audit` runs.

    Of `heterogeneity`, `n` and `power`, it solves for the one left out.

    Args:
        heterogeneity: sd of the effect that the features predict, over the sd of the rest.
        power: 0.8, unless the other two are given.
        features: how many there are (8), or with a pilot, their columns.
        policy: a built-in policy or its name, your own, or "all" for the family that an audit tries by default.
        share, budget: also find the size at which the policy captures that share of the best possible gain when
            it calls on `budget` of the examples. None skips it.
        world: a `RewardWorld`, preset or TOML file. `shape`, `noise` and the group settings override it.
        pilot: a DataFrame, paths or a `RewardTable`, with its columns named as in `audit`. It gives the features
            and the noise, and the heterogeneity too if neither that nor `n` is given.
        price: of one costly call.
        trials: simulated studies behind the answer. Each other point of a curve has a quarter as many.
    """
    settings = {name: value for name, value in locals().items() if name not in ("pilot", "seed", "progress")}
    settings |= {"policy": str(policy), "world": None if world is None else str(world)}
    roles: dict[str, Any] = {name: settings[name] for name in LAYOUT}
    roles |= {"categorical": as_names(categorical), "text": as_names(text), "slices": as_names(slices)}
    design = {"noise": noise, "group_size": group_size, "group_correlation": group_correlation}
    check_number("heterogeneity", heterogeneity or 0, 0, _MOST)
    check_number("alpha", alpha, 0.001, 0.5)
    check_whole("trials", trials, 100)
    for name, value in (("budget", budget), ("share", share), ("power", power)):
        check_number(name, 0.5 if value is None else value, 0.01, MOST_TARGET)
    if pilot is None:
        no_pilot_columns(roles)
        setup = from_world(world, design | {"features": features, "shape": shape})
    elif isinstance(features, int) or any(value is not None for value in (world, *design.values())):
        raise InputError("A pilot gives the features, noise and groups. Name its columns, and leave the rest out.")
    else:
        setup = from_pilot(pilot, roles | {"features": as_names(features)}, shape or "linear", alpha, seed)
    own_effect = setup.seen is not None and heterogeneity is None and n is None
    if heterogeneity is None and (n is None or power is None):
        heterogeneity = setup.seen[0] if setup.seen and own_effect else setup.heterogeneity
    ask = Ask.of(n, heterogeneity, power, alpha, price, seed, "--heterogeneity")
    check_whole("For a routing test, n", n or setup.least_rows, setup.least_rows)
    family = isinstance(policy, str) and policy == "all"
    name = "all" if family else policy if isinstance(policy, str) else type(policy).__name__
    runs = RoutingTrials(setup.source, None if family else [policy], setup.most_rows, trials, alpha, seed)
    with showing(progress):
        plan = (_from_estimate if own_effect else _plan)(setup, runs, ask, name, None if family else share, budget)
    return RoutingPlan(**plan, provenance=Provenance(version(), seed, settings, setup.inputs))


def _plan(
    setup: Setup, runs: RoutingTrials, ask: Ask, policy: str, share: float | None, budget: float
) -> dict[str, Any]:
    name, floor = "a default audit" if policy == "all" else policy, _floor(setup, ask)
    plan: dict[str, Any] = {"kind": "routing", "solved_for": ask.solved_for, "policy": policy, "floor": floor}
    n, size, power, details, curves, capture, warnings = ask.n, ask.effect, ask.power, [], [], None, [*setup.warnings]
    summary = "Unreachable: with next to no heterogeneity there is nothing to detect."
    if reachable := size is None or size >= _LEAST:
        found = _solve(setup, runs, ask, floor)
        reachable, size = found.x is not None, found.x if size is None else size
        n, power = n or (int(found.x) if found.x else None), power or found.last.value
        plan |= {"power_se": found.last.se, "answer_range": found.x_range}
        summary = _summary(ask, found, name, n, size, power)
        curves.append(found.curve(name, "heterogeneity" if ask.effect is None else "examples", "power", ask.power))
        details += _method(setup, ask, found, floor, policy, n) + ask.bill(n)
        warnings += [UNSETTLED] * (not found.settled)
        if policy != "ridge" and 0 < 2 * setup.rows < (n or 0):
            warnings.append("The pilot's rows recur in the simulation, which flatters cells and trees. Allow for more.")
        if share is not None and size and n:
            capture, curve, said = _capture(setup, runs, size, share, budget)
            curves, details = [*curves, curve], [*details, said]
    return plan | {
        "reachable": reachable,
        "n": n,
        "effect": size,
        "power": ask.alpha if power is None else power,
        "pilot": None,
        "calls": n,
        "cost": ask.cost(n),
        "summary": summary,
        "details": tuple(details),
        "warnings": tuple(warnings),
        "curves": tuple(curves),
        "capture": capture,
    }


def _from_estimate(
    setup: Setup, runs: RoutingTrials, ask: Ask, policy: str, share: float | None, budget: float
) -> dict[str, Any]:
    """The size goes as 1 / h^2, which carries the answer to the ends of the pilot's interval."""
    estimate, low, high = (min(each, _MOST) for each in setup.seen or ())
    size = estimate if estimate >= _LEAST else high  # a pilot that shows nothing still gives a least size
    plan = _plan(setup, runs, replace(ask, effect=size), policy, share if low else None, budget)
    if not plan["n"]:
        return plan
    least, most = (
        max(math.ceil(plan["n"] * (size / end) ** 2), setup.least_rows) if end else math.inf for end in (high, low)
    )
    if size != estimate:
        plan |= {"n": None, "effect": estimate, "floor": None, "curves": ()}
    seen = PilotRange(setup.rows, "the heterogeneity", estimate, (low, high), (least, most))
    doubt = "there is nothing to route on", "the smallest --heterogeneity worth finding"
    return with_pilot(plan, seen, ask, "examples", doubt)


def _method(setup: Setup, ask: Ask, found: Found, floor: float, policy: str, n: int | None) -> list[str]:
    said = {"n": f"{floor:,.0f} examples", "effect": f"{floor:.3g}", "power": f"{floor:.0%}"}[ask.solved_for]
    lines = [
        f"Simulated with {setup.about}. {found.error_text(ask.solved_for)}",
        f"The second floor, an ideal test of {setup.contrasts} directions on independent rows, gives {said}.",
    ]
    if n and n > setup.most_rows:
        test = f" Above {MOST_REFIT_ROWS:,} rows an audit takes the sequential test." * (n > MOST_REFIT_ROWS)
        capped = ask.solved_for == "power" and n > _sizes(setup, ask.effect or 1, _floor_rows(setup, ask)).high
        like = "a smaller N h^2, so the power is at least this" if capped else "the same N h^2"
        lines.append(f"It was simulated on {setup.most_rows:,} rows with {like}.{test}")
    if policy != "all":
        lines.append(
            f"That holds for an audit of {policy} alone. A default audit tries more: plan it with --policy all."
        )
    return lines
