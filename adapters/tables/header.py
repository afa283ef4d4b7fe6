"""Finding a table's header, which may stand under a title."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ...core.cells import normalised
from .table import Line

_HEADER_WITHIN_FIRST = 30
#: A row with one cell is taken for a title.
_FEWEST_CELLS = 2


@dataclass(frozen=True, kw_only=True)
class Header:
    """A row that may be the header.

    Attributes:
        line: its line or row number.
        names: its cells, without the empty ones at the end.
        expected: how many of the expected names it shows.
        filled: how many of its cells are not empty.
        full: whether it has as many filled cells as most rows do.
        title: the text of the rows above it.
    """

    line: int
    names: list[str]
    expected: int
    filled: int
    full: bool
    title: str = ""

    def rank(self) -> tuple[int, bool, int, int]:
        """Return a key by which the likeliest header is the greatest."""
        return self.expected, self.full, -self.line, self.filled


def find_header(rows: Iterable[Line], expected: Sequence[str]) -> Header | None:
    """Return the row that shows the most `expected` names, or None if there are no rows. None of `rows` is blank.

    With no name to go by, it is the first row that is as full as most.
    """
    first_rows = {line: [cell.strip() for cell in cells] for line, cells in islice(rows, _HEADER_WITHIN_FIRST)}
    if not first_rows:
        return None
    filled = {line: len(cells) - cells.count("") for line, cells in first_rows.items()}
    [(usual, _)] = Counter(filled.values()).most_common(1)
    if any(cells[0] == "" for cells in first_rows.values()):
        usual -= 1  # an index column has no name
    wanted = set(map(normalised, expected))
    candidates = [
        Header(
            line=line,
            names=_without_empty_end(cells),
            expected=len(wanted.intersection(map(normalised, cells))),
            filled=filled[line],
            full=filled[line] >= max(usual, _FEWEST_CELLS),
        )
        for line, cells in first_rows.items()
    ]
    header = max(candidates, key=Header.rank)
    above = (cell for line, cells in first_rows.items() if line < header.line for cell in cells if cell)
    return replace(header, title=" ".join(above))


def _without_empty_end(cells: list[str]) -> list[str]:
    last = max(at for at, cell in enumerate(cells) if cell)
    return cells[: last + 1]
