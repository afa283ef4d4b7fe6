"""Copies of one example. They narrow intervals, and let a policy recall an example, which looks like learning."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.cautions import SuspectedGroups
from ...core.scores import ScoreTable
from .columns import GAP
from .near_copies import components
from .suspects import Suspect, alike_suspects, plain_suspects

#: Repeats that involve a smaller share of the rows are minor.
_MINOR_SHARE = 0.02
#: A suspect that finds this share of the most repeats that any finds is as good, so an id is named before a prompt.
_AS_GOOD = 0.9


@dataclass(frozen=True, eq=False)
class _Found:
    """A suspect, the number of rows that it involves, and how many of them repeat a row of another group."""

    suspect: Suspect
    involved: int
    repeats: int


def repeats(table: ScoreTable) -> Iterator[SuspectedGroups]:
    """Yield one caution if rows that are not in one group look like the same example."""
    units = table.group_codes()
    if units is None:
        units = np.arange(len(table))
    least = _MINOR_SHARE * len(table)
    found = _counted(plain_suspects(table), units)
    if all(each.involved < len(table) / 2 for each in found):
        found += [each for each in _counted(alike_suspects(table), units) if each.involved >= least]
    if not found:
        return
    most = max(each.repeats for each in found)
    best = next(each for each in found if each.repeats >= _AS_GOOD * most)
    groups = _joined(best.suspect.codes, units)
    yield SuspectedGroups(
        "repeats",
        f"{best.involved:,} of {len(table):,} rows {best.suspect.sign}, so there may be only {groups.max() + 1:,} "
        f"independent examples. {best.suspect.remedy}",
        best.suspect.columns,
        minor=best.involved < least,
        groups=groups,
    )


def _counted(suspects: Iterable[Suspect], units: Ints) -> list[_Found]:
    """Return the suspects that tie together some of the `units` (n,), which are the rows or the user's groups."""
    found = []
    for suspect in suspects:
        known = suspect.codes != GAP
        codes = suspect.codes[known]
        is_new = ~pd.Series(codes * len(units) + units[known]).duplicated().to_numpy()
        units_in_set = np.bincount(codes[is_new])
        involved = int(np.sum(units_in_set[codes] > 1))
        if involved:
            found.append(_Found(suspect, involved, int(is_new.sum() - np.count_nonzero(units_in_set))))
    return found


def _joined(codes: Ints, units: Ints) -> Ints:
    """Return each row's group (n,) as 0, 1, ..., once units that share a code are joined."""
    known = codes != GAP
    unit_count = int(units.max()) + 1
    component = components(units[known], unit_count + codes[known], unit_count + int(codes.max()) + 1)
    return np.unique(component[units], return_inverse=True)[1]
