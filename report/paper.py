"""The files that go into a paper: figures as PDF and PNG, tables as CSV and LaTeX, and a paragraph on the methods."""

from __future__ import annotations

import io
import warnings
from typing import TYPE_CHECKING

from ..core.table_files import to_csv
from .document import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


_DOTS_PER_INCH = 300
#: How LaTeX writes each character that would otherwise be a command, or come out as another one.
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"\,$\pm$\,", "\n": " "}
)


def table_files(name: str, frame: pd.DataFrame, table: Table) -> dict[str, str | bytes]:
    """Return the `frame` of numbers as CSV, and the rounded `table` as LaTeX that needs the package booktabs."""
    header, *rows = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in (table.header, *table.rows))
    columns = "l" + "r" * (len(table.header) - 1)
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return {f"{name}.csv": to_csv(frame), f"{name}.tex": "\n".join(lines) + "\n"}


def figure_files(name: str, figure: Figure) -> dict[str, str | bytes]:
    """Return the figure in both formats. The PDF has no date, so that a rerun gives the same file."""
    import matplotlib

    files: dict[str, str | bytes] = {}
    for ending, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
        buffer = io.BytesIO()
        with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():  # journals refuse Type 3 fonts
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format=ending, dpi=_DOTS_PER_INCH, metadata=metadata)
        files[f"{name}.{ending}"] = buffer.getvalue()
    return files
