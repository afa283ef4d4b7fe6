"""What routers and cascades have in common: a plan for every spend, judged on examples that it did not learn from."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.plans import Plan
from ...core.seeds import stream
from ...serving.rules import Rule
from ..inference.folds import Folds, make_folds
from .priced_systems import PricedSystems

_FOLDS = 5
#: A rule is tuned to a spend on at most this many examples, which are the same ones in every fit.
_MOST_TUNING_ROWS = 20_000


class Family(Protocol):
    """Learned plans of one `kind`, which can be tuned to any spend in dollars a request."""

    @property
    def kind(self) -> str: ...

    @property
    def variance_factor(self) -> float:
        """How many times larger a held-out gain's variance can be, with nothing to learn, than it appears."""

    def held_out(self, spend: float) -> Plan:
        """Return the plan in which each fold follows a rule that was learned on the others."""

    def final(self, spend: float) -> Rule:
        """Return the rule that is learned on all examples."""

    def priority(self) -> Floats:
        """Return (n,) each example's held-out claim to the second of two systems, over the first."""


@dataclass(frozen=True, eq=False)
class Split:
    """The `folds` of the examples, and the rows that rules are tuned on."""

    folds: Folds
    tuning_rows: Ints

    @staticmethod
    def of(priced: PricedSystems, seed: int) -> "Split":
        n = len(priced.table)
        tuning_rows = np.sort(stream(seed, "tuning").permutation(n)[:_MOST_TUNING_ROWS])
        return Split(make_folds(n, priced.groups, count=_FOLDS, seed=seed), tuning_rows)

    @property
    def members(self) -> list[Ints]:
        """The rows of each fold."""
        return [rows[rows >= 0] for rows in self.folds.rows]

    def tuning_inside(self, fold: int) -> Ints:
        """Return the tuning rows that are in the fold."""
        return np.asarray(self.tuning_rows[self.folds.labels[self.tuning_rows] == fold])

    def tuning_outside(self, fold: int) -> Ints:
        """Return the tuning rows that are in the other folds."""
        return np.asarray(self.tuning_rows[self.folds.labels[self.tuning_rows] != fold])
