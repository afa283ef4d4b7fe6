"""Writing files whole or not at all, and checking what is read back.

`serving/` uses this module with only NumPy installed, so other libraries are imported where they are needed.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

PathLike = str | os.PathLike[str]
EARLIER = "earlier"
_TRUTH_HEAD = 4096
#: What `cache_folder` raises where the user has no home to write to.
NO_CACHE = (OSError, RuntimeError)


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
def staged(target: Path) -> Iterator[Path]:
    """Yield an unused hidden name beside the target. Whatever still has that name afterwards is removed."""
    partial = target.with_name(f".{target.name[:80]}.{uuid.uuid4().hex[:8]}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _synced(path: Path) -> Iterator[BinaryIO]:
    """Open a file to write, and sync it at the end: some file systems report a full disk only then."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the target's name only if the block ends well, so that none is left half-written."""
    with staged(target) as partial:
        with _synced(partial) as file:
            yield file
        partial.replace(target)


@contextmanager
def writing_whole(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file to write, which replaces any that is there. If that fails, the old one stays."""
    with _refusing_unwritable(Path(path)), replacing(Path(path)) as file:
        yield file


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Write one file in that way."""
    with writing_whole(path) as file:
        file.write(_encoded(content))


def write_together(files: Mapping[Path, str | bytes | None], *, force: bool) -> Path | None:
    """Write the files, and remove those whose content is None. The first one's folder is locked meanwhile.

    All are written out before any takes its name, so a full disk changes nothing. Without `force`, old files that
    would change move to a numbered folder in `earlier`, which is returned.
    """
    contents = {path: _encoded(content) for path, content in files.items() if content is not None}
    folder = next(iter(files)).parent
    set_aside_in = None
    with ExitStack() as stack:
        partials = {}
        for path, content in contents.items():
            with _refusing_unwritable(path):
                partials[path] = stack.enter_context(staged(path))
                with _synced(partials[path]) as file:
                    file.write(content)
        with _refusing_unwritable(folder), alone_in(folder):
            old = [path for path in files if path.is_file()]
            if not force and any(path.read_bytes() != contents.get(path) for path in old):
                set_aside_in = _set_aside(old, folder)
            for path in files.keys() - contents.keys():
                path.unlink(missing_ok=True)
            for path, partial in partials.items():
                partial.replace(path)
    return set_aside_in


def _encoded(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


@contextmanager
def _refusing_unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Nothing already stored is lost. Free some space or choose "
            "another place, and run it again."
        ) from error


def _set_aside(old: list[Path], folder: Path) -> Path:
    """Move the `old` files to the first unused of earlier/1, earlier/2 and so on in `folder`, and return that."""
    numbered = (folder / EARLIER / str(number) for number in count(1))
    aside = next(each for each in numbered if not each.exists())
    for path in old:
        kept = aside / (path.relative_to(folder) if path.is_relative_to(folder) else path.name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, kept)
    return aside


def cache_folder() -> Path:
    """Return the user's own cache folder, which is made if need be. On Linux it is ~/.cache/snrfloor by default."""
    import platformdirs

    folder = platformdirs.user_cache_path("snrfloor", appauthor=False)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Make this user's other runs wait to enter `folder`. The system lets go of the lock if this run is killed.

    A lock's file is never removed, so it lies in the cache and not among the user's results. Folders share 256 such
    files, so do not lock one folder while holding another.
    """
    import filelock

    key = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:2]
    with ExitStack() as stack:
        with suppress(*NO_CACHE):  # results are still written, without a lock
            stack.enter_context(filelock.FileLock(cache_folder() / "locks" / f"{key}.lock"))
        yield


@contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file to read, refusing one that cannot be read with the reason."""
    try:
        if Path(path).is_dir():
            raise InputError(f"{path} is a folder. Name the files in it, for example {Path(path) / '*.csv'}.")
        with Path(path).open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_bytes(path: PathLike) -> bytes:
    """Return a file's bytes, refusing one that cannot be read with the reason."""
    with opened(path) as file:
        return file.read()


def truth_path(table: Path) -> Path:
    """Return where the truth of a simulated table is kept."""
    return table.with_suffix(".truth.json")


def is_simulated(table: PathLike, sha256: str) -> bool:
    """Return whether the truth file beside a table has this checksum, which `simulate` writes near its start."""
    try:
        with truth_path(Path(table)).open("rb") as file:
            return sha256.encode() in file.read(_TRUTH_HEAD)
    except (OSError, ValueError):
        return False


def to_json(content: Mapping[str, Any], *, indent: int | None = 2) -> str:
    """Return strict JSON, which has no NaN or infinity, ending in a line feed."""
    return json.dumps(content, indent=indent, allow_nan=False) + "\n"


def check_version(found: object, newest: int, path: PathLike) -> None:
    """Refuse a stored file whose `schema_version` this release cannot read."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} has no valid schema_version. This release writes version {newest}.")
    if found > newest:
        raise InputError(f"{path} has schema_version {found}, and this release reads up to {newest}. Upgrade snrfloor.")
