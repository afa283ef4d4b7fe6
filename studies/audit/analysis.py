"""The audit of a checked sample: the mean, the gate, routing, and then the verdict."""

import numpy as np

from ...analyses.effects.comparisons import over_never
from ...analyses.effects.gate import GateResult, judge_gate
from ...analyses.effects.mean import MeanEffect, mean_effect
from ...analyses.routing.summary import floor_for
from ...core.records import Estimate, Provenance
from ...core.scores import COSTLY
from ...serving.router import NOT_STORABLE
from .deploy import router_to_deploy
from .evidence import Evidence
from .paper_protocol import PAPER_NOTE, paper_mean, paper_verdict
from .result import AuditResult, FloorCurves, Option
from .routing import GATE, RoutingStage
from .sample import Sample
from .settings import DEFAULT_BUDGET, AuditSettings
from .terms import Terms
from .verdict import verdict_of


def audit_sample(sample: Sample, settings: AuditSettings, provenance: Provenance) -> AuditResult:
    """Return the audit of the sample, without the cautions that its checks gave."""
    table = sample.table
    columns = sample.columns
    n = len(columns)
    share_seen = None if settings.up_to is None else n / settings.up_to
    mean = mean_effect(columns.effects[0], alpha=settings.alpha, power=settings.power, share_seen=share_seen)
    always = over_never(columns, None, settings.alpha, share_seen)

    gate = None
    gate_chance = None
    if settings.gate is not None and sample.inside_gate is not None:
        budget = 1.0 if settings.budget is None else settings.budget
        gate = judge_gate(table, settings.gate, sample.inside_gate, budget, settings.alpha, share_seen)
        gate_chance = np.where(sample.inside_gate, gate.kept, 0.0)

    priced = table.costs is not None
    stage = RoutingStage(
        sample=sample,
        settings=settings,
        independent_rows=n / max(mean.design_effect, 1),
        cap=_cap(settings, gate, priced=priced),
        gate_chance=gate_chance,
    )
    findings = stage.run()
    evidence = Evidence(
        n=n,
        groups=columns.groups,
        always=always,
        routing=findings.routing,
        routers=[each.value for each in findings.passed],
        gate=gate,
        priced=priced,
        cap=stage.cap,
        settings=settings,
        terms=Terms.of(table, lower_is_better=settings.lower_is_better),
    )
    verdict = verdict_of(evidence)
    router = router_to_deploy(table, evidence, verdict, findings.passed, provenance)

    warnings = list(findings.notes)
    if router is not None and not router.storable:
        warnings.append(NOT_STORABLE)
    papers_conclusion = None
    if settings.protocol == "paper":
        mean = paper_mean(sample, settings)
        papers_conclusion = paper_verdict(n, mean, findings.routing, gate)
        warnings.append(PAPER_NOTE)
    return AuditResult(
        n=n,
        groups=sample.named_groups,
        protocol=settings.protocol,
        verdict=verdict,
        warnings=tuple(warnings),
        cautions=(),
        mean_effect=mean,
        routing=findings.routing,
        cost=_mean_cost(sample, settings),
        options=_options(evidence),
        best_router=evidence.best_router,
        gate=gate,
        floors=_floor_curves(evidence, mean, stage.independent_rows),
        paper_verdict=papers_conclusion,
        provenance=provenance,
        router=router,
        terms=evidence.terms,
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


def _mean_cost(sample: Sample, settings: AuditSettings) -> float | None:
    costs = sample.columns.costs
    if settings.cost is not None or costs is None:
        return settings.cost
    return costs[COSTLY].mean


def _options(evidence: Evidence) -> tuple[Option, ...]:
    budget = evidence.routing.budget
    options = [
        Option("never", 0.0, Estimate(estimate=0.0, ci=(0.0, 0.0), se=0.0, p_value=1.0)),
        Option("always", 1.0, evidence.always),
        Option("random", budget, evidence.always.times(budget)),
    ]
    if router := evidence.best_router:
        options.append(Option(f"router ({router.policy})", router.share, router.vs_never))
    if gate := evidence.gate:
        options.append(Option(GATE, gate.share, gate.vs_never))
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
