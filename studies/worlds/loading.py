"""From whatever a user passes to a world: a preset, a file, a world or a function of their own. And `simulate`."""

import inspect
import os
import pickle
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, overload

import pandas as pd

from ...adapters.configs import read_config
from ...adapters.own_code import is_reference, load
from ...core.errors import InputError, listing
from ...core.readers import UtilityTensor
from ...core.records import marked
from ...core.rewards import RewardTable
from ...core.scores import PartialScores, ScoreTable
from ...core.storage import PathLike
from ...sim.generator import Model
from ...sim.rewards.draw import RewardTruth
from .. import traced  # noqa: F401  (so that a function under jax.jit can take what `simulate` returns)
from . import KINDS
from .outputs import WrongWorld, name_of
from .protocol import World, WorldOfReaders, WorldOfRewards, untraceable
from .readers import ReadersWithTruth, ReaderTruth
from .rewards import PlantedRewards
from .systems import SystemTruth, SystemWorld

SomeWorld = TypeVar("SomeWorld", bound=World)

#: The kind of a world whose truth the user states.
OWN = "own"
_KINDS_OF_TRUTH: dict[type, str] = {RewardTruth: "rewards", SystemTruth: "systems", ReaderTruth: "readers"}
#: A user's function gets seeds from here on, so that it shares no random stream with the method that it feeds.
_FIRST_OWN_SEED = 2**30


@dataclass(frozen=True)
class OwnWorld(WorldOfRewards, WorldOfReaders):
    """A `function` of a seed, or its `module:name`, with the keyword `arguments` that it gets."""

    function: Any
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    kind = OWN

    def __post_init__(self) -> None:
        try:
            inspect.signature(self._callable).bind(0, **self.arguments)
        except TypeError as error:
            others = f", with the keyword arguments {listing(self.arguments)}" if self.arguments else ""
            raise WrongWorld(f"The world {self} must be a function of a seed{others}: {error}. Correct it.") from None

    def __str__(self) -> str:
        return name_of(self.function)

    @property
    def _callable(self) -> Any:
        return load(self.function)[0] if isinstance(self.function, str) else self.function

    @property
    def label(self) -> str:
        return str(self)

    def settings(self) -> dict[str, Any]:
        return {"function": self.function, **self.arguments}

    def all_settings(self) -> dict[str, Any]:
        parameters = list(inspect.signature(self._callable).parameters.values())[1:]
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        return {"function": self.function, **defaults, **self.arguments}

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return replace(self, arguments={**self.arguments, **changes})

    def suits(self, kind: str) -> bool:
        return True  # only its data show what they are

    def kind_of_truth(self) -> str:
        """Return the kind of a built-in truth that it passes on, or `OWN`. One that ignores its seed is refused."""
        data, truth = self.simulate(0)
        other_data, _ = self.simulate(1)
        with suppress(pickle.PicklingError, TypeError, AttributeError):  # such data cannot be compared
            if pickle.dumps(data) == pickle.dumps(other_data):
                raise WrongWorld(
                    f"The world {self} gives the same data for the seeds 0 and 1. Draw them from its seed."
                )
        return _KINDS_OF_TRUTH.get(type(truth), OWN)

    def draw(self, seed: int, number: int) -> tuple[Any, Any]:
        return self.simulate((_FIRST_OWN_SEED + seed + number) % 2**31)

    def model(self) -> Model:
        raise untraceable(f"The world {self}", "Use a built-in world or world_like")

    def takes(self, name: str) -> bool:
        return name in inspect.signature(self._callable).parameters

    def simulate(self, seed: int) -> tuple[Any, Any]:
        try:
            drawn = self._callable(seed, **self.arguments)
        except Exception as error:
            raise WrongWorld(
                f"The world {self} failed with the seed {seed}: {type(error).__name__}: {error}. Correct it."
            ) from error
        if not (isinstance(drawn, tuple | list) and len(drawn) == 2):
            raise WrongWorld(
                f"The world {self} returned a {type(drawn).__name__}. Return (data, truth), such as "
                "(table, {'mean': 0.1})."
            )
        data, truth = drawn
        return data, truth


def load_world(name: PathLike) -> World:
    """Return a shipped world by name, such as "mind" or "ramdocs", or the world in a TOML file of the same form.

    `snrfloor config list` shows the names. Change a setting with `dataclasses.replace`. "module:name" gives a world,
    or a function of a seed, that your own code defines.

    >>> world = load_world("mind")
    >>> world.n, world.snr, world.noise
    (1263, 0.048, 'ndcg')
    """
    if not is_reference(name):
        classes: dict[str, type[World]] = {table: each.load() for table, each in KINDS.items()}
        return read_config(name, classes)
    found, _ = load(str(name))
    return found if isinstance(found, World) else OwnWorld(name)


def as_world(given: Any) -> World:
    """Return the world that a user passed: itself, a name, a file or a function."""
    if isinstance(given, str | os.PathLike):
        return load_world(given)
    if isinstance(given, World):
        return given
    if callable(given) and not isinstance(given, type):
        return OwnWorld(given)
    raise InputError(
        f"A {type(given).__name__} is no world. Pass a world, a preset's name, or a function from a seed to "
        "(data, truth). For real data, use world_like."
    )


def world_of(wanted: type[SomeWorld], given: Any) -> SomeWorld:
    """Return a world of the `wanted` class from whatever a user passed. None gives the default one of its kind."""
    world = KINDS[wanted.kind].load()() if given is None else as_world(given)
    if not isinstance(world, wanted):
        example = KINDS[wanted.kind].class_name
        raise InputError(f"{name_of(given)} is another kind of world, and this needs a {example}. Choose another.")
    return world


@overload
def simulate(world: PlantedRewards, seed: int = 0) -> tuple[RewardTable, RewardTruth]: ...
@overload
def simulate(world: ReadersWithTruth, seed: int = 0) -> tuple[UtilityTensor, ReaderTruth]: ...
@overload
def simulate(world: SystemWorld, seed: int = 0) -> tuple[ScoreTable, SystemTruth]: ...
@overload
def simulate(world: Any, seed: int = 0) -> tuple[Any, Any]: ...
def simulate(world: Any, seed: int = 0) -> tuple[Any, Any]:
    """Draw one data set from a world or a preset's name. The truth comes beside it, never inside it.

    A reward world gives a table for `audit`, a system world one for `choose`, and a reader world a tensor for
    `stability`. The same seed always gives the same data.

    Here the best policy that calls on a fifth of the examples gains 0.055 over random calls:

    >>> from snrfloor import RewardWorld
    >>> data, truth = simulate(RewardWorld(n=500, snr=0.1, heterogeneity=0.2))
    >>> len(data), round(truth.best_gain(0.2), 3)
    (500, 0.055)
    """
    data, truth = as_world(world).simulate(seed)
    return _as_simulated(data), truth


def _as_simulated(data: Any) -> Any:
    """Return the data with the mark by which a report says that they are simulated, if their type can bear one."""
    if isinstance(data, PartialScores):
        return replace(data, table=_as_simulated(data.table))
    if isinstance(data, pd.DataFrame):
        return marked(data.copy(), simulated=True)
    return replace(data, simulated=True) if isinstance(data, ScoreTable | RewardTable | UtilityTensor) else data
