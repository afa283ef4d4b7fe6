"""Worlds described in TOML: the shipped presets, and users' own files in the same form."""

import json
import tomllib
from dataclasses import fields
from importlib import resources
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from ..core.errors import InputError, check_choice, unknown
from ..core.storage import PathLike, check_version, read_bytes
from .delimited import decode

SCHEMA_VERSION = 1
T = TypeVar("T")


def _shipped() -> dict[str, Any]:
    folder = resources.files(f"{__name__.partition('.')[0]}.configs")
    return {file.name[:-5]: file for file in folder.iterdir() if file.name.endswith(".toml")}


def read_world(name: PathLike, kinds: dict[str, type[T]]) -> T:
    """`name` is a preset or a path. Its one table, named for one of `kinds`, holds that world's settings."""
    shipped = _shipped()
    if name in shipped:
        content = shipped[str(name)].read_bytes()
    elif Path(name).suffix or Path(name).exists():
        content = read_bytes(name)
    else:
        raise unknown("preset", name, sorted(shipped))
    try:
        stored = tomllib.loads(decode(content, str(name)).replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}. Correct that line.") from error
    check_version(stored.pop("schema_version", None), SCHEMA_VERSION, name)
    try:
        for key in stored:
            check_choice("table", key, kinds)
        if len(stored) != 1 or not isinstance(settings := next(iter(stored.values())), dict):
            raise InputError(f"It needs exactly one table: {' or '.join(f'[{kind}]' for kind in kinds)}.")
        kind: Any = kinds[next(iter(stored))]
        for key in settings:
            check_choice("setting", key, [field.name for field in fields(kind)])
        world: T = pydantic.TypeAdapter(kind).validate_json(json.dumps(settings, default=str), strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        problem = first.get("ctx", {}).get("error") or f"{first['loc'][0]}: {first['msg']}."
        raise InputError(f"{name}: {problem}") from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return world
