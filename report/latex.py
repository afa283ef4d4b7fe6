"""Text and tables as LaTeX. A table needs only the package booktabs, and no name in it can become a command."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from ..core.wording import printable
from .document import TextTable

#: How LaTeX writes each character that would otherwise be a command, or come out as another one or not at all.
_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", '"': r"\texttt{\char34}"}
    | {"`": r"\textasciigrave{}", "\N{NO-BREAK SPACE}": "~", "\N{MINUS SIGN}": "$-$", "±": r"$\pm$"}
    | {"≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$"}
)
_MINUS = re.compile(r"(?<![^\s(\[])-(?=[$.]?\d)")
#: Letters that pdfLaTeX has no font for, unless the document loads one.
_NOT_LATIN = re.compile("[^\0-\u017f\u2010-\u2027\u20ac]")
_FONT_NOTE = "% Some names are not in Latin letters. Use LuaLaTeX or XeLaTeX, with a font that has them.\n"
#: A cell of figures, such as "+0.12 [0.10, 0.14]", "$3.10" or "41%".
_FIGURES = re.compile(r"[-+$<]*\.?\d")
_INTERVAL = re.compile(r"[\[(][-+$]*[\d.]\S* (?:to )?[-+$]*[\d.]\S*[\])]")
_NARROW = " \N{NO-BREAK SPACE}.,:;'()[]-ijlft"
#: The width of a standard article's line, and the gap between wrapped columns and between unwrapped ones, in ems.
_LINE = 34.5
_WRAPPED_GAP = 0.8
_GAP = 1.2
#: The sizes that a wide table may be set in, each with the width of its letters.
_SIZES = {"": 1.0, r"\small ": 0.93, r"\footnotesize ": 0.85, r"\scriptsize ": 0.8}
#: A column with a longer cell than this holds sentences.
_LONGEST_FIGURE = 50
#: The lines of one tabular, which leave room on a standard page for its header and a caption.
_MOST_LINES = 34


def escaped(text: str) -> str:
    """Return the text, on one line, as LaTeX that prints it as it is."""
    line = printable(re.sub(r"[\t\n\r]+", " ", text))
    line = re.sub(r"\s?±\s?", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}", _MINUS.sub("\N{MINUS SIGN}", line))
    return re.sub(r"([-',])(?=\1)", r"\1\\/", line.translate(_ESCAPES))  # a pair of these is a ligature


def source_file(latex: str) -> str:
    """Return a file's content, which ends with a comment if it needs a font of its own."""
    return f"{latex}\n{_FONT_NOTE if _NOT_LATIN.search(latex) else ''}"


def tabular(table: TextTable) -> str:
    """Return the table. A wide one wraps and shrinks, and one that is still too wide or too long comes in parts."""
    return "\n\\par\\medskip\\noindent\n".join(part for each in _across(table) for part in _down(each))


def _columns(table: TextTable) -> list[tuple[str, ...]]:
    return list(zip(*([_breakable(cell) for cell in row] for row in (table.header, *table.rows) if row), strict=True))


def _across(table: TextTable) -> list[TextTable]:
    """Return the fewest tables that each fit the line. All repeat the first columns, which say what a row is."""
    width = len(table.rows[0])
    labels = 2 if width > 3 and not _holds_figures([row[1] for row in table.rows]) else 1

    def taking(places: Sequence[int]) -> TextTable:
        header, *rows = (
            [row[at] for at in (*range(labels), *places)] if row else () for row in (table.header, *table.rows)
        )
        return TextTable(rows, header)

    for parts in range(1, width - labels + 1):
        step = math.ceil((width - labels) / parts)
        found = [taking(range(start, min(start + step, width))) for start in range(labels, width, step)]
        if all(_is_narrow(columns) or _fit(columns) for columns in map(_columns, found)):
            return found
    return [table]


def _down(table: TextTable) -> Iterator[str]:
    """Yield the table as tabulars that are each shorter than a page, and that each have the header."""
    columns = _columns(table)
    rows = [row for row in (table.header, *table.rows) if row]
    is_right = [place > 0 and _holds_figures(cells) for place, cells in enumerate(zip(*table.rows, strict=True))]
    if _is_narrow(columns) or (fit := _fit(columns)) is None:
        layout = "".join("r" if right else "l" for right in is_right)
        lines = [" & ".join(escaped(cell.replace("\n", "; ")) for cell in row) + r" \\" for row in rows]
        heights = [1] * len(rows)
    else:
        size, shares = fit
        gap = rf"@{{\hspace{{{_WRAPPED_GAP / _LINE:.3f}\linewidth}}}}"
        layout = "@{}" + gap.join(rf"p{{{share:.3f}\linewidth}}" for share in shares) + "@{}"
        starts = [size + (r"\raggedleft " if right else r"\raggedright ") for right in is_right]
        wrapped = list(zip(*columns, strict=True))
        lines = [" & ".join(map(_paragraph, starts, row)) + r" \tabularnewline" for row in wrapped]
        heights = [max(map(_height, row, (share * _LINE / _SIZES[size] for share in shares))) for row in wrapped]
    top = [lines.pop(0), r"\midrule"] if table.header else []
    ends = accumulate(heights[bool(top) :])
    for _, part in groupby(zip(lines, ends, strict=True), lambda each: (each[1] - 1) // _MOST_LINES):
        body = [line for line, _ in part]
        yield "\n".join([rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *top, *body, r"\bottomrule", r"\end{tabular}"])


def _height(cell: str, ems: float) -> int:
    """Return about how many lines a cell takes in a column of this width."""
    count = 0
    for line in cell.split("\n"):
        used = math.inf
        for word in line.split(" "):
            used += _ems(f" {word}")
            if used > ems:
                count, used = count + 1, _ems(word)
    return count


def _holds_figures(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return (
        2 * sum(bool(_FIGURES.match(cell)) for cell in filled) >= len(filled)
        and max(map(len, cells)) <= _LONGEST_FIGURE
    )


def _breakable(cell: str) -> str:
    """Return the cell with ordinary spaces only where a line may break, which is not inside an interval."""
    cell = re.sub(" ?± ?", " ±\N{NO-BREAK SPACE}", cell)
    return _INTERVAL.sub(lambda found: _MINUS.sub("\N{MINUS SIGN}", found[0]).replace(" ", "\N{NO-BREAK SPACE}"), cell)


def _paragraph(start: str, cell: str) -> str:
    return start + r"\par ".join(escaped(line).replace(r"~$\pm$", r" $\pm$") for line in cell.split("\n"))


def _ems(text: str) -> float:
    """Return about how wide the text is set."""
    return sum(0.33 if char in _NARROW else 0.53 if char.islower() or char.isdigit() else 0.8 for char in text)


def _is_narrow(columns: Sequence[Sequence[str]]) -> bool:
    return sum(max(map(_ems, cells)) + _GAP for cells in columns) <= _LINE


def _fit(columns: Sequence[Sequence[str]]) -> tuple[str, list[float]] | None:
    """Return the size of type and each column's share of the line, or None if the table never fits.

    Each column gets room for its longest word, and what is left goes to those with the longest cells.
    """
    widest = [max(map(_ems, cells)) for cells in columns]
    least = [0.2 + max(_ems(word) for cell in cells for word in re.split("[ \n]", cell)) for cells in columns]
    wanted = [max(most - fewest, 0.01) for most, fewest in zip(widest, least, strict=True)]
    room = _LINE - _WRAPPED_GAP * (len(columns) - 1)
    for size, scale in _SIZES.items():
        if (spare := room - scale * sum(least)) >= 0:
            extra = [spare * want**0.7 / sum(each**0.7 for each in wanted) for want in wanted]
            return size, [(scale * fewest + more) / _LINE - 0.001 for fewest, more in zip(least, extra, strict=True)]
    return None
