"""`snrfloor.plan_mean`. Only simulation loads JAX."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from ...analyses.effects.mean import MeanEffect, few_changed, mean_effect
from ...analyses.inference.intervals import FEW_GROUPS, effective_groups, mean_interval
from ...core.errors import InputError, check_number, check_whole
from ...core.progress import showing
from ...core.records import Provenance, version
from ...core.rewards import RewardTable
from .mean_test import MeanTest, grouped_test
from .pilots import LAYOUT, Pilot, no_pilot_columns, reward_pilot, with_pilot
from .plan import Ask, Curve, MeanPlan, PilotRange, chance


def _noise_range(table: RewardTable, alpha: float) -> tuple[float, float]:
    """The interval of the mean's variance, as factors on its estimate."""
    residual, groups = table.delta - table.delta.mean(), table.group_codes()
    squares = np.asarray(residual if groups is None else np.bincount(groups, residual), dtype=np.float64) ** 2
    found = mean_interval(squares, None, alpha)
    normal = (len(squares) - 1) / stats.chi2.ppf([1 - alpha / 2, alpha / 2], len(squares) - 1)
    factor = math.exp((found.ci[1] - found.estimate) / found.estimate) if found.estimate else 1.0
    return min(1 / factor, float(normal[0])), max(factor, float(normal[1]))


def _pilot_test(pilot: Pilot, seen: MeanEffect, alpha: float) -> tuple[MeanTest, tuple[str, ...]]:
    table, groups = pilot.table, pilot.table.group_codes()
    units = len(table) if groups is None else effective_groups(groups)
    thin = units < FEW_GROUPS or few_changed(table.delta, groups) is not None
    warnings = ("The pilot has few independent rows that changed, so even its ranges are rough.",) * thin
    return MeanTest(alpha, max(seen.design_effect, 1), len(table) / units), pilot.warnings + warnings


def _effect_range(table: RewardTable, seen: MeanEffect, test: MeanTest, ask: Ask) -> PilotRange:
    low, high = seen.snr_ci
    sizes = max(abs(low), abs(high)), 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    least, most = (test.answer(replace(ask, effect=size)) for size in sizes)
    return PilotRange(len(table), "the SNR", seen.snr, seen.snr_ci, (least, most))


def _spread_range(table: RewardTable, seen: MeanEffect, test: MeanTest, ask: Ask) -> PilotRange:
    """With a chosen effect, what the pilot leaves uncertain is its noise."""
    factors, noise = _noise_range(table, ask.alpha), seen.sd * test.inflation**0.5
    scale = seen.sd if ask.solved_for == "effect" else 1.0
    least, most = sorted(scale * replace(test, inflation=test.inflation * each).answer(ask) for each in factors)
    name = "the sd" if table.groups is None else "the sd, allowing for groups,"
    return PilotRange(len(table), name, noise, (noise * factors[0] ** 0.5, noise * factors[1] ** 0.5), (least, most))


def _summary(ask: Ask, n: int | None, snr: float, power: float, sd: float | None) -> str:
    effect = f"an SNR of {abs(snr):.3g}" if sd is None else f"a mean effect of {abs(snr) * sd:.3g} (SNR {abs(snr):.3g})"
    if n is None:
        return f"Unreachable: no study of up to a trillion examples detects {effect} with {chance(power)} power."
    if ask.solved_for == "n":
        return f"Collect {n:,} examples to detect {effect} with {chance(power)} power."
    if ask.solved_for == "effect":
        return f"{n:,} examples detect {effect} or more with {chance(power)} power."
    return f"{n:,} examples detect {effect} with {chance(power)} power."


def _solved(test: MeanTest, ask: Ask, sd: float | None) -> dict[str, Any]:
    if ask.n is not None and ask.n < 2 * test.unit:
        raise InputError(f"{ask.n:,} rows make fewer than two groups of this size. Raise --n.")
    answer, closed = test.answer(ask), test.closed_form(ask)
    n, snr = ask.n or (int(answer) if math.isfinite(answer) else None), answer if ask.effect is None else ask.effect
    power, details, curves = ask.power or 0.0, [], []
    if n is not None:
        power, grid = test.power(n, snr), np.unique(np.linspace(2 * test.unit, max(2.2 * n, 10), 60).round()).tolist()
        exact = tuple(test.power(each, snr) for each in grid)
        curves.append(Curve("t test", "examples", "power", tuple(grid), exact, (0.0,) * len(grid), ask.power, n))
        said = {"n": f"{closed:,.0f} examples", "effect": f"an SNR of {closed:.3g}", "power": f"{closed:.1%}"}
        details.append(
            f"That is for a two-sided t test at {ask.alpha:g}. The closed form gives {said[ask.solved_for]}."
        )
    if test.inflation > 1:
        details.append(f"Rows in a group overlap: the design effect is {test.inflation:.3g}.")
    return {
        "kind": "mean",
        "solved_for": ask.solved_for,
        "reachable": n is not None,
        "n": n,
        "effect": snr,
        "power": power,
        "pilot": None,
        "calls": n,
        "cost": ask.cost(n),
        "summary": _summary(ask, n, snr, ask.power or power, sd),
        "details": (*details, *ask.bill(n)),
        "curves": tuple(curves),
        "closed_form": closed,
        "design_effect": test.inflation,
    }


def _simulated(plan: dict[str, Any], source: Any, ask: Ask, trials: int, *, grouped: bool) -> dict[str, Any]:
    from .mean_trials import power_curve

    curve, power, false_alarms = power_curve(source, plan["n"], plan["effect"], ask, trials, grouped=grouped)
    noise = "resampled pilot" if isinstance(source, RewardTable) else source["noise"]
    said = (
        f"Simulated with {noise} noise, the power is {power.percent()} and false alarms are {false_alarms.percent()}."
    )
    weak = power.value < plan["power"] - max(3 * power.se, 0.02)
    short = weak or false_alarms.value > 1.2 * ask.alpha + 3 * false_alarms.se
    warnings = ("Under this noise the t test falls short of its promise at this size. Collect more.",) * short
    return plan | {
        "details": (*plan["details"], said),
        "warnings": plan["warnings"] + warnings,
        "curves": (*plan["curves"], curve),
        "simulated_power": power,
        "simulated_false_alarms": false_alarms,
    }


def plan_mean(
    snr: float | None = None,
    *,
    effect: float | None = None,
    sd: float | None = None,
    n: int | None = None,
    power: float | None = None,
    alpha: float = 0.05,
    group_size: float | None = None,
    group_correlation: float | None = None,
    group_spread: float = 0.0,
    design_effect: float | None = None,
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
    group: str | None = None,
    cost: float | None = None,
    price: float | None = None,
    simulate: bool = False,
    noise: str | None = None,
    trials: int = 20_000,
    seed: int = 0,
    progress: bool = False,
) -> MeanPlan:
    """Plan the test of whether a call helps on average. Of effect, `n` and `power`, it solves for the one left out.

    Args:
        snr: the mean effect over its sd. Or give `effect` in reward units, with its `sd` or a pilot.
        power: 0.8, unless the other two are given.
        group_size, group_correlation, group_spread: mean rows per group, the effect's correlation within one, and
            the sigma of lognormal sizes. Or give the `design_effect` itself.
        pilot: a DataFrame, paths or a `RewardTable`, with its columns named as in `audit`. It
            gives the noise, and the effect too if neither that nor `n` is given.
        cost: of a call in the reward's units, as in `audit`. The plan is then for the effect net of it.
        price: of one costly call in money, to get the study's bill.
        simulate: check the answer on `trials` studies with the pilot's noise, or with a world's `noise`.

    >>> plan = plan_mean(0.048)
    >>> plan.n, plan.closed_form
    (3409, 3407)
    """
    settings = {name: value for name, value in locals().items() if name not in ("pilot", "seed", "progress")}
    roles = {name: settings[name] for name in LAYOUT}
    for name, value in (("snr", snr), ("effect", effect)):
        check_number(name, value or 0, -1e9, 1e9)
    check_number("sd", 1 if sd is None else sd, 0, strict=True)
    check_whole("trials", trials, 100)
    check_number("cost", cost or 0, 0)
    if cost is not None and effect is None and (snr is not None or pilot is None):
        raise InputError("--cost is in the reward's units. Give --effect with --sd, or a pilot, in place of --snr.")
    if snr is not None and effect is not None:
        raise InputError("Give the effect once: either --snr, or --effect with --sd.")
    if noise is not None and (pilot is not None or not simulate):
        raise InputError("--noise chooses what --simulate draws when there is no pilot. Add that, or leave it out.")
    if simulate and group_size is None and (design_effect is not None or noise == "grouped"):
        raise InputError("--simulate has to draw the groups. Describe them by --group-size and --group-correlation.")
    test = grouped_test(alpha, group_size, group_correlation, group_spread, design_effect)
    source: Any = {"noise": noise or "gaussian", "group_size": group_size, "group_spread": group_spread}
    source["group_correlation"] = group_correlation or 0.0
    seen, plan = None, {"warnings": (), "provenance": Provenance(version(), seed, settings, ())}
    if pilot is None:
        no_pilot_columns(roles)
    elif sd is not None or test != MeanTest(alpha):
        raise InputError("A pilot gives the sd and the groups' effect. Leave those options out, and use --group.")
    else:
        loaded = reward_pilot(pilot, roles)
        loaded = replace(loaded, table=replace(loaded.table, delta=loaded.table.delta - (cost or 0)))
        source, seen = loaded.table, mean_effect(loaded.table.delta, loaded.table.group_codes(), alpha=alpha)
        (test, warnings), sd = _pilot_test(loaded, seen, alpha), seen.sd
        plan = {"warnings": warnings, "provenance": Provenance(version(), seed, settings, loaded.sources)}
    if effect is not None and sd is None:
        raise InputError("--effect needs the sd of the per-example difference. Pass --sd, or --pilot FILE.")
    wanted = snr if effect is None or sd is None else (effect - (cost or 0)) / sd
    own_effect = wanted is None and n is None
    ask = Ask.of(n, seen.snr if seen and own_effect else wanted, power, alpha, price, seed, "--snr (or --effect)")
    found: dict[str, Any] = plan | _solved(test, ask, sd)
    if cost is not None:
        loses = " Here the call loses, and that is what the study would show." * ((ask.effect or 0) < 0)
        found["details"] += (f"Effects are net of a cost of {cost:g} a call.{loses}",)
    elif sd is not None:
        found["details"] += ("That shows whether the call helps. To show that it is worth its cost, pass --cost.",)
    if seen and own_effect:
        doubt = (
            "the call only breaks even" if cost else "the call changes nothing",
            "the smallest --effect worth finding",
        )
        found = with_pilot(found, _effect_range(source, seen, test, ask), ask, "examples", doubt)
    elif seen and (snr is None or source.groups is not None):
        found = with_pilot(found, _spread_range(source, seen, test, ask), ask, "examples", None)
    if simulate and found["n"] is not None:
        with showing(progress):
            found = _simulated(found, source, ask, trials, grouped=test.unit > 1)
    return MeanPlan(**found)
