"""What an audit returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...analyses.effects.gate import GateResult
from ...analyses.effects.mean import MeanEffect, SystemSummary
from ...analyses.routing.router_value import RouterValue
from ...analyses.routing.summary import Routing
from ...core.cautions import Caution
from ...core.designs import Design
from ...core.records import TRANSIENT, Estimate, Provenance, Record
from ...core.verdict import Verdict
from ...serving.router import Router
from ..result import Result
from .terms import Terms

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False)
class CallOption(Record):
    """A way to use the call, its share of calls, and its net value per example over never calling."""

    name: str
    share: float
    value: Estimate


@dataclass(frozen=True, repr=False)
class FloorCurves(Record):
    """Both floors at other numbers of rows like these. A routing floor is None where it does not exist."""

    n: tuple[int, ...]
    mean: tuple[float, ...]
    routing: tuple[float | None, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class AuditResult(Result):
    """Whether the call helps (`mean_effect`), whether you can learn when (`routing`), and what to do.

    Attributes:
        dropped: the rows left out on request, by reason.
        warnings: remarks on what was run, and the message of each caution.
        cautions: signs in the data that the answer may not hold, each with a code.
        systems: each system's own score and cost, where both scores are known.
        design: how scores were estimated from a log or a judge, if they were.
        cost: the mean cost of a call in reward units, if one was given.
        options: never, always, random at the budget, and the best router and the gate where there are any.
        best_router: the best of the policies that passed the family-wise test, justified or not.
        paper_verdict: what the paper's recipe concludes, under that protocol. `verdict` never rests on it.
        router: the router or gate to deploy, if the verdict is route or gate.
        terms: the systems' names and the units that reports use.
    """

    schema_version: int = SCHEMA_VERSION
    n: int
    groups: int | None
    dropped: Mapping[str, int] = field(default_factory=dict)
    protocol: str
    verdict: Verdict
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    systems: tuple[SystemSummary, ...] = ()
    design: Design | None = None
    mean_effect: MeanEffect
    routing: Routing
    cost: float | None
    options: tuple[CallOption, ...]
    best_router: RouterValue | None
    gate: GateResult | None
    floors: FloorCurves
    paper_verdict: str | None
    provenance: Provenance
    router: Router | None = field(metadata=TRANSIENT, compare=False)
    terms: Terms = field(default_factory=Terms, metadata=TRANSIENT, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the gain curves: one row per policy and budget."""
        return self.routing.to_frame()

    def __repr__(self) -> str:
        return (
            f"AuditResult(n={self.n}, mean={self.mean_effect.estimate:.4g}, snr={self.mean_effect.snr:.4g}, "
            f"routing_p={self.routing.p_value}, warnings={len(self.warnings)}, verdict={self.verdict.summary!r})"
        )
