"""Loading worlds and drawing data from them."""

import os
from typing import Any, TypeVar, overload

from ..adapters.configs import read_config
from ..core.errors import InputError
from ..core.readers import UtilityTensor
from ..core.rewards import RewardTable
from ..core.scores import ScoreTable
from ..core.storage import PathLike
from ..sim.readers.world import ReaderWorld
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.world import RewardWorld
from ..sim.systems.world import SystemWorld
from .reader_truth import ReaderTruth, simulate_readers
from .system_truth import SystemTruth, simulate_systems

World = TypeVar("World")
AnyWorld = RewardWorld | ReaderWorld | SystemWorld
KINDS: dict[str, type[AnyWorld]] = {"rewards": RewardWorld, "readers": ReaderWorld, "systems": SystemWorld}


def load_world(name: PathLike) -> AnyWorld:
    """Return a shipped world by name, such as "mind" or "ramdocs", or the world in a TOML file of the same form.

    `snrfloor config list` shows the names. Change a setting with `dataclasses.replace`.

    >>> world = load_world("mind")
    >>> world.n, world.snr, world.noise
    (1263, 0.048, 'ndcg')
    """
    return read_config(name, KINDS)


def world_of(kind: type[World], given: Any) -> World:
    """Return a world of that kind, given itself, a preset's name or a TOML file. None gives the default one."""
    if given is None:
        return kind()
    world = load_world(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(world, kind):
        raise InputError(f"{given} is another kind of world, and this needs a {kind.__name__}. Choose another.")
    return world


@overload
def simulate(world: RewardWorld, seed: int = 0) -> tuple[RewardTable, RewardTruth]: ...
@overload
def simulate(world: ReaderWorld, seed: int = 0) -> tuple[UtilityTensor, ReaderTruth]: ...
@overload
def simulate(world: SystemWorld, seed: int = 0) -> tuple[ScoreTable, SystemTruth]: ...
@overload
def simulate(world: str, seed: int = 0) -> tuple[Any, Any]: ...
def simulate(world: AnyWorld | str, seed: int = 0) -> tuple[Any, Any]:
    """Draw one data set from a world or a preset's name. The truth comes beside it, never inside it.

    A reward world gives a table for `audit`, a system world one for `choose`, and a reader world a tensor for
    `stability`. The same seed always gives the same data.

    Here the best policy that calls on a fifth of the examples gains 0.055 over random calls:

    >>> data, truth = simulate(RewardWorld(n=500, snr=0.1, heterogeneity=0.2))
    >>> len(data), round(truth.best_gain(0.2), 3)
    (500, 0.055)
    """
    if isinstance(world, str):
        world = load_world(world)
    if isinstance(world, RewardWorld):
        return simulate_rewards(world, seed)
    if isinstance(world, ReaderWorld):
        return simulate_readers(world, seed)
    if isinstance(world, SystemWorld):
        return simulate_systems(world, seed)
    raise InputError(f"Cannot simulate a {type(world).__name__}. Pass a world or a preset's name.")
