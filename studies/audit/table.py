"""The audit of a reward table: from rewards to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...analyses.effects.gate import GateResult, judge_gate
from ...analyses.effects.mean import MeanEffect, mean_effect, net_value
from ...analyses.inference.folds import make_folds
from ...analyses.policies.candidates import ROWS_PER_CELL, Candidate, View, Views, choose, heuristic
from ...analyses.policies.heuristic import Heuristic
from ...analyses.routing import paper
from ...analyses.routing.controls import positive_controls
from ...analyses.routing.family import MOST_REFIT_ROWS, check_varies, prepare_family, run_family, too_little
from ...analyses.routing.oracle import references
from ...analyses.routing.pooled_test import Pipeline
from ...analyses.routing.router_value import RouterValue, final_fit, router_value
from ...analyses.routing.sequential_folds import FoldPolicies, fit_in_sequence
from ...analyses.routing.summary import BUDGETS, Routing, floor_for, policy_result, with_limits, with_paper_gains
from ...core.arrays import Bools, Floats
from ...core.errors import InputError
from ...core.progress import track
from ...core.records import Estimate, Provenance
from ...core.rewards import LEAST_ROWS, RewardTable, too_small
from ...core.values import pick
from ...serving.router import GateRouter, LearnedRouter, Router
from .cautions import cautions
from .result import AuditResult, FloorCurves, Option
from .settings import DEFAULT_BUDGET, AuditSettings
from .verdict import Evidence, decide, paper_verdict

_GATE = "gate"


@dataclass(frozen=True, eq=False)
class _Tried:
    candidate: Candidate
    fit: FoldPolicies
    value: RouterValue


def _net(table: RewardTable, settings: AuditSettings) -> Floats:
    """(n,) the effect less the cost, once the table is known to be auditable."""
    if len(table) < LEAST_ROWS:
        raise too_small(len(table))
    if table.groups is not None and len(set(table.groups)) < 2:
        raise InputError("Every row is in the same group, so there is one observation. Check --group.")
    if table.cost is not None and settings.cost is not None:
        raise InputError("Give the cost once: either --cost or --cost-col.")
    parts = [part for part in (table.delta, table.base, table.costly, table.cost) if part is not None]
    net = table.delta - (table.cost if table.cost is not None else settings.cost or 0.0)
    for effect in (table.delta, net):
        check_varies(effect, max(float(np.abs(part).max()) for part in parts))
    return net


def _candidates(
    table: RewardTable, views: Views, through: Floats | None, settings: AuditSettings, warnings: list[str]
) -> list[Candidate]:
    candidates, too_fine = choose(views, settings.policies, settings.seed)
    if too_fine:
        warnings.append(f"Not tried, with under {ROWS_PER_CELL} rows a cell: {', '.join(too_fine)}.")
    for names, lowest in ((settings.highest, False), (settings.lowest, True)):
        candidates += [heuristic(pick(table.extra, name), lowest=lowest) for name in names]
    if through is not None:
        candidates.append(Candidate(_GATE, Heuristic(), View((), through[:, None])))
    if len({candidate.name for candidate in candidates}) < len(candidates):
        raise InputError("Two policies have the same name. Give each its own.")
    return candidates


def _route(
    table: RewardTable,
    net: Floats,
    rows: float,
    through: Floats | None,
    cap: float,
    settings: AuditSettings,
    warnings: list[str],
) -> tuple[Routing, list[_Tried]]:
    """The routing analysis, and the policies that passed it. `rows` counts independent ones."""
    alpha, power, seed, groups = settings.alpha, settings.power, settings.seed, table.group_codes()
    budget = float(settings.budget) if settings.budget and settings.budget < 1 else DEFAULT_BUDGET
    budgets = tuple(sorted({*BUDGETS, budget}))
    routing = Routing(None, False, budget, budgets, references(net, budgets, budget, seed))
    if reason := too_little(len(net), groups):
        warnings.append(reason)
        return routing, []
    views = Views.of(table)
    candidates = _candidates(table, views, through, settings, warnings)
    if not candidates:
        return routing, []
    if len(net) > MOST_REFIT_ROWS:
        warnings.append(f"Above {MOST_REFIT_ROWS:,} rows the sequential test is used, which needs no refits.")

    folds = make_folds(len(net), groups, seed=seed)
    fits = [fit_in_sequence(c.policy, c.view.matrix, net, folds) for c in track(candidates, "Fitting policies")]
    refits = prepare_family(candidates, folds)
    tests = run_family(candidates, net, folds, n_resamples=settings.n_resamples, seed=seed, fits=fits, refits=refits)
    results, passed = [], []
    for candidate, test, fit in zip(candidates, tests, fits, strict=True):
        results.append(policy_result(candidate, test, fit, routing, rows, alpha, power))
        if test.adjusted_p_value <= alpha and candidate.view.columns:  # the gate is judged on its own
            value = router_value(candidate.name, fit, cap, alpha / len(candidates), through)
            passed.append(_Tried(candidate, fit, value))
    del fits  # each holds its scores of most rows many times over
    p_value = min(test.adjusted_p_value for test in tests)
    routing = replace(routing, p_value=p_value, detected=p_value <= alpha, policies=tuple(results))
    routing = with_limits(routing, views, net, groups, rows, alpha, power)
    unasked = settings.controls is None and not routing.detected
    if settings.controls or (unasked and len(refits) == len(candidates)):
        null = np.array([test.null_distribution for test in tests if len(test.null_distribution)])
        levels: dict[str, Any] = {"rows": rows, "budget": budget, "alpha": alpha, "power": power}
        controls = positive_controls(Pipeline(candidates, folds, refits), views, net, null, seed=seed, **levels)
        routing = replace(routing, controls=controls)
    elif unasked:
        warnings.append("The positive controls are slow with the sequential test. To run them, pass --controls.")
    if views.features is not None and len(net) <= MOST_REFIT_ROWS:
        five = make_folds(len(net), groups, count=paper.FOLDS, seed=seed)
        routing = replace(
            routing, heterogeneity_check=paper.heterogeneity_check(views.features.matrix, net, five, seed)
        )
    if settings.protocol == "paper":
        routing = with_paper_gains(routing, candidates, net, groups, alpha, seed)
    return routing, passed


def _options(always: Estimate, budget: float, router: RouterValue | None, gate: GateResult | None) -> list[Option]:
    options = [
        Option("never", 0.0, Estimate(0.0, (0.0, 0.0), 0.0, 1.0)),
        Option("always", 1.0, always),
        Option("random", budget, always.times(budget)),
    ]
    options += [Option(f"router ({router.policy})", router.share, router.vs_never)] if router else []
    return options + ([Option(_GATE, gate.share, gate.vs_never)] if gate else [])


def _floor_curves(n: int, mean: MeanEffect, rows: float, routing: Routing, settings: AuditSettings) -> FloorCurves:
    sizes = np.unique(np.geomspace(max(n / 30, 10), n * 100, 25).round().astype(int)).tolist()
    return FloorCurves(
        tuple(sizes),
        tuple(mean.floor * (n / size) ** 0.5 for size in sizes),
        tuple(floor_for(size * rows / n, routing.dimensions, settings.alpha, settings.power) for size in sizes),
    )


def _paper_mean(delta: Floats, settings: AuditSettings) -> MeanEffect:
    rounded = paper.FLOOR_CONSTANT if (settings.alpha, settings.power) == (0.05, 0.8) else None
    mean = mean_effect(delta, alpha=settings.alpha, power=settings.power, constant=rounded)
    return replace(mean, **vars(paper.bootstrap_means(delta[None, :], settings.alpha, settings.seed)[0]))


class Rows(NamedTuple):
    """A table in the order of its content, its effects net of cost, and where the gate holds."""

    table: RewardTable
    net: Floats
    inside: Bools | None


def in_order(table: RewardTable, settings: AuditSettings) -> Rows:
    """`table.extra` holds every column that the gate and the heuristics read."""
    net, order = _net(table, settings), table.order()
    # The gate reads the unsorted rows, so that an error can name the line.
    inside = None if settings.gate_rule is None else settings.gate_rule.holds(table.extra)[order]
    return Rows(table.take(order), net[order], inside)


def audit_table(
    ordered: Rows, settings: AuditSettings, provenance: Provenance, notes: Sequence[str], id_column: str | None
) -> AuditResult:
    table, net, inside = ordered
    n, groups, alpha = len(table), table.group_codes(), settings.alpha
    priced = settings.cost is not None or table.cost is not None
    warnings = [*notes, *cautions(table)]

    mean = mean_effect(table.delta, groups, alpha=alpha, power=settings.power)
    rows = n / max(mean.design_effect, 1)
    always = net_value(table.delta, net, groups, alpha, float(np.ptp(table.delta)))
    through = gate = None
    if settings.gate_rule is not None and inside is not None:
        gate = judge_gate(settings.gate_rule.expression, inside, table.delta, net, groups, settings.budget or 1, alpha)
        through = np.where(inside, gate.kept, 0.0)
    # With neither a budget nor a cost, a router gets as many calls as the gate that it competes with.
    cap = float(settings.budget or (1.0 if priced else gate.share if gate else DEFAULT_BUDGET))
    routing, passed = _route(table, net, rows, through, cap, settings, warnings)
    evidence = Evidence(
        n=n,
        always=always,
        routing=routing,
        routers=[each.value for each in passed],
        gate=gate,
        priced=priced,
        cap=cap,
        budget=settings.budget,
        alpha=alpha,
        power=settings.power,
    )
    verdict = decide(evidence)
    about = {"policy": verdict.policy or _GATE, "verdict": str(verdict), "provenance": provenance.to_dict()}
    router: Router | None = None
    if verdict.action == "route":
        chosen = next(each for each in passed if each.candidate.name == verdict.policy)
        model, cutoff = final_fit(chosen.candidate, chosen.fit, table, net, cap, settings.seed)
        router = LearnedRouter(about, id_column, chosen.candidate.view.columns, model, cutoff)
    elif verdict.action == "gate" and settings.gate_rule is not None and gate is not None:
        router = GateRouter(about, id_column, settings.gate_rule, gate.kept)

    if settings.protocol == "paper":
        mean = _paper_mean(table.delta, settings)
        warnings.append(
            "The mean's interval and the policies' gains follow the paper's protocol, which ignores groups and "
            "whose gain intervals are too narrow. The p-values, options and verdict are the calibrated ones."
        )
    return AuditResult(
        n=n,
        groups=None if table.groups is None else len(set(table.groups)),
        protocol=settings.protocol,
        verdict=verdict,
        warnings=tuple(warnings),
        mean_effect=mean,
        routing=routing,
        cost=float(table.cost.mean()) if table.cost is not None else settings.cost,
        options=tuple(_options(always, routing.budget, evidence.best_router, gate)),
        best_router=evidence.best_router,
        gate=gate,
        floors=_floor_curves(n, mean, rows, routing, settings),
        paper_verdict=paper_verdict(n, mean, routing, gate) if settings.protocol == "paper" else None,
        provenance=provenance,
        router=router,
    )
