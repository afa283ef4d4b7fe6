"""Splitting rows into folds, and the padded layout that batched refits work on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Ints
from ...core.seeds import stream

#: Ten folds detect a weak pattern more often than five, since each fit sees more of the data.
FOLDS = 10


def bucket(size: int) -> int:
    """Round up by at most an eighth, so that similar sizes share one compiled kernel."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row's fold (n,), and its group (n,) if rows are grouped.

    With `coarse`, sizes are padded to powers of two, so that a search over N compiles once for each doubling.
    """

    labels: Ints
    groups: Ints | None = None
    coarse: bool = False

    def padded(self, size: int) -> int:
        return 1 << (size - 1).bit_length() if self.coarse else bucket(size)

    @cached_property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def rows(self) -> Ints:
        """(folds, width) row numbers, padded with -1."""
        rows = np.full((self.count, self.padded(int(np.bincount(self.labels).max()))), -1, dtype=np.int64)
        for fold in range(self.count):
            members = np.flatnonzero(self.labels == fold)
            rows[fold, : len(members)] = members
        return rows

    @cached_property
    def slots(self) -> Ints:
        """(n,) each row's position in the flattened layout."""
        flat = self.rows.ravel()
        return np.argsort(flat)[np.sum(flat < 0) :]

    @cached_property
    def mask(self) -> NDArray[np.float32]:
        """(folds, width, 1) one for a row and zero for padding."""
        return (self.rows >= 0).astype(np.float32)[..., None]

    def arrange(self, values: NDArray[Any], fill: float = 0) -> NDArray[Any]:
        """(n, ...) to (folds, width, ...)."""
        arranged = values[self.rows]
        arranged[self.rows < 0] = fill
        return arranged


def make_folds(n: int, groups: Ints | None = None, *, count: int = FOLDS, seed: int = 0) -> Folds:
    """Deal rows, or whole groups from the largest down, into folds at random."""
    rng = stream(seed, "folds")
    units = np.arange(n) if groups is None else groups
    sizes = np.bincount(units)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    count = min(count, len(sizes))
    rounds, seat = np.divmod(np.arange(len(sizes)), count)
    fold_of = np.empty(len(sizes), dtype=np.int64)
    fold_of[order] = rng.permutation(count)[np.where(rounds % 2, count - 1 - seat, seat)]
    return Folds(fold_of[units], groups)
