"""What a fitted policy truly gains, measured on examples whose expected effects are known."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...analyses.policies.candidates import Candidate
from ...analyses.policies.views import Reads
from ...core.arrays import Floats
from ...core.rewards import RewardTable
from ...serving.columns import encode
from ...serving.cutoff import top_share
from ...serving.models import Model
from ...sim.rewards.draw import simulate_rewards
from ...sim.rewards.world import RewardWorld
from ..like.rewards import RewardsLike
from ..own_world import stated
from ..sized import joined_rewards
from ..worlds import World
from .method import Case
from .targets import no_pattern

_UNSEEN_ROWS = 10_000
#: A replicate's number that no case reaches.
_UNSEEN_NUMBER = 2**40


def true_gain(case: Case, candidate: Candidate) -> Callable[[Model], float] | None:
    """Return the function that gives a fitted policy's gain over random on unseen examples.

    It is None for a user's world that has a pattern, and does not state each example's expected "effect".
    """
    if no_pattern(case):
        return lambda model: 0.0
    if np.ndim(stated(case.truth, "effect")) != 1:
        return None
    table, excess = _unseen(case.world, case.budget)
    reads_slices = candidate.policy.reads is Reads.SLICES and not table.slices.columns.empty
    matrix = encode(candidate.view.columns, table.slices if reads_slices else table.features)
    return lambda model: _gain_over_random(model.score(matrix), excess, case.budget)


def best_on_unseen(case: Case) -> float:
    """Return the most that any policy gains on the same examples."""
    _, excess = _unseen(case.world, case.budget)
    return _gain_over_random(excess, excess, case.budget)


def _gain_over_random(scores: Floats, excess: Floats, budget: float) -> float:
    """Return the gain per example from calling on the best `scores` (n,), whose effects less the mean are `excess`."""
    return float(np.mean(top_share(scores, budget) * excess))


@lru_cache(maxsize=2)
def _unseen(world: World, budget: float) -> tuple[RewardTable, Floats]:
    """Return examples that stand for the population, and their expected effects less the mean (examples,).

    A `RewardWorld`'s are scaled so that the best gain on them is the true one, which takes out most of their luck.
    """
    if isinstance(world, RewardsLike):
        return world.real.table, world.truth.effect - world.truth.mean
    if not isinstance(world, RewardWorld):
        table, effect = joined_rewards(world, _UNSEEN_ROWS, seed=0, number=_UNSEEN_NUMBER)
        assert effect is not None
        return table, effect - effect.mean()
    table, truth = simulate_rewards(replace(world, n=max(_UNSEEN_ROWS, world.n // 10)), number=_UNSEEN_NUMBER)
    excess = truth.effect - truth.effect.mean()
    return table, excess * truth.best_gain(budget) / _gain_over_random(excess, excess, budget)
