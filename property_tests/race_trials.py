"""Repeated races on worlds of many systems. The tests run them briefly, and the benchmarks at length."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import SystemWorld
from snrfloor.core.scores import PartialScores
from snrfloor.studies.choose.settings import GoalSettings
from snrfloor.studies.collect.race import replay

_ROUNDING = 1e-9


def asked_only(table, is_seen):
    """A full table with only some of its calls (n, k)."""

    def masked(values):
        return np.where(is_seen, values, np.nan)

    unseen = table.with_call_columns(masked, scores=np.zeros(is_seen.shape), costs=masked(table.costs))
    unseen = replace(unseen, signal_costs=table.signal_costs)
    return PartialScores(table=unseen, seen=masked(table.scores), kind="partial")


def raced(table, seed=0, free=(), **options):
    """Return the choice that `collect --up-to` would make on a full table, and each system's number of calls."""
    settings = GoalSettings(seed=seed, **options)
    order = np.random.default_rng(seed).permutation(len(table))
    in_file, table = table, table.take(order)

    @cache
    def chosen(*counts):
        return snrfloor.choose(asked_only(in_file, order.argsort()[:, None] < counts), seed=seed, **options)

    counts = replay(table, settings, lambda counts: chosen(*counts), free=free)
    bill = np.sum(table.costs, where=np.arange(len(table))[:, None] < counts) / table.costs.sum()
    return chosen(*counts), counts, bill


@dataclass(frozen=True)
class Races:
    promised: Rate
    missed: Rate
    doubted: Rate
    stopped: Rate
    bill: float


def run_races(world, options, trials, seed=0):
    """A plan misses if it is promised, and truly fails its goal against the best system. `bill` is a share of all.

    Each run multiplies the systems' prices by random factors, since all of a world's own are on the frontier.
    """
    rows = []
    for number in range(trials):
        table, truth = world.draw(seed, number)
        if not world.heterogeneity:
            table = replace(table, features=table.features.iloc[:, :0])
        table = replace(table, costs=table.costs * np.random.default_rng([seed, number]).lognormal(size=world.systems))
        result, counts, bill = raced(table, number, **options)
        promised = result.choice.meets_goal and result.router is not None
        least = options.get("quality") or options["keep"] * max(truth.scores)
        missed = promised and truth.value(result.router).score < least - _ROUNDING
        rows.append((promised, missed, result.verdict.in_doubt, counts.max() < len(table), bill))
    *hits, bills = np.transpose(rows)
    return Races(*map(Rate.of, hits), float(bills.mean()))


def questions_to_dismiss(shortfall, trials, n=1000, seed=0):
    """Return how many questions a new model gets, which costs what the middle one of five does, and scores less."""
    counts = []
    for number in range(trials):
        table, _ = SystemWorld(n=n).draw(seed, number)
        middle = table.of_systems([*range(5), 2])
        rng = np.random.default_rng([seed, number])
        scores = middle.scores.copy()
        scores[:, -1] = rng.permutation(scores[:, -1]) if number % 2 else scores[:, -1]
        scores[:, -1] *= rng.random(n) > shortfall / scores[:, -1].mean()
        joined = replace(middle, systems=(*table.systems, "new"), scores=scores)
        counts.append(replay(joined, GoalSettings(keep=0.95), free=table.systems)[-1])
    return np.array(counts)
