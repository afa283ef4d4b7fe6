"""The audit of a checked sample: the mean, the gate, routing, and then the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...analyses.effects.comparisons import over_never
from ...analyses.effects.gate import GateResult, judge_gate
from ...analyses.effects.mean import MeanEffect, mean_effect, system_summaries
from ...analyses.features.fitted_rows import ScoredRows, sketch_of
from ...analyses.features.profile import training_profile
from ...analyses.routing.final_fit import final_fit
from ...analyses.routing.summary import floor_for
from ...core.records import Estimate, Provenance
from ...core.scores import COSTLY, ScoreTable
from ...core.verdict import Verdict
from ...serving.router import NOT_STORABLE, Router
from ...serving.rules import CutoffRule, GateRule, Rule
from .evidence import Evidence
from .paper_protocol import PAPER_NOTE, paper_mean, paper_verdict
from .result import AuditResult, CallOption, FloorCurves
from .routing import GATE, PassedPolicy, RoutingStage
from .settings import DEFAULT_BUDGET, AuditSettings
from .terms import Terms
from .verdict import verdict_of


def audit_table(table: ScoreTable, settings: AuditSettings, provenance: Provenance) -> AuditResult:
    """Return the audit of a priced table, without the cautions that its checks gave."""
    n = table.n
    share_seen = None if settings.up_to is None else n / settings.up_to
    mean = mean_effect(
        table.effect(), table.group_codes(), alpha=settings.alpha, power=settings.power, share_seen=share_seen
    )
    mean = replace(table, costs=None).possible_gain(mean)
    always = over_never(table, table.alone(COSTLY), settings.alpha, share_seen)

    gate = None
    gate_chance = None
    if settings.gate_rule is not None:
        inside_gate = settings.gate_rule.holds(table.extra)
        budget = 1.0 if settings.budget is None else settings.budget
        gate = judge_gate(table, settings.gate_rule.expression, inside_gate, budget, settings.alpha, share_seen)
        gate_chance = np.where(inside_gate, gate.kept, 0.0)

    priced = table.costs is not None
    stage = RoutingStage(
        table=table,
        settings=settings,
        independent_rows=n / max(mean.design_effect, 1),
        cap=_cap(settings, gate, priced=priced),
        gate_chance=gate_chance,
    )
    findings = stage.run()
    units = table.summary(table.effect()).units
    evidence = Evidence(
        n=n,
        groups=None if units == n else units,
        always=always,
        routing=findings.routing,
        routers=[each.value for each in findings.passed],
        gate=gate,
        priced=priced,
        cap=stage.cap,
        settings=settings,
        terms=Terms.of(table),
        design=table.design,
    )
    verdict = verdict_of(evidence)
    router = _router_to_deploy(table, evidence, verdict, findings.passed, provenance)

    warnings = list(findings.notes)
    if router is not None and not router.storable:
        warnings.append(NOT_STORABLE)
    papers_conclusion = None
    if settings.protocol == "paper":
        mean = paper_mean(table, settings)
        papers_conclusion = paper_verdict(n, mean, findings.routing, gate)
        warnings.append(PAPER_NOTE)
    return AuditResult(
        n=n,
        groups=None if table.groups is None else units,
        protocol=settings.protocol,
        verdict=verdict,
        warnings=tuple(warnings),
        cautions=(),
        systems=() if table.relative else system_summaries(table, settings.alpha, share_seen=share_seen),
        mean_effect=mean,
        routing=findings.routing,
        cost=table.summary(table.alone(COSTLY).cost).mean if priced and settings.cost is None else settings.cost,
        options=_options(evidence),
        best_router=evidence.best_router,
        gate=gate,
        floors=_floor_curves(evidence, mean, stage.independent_rows),
        paper_verdict=papers_conclusion,
        provenance=provenance,
        router=router,
        terms=evidence.terms,
    )


def _router_to_deploy(
    table: ScoreTable, evidence: Evidence, verdict: Verdict, passed: Sequence[PassedPolicy], provenance: Provenance
) -> Router | None:
    """Return the fitted router or the gate that the verdict calls for, or None if it calls for neither."""
    settings = evidence.settings
    rule: Rule
    if verdict.action == "route":
        chosen = next(each for each in passed if each.candidate.name == verdict.policy)
        model, cutoff, profile = final_fit(chosen.candidate, chosen.fit, table, evidence.cap, settings.seed)
        rule, columns = CutoffRule(model, cutoff.threshold, cutoff.tie_share), chosen.candidate.view.columns
        gain = chosen.value.gain
    elif verdict.action == "gate" and evidence.gate is not None:
        rule, columns = GateRule(evidence.gate.expression, evidence.gate.kept), ()
        profile = training_profile(table, (), budget=settings.budget or 1.0, call_share=evidence.gate.share)
        gain = evidence.gate.gain
    else:
        return None
    return Router(
        about={"policy": verdict.policy or GATE, "verdict": str(verdict), "provenance": provenance.to_dict()},
        systems=table.systems,
        rule=rule,
        columns=columns,
        id_column=table.layout.get("id") or None,
        group_column=table.layout.get("group") or None,
        layout={**table.layout, "cost": settings.cost, "worth": settings.worth},
        profile=replace(profile, least_gain=max(gain.ci[0], 0.0)),
        fitted_rows=sketch_of(ScoredRows.of_table(table, table.systems)),
    )


def _cap(settings: AuditSettings, gate: GateResult | None, *, priced: bool) -> float:
    """Return the largest share of examples that a router may call on."""
    if settings.budget is not None:
        return settings.budget
    if priced:
        return 1.0
    if gate is not None:  # a router gets as many calls as the gate that it competes with
        return gate.share
    return DEFAULT_BUDGET


def _options(evidence: Evidence) -> tuple[CallOption, ...]:
    budget = evidence.routing.budget
    options = [
        CallOption("never", 0.0, Estimate(estimate=0.0, ci=(0.0, 0.0), se=0.0, p_value=1.0)),
        CallOption("always", 1.0, evidence.always),
        CallOption("random", budget, evidence.always.times(budget)),
    ]
    if router := evidence.best_router:
        options.append(CallOption(f"router ({router.policy})", router.share, router.vs_never))
    if gate := evidence.gate:
        options.append(CallOption(GATE, gate.share, gate.vs_never))
    return tuple(options)


def _floor_curves(evidence: Evidence, mean: MeanEffect, independent_rows: float) -> FloorCurves:
    """Return both floors from a thirtieth of the sample's size to a hundred times it."""
    n = evidence.n
    settings = evidence.settings
    sizes = np.unique(np.geomspace(max(n / 30, 10), n * 100, 25).round().astype(int)).tolist()
    dimensions = evidence.routing.dimensions
    return FloorCurves(
        n=tuple(sizes),
        mean=tuple(mean.floor * (n / size) ** 0.5 for size in sizes),
        routing=tuple(
            floor_for(size * independent_rows / n, dimensions, settings.alpha, settings.power) for size in sizes
        ),
    )
