"""Paired differences of per-window rewards, over all windows and within slices."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.records import Estimate, Record
from ..effects.mean import net_value

ALL = "all"
_LEAST_USERS = 10


@dataclass(frozen=True, repr=False)
class Lift(Record):
    """The mean reward `without` and `with_` something, and their difference. Its interval is for this row alone."""

    name: str
    slice: str
    n: int
    without: float
    with_: float
    lift: Estimate


@dataclass(frozen=True, eq=False)
class Comparer:
    """`users` (n,) group the windows. A slice with under ten users, or with every window, gets no row."""

    users: Ints
    slices: Mapping[str, Bools]
    alpha: float

    @cached_property
    def parts(self) -> dict[str, Bools]:
        """All the windows, and then each slice that gets a row."""
        usable = {label: rows for label, rows in self.slices.items() if len(set(self.users[rows])) >= _LEAST_USERS}
        return {ALL: np.ones(len(self.users), dtype=bool)} | {
            label: rows for label, rows in usable.items() if not rows.all()
        }

    def overall(self, name: str, without: Floats, with_: Floats) -> Lift:
        return self._lift(name, ALL, without, with_)

    def by_slice(self, name: str, without: Floats, with_: Floats) -> list[Lift]:
        return [self._lift(name, label, without, with_) for label in self.parts]

    def _lift(self, name: str, label: str, without: Floats, with_: Floats) -> Lift:
        rows = self.parts[label]
        delta = (with_ - without)[rows]
        lift = net_value(delta, delta, self.users[rows], self.alpha, float(np.ptp(with_ - without)))
        return Lift(name, label, len(delta), float(without[rows].mean()), float(with_[rows].mean()), lift)
