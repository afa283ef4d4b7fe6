"""Drawing one data set from any registered world, ready to be written."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.records import TRANSIENT, Record, version
from ...core.storage import check_free
from ...core.table_files import check_writable_type, table_file
from ..worlds import Registered
from ..worlds.like import make_world_like
from ..worlds.loading import as_world
from ..worlds.protocol import World, described
from .settings import SimulationSettings

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation(Record):
    """One simulated data set. Its `to_dict` is what the truth file holds.

    Attributes:
        sha256: each table's checksum, by which a report knows that its input is simulated.
        file: the main table's path.
        world: the world's settings.
        truth: what is true of that world, as JSON.
        warnings, cautions: what reading the data showed, for a world like real data.
        tables: the content of each table to write, by its path.
        summary: sentences on what was drawn and what is true of it.
        next_command: the words of a command that analyses the tables.
    """

    schema_version: int = SCHEMA_VERSION
    version: str = field(default_factory=version)
    seed: int
    simulated: bool = True
    sha256: tuple[str, ...]
    file: str
    world: Mapping[str, Any]
    truth: Mapping[str, Any]
    warnings: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
    tables: Mapping[Path, str | bytes] = field(metadata=TRANSIENT)
    summary: tuple[str, ...] = field(metadata=TRANSIENT)
    next_command: tuple[str, ...] = field(metadata=TRANSIENT)


def check_outputs(settings: SimulationSettings, *, force: bool) -> None:
    """Refuse, before any work, a table of unknown format, two of one name, and files that would be replaced unasked."""
    tables = settings.table_paths
    for path in tables:
        check_writable_type(path)
    if len({path.resolve() for path in tables}) < len(tables):
        raise InputError("Two outputs have the same name. Give each its own file.")
    check_free([*tables, settings.truth_path], force=force)


def run_simulation(registered: Registered, settings: SimulationSettings) -> Simulation:
    """Draw from the world that the settings describe, and return its tables with their truth."""
    world = _world(registered, settings)
    export = world.export(settings)
    notes = world.notes()
    tables = {path: table_file(frame, path) for path, frame in export.frames.items()}
    contents = (each.encode() if isinstance(each, str) else each for each in tables.values())
    return Simulation(
        sha256=tuple(hashlib.sha256(content).hexdigest() for content in contents),
        seed=settings.seed,
        file=str(settings.out),
        world=described(world),
        truth=export.truth,
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        tables=tables,
        summary=(*notes.warnings, *export.summary),
        next_command=tuple(export.next_command),
    )


def _world(registered: Registered, settings: SimulationSettings) -> World:
    """Return the world like the --like data, or else the preset or the default one with the options laid over it."""
    wanted: type[World] = registered.load()
    needs = f"and this needs a {registered.class_name}. Choose another."
    if planted := settings.planted():
        like = make_world_like(*planted)
        if like.kind != wanted.kind:
            raise InputError(f"The --like data make a world of {like.kind}, {needs}")
        return like
    world = wanted() if settings.preset is None else as_world(settings.preset)
    if not isinstance(world, wanted):
        raise InputError(f"{settings.preset} is another kind of world, {needs}")
    return world.with_options(settings)
