"""What a rehearsal returns."""

from dataclasses import dataclass

import pandas as pd

from ...core.records import Provenance, Record
from ..papers.readers.result import ReaderStudy
from ..papers.recommenders.result import Replication
from ..result import Result

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class RehearsedClaim(Record):
    """What the ledger would make of one claim if the simulated replies were real.

    Attributes:
        simulated, low, high, p_value: the rehearsal's figure, its range, and the p-value if a test decides.
        ledger_would_say: "agrees", "disagrees", "excludes its value" or "open".
        needs_models: False for a claim about the dataset alone, which is the same in every world.
    """

    id: str
    claim: str
    published: float | str
    simulated: float | None
    low: float | None
    high: float | None
    p_value: float | None
    ledger_would_say: str
    needs_models: bool
    note: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Rehearsal(Result):
    """A study whose every reply was simulated. It is evidence for nothing.

    Attributes:
        effects: "published" or "none".
        claims: those of the ledger that this study alone bears on.
        warnings: what would stop the real study, or keep the ledger from taking it.
        study: what the study returned.
    """

    schema_version: int = SCHEMA_VERSION
    effects: str
    claims: tuple[RehearsedClaim, ...]
    warnings: tuple[str, ...]
    provenance: Provenance
    study: ReaderStudy | Replication

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each claim."""
        return pd.DataFrame([each.to_dict() for each in self.claims], columns=list(RehearsedClaim.__annotations__))
