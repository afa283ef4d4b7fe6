"""The one stage of checks that a score table goes through before any analysis."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from ...core.cautions import Caution, SuspectedGroups
from ...core.scores import ScoreTable
from .confidence import reversed_confidence
from .drift import drift
from .features import ragged_features
from .leaks import leaks
from .repeats import repeats
from .scales import scales
from .thin_data import thin_data
from .vectors import with_vectors_as_numbers

Check = Callable[[ScoreTable], Iterable[Caution]]
CHECKS: tuple[Check, ...] = (thin_data, repeats, leaks, scales, ragged_features, reversed_confidence)
_NEED_REAL_SCORES = (leaks, scales)


def check_scores(table: ScoreTable, checks: Sequence[Check] = CHECKS) -> tuple[Caution, ...]:
    """Return every caution that the table gives cause for, from these `checks` and from that of drift."""
    if table.costs_in_dollars:  # the checks would take them for units of score
        table = replace(table, costs=None)
    table, cautions = with_vectors_as_numbers(table)
    checks = [check for check in checks if not (table.estimated and check in _NEED_REAL_SCORES)]
    cautions += [caution for check in checks for caution in check(table)]
    # Copies that stand together make runs of like effects, which are no drift.
    for caution in cautions:
        if isinstance(caution, SuspectedGroups):
            table = replace(table, groups=caution.groups)
    return (*cautions, *drift(table))
