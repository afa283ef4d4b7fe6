"""The router or gate that an audit hands over for use on new rows."""

from collections.abc import Sequence

from ...analyses.features.expected import expectations
from ...analyses.routing.final_fit import final_fit
from ...core.records import Provenance
from ...core.scores import ScoreTable
from ...core.verdict import Verdict
from ...serving.router import GateRouter, LearnedRouter, Router
from .evidence import Evidence
from .routing import GATE, PassedPolicy


def router_to_deploy(
    table: ScoreTable, evidence: Evidence, verdict: Verdict, passed: Sequence[PassedPolicy], provenance: Provenance
) -> Router | None:
    """Return the fitted router or the gate that the verdict calls for, or None if it calls for neither."""
    settings = evidence.settings
    about = {"policy": verdict.policy or GATE, "verdict": str(verdict), "provenance": provenance.to_dict()}
    if verdict.action == "route":
        chosen = next(each for each in passed if each.candidate.name == verdict.policy)
        model, cutoff, audited = final_fit(chosen.candidate, chosen.fit, table, evidence.cap, settings.seed)
        return LearnedRouter(about, settings.id, chosen.candidate.view.columns, model, cutoff, audited=audited)
    if verdict.action == "gate" and settings.gate_rule is not None and evidence.gate is not None:
        audited = expectations(table, (), budget=settings.budget or 1.0, call_share=evidence.gate.share)
        return GateRouter(about, settings.id, settings.gate_rule, evidence.gate.kept, audited=audited)
    return None
