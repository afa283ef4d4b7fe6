"""Reports in a terminal. Every string goes in as plain text, so nothing in users' data is read as markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table as Grid
from rich.text import Text

from ..core.wording import printable
from .document import Block, Callout, Command, FirstScreen, FoldedSection, Heading, Note, Sketch, TextTable

_WIDTH = 110
#: A sketch's longest bar takes this share of the terminal's width, unless its words leave less room.
_BAR_SHARE = 0.22
_LEAST_BAR_WIDTH = 6


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def show(blocks: Sequence[Block], *, details: bool = False) -> None:
    """Print the blocks that are not for the page only. Folded sections are printed only with `details`."""
    console = Console(highlight=False)
    console.width = min(console.width, _WIDTH) if console.is_terminal else _WIDTH
    shown = [block for block in blocks if details or not isinstance(block, FoldedSection)]
    with console:  # one write, which a reader such as `head` takes whole
        for block in shown:
            _show_block(block, console)
        if len(shown) < len(blocks):
            console.print(_text("Add --details to see the evidence.", "dim"))


def _show_block(block: Block, console: Console) -> None:
    match block:
        case FirstScreen(callout, picture, command):
            _show_block(callout, console)
            if picture is not None and picture.sketch is not None:
                console.print(Padding(_chart(picture.sketch, console), (0, 0, 1, 1), expand=False))
            if command is not None:
                _show_block(command, console)
        case FoldedSection(heading, content):
            for each in (heading, *content):
                _show_block(each, console)
        case Callout():
            console.print(_box(block))
        case Command(purpose, text):
            console.print(_text(f"Next: {purpose}"))
            console.print(_text(f"  {text}", "bold"), soft_wrap=True)
        case Heading(text, page_only=False):
            console.print(Text("\n") + _text(text, "bold cyan"))
        case Note(text, warning, page_only=False):
            console.print(_text(f"Warning: {text}", "yellow") if warning else _text(text))
        case TextTable(rows, header, page_only=False) if rows:
            grid = Grid(box=box.SIMPLE_HEAD if header else None, show_header=bool(header), show_edge=False)
            for name in header or [""] * len(rows[0]):
                grid.add_column(_text(name), overflow="fold")
            for row in rows:
                grid.add_row(*map(_text, row))
            console.print(grid)


def _box(callout: Callout) -> Panel:
    lines: list[RenderableType] = [_text(callout.summary, "bold")]
    lines += [_text(f"In doubt: {doubt}", "bold yellow") for doubt in callout.doubts]
    if callout.facts:
        facts = Grid.grid(padding=(0, 3))
        facts.add_column(overflow="fold")
        facts.add_column(overflow="fold")
        for fact in callout.facts:
            facts.add_row(_text(fact.label), _text(fact.value, "bold"))
        lines.append(Padding(facts, (1, 2)))
    lines += map(_text, callout.details)
    return Panel(Group(*lines), border_style="yellow" if callout.doubts else "cyan")


def _chart(sketch: Sketch, console: Console) -> Grid:
    grid = Grid(box=None, header_style="dim")
    for name in sketch.header:
        grid.add_column(_text(name), overflow="fold")
    mark = "#" if console.options.ascii_only else "\N{BLACK SQUARE}"
    longest = max(bar.length for bar in sketch.bars)
    width = _bar_width(sketch, console.width)
    for bar in sketch.bars:
        marks = round(width * bar.length / longest) if bar.length > 0 else 0
        cells = [*bar.cells, f"{mark * marks} {bar.label}".lstrip()]
        grid.add_row(*map(_text, cells), style="bold cyan" if bar.stressed else "")
    return grid


def _bar_width(sketch: Sketch, terminal_width: int) -> float:
    """Return how many characters the longest bar takes."""
    rows = [(*sketch.header[:-1], ""), *((*bar.cells, bar.label) for bar in sketch.bars)]
    padding = 3  # at most, for each column
    words = sum(max(map(len, column)) + padding for column in zip(*rows, strict=True))
    return max(_LEAST_BAR_WIDTH, min(_BAR_SHARE * terminal_width, terminal_width - words))
