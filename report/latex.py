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
#: The characters that fit in a line of a standard article, and those that the gap between two columns takes.
_LINE = 70
_GAP = 2.5


def escaped(text: str) -> str:
    """Return the text, on one line, as LaTeX that prints it as it is."""
    line = printable(re.sub(r"[\t\n\r]+", " ", text))
    line = re.sub(r" ?± ?", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}", _MINUS.sub("\N{MINUS SIGN}", line))
    return re.sub(r"([-',])(?=\1)", r"\1{}", line.translate(_ESCAPES))  # a pair of these is a ligature


def source_file(latex: str) -> str:
    """Return a file's content, which ends with a comment if it needs a font of its own."""
    return f"{latex}\n{_FONT_NOTE if _NOT_LATIN.search(latex) else ''}"


def tabular(table: TextTable) -> str:
    """Return the table. Where it is wider than the text, its columns wrap if that makes it fit."""
    rows = [row for row in (table.header, *table.rows) if row]
    columns = list(zip(*rows, strict=True))
    is_right = [place > 0 and _holds_figures(cells) for place, cells in enumerate(zip(*table.rows, strict=True))]
    shares = _shares_of_line(columns)
    if shares is None:
        layout = "".join("r" if right else "l" for right in is_right)
        lines = [" & ".join(escaped(cell.replace("\n", "; ")) for cell in row) + r" \\" for row in rows]
    else:
        layout = "".join(rf"p{{\dimexpr{share:.3f}\linewidth-2\tabcolsep\relax}}" for share in shares)
        lines = [" & ".join(map(_paragraph, row, is_right)) + r" \tabularnewline" for row in rows]
    if table.header:
        lines.insert(1, r"\midrule")
    return "\n".join([rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *lines, r"\bottomrule", r"\end{tabular}"])


def _holds_figures(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(_FIGURES.match(cell)) for cell in filled) >= len(filled)


def _paragraph(cell: str, is_right: bool) -> str:
    lines = r"\par ".join(escaped(line) for line in cell.split("\n"))
    return rf"\raggedleft {lines}" if is_right else rf"\raggedright {lines}"


def _shares_of_line(columns: Sequence[Sequence[str]]) -> list[float] | None:
    """Return each column's share of the line, or None if the table fits unwrapped or cannot fit at all.

    Each column gets room for its longest word, and what is left goes to those with the longest cells.
    """
    widest = [_GAP + max(map(len, cells)) for cells in columns]
    least = [_GAP + max(len(word) for cell in cells for word in re.split("[ \n]", cell)) for cells in columns]
    spare = _LINE - sum(least)
    if sum(widest) <= _LINE or spare < 0:
        return None
    wanted = [(most - fewest) ** 0.5 for most, fewest in zip(widest, least, strict=True)]
    return [(fewest + spare * want / sum(wanted)) / _LINE - 0.001 for fewest, want in zip(least, wanted, strict=True)]
