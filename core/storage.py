"""Writing files whole or not at all, and checking what is read back."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]


def check_free(paths: Iterable[Path], *, force: bool) -> None:
    """Refuse before any work is done if a file cannot be written, or would replace one unasked."""
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file name.")
        if path.exists() and not force:
            raise InputError(f"{path} already exists. Choose another name, or pass --force to replace it.")
        parent = next(folder for folder in path.absolute().parents if folder.exists())
        if not parent.is_dir():
            raise InputError(f"Cannot write {path}: {parent} is a file, not a folder. Choose another place.")


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A file beside the target that takes its name only if the block ends well, so none is left half-written."""
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: PathLike, content: str | bytes) -> None:
    target = Path(path)
    try:
        with replacing(target) as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Choose another place.") from error


def read_bytes(path: PathLike) -> bytes:
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, for example {Path(path) / '*.csv'}.")
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def to_json(content: Mapping[str, Any], *, indent: int | None = 2) -> str:
    return json.dumps(content, indent=indent, allow_nan=False) + "\n"


def check_version(found: object, newest: int, path: PathLike) -> None:
    """Refuse a stored file whose `schema_version` this release cannot read."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} has no valid schema_version. This release writes version {newest}.")
    if found > newest:
        raise InputError(f"{path} has schema_version {found}, and this release reads up to {newest}. Upgrade snrfloor.")
