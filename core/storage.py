"""Writing files whole or not at all, and checking what is read back."""

import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]
EARLIER = "earlier"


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
def _staged(target: Path) -> Iterator[Path]:
    """A hidden name beside the target."""
    partial = target.with_name(f".{target.name[:80]}.{uuid.uuid4().hex[:8]}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    """Some file systems report a full disk only when told to sync."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A file beside the target that takes its name only if the block ends well, so none is left half-written."""
    with _staged(target) as partial:
        with _durable(partial) as file:
            yield file
        partial.replace(target)


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Other runs wait. The system lets go of the lock if this one is killed. Windows has no lock on a folder."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # nor have some network file systems
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _set_aside(old: list[Path], folder: Path) -> Path:
    aside = next(path for number in count(1) if not (path := folder / EARLIER / str(number)).exists())
    for path in old:
        kept = aside / (path.relative_to(folder) if path.is_relative_to(folder) else path.name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, kept)
    return aside


def write_together(files: Mapping[Path, str | bytes | None], *, force: bool) -> Path | None:
    """All are written out before any takes its name, so a full disk changes nothing. None removes a file.

    Without `force`, files that would change move to a numbered folder in `earlier`, which is returned.
    """
    wanted = {path: each.encode(errors="replace") if isinstance(each, str) else each for path, each in files.items()}
    path, aside, staged = next(iter(files)), None, {}
    folder = path.parent
    try:
        with ExitStack() as stack:
            for path, content in wanted.items():
                if content is not None:
                    staged[path] = stack.enter_context(_staged(path))
                    with _durable(staged[path]) as file:
                        file.write(content)
            with alone_in(folder):
                old = [each for each in wanted if each.is_file()]
                if not force and any(each.read_bytes() != wanted[each] for each in old):
                    aside = _set_aside(old, folder)
                for path in wanted.keys() - staged.keys():
                    path.unlink(missing_ok=True)
                for path, partial in staged.items():
                    partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Nothing already stored is lost. Free some space or choose "
            "another place, and run it again."
        ) from error
    return aside


def write_whole(path: PathLike, content: str | bytes) -> None:
    write_together({Path(path): content}, force=True)


@contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    try:
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name the files in it, for example {Path(path) / '*.csv'}.")
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_bytes(path: PathLike) -> bytes:
    with opened(path) as file:
        return file.read()


def to_json(content: Mapping[str, Any], *, indent: int | None = 2) -> str:
    return json.dumps(content, indent=indent, allow_nan=False) + "\n"


def check_version(found: object, newest: int, path: PathLike) -> None:
    """Refuse a stored file whose `schema_version` this release cannot read."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} has no valid schema_version. This release writes version {newest}.")
    if found > newest:
        raise InputError(f"{path} has schema_version {found}, and this release reads up to {newest}. Upgrade snrfloor.")
