"""Simulated worlds whose right answers differ, and real readers' scores, all analysed alike."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..adapters.runs import packaged
from ..core.records import Record
from ..sim.readers.world import ReaderWorld
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.world import RewardWorld
from .audit.entry import audit
from .audit.result import AuditResult
from .collection.analysis import audit_retrieval
from .reader_truth import simulate_readers
from .stability.entry import stability
from .stability.result import StabilityResult
from .stability.verdict import SUPPORTED

SCHEMA_VERSION = 1
ROWS = 2000
DRAWS = 199
REAL_READER = "flan-t5-base"

#: Each world's SNR and heterogeneity, and the action that its truth calls for.
WORLDS = {
    "nothing": (0.0, 0.0, "collect"),
    "mean effect only": (0.2, 0.0, "always"),
    "routable with zero mean": (0.0, 0.35, "route"),
    "both": (0.2, 0.35, "route"),
}

#: Each reader world, and whether its truth calls for reader-specific rules. With no lean, documents harm as often
#: as they help, so that there is an inclusion decision to get right.
READER_WORLDS = {
    "interchangeable readers": (ReaderWorld(queries=300), False),
    "lasting differences": (ReaderWorld(queries=300, ordinal_stability=0.8, signed_stability=0.8, lean=0), True),
}


@dataclass(frozen=True, repr=False)
class DemoPanel(Record):
    """`reliability` is each geometry's expected split-half reliability."""

    name: str
    reliability: Mapping[str, float]
    expect_support: bool
    agrees: bool
    stability: StabilityResult


@dataclass(frozen=True, repr=False)
class DemoWorld(Record):
    """`best_gain` is the true oracle's at the audit's budget, and `best_curve` at each of its budgets."""

    name: str
    truth: RewardTruth
    best_gain: float
    best_curve: tuple[float, ...]
    expected: str
    agrees: bool
    audit: AuditResult


@dataclass(frozen=True, repr=False)
class DemoReal(Record):
    """Small local readers' open answers on RAMDocs, and the audit of retrieval for one of them."""

    stability: StabilityResult
    reader: str
    audit: AuditResult


@dataclass(frozen=True, repr=False)
class Demo(Record):
    schema_version: int
    worlds: tuple[DemoWorld, ...]
    reader_worlds: tuple[DemoPanel, ...]
    real: DemoReal


def _panels(seed: int) -> tuple[DemoPanel, ...]:
    panels = []
    for number, (name, (world, expected)) in enumerate(READER_WORLDS.items()):
        tensor, truth = simulate_readers(world, seed, number)
        result = stability(tensor, n_resamples=DRAWS, controls=False, seed=seed)
        agrees = all((said == SUPPORTED) == expected for said in (result.verdict.ranking, result.verdict.inclusion))
        reliability = {geometry: truth.reliability(geometry).estimate for geometry in result.geometries}
        panels.append(DemoPanel(name, reliability, expected, agrees, result))
    return tuple(panels)


def _real(seed: int) -> DemoReal:
    scores, rewards = (packaged("ramdocs").table(name) for name in ("scores-open", "rewards-open"))
    readers = stability(scores, operator="single", n_resamples=DRAWS, controls=False, seed=seed)
    return DemoReal(readers, REAL_READER, audit_retrieval(rewards[rewards["reader"] == REAL_READER], seed))


def demo(seed: int = 0) -> Demo:
    worlds = []
    for number, (name, (snr, heterogeneity, expected)) in enumerate(WORLDS.items()):
        table, truth = simulate_rewards(RewardWorld(n=ROWS, snr=snr, heterogeneity=heterogeneity), seed, number)
        result = audit(table, n_resamples=DRAWS, controls=False, seed=seed)
        curve = tuple(truth.best_gain(budget) for budget in result.routing.budgets)
        best = truth.best_gain(result.routing.budget)
        worlds.append(DemoWorld(name, truth, best, curve, expected, result.verdict.action == expected, result))
    return Demo(SCHEMA_VERSION, tuple(worlds), _panels(seed), _real(seed))
