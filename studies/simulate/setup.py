"""What comes before any kind of simulation: checking the outputs, and building the world."""

from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any, TypeVar

from ...core.errors import InputError
from ...core.settings import declared
from ...core.storage import check_free
from ...core.table_files import check_writable_type
from ...sim.readers.world import ReaderWorld
from ...sim.rewards.world import RewardWorld
from ...sim.systems.world import SystemWorld
from ..like.settings import LikeSettings, flag
from ..worlds import world_of
from .settings import SimulationSettings

World = TypeVar("World", RewardWorld, ReaderWorld, SystemWorld)


def check_outputs(settings: SimulationSettings, *, force: bool) -> None:
    """Refuse, before any work, a table of unknown format, two of one name, and files that would be replaced unasked."""
    tables = settings.table_paths
    for path in tables:
        check_writable_type(path)
    if len({path.resolve() for path in tables}) < len(tables):
        raise InputError("Two outputs have the same name. Give each its own file.")
    check_free([*tables, settings.truth_path], force=force)


def build_world(kind: type[World], settings: SimulationSettings, **parsed: Any) -> World:
    """Return the preset or the default world, changed by every option that was given.

    `parsed` holds the values of the options that were typed as text.
    """
    options = {field.name: getattr(settings, field.name, None) for field in fields(kind)} | parsed
    given = {name: value for name, value in options.items() if value is not None}
    return replace(world_of(kind, settings.preset), **given)


def like_settings(kind: type[World], settings: SimulationSettings, usable: Collection[str]) -> LikeSettings:
    """Return what to make of a --like file. Of the options that describe a world, only the `usable` ones apply."""
    for name in ("preset", *(field.name for field in fields(kind))):
        if name not in usable and getattr(settings, name, None) is not None:
            raise InputError(f"With --like, the file gives what {flag(name)} would set. Leave it out.")
    names = (each.name for each in declared(LikeSettings) if each.name != "seed")
    return LikeSettings(**{name: value for name in names if (value := getattr(settings, name, None)) is not None})
