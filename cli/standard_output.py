"""Standard output that is written in full, or fails in a way that no library hides."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


class OutputError(Exception):
    """Standard output did not take everything. It is no `OSError`, because Typer and Rich silence a closed pipe."""


class _WholeWrites(io.FileIO):
    """A file that goes on after a short write, whose remainder Python's unbuffered output would drop."""

    def write(self, content: Any, /) -> int:
        left = memoryview(content)
        try:
            while left:
                written = os.write(self.fileno(), left)
                left = left[written:]
        except OSError as error:
            raise OutputError(error.strerror) from None
        return len(content)


@contextmanager
def checked_output() -> Iterator[None]:
    """Raise `OutputError` unless everything that the block prints is written.

    Text that the output's encoding cannot hold is escaped. A terminal is written to as usual, and so is a stream
    that a calling program has put in the output's place.
    """
    usual = sys.stdout
    if usual is None:
        raise OutputError("it is closed")
    if isinstance(usual, io.TextIOWrapper):
        usual.reconfigure(errors="backslashreplace")
    is_replaced = sys.stdout is not sys.__stdout__
    if is_replaced or usual.isatty():
        yield
        return
    file = _WholeWrites(usual.fileno(), "w", closefd=False)
    checked = io.TextIOWrapper(file, encoding=usual.encoding, errors=usual.errors)
    try:
        with redirect_stdout(checked):
            yield
    finally:
        checked.flush()
