"""What `collect` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ...adapters.models.usage import Usage
from ...core.cautions import Caution
from ...core.records import TRANSIENT, Provenance, Record
from ...core.verdict import Verdict
from ..audit.result import AuditResult
from ..choose.result import ChoiceResult
from ..result import Result

SCHEMA_VERSION = 1
SCORES = "scores.csv"


@dataclass(frozen=True, repr=False, kw_only=True)
class SystemRun(Record):
    """How one system fared: its means over its own scored replies, and how many calls ended with each status.

    A refusal and a prompt that was too long count at the lowest score.
    """

    name: str
    score: float | None
    cost: float | None
    seconds: float | None
    statuses: Mapping[str, int]
    settings: Mapping[str, Any]


@dataclass(frozen=True, repr=False, kw_only=True)
class Collected(Result):
    """The answers to a file of questions, and the verdict on them.

    Attributes:
        questions, asked: how many the file has, and how many were put to the systems.
        calls: those that this run made, a judge's included. In a dry run, those that it would make.
        cost, judge_cost: of all the systems' calls and of the judge's, stored ones included. None if unknown.
        likely_cost: in a dry run, a guess at the bill for all that is left. `cost` is then the most that it can be.
        full_cost: about what every call would have cost, if some were not made.
        stopped: "cap" or "enough", if it asked fewer questions than it could have.
        spent: what is counted against `max_spend`.
        metric: what the answers were scored by, unless that was a judge or a function.
        verdict: that of `audit` or `choice`, whichever was run. Its action is "none" if neither could be.
    """

    schema_version: int = SCHEMA_VERSION
    dry_run: bool
    questions: int
    asked: int
    calls: int
    cost: float | None
    judge_cost: float | None
    spent: float
    max_spend: float | None
    verdict: Verdict
    systems: tuple[SystemRun, ...]
    audit: AuditResult | None
    choice: ChoiceResult | None
    usage: tuple[Usage, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    provenance: Provenance
    scores: pd.DataFrame = field(metadata=TRANSIENT)
    metric: str | None = None
    likely_cost: float | None = None
    full_cost: float | None = None
    stopped: str | None = None

    @property
    def router(self) -> Any:
        """The router of the analysis that gave the verdict, or None."""
        analysis = self.choice or self.audit
        return None if analysis is None else analysis.router

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each question and system, as in scores.csv."""
        return self.scores.copy()

    def __repr__(self) -> str:
        return f"Collected(asked={self.asked}, calls={self.calls}, verdict={self.verdict.summary!r})"
