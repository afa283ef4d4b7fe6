"""Text and tables as LaTeX. A table needs only the package booktabs, and no name in it can become a command."""

import re
from collections.abc import Sequence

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


def escaped(text: str) -> str:
    """Return the text, on one line, as LaTeX that prints it as it is."""
    line = printable(re.sub(r"[\t\n\r]+", " ", text))
    line = re.sub(r"\s?±\s?", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}", _MINUS.sub("\N{MINUS SIGN}", line))
    return re.sub(r"([-',])(?=\1)", r"\1\\/", line.translate(_ESCAPES))  # a pair of these is a ligature


def source_file(latex: str) -> str:
    """Return a file's content, which ends with a comment if it needs a font of its own."""
    return f"{latex}\n{_FONT_NOTE if _NOT_LATIN.search(latex) else ''}"


def tabular(table: TextTable) -> str:
    """Return the table. One that is wider than the text wraps and shrinks, if that makes it fit."""
    rows = [row for row in (table.header, *table.rows) if row]
    is_right = [place > 0 and _holds_figures(cells) for place, cells in enumerate(zip(*table.rows, strict=True))]
    wrapped = [[_breakable(cell) for cell in row] for row in rows]
    if (fit := _fit(list(zip(*wrapped, strict=True)))) is None:
        layout = "".join("r" if right else "l" for right in is_right)
        lines = [" & ".join(escaped(cell.replace("\n", "; ")) for cell in row) + r" \\" for row in rows]
    else:
        size, shares = fit
        gap = rf"@{{\hspace{{{_WRAPPED_GAP / _LINE:.3f}\linewidth}}}}"
        layout = "@{}" + gap.join(rf"p{{{share:.3f}\linewidth}}" for share in shares) + "@{}"
        starts = [size + (r"\raggedleft " if right else r"\raggedright ") for right in is_right]
        lines = [" & ".join(map(_paragraph, starts, row)) + r" \tabularnewline" for row in wrapped]
    if table.header:
        lines.insert(1, r"\midrule")
    return "\n".join([rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *lines, r"\bottomrule", r"\end{tabular}"])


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


def _fit(columns: Sequence[Sequence[str]]) -> tuple[str, list[float]] | None:
    """Return the size of type and each column's share of the line, or None if the table fits as it is or never.

    Each column gets room for its longest word, and what is left goes to those with the longest cells.
    """
    widest = [max(map(_ems, cells)) for cells in columns]
    least = [0.2 + max(_ems(word) for cell in cells for word in re.split("[ \n]", cell)) for cells in columns]
    if sum(widest) + _GAP * len(columns) <= _LINE:
        return None
    wanted = [max(most - fewest, 0.01) for most, fewest in zip(widest, least, strict=True)]
    room = _LINE - _WRAPPED_GAP * (len(columns) - 1)
    for size, scale in _SIZES.items():
        if (spare := room - scale * sum(least)) >= 0:
            extra = [spare * want**0.7 / sum(each**0.7 for each in wanted) for want in wanted]
            return size, [(scale * fewest + more) / _LINE - 0.001 for fewest, more in zip(least, extra, strict=True)]
    return None
