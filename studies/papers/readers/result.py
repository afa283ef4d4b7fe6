"""What a collection returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ....adapters.models.usage import Usage
from ....core.cautions import Caution
from ....core.records import TRANSIENT, Provenance, Record
from ...audit.result import AuditResult
from ...result import Result
from ...stability.result import StabilityResult

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False)
class ReaderQuality(Record):
    """One reader in one arm. A cell whose call is not "ok" is missing, and takes no part in the rest.

    Attributes:
        cells: the count of each status.
        fallback_rate: the share of answers that did not keep to the format.
        closed_book, with_evidence: mean scores. Evidence is the full context, or one document on average.
        excluded: why the paper's rule leaves this reader out, if it does.
    """

    reader: str
    cells: Mapping[str, int]
    fallback_rate: float | None
    nonzero_rate: float | None
    closed_book: float | None
    with_evidence: float | None
    excluded: str | None


@dataclass(frozen=True, repr=False)
class Arm(Record):
    """One way of asking. An analysis that its scores cannot support is absent, and a warning of the run says why.

    Attributes:
        stability: of every reader. For a forced choice, its `comparison` sets the open arm against this one.
        after_exclusion: of the readers that the exclusion rule keeps, if it excludes any.
        audits: per reader, whether evidence helps and whether the question tells when to retrieve.
    """

    queries: int
    readers: tuple[ReaderQuality, ...]
    stability: StabilityResult | None
    after_exclusion: StabilityResult | None
    audits: Mapping[str, AuditResult]


@dataclass(frozen=True, repr=False, kw_only=True)
class ReaderStudy(Result):
    """The result of a `[collect]` study. A dry run has `usage` and no `arms`.

    Attributes:
        cost: the sum over `usage`; None if a model has no price.
        spent: what counts against `max_spend`, with whatever unanswered attempts may have cost.
        cautions: about the datasets and the calls. Each analysis in `arms` has its own.
        tables: the files to write, by name.
    """

    schema_version: int = SCHEMA_VERSION
    label: str
    dry_run: bool
    queries: int
    calls: int
    tokens: int
    cost: float | None
    spent: float
    max_spend: float | None
    usage: tuple[Usage, ...]
    arms: Mapping[str, Arm]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    provenance: Provenance
    tables: Mapping[str, pd.DataFrame] = field(metadata=TRANSIENT, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each model, with its usage."""
        return pd.DataFrame([each.to_dict() for each in self.usage])
