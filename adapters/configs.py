"""Worlds and studies described in TOML: the shipped ones, and users' own files in the same form."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import pydantic

from ..core.errors import InputError, check_choice, unknown
from ..core.storage import PathLike, check_version
from .tables.content import STDIN, decode, stored, unpacked

SCHEMA_VERSION = 1
T = TypeVar("T")


def shipped() -> dict[str, Traversable]:
    folder = resources.files(f"{__name__.partition('.')[0]}.configs")
    return dict(sorted((file.name[:-5], file) for file in folder.iterdir() if file.name.endswith(".toml")))


def _check_keys(kind: Any, settings: Any) -> None:
    """At every depth. Pydantic would pass over a key that it does not know."""
    if isinstance(settings, list):
        for each in settings:
            _check_keys(kind, each)
    elif isinstance(settings, dict) and is_dataclass(kind):
        for key, value in settings.items():
            check_choice("setting", key, [field.name for field in fields(kind)])
            _check_keys(get_type_hints(kind)[key], value)
    elif isinstance(settings, dict):
        for part in get_args(kind):
            _check_keys(part, settings)


def build(kind: type[T], settings: Mapping[str, Any]) -> T:
    """A dataclass from TOML's values, with no key unknown and no value of another type."""
    _check_keys(kind, settings)
    try:
        return pydantic.TypeAdapter(kind).validate_json(json.dumps(settings, default=str), strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        remedy = "Add it" if first["type"] == "missing" else "Correct it"
        raise InputError(first.get("ctx", {}).get("error") or f"{place}: {first['msg']}. {remedy}.") from None


def read_table(name: PathLike) -> tuple[str, dict[str, Any]]:
    """The name and the content of the one table in a shipped config, or in the file at that path."""
    if name in shipped():
        content = shipped()[str(name)].read_bytes()
    elif name == STDIN or Path(name).suffix or Path(name).exists():
        content = unpacked(stored(name), name)
    else:
        raise unknown("preset or config", name, shipped())
    try:
        tables = tomllib.loads(decode(content, name))
    except InputError:
        raise
    except RecursionError:
        raise InputError(f"{name} is too deeply nested to be a config. Check that it is the right file.") from None
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML: {error}. Correct that line.") from error
    check_version(tables.pop("schema_version", None), SCHEMA_VERSION, name)
    if len(tables) != 1 or not isinstance(next(iter(tables.values())), dict):
        raise InputError(
            f"{name}: It needs exactly one table, such as [rewards] or [sweep], and it has "
            f"{', '.join(tables) or 'none'}. Move every setting under that table, and check how each is spelt."
        )
    return tables.popitem()


def _spread(settings: dict[str, Any]) -> dict[str, Any]:
    """`every_reader` holds settings for all of `readers`. One with its own `base_url` takes no key or price."""
    shared, readers = settings.get("every_reader"), settings.get("readers")
    if not (isinstance(shared, dict) and isinstance(readers, list)):
        return settings
    portable = {name: value for name, value in shared.items() if name not in ("key_env", "price_in", "price_out")}
    merged = [
        (portable if "base_url" in each else shared) | each if isinstance(each, dict) else each for each in readers
    ]
    return {name: value for name, value in settings.items() if name != "every_reader"} | {"readers": merged}


def read_config(name: PathLike, kinds: Mapping[str, type[T]]) -> T:
    """The config's one table is named for one of `kinds`, and holds its settings."""
    table, settings = read_table(name)
    try:
        check_choice("table", table, kinds)
        return build(kinds[table], _spread(settings))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
