"""What the stability studies return."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...analyses.readers.arms import ArmDifference
from ...analyses.readers.association import Association
from ...analyses.readers.controls import ReaderControl
from ...analyses.readers.decisions import RuleGain
from ...analyses.readers.geometry import GeometryResult
from ...analyses.readers.heterogeneity import Heterogeneity
from ...analyses.readers.lists import ListGeometry
from ...analyses.readers.nulls import NullTest
from ...analyses.readers.reliability import Spread
from ...analyses.readers.retest import Retest
from ...analyses.readers.transfer import Transfer
from ...core.cautions import Caution
from ...core.records import TRANSIENT, Provenance, Record
from ...serving.ranker import Ranker
from ..result import Result
from .scales import ScaleCut
from .verdict import StabilityVerdict

SCHEMA_VERSION = 1


def _by_geometry(geometries: Mapping[str, GeometryResult | ListGeometry]) -> pd.DataFrame:
    rows = []
    for name, each in geometries.items():
        low, high = each.split_range or (None, None)
        rows.append((name, each.reliability, low, high, each.p_value, each.spearman_brown))
    return pd.DataFrame(rows, columns=["geometry", "reliability", "low", "high", "p_value", "spearman_brown"])


@dataclass(frozen=True, repr=False)
class ArmComparison(Record):
    """A second arm against the first, on the readers and queries that both have."""

    readers: int
    queries: int
    geometries: Mapping[str, ArmDifference]
    signed_by_evidence_type: Mapping[str, ArmDifference]


@dataclass(frozen=True, repr=False, kw_only=True)
class StabilityResult(Result):
    """Which differences between readers carry over to new queries, and which decisions that supports.

    Attributes:
        readers, queries, documents: counts. Matrices follow the order of `reader_names`.
        warnings: every remark on what was run, and the message of each of the `cautions`.
        decisions: for ranking and inclusion, the held-out gains that the verdict rests on.
        controls: what the same rules do when lasting tastes are planted in these cells.
        ordinal_minus_signed: paired over the same splits.
        stable_world: the paper's nulls for the signed geometry, by variant.
        within_type: the paper's null for the ordinal geometry, if an evidence type has several documents.
        probe_and_geometry: whether readers that a probe finds alike are near in each geometry.
        by_scale: figures within each group of readers that was named.
        router: the best rule that is justified, pooled or reader-specific. Too few queries give none.
    """

    schema_version: int = SCHEMA_VERSION
    readers: int
    queries: int
    documents: int
    reader_names: tuple[str, ...]
    missing_share: float
    operator: str | None
    aggregate: str
    protocol: str
    verdict: StabilityVerdict
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    decisions: Mapping[str, tuple[RuleGain, ...]]
    controls: tuple[ReaderControl, ...]
    geometries: Mapping[str, GeometryResult]
    ordinal_minus_signed: Spread
    stable_world: Mapping[str, NullTest]
    within_type: NullTest | None
    heterogeneity: Heterogeneity
    retest: Retest | None
    transfer: Transfer | None
    comparison: ArmComparison | None
    provenance: Provenance
    probe_and_geometry: Mapping[str, Association] = field(default_factory=dict)
    by_scale: Mapping[str, ScaleCut] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    router: Ranker | None = field(default=None, metadata=TRANSIENT, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """Return one row per geometry."""
        return _by_geometry(self.geometries)

    def __repr__(self) -> str:
        return f"StabilityResult(readers={self.readers}, queries={self.queries}, verdict={self.verdict.summary!r})"


@dataclass(frozen=True, repr=False, kw_only=True)
class ListStabilityResult(Result):
    """The stability of preference lists, by rank-biased overlap ("rbo") and "jaccard"."""

    schema_version: int = SCHEMA_VERSION
    readers: int
    queries: int
    reader_names: tuple[str, ...]
    aggregate: str
    summary: str
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    geometries: Mapping[str, ListGeometry]
    provenance: Provenance

    def to_frame(self) -> pd.DataFrame:
        """Return one row per geometry."""
        return _by_geometry(self.geometries)

    def __repr__(self) -> str:
        return f"ListStabilityResult(readers={self.readers}, queries={self.queries}, summary={self.summary!r})"
