"""The one stage of checks that a score table goes through before any analysis."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from ...core.cautions import Caution, SuspectedGroups, from_sample
from ...core.scores import ScoreTable
from .drift import drift
from .vectors import with_vectors_as_numbers

Check = Callable[[ScoreTable], Iterable[Caution]]
#: Each is a module of this folder, with a `Check` of the same name.
CHECKS = ("thin_data", "repeats", "leaks", "scales", "ragged_features", "reversed_confidence")
_NEED_REAL_SCORES = ("leaks", "scales")
#: Of a streamed input, any other check sees a random sample, and its cautions say so.
_SEE_EVERY_EXAMPLE = ("thin_data", "repeats")
_REGISTERED = tuple(getattr(import_module(f".{name}", __package__), name) for name in CHECKS)


def check_scores(table: ScoreTable, checks: Sequence[Check] = _REGISTERED) -> tuple[Caution, ...]:
    """Return every caution that the table gives cause for, from these `checks` and from that of drift."""
    if table.costs_in_dollars:  # the checks would take them for units of score
        table = replace(table, costs=None)
    table, of_vectors = with_vectors_as_numbers(table)
    cautions = list(map(from_sample, of_vectors)) if table.is_sample else of_vectors
    checks = [check for check in checks if not (table.estimated and check.__name__ in _NEED_REAL_SCORES)]
    cautions += [caution for check in checks for caution in _run(check, table)]
    # Copies that stand together make runs of like effects, which are no drift.
    for caution in cautions:
        if isinstance(caution, SuspectedGroups):
            table = replace(table, groups=caution.groups)
    return (*cautions, *_run(drift, table))


def _run(check: Check, table: ScoreTable) -> Iterable[Caution]:
    if not table.is_sample or check.__name__ in _SEE_EVERY_EXAMPLE:
        return check(table)
    if check.__name__ == "scales":  # what is slight beside a sample's error need not be beside that of all examples
        return [replace(from_sample(caution), minor=False) for caution in check(_with_extremes(table))]
    return map(from_sample, check(table))


def _with_extremes(table: ScoreTable) -> ScoreTable:
    """Return the sample's scores and the most extreme of all, since one failure code can outweigh a million rows."""
    assert table.streamed is not None
    scores = np.concatenate([table.scores, table.streamed.extremes(table.scores)])
    return ScoreTable(systems=table.systems, scores=scores, relative=table.relative, arrival=np.arange(len(scores)))
