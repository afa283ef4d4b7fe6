"""Repeated runs of `choose` on worlds of many systems. The tests run them briefly, and the benchmarks at length."""

from dataclasses import dataclass

import numpy as np

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import SystemWorld

KEEP = 0.95
_ROUNDING = 1e-9
_NOTHING = {"confidence": 0.0, "cost_spread": 0.5}
_SOMETHING = {"confidence": 0.6, "heterogeneity": 0.8, "cost_spread": 0.5, "predictable_cost": 0.5}
_KINDS = {
    "2 systems": {"systems": 2},
    "5 systems": {},
    "20 systems": {"systems": 20},
    "20, tied in fives": {"systems": 20, "ties": 5},
    "20 near-ties": {"systems": 20, "worst": 0.78, "price_ratio": 5.0},
    "5, groups of 8": {"group_size": 8},
    "5, skewed": {"noise": "skewed"},
}
NOTHING_TO_LEARN = {name: SystemWorld(**settings, **_NOTHING) for name, settings in _KINDS.items()}
SOMETHING_TO_LEARN = {name: SystemWorld(**settings, **_SOMETHING) for name, settings in _KINDS.items()}


@dataclass(frozen=True)
class Trials:
    misses: Rate
    score_covered: Rate
    saving_covered: Rate
    learned: Rate
    share_of_best: float


def covers(value, truth):
    return value.ci[0] - _ROUNDING <= truth <= value.ci[1] + _ROUNDING


def run_trials(world, trials, seed=0, keep=KEEP):
    """The share of the best saving is the true saving against the dearest system, over the most that can be saved."""
    rows = []
    for number in range(trials):
        table, truth = world.draw(seed, number)
        result = snrfloor.choose(table, keep=keep, seed=number)
        choice = result.choice
        true = truth.value(result.router, of=result.goal.reference)
        share = (1 - true.cost / truth.costs[-1]) / truth.best_saving(keep)
        learned = choice.kind in ("router", "cascade")
        misses = choice.meets_goal and true.score < keep * max(truth.scores) - _ROUNDING
        rows.append((misses, covers(choice.score, true.score), covers(choice.saving, true.saving), learned, share))
    *hits, shares = np.transpose(rows)
    return Trials(*map(Rate.of, hits), float(shares.mean()))
