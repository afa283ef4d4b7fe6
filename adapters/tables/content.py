"""A file's bytes, from a path or from standard input, gzipped or not."""

import gzip
import io
import sys
import zlib
from functools import lru_cache
from pathlib import Path
from typing import IO, TextIO

from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.storage import PathLike, opened

STDIN = "-"
STDIN_NAME = "standard input"
GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 24


def display_name(path: PathLike) -> str:
    """Return what messages call the file."""
    return STDIN_NAME if str(path) == STDIN else str(path)


def file_bytes(path: PathLike) -> bytes:
    """Return the bytes of a file as it is stored, or those of standard input for "-"."""
    if str(path) == STDIN:
        return _piped_bytes(sys.stdin)
    with opened(path) as file:
        size = Path(path).stat().st_size
        check_limit("bytes", size, f"{path} holds {size:,} bytes", "Keep only what is needed")
        return _read_within_limit(file, path)


def decompressed(content: bytes, name: PathLike) -> bytes:
    """Return what gzipped `content` unpacks to, and any other content as it is."""
    if not content.startswith(GZIP_MAGIC):
        return content
    try:
        return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or write it again.") from error


@lru_cache(maxsize=1)
def _piped_bytes(stream: TextIO | None) -> bytes:
    """Return all that is piped in. It is cached, since a command may look at its input twice."""
    if stream is None or stream.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file in place of -.")
    return _read_within_limit(stream.buffer, "Standard input")


def _read_within_limit(file: IO[bytes] | gzip.GzipFile, name: PathLike) -> bytes:
    """Read to the end, refusing as soon as the size limit is passed."""
    held = io.BytesIO()
    while chunk := file.read(_CHUNK_BYTES):
        held.write(chunk)
        check_limit("bytes", held.tell(), f"{name} holds {held.tell():,} bytes or more", "Keep only what is needed")
    return held.getvalue()
