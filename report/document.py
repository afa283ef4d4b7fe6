"""A report's content, written once and shown in a terminal, as a page or in a notebook.

A table or a picture with a `name` also goes into the files for a paper, as NAME.tex or NAME.pdf. A name is made of
small letters, digits and hyphens.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Fact:
    """A number that supports a verdict, with the words that say what it is."""

    label: str
    value: str


@dataclass(frozen=True)
class Callout:
    """A verdict: one sentence, then any `doubts` that could reverse it, any `facts`, and its `details`."""

    summary: str
    details: Sequence[str] = ()
    doubts: Sequence[str] = ()
    facts: Sequence[Fact] = ()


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
    """A command to copy, which is never wrapped, after the sentence that gives its `purpose`."""

    purpose: str
    text: str


@dataclass(frozen=True)
class TextTable:
    """Rows of cells, or with no `header` a list of labelled values. On a page, a cell's later lines are set small.

    The `caption` is for a paper. So are the unrounded `numbers`, which are written as NAME.csv.
    """

    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    page_only: bool = False
    name: str | None = None
    caption: str = ""
    numbers: pd.DataFrame | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Bar:
    """A row of a sketch: some cells, and then a bar of this `length` with its `label`."""

    cells: Sequence[str]
    length: float
    label: str
    stressed: bool = False


@dataclass(frozen=True)
class Sketch:
    """A bar chart in characters. The `header` names the bars' cells, and then what their length measures."""

    header: Sequence[str]
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Picture:
    """A figure, which is drawn only when a page is written. A terminal shows its `sketch`, if it has one."""

    draw: Callable[[], Figure]
    caption: str
    sketch: Sketch | None = None
    name: str | None = None

    @cached_property
    def figure(self) -> Figure:
        """The figure, drawn and laid out once for the page and the files beside it."""
        figure = self.draw()
        if (layout := figure.get_layout_engine()) is not None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph .* missing")  # each format finds its own fonts
                layout.execute(figure)
            figure.set_layout_engine(None)
        return figure


@dataclass(frozen=True)
class Stop:
    """A position of a slider: its `level`, its plan, and its `place` in the units of the picture's first axes."""

    level: str
    plan: str
    outcome: str
    standing: str
    place: tuple[float, float]


@dataclass(frozen=True)
class Slider:
    """A control that moves a ring along a picture. It begins at the stop with the index `start`."""

    label: str
    stops: Sequence[Stop]
    start: int


@dataclass(frozen=True)
class FirstScreen:
    """All that a reader needs in order to act."""

    callout: Callout
    picture: Picture | None = None
    command: Command | None = None
    slider: Slider | None = None


@dataclass(frozen=True)
class FoldedSection:
    """Evidence that is folded on a page, and that a terminal shows only under `--details`."""

    heading: Heading
    blocks: Sequence[Block]


Exhibit = Picture | TextTable
Block = Callout | Command | FirstScreen | Heading | Note | Picture | FoldedSection | TextTable
