"""Loading worlds and drawing data from them."""

from ..adapters.presets import read_world
from ..core.errors import InputError
from ..core.rewards import RewardTable
from ..core.storage import PathLike
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.world import RewardWorld


def load_world(name: PathLike) -> RewardWorld:
    """A shipped preset by name ("mind", "amazon", "rees46"), or a TOML file in the same form."""
    return read_world(name, {"rewards": RewardWorld})


def simulate(world: RewardWorld | str, seed: int = 0) -> tuple[RewardTable, RewardTruth]:
    """Draw one data set from a world or a preset's name. The truth comes beside it, never inside it.

    >>> data, truth = simulate(RewardWorld(n=500, snr=0.1, heterogeneity=0.2))
    >>> len(data), round(truth.best_gain(0.2), 3)
    (500, 0.055)
    """
    if isinstance(world, str):
        world = load_world(world)
    if not isinstance(world, RewardWorld):
        raise InputError(f"Cannot simulate a {type(world).__name__}. Pass a world or a preset's name.")
    return simulate_rewards(world, seed)
