"""What the simulate commands share."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ..core.errors import InputError
from ..core.storage import check_free, to_json
from .outputs import save

if TYPE_CHECKING:
    import pandas as pd

SCHEMA_VERSION = 1
World = TypeVar("World")

Out = Annotated[Path, typer.Option(help="A .csv or .parquet. The truth goes beside it, in NAME.truth.json.")]
Preset = Annotated[str | None, typer.Option(help="A shipped preset or a TOML file. Other options override it.")]


def build_world(kind: type[World], preset: str | None, options: Mapping[str, Any]) -> World:
    """The preset or the default world, with every option that names one of its settings and was given."""
    from ..studies.worlds import world_of

    world: Any = world_of(kind, preset)
    names = [field.name for field in fields(world)]
    built: World = replace(world, **{name: options[name] for name in names if options.get(name) is not None})
    return built


def check_out(out: Path, *others: Path, force: bool) -> None:
    from ..adapters.tables.writing import check_writable_type

    for path in (out, *others):
        check_writable_type(path)
    if len({path.resolve() for path in (out, *others)}) <= len(others):
        raise InputError("Two outputs have the same name. Give each its own file.")
    check_free([out, truth_path(out), *others], force=force)


def truth_path(out: Path) -> Path:
    return out.with_suffix(".truth.json")


def write_simulation(
    tables: "Mapping[Path, pd.DataFrame]", world: Any, seed: int, truth: Mapping[str, Any], *, force: bool
) -> dict[str, Any]:
    """Write the tables, and the truth beside the first, and return what the truth file holds."""
    from ..adapters.tables.writing import table_file
    from ..core.records import plain, version

    out = next(iter(tables))
    head = {"schema_version": SCHEMA_VERSION, "version": version(), "seed": seed, "simulated": True}
    record: dict[str, Any] = plain(head | {"file": str(out), "world": asdict(world), "truth": truth})
    files = {path: table_file(frame, path) for path, frame in tables.items()}
    save(files | {truth_path(out): to_json(record, indent=None)}, force=force)
    return record
