"""Refusing a file that is over the byte or the row limit, without holding it in memory."""

from collections.abc import Iterable

import numpy as np

from ...core.limits import check_limit
from ...core.storage import PathLike

#: Parquet, a workbook and indented JSON start like this. Their line feeds end no rows.
_NOT_IN_LINES = (b"PAR1", b"PK", b"[", b"{\n", b"{\r")
#: So many lines may be titles and notes. The exact count of rows is checked once they are read.
_SPARE_LINES = 1000
_QUOTE = ord('"')
_LINE_FEED = ord("\n")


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
