"""Progress on standard error: a bar on a terminal, occasional lines in a log, nothing by default."""

import sys
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 2.0


@dataclass
class _Display:
    """Whether a loop is being shown, how often each label has been, and when the last line was printed."""

    busy: bool = False
    passes: Counter[str] = field(default_factory=Counter)
    last_line: float = field(default_factory=time.monotonic)


_display: ContextVar[_Display | None] = ContextVar("progress", default=None)


@contextmanager
def showing(enabled: bool = True) -> Iterator[None]:
    """Show the progress of every `track` inside the block."""
    token = _display.set(_display.get() or (_Display() if enabled else None))
    try:
        yield
    finally:
        _display.reset(token)


def track(steps: Sequence[T], label: str) -> Generator[T, None, None]:
    """Yield each step. Of nested loops only the outermost is shown, and a label that comes again is numbered."""
    display = _display.get()
    if display is None or display.busy or len(steps) < 2:
        yield from steps
        return
    display.passes[label] += 1
    if display.passes[label] > 1:
        label = f"{label}, pass {display.passes[label]}"
    display.busy = True
    try:
        yield from _with_bar(steps, label) if sys.stderr.isatty() else _with_lines(steps, label, display)
    finally:
        display.busy = False


def say(line: str) -> None:
    """Print a line of progress, if that is shown."""
    if _display.get() is not None:
        print(line, file=sys.stderr, flush=True)


def _with_bar(steps: Sequence[T], label: str) -> Iterator[T]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import track as bar

    yield from bar(steps, escape(label), console=Console(stderr=True), transient=True)


def _with_lines(steps: Sequence[T], label: str, display: _Display) -> Iterator[T]:
    start = time.monotonic()
    for done, step in enumerate(steps, start=1):
        yield step
        now = time.monotonic()
        if now - display.last_line > _SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - start) / done * (len(steps) - done)))
            print(f"{label}: {done}/{len(steps)}, {left} left", file=sys.stderr, flush=True)
            display.last_line = now
