"""What a collection returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ....adapters.models.usage import Usage
from ....adapters.readers.layout import ReaderColumns
from ....adapters.readers.load import load_readers
from ....core.cautions import Caution
from ....core.errors import InputError, check_choice, listing
from ....core.readers import BASELINES, UtilityTensor
from ....core.records import TRANSIENT, Provenance, Record, marked
from ....core.rewards import RewardTable
from ...audit.result import AuditResult
from ...result import Result
from ...stability.result import StabilityResult

SCHEMA_VERSION = 1
#: What is known of a question before anything is retrieved.
FEATURES = ["words", "capitalised", "digits", "asks"]
#: The column of an arm's rewards that holds the score with evidence.
WITH_EVIDENCE = "with_evidence"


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

    def to_utilities(self, arm: str | None = None) -> UtilityTensor:
        """Return how much each document changes each reader's score in an arm, by default the first."""
        operator = self.provenance.settings["datasets"][0]["operator"]
        scores = marked(self._table("scores", arm).copy(), simulated=self.provenance.is_simulated)
        return load_readers(scores, ReaderColumns(operator=operator))

    def to_rewards(self, reader: str | None = None, arm: str | None = None) -> RewardTable:
        """Return a reader's scores without and with evidence, with what is known of each question beforehand.

        The `reader` may be left out if there is only one, and the `arm` is by default the first.
        """
        rewards = self._table("rewards", arm)
        readers = list(dict.fromkeys(rewards["reader"]))
        if reader is None and len(readers) != 1:
            raise InputError(f"Each reader has its own rewards. Name one of {listing(readers)}.")
        reader = readers[0] if reader is None else reader
        check_choice("reader", reader, readers)
        rows = rewards[rewards["reader"] == reader].reset_index(drop=True)
        base, costly = rows[BASELINES["single"]].to_numpy(), rows[WITH_EVIDENCE].to_numpy()
        return RewardTable(
            delta=costly - base,
            base=base,
            costly=costly,
            features=rows[FEATURES].astype(dict.fromkeys(FEATURES[:-1], float)),
            ids=rows["query"].to_numpy(object),
            simulated=self.provenance.is_simulated,
        )

    def _table(self, kind: str, arm: str | None) -> pd.DataFrame:
        if self.dry_run:
            raise InputError(f"A dry run has no {kind}. Leave out dry_run.")
        arm = next(iter(self.arms)) if arm is None else arm
        check_choice("arm", arm, self.arms)
        return self.tables[f"{kind}-{arm}.csv"]

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each model, with its usage."""
        return pd.DataFrame([each.to_dict() for each in self.usage])
