"""Loading worlds and drawing data from them."""

from typing import Any, overload

from ..adapters.presets import read_world
from ..core.errors import InputError
from ..core.readers import UtilityTensor
from ..core.rewards import RewardTable
from ..core.storage import PathLike
from ..sim.readers.world import ReaderWorld
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.world import RewardWorld
from .reader_truth import ReaderTruth, simulate_readers

_KINDS: dict[str, type[RewardWorld | ReaderWorld]] = {"rewards": RewardWorld, "readers": ReaderWorld}


def load_world(name: PathLike) -> RewardWorld | ReaderWorld:
    """A shipped preset by name, such as "mind" or "ramdocs", or a TOML file in the same form."""
    return read_world(name, _KINDS)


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
