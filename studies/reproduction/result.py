"""What `snrfloor reproduce` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...analyses.she.lifts import Lift
from ...analyses.she.quality import Quality
from ...core.records import TRANSIENT, Provenance, Record
from ..audit.result import AuditResult
from ..stability.result import StabilityResult

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class Row(Record):
    """One claim. docs/reproducing.md describes each field, and they are the columns of ledger.csv."""

    id: str
    paper: str
    where: str
    claim: str
    published: float | str
    measured: float | None
    low: float | None
    high: float | None
    uncertainty: str
    p_value: float | None
    holds_if: str
    evidence: str
    status: str
    note: str
    source: str
    beside: str
    command: str
    table: str
    figure: str
    printed: str = field(metadata=TRANSIENT)


@dataclass(frozen=True)
class Section:
    """The rows of one table and one figure of the report."""

    number: int
    title: str
    unit: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class RecommenderFigures:
    title: str
    label: str
    experiments: Mapping[str, tuple[Lift, ...]]
    quality: Quality
    audit: AuditResult | None
    paper_audit: AuditResult | None


@dataclass(frozen=True)
class ReaderFigures:
    title: str
    label: str
    stability: StabilityResult


@dataclass(frozen=True, repr=False, kw_only=True)
class Reproduction(Record):
    """`statuses` counts the `claims` of each. With `--only`, there are no `runs` and no `scorecard`."""

    schema_version: int = SCHEMA_VERSION
    quick: bool
    statuses: Mapping[str, int]
    claims: tuple[Row, ...]
    provenance: Provenance
    sections: tuple[Section, ...] = field(metadata=TRANSIENT, compare=False)
    runs: tuple[RecommenderFigures | ReaderFigures, ...] = field(metadata=TRANSIENT, compare=False)
    scorecard: pd.DataFrame | None = field(metadata=TRANSIENT, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """The ledger."""
        return pd.DataFrame([row.to_dict() for row in self.claims])
