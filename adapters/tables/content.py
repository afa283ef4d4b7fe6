"""A file's bytes, from a path or from standard input, gzipped or not."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, TextIO

import numpy as np

from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.storage import PathLike, opened

#: Parquet, a workbook and indented JSON start like this. Their line feeds end no rows.
_NOT_IN_LINES = (b"PAR1", b"PK", b"[", b"{\n", b"{\r")
#: So many lines may be titles and notes. The exact count of rows is checked once they are read.
_SPARE_LINES = 1000
_QUOTE = ord('"')
_LINE_FEED = ord("\n")
STDIN = "-"
STDIN_NAME = "standard input"
GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 22
_HELD_BYTES = 1 << 28


def display_name(path: PathLike) -> str:
    """Return what messages call the file."""
    return STDIN_NAME if str(path) == STDIN else str(path)


def file_bytes(path: PathLike) -> bytes:
    """Return the bytes of a file as it is stored, or those of standard input for "-"."""
    if str(path) == STDIN:
        return _piped_bytes(sys.stdin)
    with opened(path) as file:
        if not Path(path).is_file():  # a pipe can be read only once
            return _spooled(file, path)
        check_bytes(Path(path).stat().st_size, path)
        if file.read(len(GZIP_MAGIC)) != GZIP_MAGIC:
            check_size(_chunks(_rewound(file)), path)
        return _rewound(file).read()


def decompressed(content: bytes, name: PathLike) -> bytes:
    """Return what gzipped `content` unpacks to, and any other content as it is."""
    if not content.startswith(GZIP_MAGIC):
        return content
    try:
        check_size(_chunks(gzip.GzipFile(fileobj=io.BytesIO(content))), name)
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Download or write it again.") from error


@lru_cache(maxsize=1)
def _piped_bytes(stream: TextIO | None) -> bytes:
    """Return all that is piped in. It is cached, since a command may look at its input twice."""
    if stream is None or stream.isatty():
        raise InputError("Nothing is piped to standard input. Pipe a table in, or name a file in place of -.")
    return _spooled(stream.buffer, "Standard input")


def _spooled(pipe: IO[bytes], name: PathLike) -> bytes:
    """Return a pipe's bytes. Until they are known to be within the limits, most wait in a temporary file."""
    with SpooledTemporaryFile(_HELD_BYTES) as spool:

        def kept() -> Iterator[bytes]:
            for chunk in _chunks(pipe):
                spool.write(chunk)
                yield chunk

        check_size(kept(), name)
        return _rewound(spool).read()


def _chunks(file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk


def _rewound(file: IO[bytes]) -> IO[bytes]:
    file.seek(0)
    return file


def check_bytes(size: int, name: PathLike) -> None:
    """Refuse a file that is known to hold at least this many bytes, if that is over the limit."""
    check_limit("bytes", size, f"{name} holds {size:,} bytes or more", "Keep only what is needed")


def check_size(chunks: Iterable[bytes], name: PathLike) -> None:
    """Go through a table's bytes, and refuse as soon as they or its lines pass their limit."""
    size = 0
    rows = -_SPARE_LINES
    quotes = 0
    has_lines = True
    for chunk in chunks:
        if size == 0:
            has_lines = not chunk.lstrip().startswith(_NOT_IN_LINES)
        size += len(chunk)
        check_bytes(size, name)
        if has_lines:
            rows += _row_ends(chunk, quotes)
            quotes += chunk.count(b'"')
            check_limit("rows", rows, f"{name} has {rows:,} rows or more", "Take a random sample")


def _row_ends(chunk: bytes, quotes_before: int) -> int:
    """Count the line feeds that are outside quotes, and that do not end a blank line."""
    values = np.frombuffer(chunk, np.uint8)
    ends = np.flatnonzero(values == _LINE_FEED)
    quotes = quotes_before + np.searchsorted(np.flatnonzero(values == _QUOTE), ends)
    lengths = np.diff(ends, prepend=-1)
    blank = (lengths == 1) | ((lengths == 2) & (values[ends - 1] == ord("\r")))
    return int(np.sum((quotes % 2 == 0) & ~blank))
