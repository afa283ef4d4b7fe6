"""Copies of one example. They narrow intervals, and let a policy recall an example, which looks like learning."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.cautions import SuspectedGroups, from_sample
from ...core.scores import ScoreTable
from .columns import GAP
from .near_copies import components
from .suspects import Suspect, alike_suspects, narrowed, plain_suspects

#: Repeats that involve a smaller share of the rows are minor.
_MINOR_SHARE = 0.02
#: Repeats are not worth a word if, even as exact copies, they would add less than this share to a mean's variance.
_NEGLIGIBLE = 0.01
#: A suspect that finds this share of the most repeats that any finds is as good, so an id is named before a prompt.
_AS_GOOD = 0.9


@dataclass(frozen=True, eq=False)
class _Found:
    """A suspect in a `table`, the number of rows that it involves, and how many repeat a row of another group."""

    suspect: Suspect
    table: ScoreTable
    involved: int
    repeats: int

    @property
    def greatest_share(self) -> float:
        """The share of all examples that it may involve. A sample of them holds only its share of a row's copies."""
        return self.involved / len(self.table) * (self.table.n / len(self.table))

    @property
    def may_matter(self) -> bool:
        return self.greatest_share >= _MINOR_SHARE


def repeats(table: ScoreTable) -> Iterator[SuspectedGroups]:
    """Yield one caution if rows that are not in one group look like the same example.

    Of a streamed input, samples show which rows to suspect. All examples are then grouped that way, and counted.
    """
    best = _likeliest(table)
    if best is None:
        return
    suspect = best.suspect
    if table.is_sample and suspect.same is not None and best.greatest_share >= _MINOR_SHARE / 2:
        assert table.streamed is not None
        streamed, involved, count, groups = table.streamed.regrouped(suspect.same, table.arrival)
        yield replace(_caution(suspect, involved, table.n, count), groups=groups, streamed=streamed)
        return
    groups = _joined(suspect.codes, _units(best.table))
    if not table.is_sample and _squared_sizes(groups) < (1 + _NEGLIGIBLE) * _squared_sizes(_units(table)):
        return
    caution = _caution(suspect, best.involved, len(best.table), int(groups.max()) + 1)
    if table.is_sample:
        caution = replace(from_sample(caution), minor=not best.may_matter)
    yield replace(caution, groups=groups if best.table is table else _units(table))


def needs_every_row(table: ScoreTable) -> bool:
    """Return whether a sample shows near-copies, which can be grouped only with all the rows in memory."""
    best = _likeliest(table) if table.is_sample else None
    return best is not None and best.suspect.same is None and best.may_matter


def _caution(suspect: Suspect, involved: int, rows: int, groups: int) -> SuspectedGroups:
    return SuspectedGroups(
        "repeats",
        f"{involved:,} of {rows:,} rows {suspect.sign}, so there may be only {groups:,} independent examples. "
        f"{suspect.remedy}",
        suspect.columns,
        minor=involved < _MINOR_SHARE * rows,
        groups=np.empty(0, dtype=np.int64),
    )


def _likeliest(table: ScoreTable) -> _Found | None:
    """Return the suspect that finds the most repeats, in the table or in any of its samples by value."""
    by_value = table.streamed.by_value if table.streamed is not None else {}
    samples = {names: narrowed(sample, names) for names, sample in by_value.items()}

    def found_by(suspects: Callable[[ScoreTable, int], Iterable[Suspect]]) -> list[_Found]:
        found = []
        for names, sample in samples.items():
            found += _counted((each for each in suspects(sample, table.n) if each.columns == names), sample)
        return found + _counted(suspects(table, len(table)), table)

    found = found_by(plain_suspects)
    if all(each.involved < len(each.table) / 2 for each in found):
        found += [each for each in found_by(lambda sample, _: alike_suspects(sample)) if each.may_matter]
    if table.is_sample:
        found = [each for each in found if each.may_matter] or found
    most = max((each.repeats / len(each.table) for each in found), default=0.0)
    return next((each for each in found if each.repeats / len(each.table) >= _AS_GOOD * most), None)


def _units(table: ScoreTable) -> Ints:
    """Return (n,) the user's groups, or else the rows."""
    units = table.group_codes()
    return np.arange(len(table)) if units is None else units


def _squared_sizes(groups: Ints) -> float:
    return float(np.sum(np.bincount(groups) ** 2))


def _counted(suspects: Iterable[Suspect], table: ScoreTable) -> list[_Found]:
    """Return the suspects that tie together some of the table's units."""
    units = _units(table)
    found = []
    for suspect in suspects:
        known = suspect.codes != GAP
        codes = suspect.codes[known]
        is_new = ~pd.Series(codes * len(units) + units[known]).duplicated().to_numpy()
        units_in_set = np.bincount(codes[is_new])
        involved = int(np.sum(units_in_set[codes] > 1))
        if involved:
            found.append(_Found(suspect, table, involved, int(is_new.sum() - np.count_nonzero(units_in_set))))
    return found


def _joined(codes: Ints, units: Ints) -> Ints:
    """Return each row's group (n,) as 0, 1, ..., once units that share a code are joined."""
    known = codes != GAP
    unit_count = int(units.max()) + 1
    component = components(units[known], unit_count + codes[known], unit_count + int(codes.max()) + 1)
    return np.unique(component[units], return_inverse=True)[1]
