"""The report of a validation, and of a sweep, which is a validation that a config describes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.figure import Figure

from ..core.wording import count, joined
from ..studies.validate.result import WANTED_POWER, Cell, SimulatedWorld, Validation
from .document import Bar, Block, Callout, Command, Exhibit, FirstScreen, Heading, Note, Picture, Sketch, TextTable
from .figures import FIRST_SIZE
from .invocation import FROM_PYTHON, Invocation
from .register import Files, Report
from .validate_comparison import allowance, differences_table, ranking_tables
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
    shown_figure,
)
from .validate_phases import contour_table, phase_figure, phase_picture, setting_in_words, world_in_words
from .verdict import doubts, verdict_report

if TYPE_CHECKING:
    from ..studies.run.entry import SweepSize

#: The most cells in the first screen's picture.
_MOST_SHOWN = 6
#: Where no promise is broken, the picture shows the first of these figures that there is.
_PREFERRED = ("missed", "coverage", "false_alarms", "bias", "power", "regret")
#: This many times the trials would show a fault of about half the size.
_MORE_TRIALS = 4


def validation_screen(result: Validation, invocation: Invocation) -> FirstScreen:
    """Return the first screen."""
    sizes = sizes_in_words(result)
    basis = f"Every figure is simulated{sizes and f', on {sizes}'}, and ± is its Monte Carlo standard error."
    lines = [*result.standings, *_findings(result), basis]
    callout = Callout(_advice(result), lines, doubts(result.cautions))
    return FirstScreen(callout, _picture(result), _next_command(result, invocation))


def sizes_in_words(result: Validation) -> str:
    """Return the size of a data set, such as "400 examples" or "50 to 200 queries", or "" if none is known."""
    parts = []
    for unit in dict.fromkeys(world.unit for world in result.worlds):
        sizes = sorted(world.n for world in result.worlds if world.unit == unit and world.n is not None)
        if sizes:
            parts.append(f"{' to '.join(dict.fromkeys(map(count, (sizes[0], sizes[-1]))))} {unit}")
    return " or ".join(parts)


def _methods(result: Validation, *, passed: bool | None) -> list[str]:
    return [each.method for each in result.methods if each.passed is passed]


def _advice(result: Validation) -> str:
    sentences = []
    if failed := _methods(result, passed=False):
        sentences.append(f"Do not rely on {joined(failed, 'or')} for data like these: a check failed.")
    if passed := _methods(result, passed=True):
        sentences.append(f"You can use {joined(passed)} on data like these: no check found a fault.")
    routers = {cell.method for cell in result.cells if cell.regret and not cell.power}
    if unpromised := [name for name in _methods(result, passed=None) if name in routers]:
        sentences.append(f"Judge {joined(unpromised)} by regret: there is no promise to check.")
    if unjudged := [name for name in _methods(result, passed=None) if name not in routers]:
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
    measured = [cell for cell in result.cells if shown_figure(cell, check.figure) is not None]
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
    if result.diagrams:
        return phase_picture(result, sketch if any(cell.broken for cell in cells) else None)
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
    if result.ranks:
        yield Heading("Which method is best?")
        yield from ranking_tables(result)
        yield Note(f"A rank is 1, and one more for each method that is really better. {allowance(result)}")
    if result.comparisons:
        yield Heading("By how much do they differ?")
        yield differences_table(result)
    if result.diagrams:
        yield Heading(f"Where does each method reach {WANTED_POWER:.0%} power?")
        contour = contour_table(result)
        yield contour if contour.rows else Note("Nowhere inside this grid. Widen it.")
    for judgement in result.methods:
        yield Heading(f"How does {judgement.method} do in each world?")
        yield from _method_tables([cell for cell in result.cells if cell.method == judgement.method])
    if checks_of(result):
        yield Heading("How do all the checks look?", page_only=True)
        yield from (picture for name, picture in pictures(result).items() if name != "phases")
    yield Heading("What are the worlds?")
    yield _worlds_table(result.worlds)


def _worlds_table(worlds: Sequence[SimulatedWorld]) -> TextTable:
    """Return each world's size and its own settings, and then the settings that several worlds share."""
    shared = {
        name: value
        for name, value in worlds[0].settings.items()
        if len(worlds) > 1 and all(name in each.settings and each.settings[name] == value for each in worlds)
    }
    rows = [
        (
            world_in_words(each.world),
            "unknown" if each.n is None else f"{count(each.n)} {each.unit}",
            _listed({name: value for name, value in each.settings.items() if name not in shared}),
        )
        for each in worlds
    ]
    if _listed(shared):
        rows.append(("All", "", _listed(shared)))
    numbers = pd.DataFrame([{"world": each.world, each.unit: each.n, **each.settings} for each in worlds])
    caption = "The simulated worlds and their settings. Any that is not listed was left unset."
    return TextTable(rows, ("World", "Size", "Settings"), name="worlds", caption=caption, numbers=numbers)


def _listed(settings: Mapping[str, Any]) -> str:
    given = {name: value for name, value in settings.items() if value is not None and value != []}
    return ", ".join(f"{setting_in_words(name)} {written(value)}" for name, value in given.items())


def written(value: Any) -> str:
    """Return a setting's value as a table or a sentence gives it."""
    if isinstance(value, bool) or value is None:
        return {True: "on", False: "off", None: "the default"}[value]
    if isinstance(value, Mapping):
        return _listed(value)
    if isinstance(value, list):
        return f"({'; '.join(map(written, value))})"
    return f"{value:,}" if isinstance(value, int) else f"{value:g}" if isinstance(value, float) else str(value)


def _method_tables(cells: Sequence[Cell]) -> Iterator[TextTable]:
    names = [name for name in COLUMNS if any_has(cells, name)]
    gains = [name for name in names if name in GAINS] if any_has(cells, "bias") else []
    yield _cells_table(cells, [name for name in names if name not in gains])
    if gains:
        yield _cells_table(cells, gains)


def _cells_table(cells: Sequence[Cell], names: Sequence[str]) -> TextTable:
    rows = []
    for cell in cells:
        label = world_in_words(cell.world) + (" (FAIL)" if cell.broken else "")
        rows.append((label, *(figure_text(name, shown_figure(cell, name)) for name in names)))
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
    sizes = sizes_in_words(result)
    caption = f"Each method in each world, with Monte Carlo standard errors{sizes and f', on {sizes}'}."
    yield replace(all_cells_table(result), name="cells", caption=caption, numbers=result.to_frame())
    yield from (replace(picture, name=name) for name, picture in pictures(result).items())


def _main_figure(result: Validation) -> Figure:
    return phase_figure(result) if result.diagrams else checks_figure(result)


def _files(result: Validation) -> Files:
    return {"trials.csv": result.trials() if result.has_trials else None}


REPORT = Report("Validation on simulated worlds", validation_blocks, _main_figure, _files, exhibits=_exhibits)
SWEEP_REPORT = replace(REPORT, title="Sweep over simulated worlds")
DRY_RUN_REPORT: "Report[SweepSize]" = Report(SWEEP_REPORT.title, lambda size, _: [Callout(f"Dry run. {size.summary}")])
