"""What a recommender study returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from ....adapters.models.usage import Usage
from ....adapters.recsys.language import Generation
from ....adapters.recsys.rules import RuleCompliance
from ....analyses.she.lifts import Lift
from ....analyses.she.quality import HypothesisQuality
from ....core.cautions import Caution
from ....core.errors import InputError
from ....core.records import TRANSIENT, Provenance, Record
from ....core.rewards import RewardTable
from ...audit.result import AuditResult
from ...result import Result
from .acquisition import reward_table

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False)
class CohortSummary(Record):
    """The analysed windows.

    Attributes:
        slices: the share of windows in each.
        positive: the share of candidates that were chosen, or of windows that end in a purchase.
    """

    windows: int
    users: int
    median_history: float
    median_categories: float
    single_category: float
    median_candidates: float
    positive: float
    slices: Mapping[str, float]

    @property
    def ranked(self) -> bool:
        """Whether the windows are followed by slates, and not by a purchase or none."""
        return self.median_candidates > 0


@dataclass(frozen=True, repr=False, kw_only=True)
class Findings(Record):
    """Everything that is computed from windows and hypotheses, whether simulated or real.

    Attributes:
        experiments: by name, of ladder, schemes, auc, recall, mrr, degradation, backbone, order, b1, b2, b3 and b5,
            where they apply.
        explained: check B4, by slice.
        audit, paper_audit: of the base against the base with SHE, under each protocol. None if no reward changed.
        tables: rows by window, under the names of their files.
    """

    summary: CohortSummary
    reward: str
    quality: HypothesisQuality
    control_quality: HypothesisQuality | None
    rules: tuple[RuleCompliance, ...]
    experiments: Mapping[str, tuple[Lift, ...]]
    explained: Mapping[str, float]
    audit: AuditResult | None
    paper_audit: AuditResult | None
    tables: Mapping[str, pd.DataFrame] = field(metadata=TRANSIENT, compare=False)


@dataclass(frozen=True, repr=False, kw_only=True)
class Replication(Result):
    """The result of a `[recommend]` study. A dry run has no `findings`.

    Attributes:
        generator: the language model's name, or None if hypotheses came from clustering.
        rows, eligible, dropped: as `data check` gives them, with the windows that the study itself left out.
        calls, cost, spent: as in a collection.
        cautions: about the dataset and the calls. The audits in `findings` have their own.
    """

    schema_version: int = SCHEMA_VERSION
    label: str
    dry_run: bool
    dataset: str
    generator: str | None
    encoder: str
    rows: int
    eligible: int
    dropped: Mapping[str, int]
    windows: int
    generation: tuple[Generation, ...]
    calls: int
    cost: float | None
    spent: float
    max_spend: float | None
    usage: tuple[Usage, ...]
    findings: Findings | None
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    provenance: Provenance

    def to_rewards(self) -> RewardTable:
        """Return each window's reward without and with the hypotheses, with its user and its cheap features."""
        if self.findings is None:
            raise InputError("A dry run has no rewards. Leave out dry_run.")
        return replace(reward_table(self.findings.tables["rewards.csv"]), simulated=self.provenance.is_simulated)

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The tables by window, under the names of their files. A dry run has none."""
        return {} if self.findings is None else self.findings.tables

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each experiment, comparison and slice."""
        experiments = self.findings.experiments if self.findings else {}
        rows = [
            (name, each.name, each.slice, each.n, each.without, each.with_, each.lift.estimate, *each.lift.ci)
            for name, lifts in experiments.items()
            for each in lifts
        ]
        return pd.DataFrame(
            rows, columns=["experiment", "name", "slice", "n", "without", "with", "lift", "low", "high"]
        )
