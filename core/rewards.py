"""Rewards with and without one costly call: the public form of a score table of two systems."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from .arrays import Floats
from .errors import InputError
from .examples import ExampleTable
from .records import marked
from .scores import ScoreTable, two_columns

LEAST_ROWS = 10
#: The two rewards agree with `delta` if their difference is within this share of its range.
_ROUNDING = 1e-12


def too_small(rows: int) -> InputError:
    """Return the error for a table with too few rows to analyse."""
    return InputError(
        f"Too few rows: a sample of {rows} is too small. It takes at least {LEAST_ROWS}, so collect more."
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RewardTable(ExampleTable):
    """Per-example rewards with and without a costly call, and what is known before making it.

    Attributes:
        delta: (n,) reward with the call minus reward without.
        features: what policies learn from. Float columns are numbers; the others are categories or text.
        text: names of the feature columns that hold free text.
        slices: label-free categories whose cross gives the named regimes.
        extra: further columns known before the call, read only by gates and heuristics.
        base, costly: (n,) the two rewards, where both are known.
        cost: (n,) each call's cost in reward units, where it varies.
        groups: (n,) labels of rows that are not independent, such as one user's.
        ids: (n,) names of the rows.

    >>> table = RewardTable(delta=np.array([1.0, 0.0]), features=pd.DataFrame({"length": [120, 8]}))
    >>> table.to_frame()
       delta  length
    0    1.0     120
    1    0.0       8
    """

    delta: Floats
    base: Floats | None = None
    costly: Floats | None = None
    cost: Floats | None = None

    def __post_init__(self) -> None:
        if np.ndim(self.delta) != 1 or not np.isfinite(self.delta).all():
            raise InputError("delta must be one finite number per example. Remove the rows that have none.")
        for name in ("features", "slices", "extra"):
            if not isinstance(getattr(self, name), pd.DataFrame):
                raise InputError(f"{name} must be a DataFrame, whose columns have names. Pass pd.DataFrame({name}).")
        self._check_lengths("delta")

    def __len__(self) -> int:
        return len(self.delta)

    def __repr__(self) -> str:
        groups = "" if self.groups is None else f", groups={len(set(self.groups)):,}"
        return f"RewardTable(n={len(self):,}, features={list(self.features.columns)}{groups})"

    @property
    def systems(self) -> tuple[str, ...]:
        return ("base", "costly")

    @property
    def scores(self) -> Floats:
        """(n, 2) as in a table from `load_scores`."""
        return self.to_scores().scores

    @property
    def costs(self) -> Floats | None:
        """(n, 2) as in a table from `load_scores`."""
        return None if self.cost is None else two_columns(0, self.cost)

    def to_scores(self) -> ScoreTable:
        """Return the score table of the two systems. If the rewards disagree with `delta`, it counts."""
        both = self._both_rewards()
        return ScoreTable(
            systems=self.systems,
            scores=two_columns(0, self.delta) if both is None else both,
            relative=both is None,
            costs=self.costs,
            costs_in_dollars=False,
            arrival=np.arange(len(self)),
            **{each.name: getattr(self, each.name) for each in fields(ExampleTable)},
        )

    def _both_rewards(self) -> Floats | None:
        """Return (n, 2) the two rewards, if both are known and their difference is `delta`."""
        if self.base is None or self.costly is None or not len(self):
            return None
        both = two_columns(self.base, self.costly)
        gap = np.abs(np.diff(both).ravel() - self.delta).max()
        return both if gap <= _ROUNDING * np.ptp(self.delta) else None

    def sorted(self) -> Self:
        """Return the rows in an order fixed by their content, so that the order they came in changes no result."""
        return self.take(self.to_scores().order())

    def to_frame(self) -> pd.DataFrame:
        """Return one row per example: id, group, base, costly, delta and cost where known, then the other columns."""
        own = {
            "id": self.ids,
            "group": self.groups,
            "base": self.base,
            "costly": self.costly,
            "delta": self.delta,
            "cost": self.cost,
        }
        columns: dict[str, Any] = {name: values for name, values in own.items() if values is not None}
        reserved = set(columns)
        for part in (self.extra, self.slices, self.features):
            for name in part.columns:
                if name in reserved and not np.array_equal(part[name], columns[name]):
                    raise InputError(f"The column name {name!r} is taken by the table itself. Rename it.")
                columns[name] = part[name].to_numpy()
        return marked(pd.DataFrame(columns), simulated=self.simulated)
