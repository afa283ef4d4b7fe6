"""A file's bytes, from a path or from standard input, gzipped or not; and its text."""

import codecs
import gzip
import io
import sys
import zlib
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.storage import PathLike, opened

STDIN = "-"
_CHUNK = 1 << 24


def _all_of(file: IO[bytes] | gzip.GzipFile, name: PathLike) -> bytes:
    held = io.BytesIO()
    while held.write(file.read(_CHUNK)):
        check_limit("bytes", held.tell(), f"{name} holds {held.tell():,} bytes or more", "Keep only what is needed")
    return held.getvalue()


@lru_cache(maxsize=1)
def _piped(stream: Any) -> bytes:
    """Kept, since a command may look at its input twice."""
    if stream is None or stream.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file in place of -.")
    return _all_of(stream.buffer, "Standard input")


def shown_as(path: PathLike) -> str:
    return "standard input" if str(path) == STDIN else str(path)


def stored(path: PathLike) -> bytes:
    if str(path) == STDIN:
        return _piped(sys.stdin)
    with opened(path) as file:
        size = Path(path).stat().st_size
        check_limit("bytes", size, f"{path} holds {size:,} bytes", "Keep only what is needed")
        return _all_of(file, path)


def unpacked(content: bytes, name: PathLike) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _all_of(gzip.GzipFile(fileobj=io.BytesIO(content)), name)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or write it again.") from error


def wide_encoding(start: bytes) -> str | None:
    """The kind of UTF-16 that a file's first two bytes show, if any."""
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    return None if b"\0" not in start else "utf-16-be" if start[0] == 0 else "utf-16-le"


def decode(content: bytes, name: PathLike, encoding: str | None = None) -> str:
    """With every line ending as a line feed."""
    known = encoding or wide_encoding(content[:2])
    for tried in [known] if known else ["utf-8-sig", "cp1252"]:
        try:
            text = content.decode(tried)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.rstrip("\x1a").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8 CSV, or as Parquet.")
