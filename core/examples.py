"""What a table knows about each example apart from its scores, and an order of rows that depends only on content."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from . import encoding
from .arrays import Bools, Floats, Ints, Labels
from .errors import InputError
from .seeds import scramble
from .values import to_labels


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExampleTable:
    """The columns that `ScoreTable` and `RewardTable` share. Each has one row per example, or is left empty.

    Attributes:
        features: what policies learn from. Float columns are numbers; the others are categories or text.
        text: names of the feature columns that hold free text.
        slices: label-free categories whose cross gives the named regimes.
        extra: further columns known before any call, read only by gates and heuristics.
        groups: (n,) labels of rows that are not independent, such as one user's.
        ids: (n,) names of the rows.
        simulated: whether `simulate` drew it. Only provenance reads this.
    """

    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    text: tuple[str, ...] = ()
    slices: pd.DataFrame = field(default_factory=pd.DataFrame)
    extra: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: Labels | Ints | None = None
    ids: Labels | None = None
    simulated: bool = False

    def __len__(self) -> int:
        raise NotImplementedError

    def _per_example(self) -> dict[str, Any]:
        """Return the fields that are present and hold one entry per example."""
        parts = {}
        for name in (each.name for each in fields(self)):
            part = getattr(self, name)
            if isinstance(part, pd.DataFrame) and part.columns.empty:
                continue
            if isinstance(part, np.ndarray | pd.Series | pd.DataFrame):
                parts[name] = part
        return parts

    def _check_lengths(self, reference: str) -> None:
        """Refuse a field whose length is not that of the field `reference`."""
        for name, part in self._per_example().items():
            if len(part) != len(self):
                raise InputError(
                    f"{name} has {len(part):,} rows but {reference} has {len(self):,}. Pass one per example."
                )

    def encoded_features(self) -> Floats:
        """Return the (n, d) matrix that a policy gets, with the features in their own order.

        Numbers are standardised, categories become indicators, and text is projected. No score is read.
        """
        return self._encoded_features.copy()

    @cached_property
    def _encoded_features(self) -> Floats:
        return np.empty((len(self), 0)) if self.features.columns.empty else encoding.encoder(self.features, self.text)

    def group_codes(self) -> Ints | None:
        """Return (n,) each row's group as 0, 1, ..., or None if rows are independent."""
        return self._group_codes

    @cached_property
    def _group_codes(self) -> Ints | None:
        if self.groups is None:
            return None
        codes, names = pd.factorize(self.groups, sort=True)
        if len(names) == len(self):
            return None
        return codes.astype(np.int64)

    def take(self, rows: Ints | Bools) -> Self:
        """Return the table of these rows."""
        return replace(self, **self._parts_at(rows))

    def _parts_at(self, rows: Ints | Bools) -> dict[str, Any]:
        parts: dict[str, Any] = {}
        for name, part in self._per_example().items():
            if isinstance(part, pd.DataFrame):
                parts[name] = part.iloc[rows].reset_index(drop=True)
            else:
                parts[name] = np.asarray(part)[rows]
        return parts

    def _content_order(self, costs: Sequence[Floats], effects: Sequence[Floats], last: Sequence[Floats]) -> Ints:
        """Return (n,) the rows sorted by what is known before a call, with ties broken by `effects`, then by `last`."""
        keys: list[Any] = [frame[name] for frame in (self.features, self.slices) for name in by_name(frame)]
        keys += [to_labels(self.extra[name]) for name in by_name(self.extra)]  # as a text file would give them
        if self.groups is not None:
            keys.append(self.groups)
        rank = _joint_rank([*keys, *costs], len(self))
        if rank.max() == len(self) - 1:  # no two rows tie
            return np.asarray(np.argsort(rank))
        levels = _joint_rank(map(_on_unit_scale, effects), len(self))
        order = np.lexsort([_joint_rank(last, len(self)), *effects, levels, rank])
        return np.asarray(order[scramble(levels[order], len(order))])


def by_name(frame: pd.DataFrame) -> list[str]:
    """Return the frame's columns in the order of their names, so that the order they were named in changes nothing."""
    return sorted(frame.columns, key=str)


def _on_unit_scale(effect: Floats) -> Floats:
    """Return the effects from 0 to 1, rounded, so that shifting or rescaling them leaves their order alone."""
    if np.ptp(effect) == 0:
        return np.zeros(len(effect))
    return np.asarray(((effect - effect.min()) / np.ptp(effect)).round(8))


def _joint_rank(keys: Iterable[Any], n: int) -> Ints:
    """Return (n,) each row's rank by the first key, then the second, and so on. Equal rows share a rank."""
    rank = np.zeros(n, dtype=np.int64)
    for key in keys:
        codes = pd.factorize(key, sort=True)[0]
        rank = np.unique(rank * (n + 1) + codes, return_inverse=True)[1]
        if rank.max() == n - 1:  # no two rows tie, so later keys decide nothing
            break
    return rank
