"""Loading, describing and changing worlds, and drawing data from them."""

import os
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any, TypeVar, overload

from ..adapters.configs import build, read_config
from ..adapters.own_code import is_reference, load
from ..core.errors import InputError, check_choice
from ..core.notes import Notes
from ..core.readers import UtilityTensor
from ..core.records import Source, plain
from ..core.rewards import RewardTable
from ..core.scores import ScoreTable
from ..core.storage import PathLike
from ..sim.readers.world import EvidenceType, ReaderWorld
from ..sim.rewards.draw import RewardTruth, simulate_rewards
from ..sim.rewards.own_parts import FeatureMatrix
from ..sim.rewards.tuning import tune
from ..sim.rewards.world import RewardWorld
from ..sim.systems.world import SystemWorld
from .like.readers import ReadersLike, RealReaders
from .like.real_rewards import RealRewards
from .like.rewards import RewardsLike
from .own_world import OwnWorld, name_of
from .reader_truth import ReaderTruth, simulate_readers
from .system_truth import SystemTruth, simulate_systems

Kind = TypeVar("Kind")
BuiltIn = RewardWorld | ReaderWorld | SystemWorld
World = BuiltIn | RewardsLike | ReadersLike | OwnWorld
KINDS: dict[str, type[BuiltIn]] = {"rewards": RewardWorld, "readers": ReaderWorld, "systems": SystemWorld}
#: A user's function gets seeds from here on, so that it shares no random stream with the method that it feeds.
_FIRST_OWN_SEED = 2**30


def load_world(name: PathLike) -> World:
    """Return a shipped world by name, such as "mind" or "ramdocs", or the world in a TOML file of the same form.

    `snrfloor config list` shows the names. Change a setting with `dataclasses.replace`. "module:name" gives a world,
    or a function of a seed, that your own code defines.

    >>> world = load_world("mind")
    >>> world.n, world.snr, world.noise
    (1263, 0.048, 'ndcg')
    """
    if not is_reference(name):
        return read_config(name, KINDS)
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


def world_of(kind: type[Kind], given: Any, *others: type) -> Kind:
    """Return a world of that kind or of the `others`, from whatever a user passed. None gives the default one."""
    if given is None:
        return kind()
    world: Any = as_world(given)
    if not isinstance(world, (kind, *others)):
        raise InputError(
            f"{name_of(given)} is another kind of world, and this needs a {kind.__name__}. Choose another."
        )
    return world  # type: ignore[return-value]


def settings_of(world: World) -> dict[str, Any]:
    """Return the world's settings, by name."""
    if isinstance(world, OwnWorld):
        return {"function": world.function, **world.settings}
    return {each.name: getattr(world, each.name) for each in fields(world)}


def described(value: Any) -> Any:
    """Return a world, or one of its settings, as what JSON can hold."""
    if isinstance(value, World):
        return {name: described(each) for name, each in settings_of(value).items()}
    if isinstance(value, EvidenceType):
        return asdict(value)
    if isinstance(value, list | tuple):
        return [described(each) for each in value]
    if callable(value):
        return name_of(value)
    value = plain(value)
    return value if isinstance(value, str | int | float | list | dict | None) else repr(value)


def changed(world: World, changes: Mapping[str, Any]) -> World:
    """Return the world with other settings. An unknown one is refused, and so is a world that cannot exist."""
    if isinstance(world, OwnWorld):
        return replace(world, settings={**world.settings, **changes})
    for name in changes:
        check_choice("setting", name, [each for each in settings_of(world) if each != "real"])
    if isinstance(world, RewardsLike | ReadersLike):
        world = replace(world, **changes)
    else:
        world = _rebuilt(world, settings_of(world) | dict(changes))
    if isinstance(world, RewardWorld):
        tune(world)
    if isinstance(world, RewardsLike):
        _ = world.truth
    return world


def _rebuilt(world: BuiltIn, settings: Mapping[str, Any]) -> BuiltIn:
    """Return a world of the same kind. Its settings are checked as a config's are, but for functions and matrices."""
    own = {name: value for name, value in settings.items() if callable(value) or isinstance(value, FeatureMatrix)}
    typed = {name: described(value) for name, value in settings.items() if name not in own}
    return replace(build(type(world), typed), **own)


def real_data(world: World) -> tuple[tuple[Source, ...], Notes]:
    """Return the files behind a world like real data, and what reading them showed. Other worlds have none."""
    real: RealRewards | RealReaders | None = getattr(world, "real", None)
    return ((), Notes()) if real is None else (real.sources, real.notes)


def replicate(world: World, seed: int, number: int) -> tuple[Any, Any]:
    """Return the data and the truth of the replicate with this number."""
    if isinstance(world, RewardWorld):
        return simulate_rewards(world, seed, number)
    if isinstance(world, ReaderWorld | ReadersLike):
        return simulate_readers(world, seed, number)
    if isinstance(world, SystemWorld):
        return simulate_systems(world, seed, number)
    if isinstance(world, RewardsLike):
        return world.simulate(seed, number)
    return world.simulate((_FIRST_OWN_SEED + seed + number) % 2**31)


@overload
def simulate(world: RewardWorld | RewardsLike, seed: int = 0) -> tuple[RewardTable, RewardTruth]: ...
@overload
def simulate(world: ReaderWorld | ReadersLike, seed: int = 0) -> tuple[UtilityTensor, ReaderTruth]: ...
@overload
def simulate(world: SystemWorld, seed: int = 0) -> tuple[ScoreTable, SystemTruth]: ...
@overload
def simulate(world: Any, seed: int = 0) -> tuple[Any, Any]: ...
def simulate(world: Any, seed: int = 0) -> tuple[Any, Any]:
    """Draw one data set from a world or a preset's name. The truth comes beside it, never inside it.

    A reward world gives a table for `audit`, a system world one for `choose`, and a reader world a tensor for
    `stability`. The same seed always gives the same data.

    Here the best policy that calls on a fifth of the examples gains 0.055 over random calls:

    >>> data, truth = simulate(RewardWorld(n=500, snr=0.1, heterogeneity=0.2))
    >>> len(data), round(truth.best_gain(0.2), 3)
    (500, 0.055)
    """
    world = as_world(world)
    return world.simulate(seed) if isinstance(world, OwnWorld) else replicate(world, seed, 0)
