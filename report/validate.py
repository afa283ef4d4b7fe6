"""The report of a validation, and of a sweep, which is a validation that a config describes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.wording import joined
from ..studies.validate.result import Cell, Validation
from .document import Bar, Block, Callout, Command, Exhibit, FirstScreen, Heading, Picture, Sketch, TextTable
from .figures import FIRST_SIZE
from .invocation import FROM_PYTHON, Invocation
from .register import Report
from .validate_figures import (
    CHECKS_CAPTION,
    COLUMNS,
    GAINS,
    CheckPanel,
    any_has,
    cell_label,
    checks_figure,
    checks_of,
    figure_text,
    panels_figure,
    pictures,
)
from .verdict import doubts, verdict_report

if TYPE_CHECKING:
    from ..studies.run.entry import SweepSize

#: The most cells in the first screen's picture.
_MOST_SHOWN = 6
#: Where no promise is broken, the picture shows the first of these figures that there is.
_PREFERRED = ("coverage", "false_alarms", "bias", "power")
#: This many times the trials would show a fault of about half the size.
_MORE_TRIALS = 4


def validation_screen(result: Validation, invocation: Invocation) -> FirstScreen:
    """Return the first screen."""
    lines = [*_findings(result), "Every figure is simulated, and ± is its Monte Carlo standard error."]
    callout = Callout(_advice(result), lines, doubts(result.cautions))
    return FirstScreen(callout, _picture(result), _next_command(result, invocation))


def _methods(result: Validation, *, passed: bool | None) -> list[str]:
    return [each.method for each in result.methods if each.passed is passed]


def _advice(result: Validation) -> str:
    sentences = []
    if failed := _methods(result, passed=False):
        sentences.append(f"Do not rely on {joined(failed, 'or')} for data like these: a check failed.")
    if passed := _methods(result, passed=True):
        sentences.append(f"You can use {joined(passed)} on data like these: no check found a fault.")
    if unjudged := _methods(result, passed=None):
        sentences.append(f"Add a world with nothing to find, since these cannot judge {joined(unjudged, 'or')}.")
    return " ".join(sentences)


def _findings(result: Validation) -> list[str]:
    """Return the verdict on the only method. Of several, there is room for only the first that failed."""
    if len(result.methods) == 1:
        return [result.methods[0].summary]
    lines = [each.summary for each in result.methods if each.passed is False][:1]
    if _methods(result, passed=True):
        lines.append("A pass can miss a small fault. The evidence says how small, for each method.")
    return lines


def _next_command(result: Validation, invocation: Invocation) -> Command | None:
    if _methods(result, passed=False):
        return invocation.again("Mend what failed, and run the same command.")
    if not result.passed:
        return None
    trials = _MORE_TRIALS * max(cell.trials for cell in result.cells)
    return invocation.again("To look for smaller faults, run more trials.", trials=trials)


def _leading_check(result: Validation) -> CheckPanel | None:
    """Return the check that says most: one that is broken, if any is."""
    checks = sorted(checks_of(result), key=lambda check: _PREFERRED.index(check.figure))
    broken = [check for check in checks if any(check.promise in cell.broken for cell in result.cells)]
    return next(iter(broken or checks), None)


def _picture(result: Validation) -> Picture | None:
    check = _leading_check(result)
    if check is None:
        return None
    measured = [cell for cell in result.cells if getattr(cell, check.figure) is not None]
    cells = sorted(measured, key=lambda cell: check.promise not in cell.broken)[:_MOST_SHOWN]
    bars = []
    for cell in cells:
        found = getattr(cell, check.figure)
        is_broken = check.promise in cell.broken
        label = figure_text(check.figure, found) + (" (FAIL)" if is_broken else "")
        bars.append(Bar((cell_label(result, cell),), abs(found.value), label, is_broken))

    heading = "World"
    caption = CHECKS_CAPTION
    if len(cells) < len(measured):
        heading = f"{len(cells)} of {len(measured)} results"
        caption += f" These are {heading}, with any failures first."
    sketch = Sketch((heading, COLUMNS[check.figure]), bars)
    return Picture(lambda: panels_figure(result, cells, [check], width=FIRST_SIZE[0]), caption, sketch)


def validation_blocks(result: Validation, invocation: Invocation = FROM_PYTHON) -> Iterator[Block]:
    """Yield the whole report."""
    return verdict_report(
        validation_screen(result, invocation),
        reasons=[judgement.summary for judgement in result.methods],
        warnings=result.warnings,
        evidence=_evidence(result),
        provenance=result.provenance,
    )


def _evidence(result: Validation) -> Iterator[Block]:
    for judgement in result.methods:
        yield Heading(f"How does {judgement.method} do in each world?")
        yield from _method_tables([cell for cell in result.cells if cell.method == judgement.method])
    if checks_of(result):
        yield Heading("How do all the checks look?", page_only=True)
        yield from pictures(result).values()


def _method_tables(cells: Sequence[Cell]) -> Iterator[TextTable]:
    yield _cells_table(cells, [name for name in COLUMNS if name not in GAINS and any_has(cells, name)])
    if any(any_has(cells, name) for name in GAINS):
        yield _cells_table(cells, GAINS)


def _cells_table(cells: Sequence[Cell], names: Sequence[str]) -> TextTable:
    rows = []
    for cell in cells:
        label = f"{cell.world} (FAIL)" if cell.broken else cell.world
        rows.append((label, *(figure_text(name, getattr(cell, name)) for name in names)))
    return TextTable(rows, ("World", *(COLUMNS[name] for name in names)))


def all_cells_table(result: Validation) -> TextTable:
    """Return a row for each method and world, with every figure that any of them has."""
    names = [name for name in COLUMNS if any_has(result.cells, name)]
    table = _cells_table(result.cells, names)
    return TextTable(
        [(cell.method, *row) for cell, row in zip(result.cells, table.rows, strict=True)], ("Method", *table.header)
    )


def _exhibits(result: Validation) -> Iterator[Exhibit]:
    """Yield the table and the figures for a paper."""
    caption = "Each method in each world, with Monte Carlo standard errors."
    yield replace(all_cells_table(result), name="cells", caption=caption, numbers=result.to_frame())
    yield from (replace(picture, name=name) for name, picture in pictures(result).items())


REPORT = Report("Validation on simulated worlds", validation_blocks, checks_figure, exhibits=_exhibits)
SWEEP_REPORT = replace(REPORT, title="Sweep over simulated worlds")
DRY_RUN_REPORT: "Report[SweepSize]" = Report(SWEEP_REPORT.title, lambda size, _: [Callout(f"Dry run. {size.summary}")])
