"""The first screen of a validation."""

from ..core.wording import joined
from ..studies.validate.result import Validation
from .document import Bar, Callout, Command, FirstScreen, Picture, Sketch
from .invocation import Invocation
from .style import FIRST_SIZE
from .validate_columns import COLUMNS, figure_text
from .validate_figures import CHECKS_CAPTION, Check, cell_label, checks_of, panels_figure
from .verdict import doubts

#: The picture has room for so many cells.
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


def _leading_check(result: Validation) -> Check | None:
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
