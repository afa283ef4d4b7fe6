"""Progress on standard error: a bar on a terminal, occasional lines in a log, nothing by default."""

import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 2.0
_shown: ContextVar[bool] = ContextVar("progress_shown", default=False)
_busy: ContextVar[bool] = ContextVar("progress_busy", default=False)


@contextmanager
def showing(enabled: bool = True) -> Iterator[None]:
    """Show the progress of every `track` inside the block."""
    token = _shown.set(enabled or _shown.get())
    busy = _busy.get()
    try:
        yield
    finally:
        _busy.set(busy)  # an exception can leave a loop suspended
        _shown.reset(token)


def track(steps: Sequence[T], label: str) -> Generator[T, None, None]:
    """Yield each step. Of nested loops, only the outermost is shown."""
    if not _shown.get() or _busy.get():
        yield from steps
        return
    _busy.set(True)
    try:
        yield from _with_progress(steps, label)
    finally:
        _busy.set(False)


def say(line: str) -> None:
    """Print a line of progress, if that is shown."""
    if _shown.get():
        print(line, file=sys.stderr, flush=True)


def _with_progress(steps: Sequence[T], label: str) -> Iterator[T]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import track as bar

        yield from bar(steps, escape(label), console=Console(stderr=True), transient=True)
    else:
        last = time.monotonic()
        for done, step in enumerate(steps, start=1):
            yield step
            if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                print(f"{label}: {done}/{len(steps)}", file=sys.stderr, flush=True)
                last = time.monotonic()
