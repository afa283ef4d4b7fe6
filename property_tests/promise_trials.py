"""How often each goal of `choose` is missed, against the system that is truly best."""

from dataclasses import dataclass, replace

import numpy as np

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import SystemWorld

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
            table = replace(table, features=table.features[[]], signals=None)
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
    "5, learned plans": Setting(_world(**_SIGNAL), learns=True),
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


def true_margin(goal, target, value, truth):
    best = int(np.argmax(truth.scores))
    return {
        "keep": value.score - target * truth.scores[best],
        "quality": value.score - target,
        "spend": target - value.cost,
        "worth": target * (value.score - truth.scores[best]) - (value.cost - truth.costs[best]),
    }[goal]


def one_trial(setting, goal, seed, number):
    """Return whether a plan was promised, and whether it was promised and misses."""
    table, truth = setting.draw(seed, number)
    target = hard_target(goal, truth)
    try:
        result = snrfloor.choose(table, seed=number, **{goal: target})
    except snrfloor.InputError:  # such as systems that score alike on every example
        return False, False
    is_promised = result.choice.meets_goal
    return is_promised, is_promised and true_margin(goal, target, truth.value(result.router), truth) < -_ROUNDING


def promised_and_missed(setting, goal, trials, seed=0):
    return tuple(map(Rate.of, np.transpose([one_trial(setting, goal, seed, number) for number in range(trials)])))
