"""What the demo returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...core.cautions import Caution
from ...core.records import TRANSIENT, Record
from ...sim.rewards.draw import RewardTruth
from ..audit.result import AuditResult
from ..choose.result import ChoiceResult
from ..evaluate.result import Evaluation
from ..plan.result import MeanPlan
from ..stability.result import StabilityResult

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class DemoStory(Record):
    """One priced decision on simulated models. `runs` holds the scores that it rests on, and `cost` is their bill."""

    plan: MeanPlan
    cost: float
    choice: ChoiceResult
    evaluation: Evaluation
    runs: pd.DataFrame = field(metadata=TRANSIENT, compare=False)


@dataclass(frozen=True, repr=False, kw_only=True)
class DemoWorld(Record):
    """The audit of one reward world, beside its truth.

    Attributes:
        best_gain, best_curve: the true oracle's gain at the audit's budget, and at each of its budgets.
        expected: the action that the truth calls for.
        agrees: whether the audit's verdict is that action.
    """

    name: str
    truth: RewardTruth
    best_gain: float
    best_curve: tuple[float, ...]
    expected: str
    agrees: bool
    audit: AuditResult


@dataclass(frozen=True, repr=False, kw_only=True)
class DemoPanel(Record):
    """The stability of one reader world, beside its truth.

    Attributes:
        reliability: each geometry's expected split-half reliability.
        expect_support: whether the truth calls for reader-specific rules.
        agrees: whether the verdicts on ranking and on inclusion both say the same.
    """

    name: str
    reliability: Mapping[str, float]
    expect_support: bool
    agrees: bool
    stability: StabilityResult


@dataclass(frozen=True, repr=False, kw_only=True)
class DemoReal(Record):
    """Small local readers' open answers on RAMDocs, and the audit of retrieval for one of them."""

    stability: StabilityResult
    reader: str
    audit: AuditResult


@dataclass(frozen=True, repr=False, kw_only=True)
class Demo(Record):
    """Every analysis of the demo. Each has its own `warnings` and `cautions`, so the demo's are empty."""

    schema_version: int = SCHEMA_VERSION
    story: DemoStory
    worlds: tuple[DemoWorld, ...]
    reader_worlds: tuple[DemoPanel, ...]
    real: DemoReal
    warnings: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
