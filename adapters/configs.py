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
from .tables.content import STDIN, decompressed, file_bytes
from .tables.text import decode

SCHEMA_VERSION = 1
#: Settings that belong to one provider, and so must not reach a reader at another address.
_PROVIDER_SETTINGS = ("key_env", "price_in", "price_out")
T = TypeVar("T")


def shipped() -> dict[str, Traversable]:
    """Return the configs that ship with the package, by name, in alphabetical order."""
    package, _, _ = __name__.partition(".")
    folder = resources.files(f"{package}.configs")
    files = {file.name.removesuffix(".toml"): file for file in folder.iterdir() if file.name.endswith(".toml")}
    return dict(sorted(files.items()))


def read_config(name: PathLike, kinds: Mapping[str, type[T]]) -> T:
    """Return the record that a config describes. Its one table is named for one of `kinds`, and holds the settings."""
    return config_of(name, *read_toml_table(name), kinds)


def config_of(name: PathLike, table: str, settings: dict[str, Any], kinds: Mapping[str, type[T]]) -> T:
    """Return the record for a config's one `table`. Messages call the config `name`."""
    try:
        check_choice("table", table, kinds)
        return build(kinds[table], _with_shared_reader_settings(settings))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def read_toml(name: PathLike) -> dict[str, Any]:
    """Return what a shipped config or a file holds, but for its `schema_version`, which is checked."""
    text = decode(_config_bytes(name), name)
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{name} is too deeply nested to be a config. Check that it is the right file.") from None
    except ValueError as error:
        raise InputError(f"{name} is not valid TOML: {error}. Correct that line.") from error
    if "schema_version" not in tables:
        raise InputError(f"{name} has no schema_version. Start it with the line: schema_version = {SCHEMA_VERSION}")
    check_version(tables.pop("schema_version"), SCHEMA_VERSION, name)
    return tables


def read_toml_table(name: PathLike) -> tuple[str, dict[str, Any]]:
    """Return the name and the content of the one table in a shipped config, or in the file at that path."""
    return one_table(read_toml(name), name)


def one_table(tables: dict[str, Any], name: PathLike) -> tuple[str, dict[str, Any]]:
    """Return the name and the content of the one table that a config has."""
    if len(tables) != 1 or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(
            f"{name}: It needs exactly one table, such as [rewards] or [sweep], and it has "
            f"{', '.join(tables) or 'none'}. Move every setting under that table, and check how each is spelt."
        )
    return tables.popitem()


def build(kind: type[T], settings: Mapping[str, Any]) -> T:
    """Return a dataclass made from TOML's values, refusing an unknown key or a value of another type."""
    _check_keys(kind, settings)
    try:
        # Strict checking takes a list for a tuple, and a dict for a dataclass, only from JSON.
        return pydantic.TypeAdapter(kind).validate_json(json.dumps(settings, default=str), strict=True)
    except pydantic.ValidationError as error:
        raise _first_problem(error) from None


def _config_bytes(name: PathLike) -> bytes:
    if name in shipped():
        return shipped()[str(name)].read_bytes()
    if name == STDIN or Path(name).suffix or Path(name).exists():
        return decompressed(file_bytes(name), name)
    raise unknown("preset or config", name, shipped())


def _check_keys(kind: Any, settings: Any) -> None:
    """Refuse an unknown key at any depth, naming the nearest valid one. Pydantic would pass over it."""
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


def _first_problem(error: pydantic.ValidationError) -> InputError:
    """Return pydantic's first complaint in our words. A record's own refusal is passed on as it is."""
    first = error.errors()[0]
    if own := first.get("ctx", {}).get("error"):
        return InputError(own)
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])  # count from one
    remedy = "Add it" if first["type"] == "missing" else "Correct it"
    return InputError(f"{place}: {first['msg']}. {remedy}.")


def _with_shared_reader_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Move what `every_reader` holds into each of `readers`. One with its own `base_url` takes no key or price."""
    shared = settings.get("every_reader")
    readers = settings.get("readers")
    if not (isinstance(shared, dict) and isinstance(readers, list)):
        return settings
    portable = {name: value for name, value in shared.items() if name not in _PROVIDER_SETTINGS}

    def completed(reader: Any) -> Any:
        if not isinstance(reader, dict):
            return reader  # `build` refuses it
        return (portable if "base_url" in reader else shared) | reader

    rest = {name: value for name, value in settings.items() if name != "every_reader"}
    return rest | {"readers": [completed(reader) for reader in readers]}
