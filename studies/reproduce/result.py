"""What `snrfloor reproduce` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...analyses.she.lifts import Lift
from ...analyses.she.quality import HypothesisQuality
from ...core.cautions import Caution
from ...core.records import TRANSIENT, Provenance, Record
from ..audit.result import AuditResult
from ..result import Result
from ..stability.result import StabilityResult

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class ClaimRow(Record):
    """One claim. docs/how-to/reproducing.md describes each field, and they are the columns of ledger.csv.

    Attributes that are not columns:
        printed: the published figure, as the report prints it.
        leaning: whether the status agrees with the paper, disagrees or is open.
        caution_code: the kind of fault in the data that `note` tells of, if it tells of one.
    """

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
    config: str
    calls: int | None
    cost: float | None
    chance: float | None
    settling_note: str
    printed: str = field(metadata=TRANSIENT)
    leaning: str = field(metadata=TRANSIENT)
    caution_code: str | None = field(metadata=TRANSIENT)


@dataclass(frozen=True, repr=False, kw_only=True)
class ConfigToRun(Record):
    """A shipped config that bears on open claims, with what its dry run counted on our samples.

    Attributes:
        prompt_cost, cost: dollars at list prices for the prompts alone, and with every reply at its full length.
        claims: how many open claims it bears on.
        expected_decided: the sum of their chances.
    """

    config: str
    calls: int
    prompt_cost: float
    cost: float
    claims: int
    expected_decided: float


@dataclass(frozen=True, kw_only=True)
class LedgerSection:
    """The rows of one table and one figure of the report."""

    number: int
    title: str
    unit: str
    rows: tuple[ClaimRow, ...]


@dataclass(frozen=True, kw_only=True)
class RecommenderFigures:
    """What the report draws of one recommender run. `paper_audit` follows the paper's protocol."""

    title: str
    label: str
    experiments: Mapping[str, tuple[Lift, ...]]
    quality: HypothesisQuality
    audit: AuditResult | None
    paper_audit: AuditResult | None


@dataclass(frozen=True, kw_only=True)
class ReaderFigures:
    """What the report draws of one arm of a run of readers."""

    title: str
    label: str
    stability: StabilityResult


@dataclass(frozen=True, kw_only=True)
class FloorLine:
    """The mean floor at two sizes, and the audits to place against it by their runs' titles.

    The floor is a straight line on logarithmic axes, so two points draw it.
    """

    sizes: tuple[int, int]
    floors: tuple[float, float]
    audits: Mapping[str, AuditResult]


@dataclass(frozen=True, repr=False, kw_only=True)
class Reproduction(Result):
    """The ledger, and what its report draws. With `--only`, there are no `runs`, `floor_line` or `scorecard`.

    Attributes:
        statuses: how many of the `claims` have each status.
        to_run: the configs that would settle the open ones.
        cautions: why the user's own runs leave claims open. `warnings` repeats their messages.
    """

    schema_version: int = SCHEMA_VERSION
    quick: bool
    statuses: Mapping[str, int]
    claims: tuple[ClaimRow, ...]
    to_run: tuple[ConfigToRun, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    provenance: Provenance
    sections: tuple[LedgerSection, ...] = field(metadata=TRANSIENT, compare=False)
    runs: tuple[RecommenderFigures | ReaderFigures, ...] = field(metadata=TRANSIENT, compare=False)
    floor_line: FloorLine | None = field(metadata=TRANSIENT, compare=False)
    scorecard: pd.DataFrame | None = field(metadata=TRANSIENT, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """Return the ledger, with a row for each claim."""
        return pd.DataFrame([row.to_dict() for row in self.claims]).astype({"calls": "Int64"})
