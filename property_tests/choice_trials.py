"""Repeated runs of `choose` on worlds of many systems. The tests run them briefly, and the benchmarks at length."""

from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import pandas as pd

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import SystemWorld
from snrfloor.studies.choose.settings import SEGMENT_KEEP
from snrfloor.studies.own_routers import plan_of

KEEP = 0.95
_ROUNDING = 1e-9
_NOTHING = {"confidence": 0.0, "cost_spread": 0.5}
_SOMETHING = {"confidence": 0.6, "heterogeneity": 0.8, "cost_spread": 0.5, "predictable_cost": 0.5}
_KINDS = {
    "2 systems": {"systems": 2},
    "5 systems": {},
    "20 systems": {"systems": 20},
    "5, groups of 8": {"group_size": 8},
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


#: Worlds in which a limit binds, each with the options that set its limits.
_TIMED = {"confidence": 0.7, "latency": 200.0, "features": 1, "systems": 3}
LIMITED = {
    "a latency": (SystemWorld(**_TIMED), {"p95": 1080.0}),
    "a second metric": (SystemWorld(systems=3, features=1, confidence=0.7, tradeoff=0.15), {"also": {"second": 0.96}}),
    "five segments": (
        SystemWorld(systems=2, worst=0.8, features=1, segments=5, segment_harm=0.3),
        {"segments": "segment"},
    ),
    "all three": (
        SystemWorld(**_TIMED, tradeoff=0.05, segments=4, segment_harm=0.4),
        {"p95": 1080.0, "also": {"second": 0.96}, "segments": "segment"},
    ),
}


def true_margins(examples, truth, router, options):
    """By how much a router meets its goal and each limit, on so many examples that they stand for the world.

    Each system's scores are first moved to its true mean, which makes those margins exact for a fixed mix.
    """
    examples = replace(examples, scores=examples.scores + truth.scores - examples.scores.mean(axis=0))
    plan = plan_of(router, examples.systems, examples.features, examples.signals)
    scores, best = (plan.answers * examples.scores).sum(axis=1), examples.scores[:, -1]
    yield scores.mean() - KEEP * best.mean()
    if "p95" in options:
        is_slow = {route: examples.latency[:, route].sum(axis=1) > options["p95"] for route in plan.by_route}
        yield 0.05 - sum(np.mean(chance * is_slow[route]) for route, chance in plan.by_route.items())
    for name, share in options.get("also", {}).items():
        second = examples.other_scores[name] + truth.second_scores - examples.other_scores[name].mean(axis=0)
        yield (plan.answers * second).sum(axis=1).mean() - share * second[:, -1].mean()
    if "segments" in options:
        yield from pd.Series(scores - SEGMENT_KEEP * best).groupby(examples.features["segment"].to_numpy()).mean()


def limited_trials(world, options, trials, seed=0):
    """Return how often a plan is promised, how often one is and breaks any promise, and its mean saving."""
    examples = replace(world, n=100_000).population(seed).table
    rows = []
    for number in range(trials):
        table, truth = world.draw(seed, number)
        with mock.patch("snrfloor.studies.choose.analysis.limit_costs", return_value=()):  # which chooses again
            result = snrfloor.choose(table, keep=KEEP, of=truth.systems[-1], seed=number, **options)
        promised = result.choice.meets_goal
        missed = promised and min(true_margins(examples, truth, result.router, options)) < -_ROUNDING
        rows.append((promised, missed, result.choice.saving.estimate))
    promised, missed, savings = np.transpose(rows)
    return Rate.of(promised), Rate.of(missed), float(savings.mean())
