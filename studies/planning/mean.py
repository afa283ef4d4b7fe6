"""`snrfloor.plan_mean`. Only simulation loads JAX."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from ...analyses.floors import f_power, floor_constant, solve_rising
from ...analyses.intervals import FEW_GROUPS, effective_groups, mean_interval
from ...analyses.mean_effect import MeanEffect, few_changed, mean_effect
from ...analyses.monte_carlo import Simulated
from ...core.errors import InputError, check_number, check_whole
from ...core.progress import showing
from ...core.records import Provenance, Source, version
from ...core.rewards import RewardTable
from .pilots import no_pilot_columns, reward_pilot, with_pilot
from .plan import Ask, Curve, MeanPlan, PilotRange, chance

_MOST_ROWS = 10**12
_MOST_SIMULATED = {"rows": 2_000_000, "groups": 200_000}


@dataclass(frozen=True)
class _Test:
    """The t test when `inflation` rows are worth one, and `unit` rows give one degree of freedom."""

    alpha: float
    inflation: float = 1.0
    unit: float = 1.0

    def power(self, n: float, snr: float) -> float:
        strength = n * snr**2 / self.inflation
        if n / self.unit > 1e6 or strength > 1e5:  # the two agree here, and the noncentral F is slow
            return self.normal_power(n, snr)
        return f_power(strength, 1, max(n / self.unit - 1, 1), self.alpha)

    def normal_power(self, n: float, snr: float) -> float:
        shift, critical = abs(snr) * math.sqrt(n / self.inflation), stats.norm.isf(self.alpha / 2)
        return float(stats.norm.sf(critical - shift) + stats.norm.sf(critical + shift))

    def normal_rows(self, snr: float, power: float) -> float:
        enough = abs(snr) * _MOST_ROWS**0.5 > (needed := floor_constant(self.alpha, power) * self.inflation**0.5)
        return math.ceil((needed / snr) ** 2 - 1e-9) if enough else math.inf

    def rows(self, snr: float, power: float) -> float:
        if math.isinf(self.normal_rows(snr, power)):
            return math.inf
        return math.ceil(solve_rising(lambda n: self.power(n, snr), power, low=2 * self.unit) - 1e-9)

    def snr(self, n: int, power: float) -> float:
        return solve_rising(lambda shift: self.power(n, shift / n**0.5), power) / math.sqrt(n)

    def answer(self, ask: Ask) -> float:
        if ask.n is None:
            return self.rows(ask.effect or 0.0, ask.power or 0.0)
        return self.snr(ask.n, ask.power or 0.0) if ask.effect is None else self.power(ask.n, ask.effect)

    def closed_form(self, ask: Ask) -> float:
        if ask.n is None:
            return self.normal_rows(ask.effect or 0.0, ask.power or 0.0)
        if ask.effect is None:
            return floor_constant(self.alpha, ask.power or 0.0) * math.sqrt(self.inflation / ask.n)
        return self.normal_power(ask.n, ask.effect)


def _grouped(alpha: float, size: float | None, correlation: float | None, spread: float, given: float | None) -> _Test:
    """Kish's design effect, with the mean size weighted by rows. Sizes are one plus a lognormal, as in a world."""
    if given is not None:
        check_number("design_effect", given, 1)
        if size is not None or correlation is not None:
            raise InputError("Give either --design-effect, or --group-size with --group-correlation.")
        return _Test(alpha, given)
    if size is None and correlation is None and not spread:
        return _Test(alpha)
    if size is None or correlation is None:
        raise InputError("Groups take both --group-size and --group-correlation. A --pilot with --group measures them.")
    check_number("group_size", size, 1)
    check_number("group_correlation", correlation, 0, 1)
    check_number("group_spread", spread, 0, 3)
    weighted = size + (size - 1) ** 2 * math.expm1(spread**2) / size
    return _Test(alpha, 1 + (weighted - 1) * correlation, weighted)


def _noise_range(table: RewardTable, alpha: float) -> tuple[float, float]:
    """The interval of the mean's variance, as factors on its estimate."""
    residual, groups = table.delta - table.delta.mean(), table.group_codes()
    squares = np.asarray(residual if groups is None else np.bincount(groups, residual), dtype=np.float64) ** 2
    found = mean_interval(squares, None, alpha)
    normal = (len(squares) - 1) / stats.chi2.ppf([1 - alpha / 2, alpha / 2], len(squares) - 1)
    factor = math.exp((found.ci[1] - found.estimate) / found.estimate) if found.estimate else 1.0
    return min(1 / factor, float(normal[0])), max(factor, float(normal[1]))


def _pilot_range(
    table: RewardTable, seen: MeanEffect, test: _Test, ask: Ask, *, own_effect: bool, scale: float
) -> PilotRange:
    """With its own effect the pilot's SNR is what is uncertain. With a chosen one, it is the pilot's noise."""
    if own_effect:
        low, high = seen.snr_ci
        sizes = max(abs(low), abs(high)), 0.0 if low <= 0 <= high else min(abs(low), abs(high))
        least, most = (test.answer(replace(ask, effect=size)) for size in sizes)
        return PilotRange(len(table), "the SNR", seen.snr, seen.snr_ci, (least, most))
    factors, noise = _noise_range(table, ask.alpha), seen.sd * test.inflation**0.5
    least, most = sorted(scale * replace(test, inflation=test.inflation * each).answer(ask) for each in factors)
    name = "the sd" if table.groups is None else "the sd, allowing for groups,"
    return PilotRange(len(table), name, noise, (noise * factors[0] ** 0.5, noise * factors[1] ** 0.5), (least, most))


def _simulate(
    source: Any, n: int, snr: float, ask: Ask, trials: int, *, grouped: bool
) -> tuple[Curve, Simulated, Simulated]:
    """`source` is a pilot's table, or a world's settings. Gives the curve, the power at `n` and the false alarms."""
    from ...sim.rewards.world import RewardWorld
    from .mean_trials import grouped_power, pilot_pool, world_pool

    if n > (most := _MOST_SIMULATED["groups" if grouped else "rows"]):
        raise InputError(f"--simulate goes up to {most:,} rows. At {n:,} the closed form holds: leave it out.")
    if not isinstance(source, RewardTable):
        source = RewardWorld(n=n, features=1, shape="none", **source)

    def at(effect: float, sizes: list[int]) -> list[Simulated]:
        if grouped:
            return [grouped_power(source, effect, size, ask.alpha, trials, ask.seed) for size in sizes]
        own = isinstance(source, RewardTable)
        pool = pilot_pool(source, effect, ask.seed) if own else world_pool(replace(source, snr=effect), ask.seed)
        return [pool.power(size, ask.alpha, trials, ask.seed) for size in sizes]

    least = min(n, 2 if isinstance(source, RewardTable) else math.ceil(2 * (source.group_size or 1)))
    sizes = sorted({max(round(n * factor), least) for factor in (0.25, 0.5, 1, 1.5, 2)})
    points = at(snr, sizes)
    values, errors = (tuple(getattr(each, part) for each in points) for part in ("value", "se"))
    return (
        Curve("simulated", "examples", "power", tuple(sizes), values, errors),
        points[sizes.index(n)],
        at(0.0, [n])[0],
    )


def _summary(ask: Ask, n: int | None, snr: float, power: float, sd: float | None) -> str:
    effect = f"an SNR of {abs(snr):.3g}" if sd is None else f"a mean effect of {abs(snr) * sd:.3g} (SNR {abs(snr):.3g})"
    if n is None:
        return f"Unreachable: no study of up to a trillion examples detects {effect} with {chance(power)} power."
    if ask.solved_for == "n":
        return f"Collect {n:,} examples to detect {effect} with {chance(power)} power."
    if ask.solved_for == "effect":
        return f"{n:,} examples detect {effect} or more with {chance(power)} power."
    return f"{n:,} examples detect {effect} with {chance(power)} power."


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
    group: str | None = None,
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
        pilot: a DataFrame, paths or a `RewardTable`, with `base`, `costly`, `delta` and `group` as in `audit`. It
            gives the noise, and the effect too if neither that nor `n` is given.
        price: of one costly call.
        simulate: check the answer on `trials` studies with the pilot's noise, or with a world's `noise`.

    >>> plan = plan_mean(0.048)
    >>> plan.n, plan.closed_form
    (3409, 3407)
    """
    settings = {name: value for name, value in locals().items() if name not in ("pilot", "seed", "progress")}
    roles = {"base": base, "costly": costly, "delta": delta, "group": group}
    for name, value in (("snr", snr), ("effect", effect)):
        check_number(name, value or 0, -1e9, 1e9)
    check_whole("trials", trials, 100)
    if snr is not None and effect is not None:
        raise InputError("Give the effect once: either --snr, or --effect with --sd.")
    if noise is not None and (pilot is not None or not simulate):
        raise InputError("--noise chooses what --simulate draws when there is no pilot. Add that, or leave it out.")
    test, table, seen = _grouped(alpha, group_size, group_correlation, group_spread, design_effect), None, None
    sources: tuple[Source, ...] = ()
    warnings: list[str] = []
    if pilot is None:
        no_pilot_columns(roles)
    else:
        if sd is not None or test != _Test(alpha):
            raise InputError("A pilot gives the sd and the groups' effect. Leave those options out, and use --group.")
        loaded = reward_pilot(pilot, roles)
        table, sources, warnings, codes = (
            loaded.table,
            loaded.sources,
            list(loaded.warnings),
            loaded.table.group_codes(),
        )
        seen = mean_effect(table.delta, codes, alpha=alpha)
        sd, units = seen.sd, len(table) if codes is None else effective_groups(codes)
        test = _Test(alpha, max(seen.design_effect, 1), len(table) / units)
        if units < FEW_GROUPS or few_changed(table.delta, codes) is not None:
            warnings.append("The pilot has few independent rows that changed, so even its ranges are rough.")
    if sd is not None:
        check_number("sd", sd, 0, strict=True)
    if effect is not None and sd is None:
        raise InputError("--effect needs the sd of the per-example difference. Pass --sd, or --pilot FILE.")
    wanted = snr if effect is None or sd is None else effect / sd
    own_effect = seen is not None and wanted is None and n is None
    ask = Ask.of(n, seen.snr if seen and own_effect else wanted, power, alpha, price, seed, "--snr (or --effect)")
    if n is not None and n < 2 * test.unit:
        raise InputError(f"{n:,} rows make fewer than two groups of this size. Raise --n.")

    answer, closed = test.answer(ask), test.closed_form(ask)
    rows = ask.n or (int(answer) if math.isfinite(answer) else None)
    size = answer if ask.effect is None else ask.effect
    reached = (ask.power or 0.0) if rows is None else test.power(rows, size)
    summary = _summary(ask, rows, size, ask.power or reached, sd)
    said = {"n": f"{closed:,.0f} examples", "effect": f"an SNR of {closed:.3g}", "power": f"{closed:.1%}"}
    details = [f"That is for a two-sided t test at {alpha:g}. The closed form gives {said[ask.solved_for]}."] * bool(
        rows
    )
    if test.inflation > 1:
        details.append(f"Rows in a group overlap: the design effect is {test.inflation:.3g}.")
    details += ask.bill(rows)
    curves, simulated, false_alarms = [], None, None
    if rows is not None:
        grid = np.unique(np.linspace(2 * test.unit, max(2.2 * rows, 10), 60).round()).tolist()
        exact = tuple(test.power(each, size) for each in grid)
        curves.append(Curve("t test", "examples", "power", tuple(grid), exact, (0.0,) * len(grid), ask.power, rows))
    if simulate and rows is not None:
        if design_effect is not None:
            raise InputError("--simulate has to draw the groups. Give --group-size and --group-correlation instead.")
        if noise == "grouped" and group_size is None:
            raise InputError("For grouped noise, give --group-size and --group-correlation.")
        world = {"noise": noise or "gaussian", "group_size": group_size, "group_spread": group_spread}
        source = world | {"group_correlation": group_correlation or 0.0} if table is None else table
        with showing(progress):
            curve, simulated, false_alarms = _simulate(source, rows, size, ask, trials, grouped=test.unit > 1)
        curves.append(curve)
        details.append(
            f"Simulated with {world['noise'] if table is None else 'resampled pilot'} noise, the power is "
            f"{simulated.percent()} and false alarms are {false_alarms.percent()}."
        )
        if (
            simulated.value < reached - max(3 * simulated.se, 0.02)
            or false_alarms.value > alpha * 1.2 + 3 * false_alarms.se
        ):
            warnings.append("Under this noise the t test falls short of its promise at this size. Collect more.")
    plan: dict[str, Any] = dict(  # noqa: C408
        kind="mean",
        solved_for=ask.solved_for,
        reachable=rows is not None,
        n=rows,
        effect=size,
        power=reached,
        pilot=None,
        calls=rows,
        cost=ask.cost(rows),
        summary=summary,
        details=tuple(details),
        warnings=tuple(warnings),
        curves=tuple(curves),
        provenance=Provenance(version(), seed, settings, sources),
        closed_form=closed,
        design_effect=test.inflation,
        simulated_power=simulated,
        simulated_false_alarms=false_alarms,
    )
    if table is not None and seen is not None and (snr is None or table.groups is not None):
        scale = seen.sd if ask.solved_for == "effect" else 1.0
        doubt = ("the call changes nothing", "the smallest --effect worth finding") if own_effect else None
        plan = with_pilot(
            plan, _pilot_range(table, seen, test, ask, own_effect=own_effect, scale=scale), ask, "examples", doubt
        )
    return MeanPlan(**plan)
