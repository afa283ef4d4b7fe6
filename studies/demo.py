"""Four simulated worlds whose right answers differ, each audited as real data would be."""

from dataclasses import dataclass

from ..core.records import Record
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.world import RewardWorld
from .audit_entry import audit
from .audit_result import AuditResult

SCHEMA_VERSION = 1
ROWS = 2000

#: Each world's SNR and heterogeneity, and the action that its truth calls for.
WORLDS = {
    "nothing": (0.0, 0.0, "collect"),
    "mean effect only": (0.2, 0.0, "always"),
    "routable with zero mean": (0.0, 0.35, "route"),
    "both": (0.2, 0.35, "route"),
}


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
class Demo(Record):
    schema_version: int
    worlds: tuple[DemoWorld, ...]


def demo(seed: int = 0) -> Demo:
    worlds = []
    for number, (name, (snr, heterogeneity, expected)) in enumerate(WORLDS.items()):
        table, truth = simulate_rewards(RewardWorld(n=ROWS, snr=snr, heterogeneity=heterogeneity), seed, number)
        result = audit(table, seed=seed)
        curve = tuple(truth.best_gain(budget) for budget in result.routing.budgets)
        best = truth.best_gain(result.routing.budget)
        worlds.append(DemoWorld(name, truth, best, curve, expected, result.verdict.action == expected, result))
    return Demo(SCHEMA_VERSION, tuple(worlds))
