"""A report's content, written once and shown either in a terminal or as a page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Callout:
    """A verdict: one sentence, then any `doubts` that could reverse it, then its details."""

    summary: str
    details: Sequence[str] = ()
    doubts: Sequence[str] = ()


@dataclass(frozen=True)
class Heading:
    """The title of a section. `page_only` keeps it out of the terminal."""

    text: str
    page_only: bool = False


@dataclass(frozen=True)
class Note:
    """A line of explanation. `page_only` keeps it out of the terminal."""

    text: str
    warning: bool = False
    page_only: bool = False


@dataclass(frozen=True)
class Command:
    """A command to copy, which is never wrapped."""

    text: str


@dataclass(frozen=True)
class Table:
    """Rows of cells, or with no `header` a list of labelled values. On a page, a cell's later lines are set small."""

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    page_only: bool = False


@dataclass(frozen=True)
class Picture:
    """A figure, which is drawn only when a page is written."""

    draw: Callable[[], Figure]
    caption: str


Block = Callout | Command | Heading | Note | Table | Picture
