"""The score table, which every design of study reduces to and every comparison of systems starts from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from .arrays import Floats, Ints
from .errors import InputError
from .examples import ExampleTable

#: The columns of a table of two systems.
BASE = 0
COSTLY = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreTable(ExampleTable):
    """Examples by systems, where each cell is an unbiased score. Higher is better.

    It also has the features, groups and ids of `ExampleTable`.

    Attributes:
        systems: the names of the k systems.
        scores: (n, k).
        relative: whether only differences between systems are known. The first system's scores are then zero.
        estimated: whether the cells were filled in from a log or from a few labels. Only their means are then real.
        costs: (n, k) what each call costs: in the scores' units for an audit, and in dollars for a choice among
            systems. None if no cost is known.
        signals: (n, k, any) what is known only after a system's call, such as its confidence. A router must
            not read these, and a cascade may read those of the systems that it has paid for.
        arrival: (n,) each example's place in the order that the examples came in.
        unnamed: columns of the user's table that were given no part. Only the checks read them.
    """

    systems: tuple[str, ...]
    scores: Floats
    relative: bool = False
    estimated: bool = False
    costs: Floats | None = None
    signals: Floats | None = None
    arrival: Ints
    unnamed: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        if self.scores.shape[1:] != (len(self.systems),) or not np.isfinite(self.scores).all():
            raise InputError("Every example needs one finite score for each system. Remove the rows that lack one.")
        if self.costs is not None and self.costs.shape[1:] != self.scores.shape[1:]:
            raise InputError("Every example needs one cost for each system.")
        self._check_lengths("scores")

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"ScoreTable(n={len(self):,}, systems={list(self.systems)}, features={list(self.features.columns)})"

    @cached_property
    def effects(self) -> Floats:
        """(n, k - 1) each later system's score less the first system's."""
        return self.scores[:, 1:] - self.scores[:, :1]

    @cached_property
    def net_effects(self) -> Floats:
        """(n, k - 1) the effects, less what each later system costs beyond the first."""
        if self.costs is None:
            return self.effects
        return np.asarray(self.effects - (self.costs[:, 1:] - self.costs[:, :1]))

    def order(self) -> Ints:
        """Return (n,) an order of the rows that is fixed by their content."""
        costs = [] if self.costs is None else list(self.costs.T)
        return self._content_order(costs, list(self.effects.T))

    def sorted(self) -> Self:
        """Return the table in that order, so that the order in which rows came changes no result."""
        return self.take(self.order())

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each example and system: id, system, score, cost, confidence, group and the features."""
        n, k = self.scores.shape
        ids = np.arange(n) if self.ids is None else self.ids
        frame = pd.DataFrame({"id": ids.repeat(k), "system": np.tile(self.systems, n), "score": self.scores.ravel()})
        if self.costs is not None:
            frame["cost"] = self.costs.ravel()
        if self.signals is not None:
            frame["confidence"] = self.signals[..., 0].ravel()
        if self.groups is not None:
            frame["group"] = self.groups.repeat(k)
        return frame.assign(**{str(name): column.to_numpy().repeat(k) for name, column in self.features.items()})


def two_columns(base: Floats | float, costly: Floats) -> Floats:
    """Return (n, 2) from the base system's values and the costly one's (n,)."""
    columns = np.empty((len(costly), 2), order="F")
    columns[:, BASE] = base
    columns[:, COSTLY] = costly
    return columns
