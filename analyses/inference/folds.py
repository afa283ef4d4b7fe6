"""Splitting rows into folds, and the padded layout that batched refits work on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...core.arrays import Ints
from ...core.seeds import stream
from ..backends import Namespace, namespace_for

#: Ten folds detect a weak pattern more often than five, since each fit sees more of the data.
FOLDS = 10
#: Folds in order of arrival start at this many rows, and double.
_FIRST_FOLD_ROWS = 20


def other_folds(per_fold: Any) -> Any:
    """Return, for each fold, the sum over all the others. The first axis is the folds'."""
    return per_fold.sum(axis=0, keepdims=True) - per_fold


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's fold (n,), and its group (n,) if rows are grouped.

    Batched refits lay the rows out as (folds, width), where every fold is padded to one width. `final_rows` is the
    size that the sample may grow to, if the folds follow the order of arrival.
    """

    labels: Ints
    groups: Ints | None = None
    final_rows: int | None = None

    @cached_property
    def xp(self) -> Namespace:
        """The library that batched refits run on. They are matrix products, which on a CPU NumPy does as quickly."""
        return namespace_for(large=False)

    def padded(self, size: int) -> int:
        """Return the size that an axis is padded to: for JAX, up to an eighth more, so that sizes share kernels."""
        step = 1 if self.xp is np else 2 ** max(size.bit_length() - 4, 0)
        return int(math.ceil(size / step) * step)

    @cached_property
    def count(self) -> int:
        """The number of folds."""
        return int(self.labels.max()) + 1

    @cached_property
    def rows(self) -> Ints:
        """(folds, width) row numbers, padded with -1."""
        width = self.padded(int(np.bincount(self.labels).max()))
        rows = np.full((self.count, width), -1, dtype=np.int64)
        for fold in range(self.count):
            members = np.flatnonzero(self.labels == fold)
            rows[fold, : len(members)] = members
        return rows

    @cached_property
    def slots(self) -> Ints:
        """(n,) each row's position in the flattened layout."""
        flat = self.rows.ravel()
        padding = np.count_nonzero(flat < 0)
        return np.argsort(flat)[padding:]

    @cached_property
    def mask(self) -> NDArray[np.float32]:
        """(folds, width, 1) one for a row and zero for padding."""
        return (self.rows >= 0).astype(np.float32)[..., None]

    def arrange(self, values: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """Lay `values` (n, ...) out as (folds, width, ...), with `fill` on padding."""
        arranged = values[self.rows]
        arranged[self.rows < 0] = fill
        return arranged

    def by_row(self, arranged: NDArray[Any]) -> NDArray[Any]:
        """Undo `arrange`: return (n, ...) from (folds, width, ...)."""
        return arranged.reshape(-1, *arranged.shape[2:])[self.slots]


def make_folds(n: int, groups: Ints | None = None, *, count: int = FOLDS, seed: int = 0) -> Folds:
    """Deal rows, or whole groups from the largest down, into folds at random.

    The deal runs forth and back across the folds, which evens out their sizes.
    """
    rng = stream(seed, "folds")
    units = np.arange(n) if groups is None else groups
    sizes = np.bincount(units)
    shuffled = rng.permutation(len(sizes))
    largest_first = shuffled[np.argsort(-sizes[shuffled], kind="stable")]
    count = min(count, len(sizes))
    lap, seat = np.divmod(np.arange(len(sizes)), count)
    seat = np.where(lap % 2 == 1, count - 1 - seat, seat)
    fold_of_unit = np.empty(len(sizes), dtype=np.int64)
    fold_of_unit[largest_first] = rng.permutation(count)[seat]
    return Folds(fold_of_unit[units], groups)


def folds_by_arrival(n: int, groups: Ints | None, final_rows: int) -> Folds:
    """Cut rows, or whole groups, into folds in the order that they came. More rows change no earlier row's fold.

    Folds double in size until they reach a tenth of `final_rows`, so that an early look has something to judge.
    """
    tenth = max(math.ceil(final_rows / FOLDS), _FIRST_FOLD_ROWS)
    ends = [_FIRST_FOLD_ROWS]
    while ends[-1] < n:
        ends.append(ends[-1] + min(ends[-1], tenth))
    units = np.arange(n) if groups is None else pd.factorize(groups)[0]
    sizes = np.bincount(units)
    rows_before = np.cumsum(sizes) - sizes
    _, fold_of_unit = np.unique(np.searchsorted(ends, rows_before, side="right"), return_inverse=True)
    return Folds(fold_of_unit[units], groups, final_rows=final_rows)
