"""Paired differences of per-window rewards, over all windows and within slices."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.records import Estimate, Record
from ..inference.intervals import cautious_interval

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
    """Compares two arms' rewards (n,), with intervals that allow for windows of the same `users` (n,).

    A slice with under ten users, or with every window, gets no row.
    """

    users: Ints
    slices: Mapping[str, Bools]
    alpha: float

    @cached_property
    def parts(self) -> dict[str, Bools]:
        """All the windows, and then each slice that gets a row."""
        parts = {ALL: np.ones(len(self.users), dtype=bool)}
        for label, rows in self.slices.items():
            if len(set(self.users[rows])) >= _LEAST_USERS and not rows.all():
                parts[label] = rows
        return parts

    def overall(self, name: str, without: Floats, with_: Floats) -> Lift:
        """Return the lift over all windows."""
        return self._lift(name, ALL, without, with_)

    def by_slice(self, name: str, without: Floats, with_: Floats) -> list[Lift]:
        """Return the lift over all windows, and then within each slice."""
        return [self._lift(name, label, without, with_) for label in self.parts]

    def _lift(self, name: str, label: str, without: Floats, with_: Floats) -> Lift:
        rows = self.parts[label]
        differences = with_ - without
        span = float(np.ptp(differences))  # over all windows, since a slice may not show how far they can differ
        in_slice = differences[rows]
        return Lift(
            name=name,
            slice=label,
            n=len(in_slice),
            without=float(without[rows].mean()),
            with_=float(with_[rows].mean()),
            lift=cautious_interval(in_slice, self.users[rows], self.alpha, span=span),
        )
