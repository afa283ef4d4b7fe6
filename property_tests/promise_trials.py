"""How often each goal of `choose` is missed, against the system that is truly best."""

from dataclasses import dataclass, replace

import numpy as np

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import SystemWorld
from snrfloor.analyses.choosing.priced_systems import PricedSystems
from snrfloor.analyses.choosing.selection import select
from snrfloor.studies.choose.goal import goal_on
from snrfloor.studies.choose.settings import ChooseSettings

GOALS = ("keep", "quality", "spend", "worth")
_ROUNDING = 1e-12
_RUNAWAY_SHARE = 0.01
#: Where systems are this close, the quality that is asked for is just beyond them all.
_TIED = 0.01


@dataclass(frozen=True)
class Setting:
    """A world, whether `choose` may learn on it, and how many times dearer 1% of its calls are."""

    world: SystemWorld
    learns: bool = False
    runaway: float = 1.0

    def at(self, n):
        return replace(self, world=replace(self.world, n=n))

    def draw(self, seed, number):
        data, truth = self.world.draw(seed, number)
        is_log = self.world.logging is not None
        table = data.table if is_log else data
        if not self.learns:
            table = replace(table, features=table.features[[]], signals={})
        if self.runaway > 1:
            is_runaway = np.random.default_rng([seed, number]).random(table.costs.shape) < _RUNAWAY_SHARE
            factor = np.where(is_runaway, self.runaway, 1) / (1 + _RUNAWAY_SHARE * (self.runaway - 1))
            table = replace(table, costs=table.costs * factor)
        return replace(data, table=table) if is_log else table, truth


def _world(**settings):
    return SystemWorld(**({"features": 2, "cost_spread": 0.5, "worst": 0.62} | settings))


_SIGNAL = {"confidence": 0.6, "heterogeneity": 0.8, "predictable_cost": 0.5}
SETTINGS = {
    "2 systems": Setting(_world(systems=2)),
    "2 near-ties": Setting(_world(systems=2, worst=0.8)),
    "5 systems": Setting(_world()),
    "20 near-ties": Setting(_world(systems=20, worst=0.78, price_ratio=5.0)),
    "5 independent near-ties": Setting(_world(worst=0.845, agreement=0.0)),
    "2, groups of 5": Setting(_world(systems=2, worst=0.75, group_size=5)),
    "2, skewed scores and costs": Setting(_world(systems=2, worst=0.75, noise="skewed", snr=0.3, cost_spread=1.5)),
    "5, costs of sigma 2": Setting(_world(cost_spread=2.0)),
    "2, runaway calls": Setting(_world(systems=2, cost_spread=0.3), runaway=50),
    "2, a log with runaway calls": Setting(_world(systems=2, cost_spread=0.3, logging=0.0), runaway=50),
    "2, learned plans": Setting(_world(systems=2, **_SIGNAL), learns=True),
    "2 near-ties, nothing to learn": Setting(_world(systems=2, worst=0.8, confidence=0.0), learns=True),
}


def hard_target(goal, truth):
    """Return a target that binds: the cheapest system is too weak for it, and the best too dear or barely worth it."""
    worst, best = truth.scores[0], truth.scores[-1]
    return {
        "keep": 0.98 if worst > 0.9 * best else 0.95,
        "quality": worst + (best - worst) / 4 if best - worst > _TIED else best + _TIED / 20,
        "spend": truth.costs[-1] / 2,
        "worth": 1.1 * (truth.costs[-1] - truth.costs[0]) / (best - worst),
    }[goal]


def misses(goal, target, score, cost, truth):
    best = int(np.argmax(truth.scores))
    margins = {
        "keep": score - target * truth.scores[best],
        "quality": score - target,
        "spend": target - cost,
        "worth": target * (score - truth.scores[best]) - (cost - truth.costs[best]),
    }
    return margins[goal] < -_ROUNDING


def by_choose(data, truth, goal, seed):
    """Return whether a plan was promised, and whether it was promised and misses."""
    target = hard_target(goal, truth)
    try:
        result = snrfloor.choose(data, seed=seed, **{goal: target})
    except snrfloor.InputError:  # such as a reference whose mean score is not above zero
        return False, False
    if not result.choice.meets_goal:
        return False, False
    value = truth.value(result.router)
    return True, misses(goal, target, value.score, value.cost, truth)


def by_selection(table, truth, goal, seed):
    """The same for a whole table with nothing to learn from, several times as fast, with no checks and no report."""
    target = hard_target(goal, truth)
    priced = PricedSystems(table)
    try:
        pick = select(priced, goal_on(priced, ChooseSettings(**{goal: target})), (), 0.05).pick()
    except snrfloor.InputError:
        return False, False
    score, cost = np.array([truth.scores, truth.costs]) @ pick.shares
    return pick.meets_goal, pick.meets_goal and misses(goal, target, score, cost, truth)


def promised_and_missed(setting, goals, trials, seed=0, run=by_choose):
    """Return both rates for each of the goals."""
    draws = (setting.draw(seed, number) for number in range(trials))
    found = np.array([[run(*drawn, goal, number) for goal in goals] for number, drawn in enumerate(draws)])
    return [tuple(map(Rate.of, of_goal.T)) for of_goal in found.swapaxes(0, 1)]
