"""`snrfloor.world_like`."""

from typing import Any

import numpy as np

from ...adapters.readers.load import load_readers
from ...core.errors import InputError
from ...core.readers import TOLERANCE, UtilityTensor
from ...core.rewards import RewardTable
from ...core.scores import ScoreTable
from ...core.settings import takes_settings
from ..loading import holds_readers
from ..pipeline import load_pair
from ..simulate.settings import LikeSettings
from ..stability.splitting import scored_part
from .readers_like import ReadersLike, RealReaders
from .real_data import RealRewards
from .rewards_like import RewardsLike


@takes_settings(LikeSettings)
def world_like(data: Any, settings: LikeSettings) -> RewardsLike | ReadersLike:
    """Return a world that keeps real data's features, text, groups and noise, and has a known truth.

    `data` and its columns are as in `audit`, or as in `stability`. Whatever effect the data had is taken out, and
    `snr` and `heterogeneity`, or for readers `stability`, are planted. `seed` picks the pattern. Pass the world to
    `simulate`, `validate` or a plan, and change it with `dataclasses.replace`.

    Here the large model really wins, and in the world it does not. Scores stay right or wrong:

    >>> import pandas as pd, snrfloor
    >>> rng = np.random.default_rng(0)
    >>> rows = pd.DataFrame({"x": rng.normal(size=500), "small": rng.random(500) < 0.5, "large": rng.random(500) < 0.9})
    >>> world = world_like(rows, base="small", costly="large", features=["x"], heterogeneity=0.3)
    >>> table, truth = snrfloor.simulate(world, seed=1)
    >>> sorted(set(table.costly.tolist())), truth.mean, truth.heterogeneity
    ([0.0, 1.0], 0.0, 0.3)
    """
    return make_world_like(data, settings)


def make_world_like(data: Any, settings: LikeSettings) -> RewardsLike | ReadersLike:
    """Read `data`, and return the world that the settings ask for."""
    return _readers_like(data, settings) if _is_about_readers(data, settings) else _rewards_like(data, settings)


def _is_about_readers(data: Any, settings: LikeSettings) -> bool:
    if isinstance(data, UtilityTensor | np.ndarray) or settings.about_readers:
        return True
    if isinstance(data, RewardTable | ScoreTable) or settings.about_rewards:
        return False
    return holds_readers(data, settings.encoding)


def _rewards_like(data: Any, settings: LikeSettings) -> RewardsLike:
    if settings.stability:
        raise InputError("stability is about readers. For rewards, plant snr or heterogeneity.")
    table = load_pair(data, settings, "snrfloor simulate rewards --like")
    if table.estimated:
        raise InputError("This needs both systems' real scores on every example. Leave out --logged and --label.")
    notes = table.notes
    world = RewardsLike(
        real=RealRewards.of(table, notes),
        n=len(table) if settings.n is None else settings.n,
        snr=settings.snr,
        heterogeneity=settings.heterogeneity,
        shape=settings.shape,
        pattern=settings.seed,
    )
    _ = world.truth  # an impossible world is refused now
    return world


def _readers_like(data: Any, settings: LikeSettings) -> ReadersLike:
    if settings.snr or settings.heterogeneity:
        raise InputError("snr and heterogeneity are about rewards. For readers, plant a stability.")
    tensor = scored_part(load_readers(data, settings)).without_rounding(TOLERANCE)
    return ReadersLike(
        real=RealReaders(tensor, tensor.notes),
        queries=len(tensor.queries) if settings.n is None else settings.n,
        stability=settings.stability,
    )
