"""What a production log, or a judge with a few labels, shows of a world's table."""

from dataclasses import replace

import numpy as np
from scipy import special

from ...core.arrays import Floats
from ...core.designs import PartialScores
from ...core.scores import ScoreTable
from .world import SystemWorld


def logged(table: ScoreTable, world: SystemWorld, rng: np.random.Generator) -> PartialScores:
    """Send each request to one system, with dearer ones likelier where it is hard."""
    assert world.logging is not None
    assert table.costs is not None
    hardness = table.features.to_numpy()[:, :2].sum(axis=1, keepdims=True) / np.sqrt(min(world.features, 2))
    preferred = special.softmax(world.logging * hardness * np.linspace(-0.5, 0.5, world.systems), axis=1)
    chances = (1 - world.exploration) * preferred + world.exploration / world.systems
    picked = (chances.cumsum(axis=1) > rng.random((len(table), 1))).argmax(axis=1)
    ran = picked[:, None] == np.arange(world.systems)
    return PartialScores(
        table=replace(table, scores=np.zeros(ran.shape), costs=np.where(ran, table.costs, np.nan), signals=None),
        seen=np.where(ran, table.scores, np.nan),
        is_log=True,
        propensity=chances[ran],
    )


def judged(table: ScoreTable, world: SystemWorld, rng: np.random.Generator) -> PartialScores:
    """Have a judge score every cell, and label a random share of the examples, or of the groups."""
    assert world.labelled is not None
    units = np.arange(len(table)) // world.group_size
    count = int(units.max()) + 1
    has_label = rng.permutation(count)[units] < round(world.labelled * count)
    return PartialScores(
        table=replace(table, scores=_judges_scores(table, world, rng)),
        seen=np.where(has_label[:, None], table.scores, np.nan),
        is_log=False,
    )


def _judges_scores(table: ScoreTable, world: SystemWorld, rng: np.random.Generator) -> Floats:
    """Return (n, k) scores that flatter the dearer systems, and do so more as the first feature rises."""
    leniency = 2 * special.ndtr(table.features.to_numpy()[:, :1])
    bias = world.judge_bias * leniency * np.linspace(0, 1, world.systems)
    if world.noise != "binary":
        return np.asarray(table.scores + bias + world.judge_noise * rng.standard_normal(bias.shape))
    error_chance = np.where(table.scores == 0, world.judge_noise + bias, world.judge_noise)
    return np.where(rng.random(bias.shape) < error_chance, 1 - table.scores, table.scores)
