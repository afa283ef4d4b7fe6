"""Reports in a terminal. Every string goes in as plain text, so nothing in users' data is read as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.panel import Panel
from rich.table import Table as Grid
from rich.text import Text

from ..core.wording import printable
from .document import Block, Callout, Command, Heading, Note, Table

_WIDTH = 110


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def show(blocks: Iterable[Block]) -> None:
    """Print the blocks that are not for the page only."""
    console = Console(highlight=False)
    console.width = min(console.width, _WIDTH) if console.is_terminal else _WIDTH
    with console:  # one write, which a reader such as `head` takes whole
        for block in blocks:
            _show_block(block, console)


def _show_block(block: Block, console: Console) -> None:
    match block:
        case Callout(summary, details, doubts):
            doubted = [_text(f"In doubt: {doubt}", "bold yellow") for doubt in doubts]
            lines = Text("\n").join([_text(summary, "bold"), *doubted, *map(_text, details)])
            console.print(Panel(lines, border_style="yellow" if doubts else "cyan"))
        case Command(text):
            console.print(_text(f"  {text}", "bold"), soft_wrap=True)
        case Heading(text, page_only=False):
            console.print(Text("\n") + _text(text, "bold cyan"))
        case Note(text, warning, page_only=False):
            console.print(_text(f"Warning: {text}", "yellow") if warning else _text(text))
        case Table(rows, header, page_only=False):
            grid = Grid(box=box.SIMPLE_HEAD if header else None, show_header=bool(header), show_edge=False)
            for name in header or [""] * len(rows[0]):
                grid.add_column(_text(name), overflow="fold")
            for row in rows:
                grid.add_row(*map(_text, row))
            console.print(grid)
