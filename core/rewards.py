"""The one type that every reward analysis accepts, whether the rewards are simulated or real."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Labels
from .errors import InputError
from .seeds import scramble

LEAST_ROWS = 10


def too_small(rows: int) -> InputError:
    return InputError(
        f"Too few rows: a sample of {rows} is too small. It takes at least {LEAST_ROWS}, so collect more."
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RewardTable:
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
    """

    delta: Floats
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    text: tuple[str, ...] = ()
    slices: pd.DataFrame = field(default_factory=pd.DataFrame)
    extra: pd.DataFrame = field(default_factory=pd.DataFrame)
    base: Floats | None = None
    costly: Floats | None = None
    cost: Floats | None = None
    groups: Labels | None = None
    ids: Labels | None = None

    def __post_init__(self) -> None:
        if np.ndim(self.delta) != 1 or not np.isfinite(self.delta).all():
            raise InputError("delta must be one finite number per example. Remove the rows that have none.")
        for name, part in self._parts().items():
            if len(part) != len(self.delta):
                raise InputError(
                    f"{name} has {len(part):,} rows but delta has {len(self.delta):,}. Pass one per example."
                )

    def _parts(self) -> dict[str, Any]:
        """The fields that are present and hold one entry per row."""
        parts = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "text"}
        return {name: part for name, part in parts.items() if part is not None and part.shape[-1]}

    def __len__(self) -> int:
        return len(self.delta)

    def __repr__(self) -> str:
        groups = "" if self.groups is None else f", groups={len(set(self.groups)):,}"
        return f"RewardTable(n={len(self):,}, features={list(self.features.columns)}{groups})"

    def group_codes(self) -> Ints | None:
        """(n,) each row's group as 0, 1, ..., or None if rows are independent."""
        if self.groups is None:
            return None
        codes, names = pd.factorize(self.groups, sort=True)
        return None if len(names) == len(self) else codes.astype(np.int64)

    def sorted(self) -> "RewardTable":
        """The rows in an order fixed by their content, so that the order they came in changes no result."""
        return self.take(self.order())

    def order(self) -> Ints:
        columns = [part[name] for part in (self.features, self.slices, self.extra) for name in part.columns]
        # Rounded, so that shifting or rescaling the effects leaves the order alone.
        level = ((self.delta - self.delta.min()) / (np.ptp(self.delta) or 1)).round(8)
        rank = np.zeros(len(self), dtype=np.int64)
        for key in (each for each in (*columns, self.groups, self.cost) if each is not None):
            rank = np.unique(rank * (len(self) + 1) + pd.factorize(key, sort=True)[0], return_inverse=True)[1]
            if rank.max() == len(self) - 1:  # no two rows tie, so later columns decide nothing
                return np.asarray(np.argsort(rank))
        levels = pd.factorize(level, sort=True)[0]
        order = np.lexsort([self.delta, levels, rank])
        order = order[scramble(levels[order], len(order))]  # since outcomes broke the ties
        return np.asarray(order)

    def take(self, order: Ints) -> "RewardTable":
        parts: dict[str, Any] = {
            name: part.iloc[order].reset_index(drop=True) if isinstance(part, pd.DataFrame) else part[order]
            for name, part in self._parts().items()
        }
        return RewardTable(text=self.text, **parts)

    def to_frame(self) -> pd.DataFrame:
        """One row per example: id, group, base, costly, delta and cost where known, then the other columns."""
        own = {"id": self.ids, "group": self.groups, "base": self.base, "costly": self.costly}
        own |= {"delta": self.delta, "cost": self.cost}
        columns: dict[str, Any] = {name: values for name, values in own.items() if values is not None}
        reserved = set(columns)
        for part in (self.extra, self.slices, self.features):
            for name in part.columns:
                if name in reserved and not np.array_equal(part[name], columns[name]):
                    raise InputError(f"The column name {name!r} is taken by the table itself. Rename it.")
                columns[name] = part[name].to_numpy()
        return pd.DataFrame(columns)
