"""The files that go into a paper: figures as PDF and PNG, tables as CSV and LaTeX, and a paragraph on the methods."""

from __future__ import annotations

import io
import warnings
from typing import TYPE_CHECKING

from ..core.wording import count, money, number
from .document import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..studies.plan.result import StudyPlan
    from ..studies.validate.result import Validation

Files = dict[str, str | bytes]

_METHODS_FILES = ("methods.txt", "references.bib")
#: Every file that a plan or a validation may write, so that none is replaced unasked.
PLAN_FILES = (
    *(f"{table}.{ending}" for table in ("plan", "curves", "designs") for ending in ("csv", "tex")),
    "curves.pdf",
    "curves.png",
    *_METHODS_FILES,
)
VALIDATION_FILES = ("cells.csv", "cells.tex", "checks.pdf", "checks.png", "curves.pdf", "curves.png", *_METHODS_FILES)

_DOTS_PER_INCH = 300
_CURVE_ROWS = 10
#: How LaTeX writes each character that would otherwise be a command, or come out as another one.
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"\,$\pm$\,", "\n": " "}
)


def plan_files(plan: StudyPlan) -> Files:
    """Return a study plan's files, by name."""
    import pandas as pd

    from ..studies.plan.result import ReaderPlan
    from .methods_text import plan_methods
    from .plan import designs_table
    from .plan_figures import curves_figure

    answer = ("kind", "solved_for", "n", "effect", "gain", "power", "power_se", "calls", "cost")
    frame = pd.DataFrame([{name: getattr(plan, name) for name in answer if hasattr(plan, name)}])
    files = _table_files("plan", frame, _answer_table(plan))
    if isinstance(plan, ReaderPlan) and len(plan.designs) > 1:
        designs = pd.concat([design.to_frame() for design in plan.designs])
        files |= _table_files("designs", designs, designs_table(plan))
    if plan.curves:
        files |= _table_files("curves", plan.to_frame(), _curves_table(plan))
        files |= _figure_files("curves", curves_figure(plan))
    return files | dict(zip(_METHODS_FILES, plan_methods(plan), strict=True))


def validation_files(result: Validation) -> Files:
    """Return a validation's files, by name."""
    from .methods_text import validation_methods
    from .validate import all_cells_table
    from .validate_figures import pictures

    files = _table_files("cells", result.to_frame(), all_cells_table(result))
    for name, picture in pictures(result).items():
        files |= _figure_files(name, picture.draw())
    return files | dict(zip(_METHODS_FILES, validation_methods(result), strict=True))


def _answer_table(plan: StudyPlan) -> Table:
    gain = getattr(plan, "gain", None)
    rows = {
        "Queries" if plan.kind == "readers" else "Examples": None if plan.n is None else count(plan.n),
        "Effect": None if plan.effect is None else number(plan.effect),
        "Best gain": None if gain is None else number(gain),
        "Power": None if plan.power is None else f"{plan.power:.0%}",
        "Calls": None if plan.calls is None else count(plan.calls),
        "Cost": None if plan.cost is None else money(plan.cost),
    }
    return Table([(name, value) for name, value in rows.items() if value is not None], ("Quantity", "Planned"))


def _curves_table(plan: StudyPlan) -> Table:
    """Return the simulated points of each curve, or a few of its values if it has a closed form."""
    rows = []
    for curve in plan.curves:
        every = max(len(curve.x) // _CURVE_ROWS, 1)
        for x, value, se in curve.points or list(zip(curve.x, curve.value, curve.se, strict=True))[::every]:
            place = f"{count(x) if x >= 10 else number(x)} {curve.axis}"
            rows.append((curve.label, curve.measure, place, f"{value:.3f}±{se:.3f}" if se else f"{value:.3f}"))
    return Table(rows, ("Curve", "Measure", "At", "Value"))


def _table_files(name: str, frame: pd.DataFrame, table: Table) -> Files:
    """Return the `frame` of numbers as CSV, and the rounded `table` as LaTeX that needs the package booktabs."""
    from ..core.table_files import to_csv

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


def _figure_files(name: str, figure: Figure) -> Files:
    """Return the figure in both formats. The PDF has no date, so that a rerun gives the same file."""
    import matplotlib

    files: Files = {}
    for ending, metadata in (("pdf", {"CreationDate": None}), ("png", {})):
        buffer = io.BytesIO()
        with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():  # journals refuse Type 3 fonts
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(buffer, format=ending, dpi=_DOTS_PER_INCH, metadata=metadata)
        files[f"{name}.{ending}"] = buffer.getvalue()
    return files
