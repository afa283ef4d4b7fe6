"""Loading worlds and drawing data from them."""

import os
from typing import Any, TypeVar, overload

from ..adapters.configs import read_config
from ..core.errors import InputError
from ..core.readers import UtilityTensor
from ..core.rewards import RewardTable
from ..core.storage import PathLike
from ..sim.readers.world import ReaderWorld
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.world import RewardWorld
from .reader_truth import ReaderTruth, simulate_readers

World = TypeVar("World")
KINDS: dict[str, type[RewardWorld | ReaderWorld]] = {"rewards": RewardWorld, "readers": ReaderWorld}


def load_world(name: PathLike) -> RewardWorld | ReaderWorld:
    """A shipped preset by name, such as "mind" or "ramdocs", or a TOML file in the same form."""
    return read_config(name, KINDS)


def world_of(kind: type[World], given: Any) -> World:
    """A world of that kind, from itself, a preset or a TOML file. None gives the default one."""
    world = kind() if given is None else load_world(given) if isinstance(given, str | os.PathLike) else given
    if not isinstance(world, kind):
        raise InputError(f"{given} is another kind of world, and this needs a {kind.__name__}. Choose another.")
    return world


@overload
def simulate(world: RewardWorld, seed: int = 0) -> tuple[RewardTable, RewardTruth]: ...
@overload
def simulate(world: ReaderWorld, seed: int = 0) -> tuple[UtilityTensor, ReaderTruth]: ...
@overload
def simulate(world: str, seed: int = 0) -> tuple[Any, Any]: ...
def simulate(world: RewardWorld | ReaderWorld | str, seed: int = 0) -> tuple[Any, Any]:
    """Draw one data set from a world or a preset's name. The truth comes beside it, never inside it.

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
    raise InputError(f"Cannot simulate a {type(world).__name__}. Pass a world or a preset's name.")
