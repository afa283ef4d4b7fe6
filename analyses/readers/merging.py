"""Merging the queries that fall in the same half of every split, whom pooled distances cannot tell apart.

Four splits leave sixteen sets of queries, so a null world need only be drawn for those.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Ints
from .terms import Terms


class Merging(NamedTuple):
    """Which queries each set holds (sets, queries), and the splits of those sets (sets, splits)."""

    members: Bools
    halves: Bools

    @staticmethod
    def of(halves: Bools, aggregate: str) -> "Merging | None":
        """Return the merging for `halves` (queries, splits), or None if it would save nothing or change the answer."""
        queries, splits = halves.shape
        if aggregate != "pooled" or 2**splits >= queries:
            return None
        distinct, set_of_query = np.unique(halves, axis=0, return_inverse=True)
        return Merging(np.arange(len(distinct))[:, None] == set_of_query.ravel(), distinct)

    def summed(self, terms: Terms) -> Terms:
        """Return the terms (sets, pairs) of the sets, from those of the queries."""
        members = self.members.astype(np.float32)
        return Terms(members @ terms.amount, members @ terms.weight)


def dealt(conflicts: Ints, shared: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return (count, sets, ...) how many of the `conflicts` (...) each set gets, when they move at random.

    `shared` (sets, ...) counts the cells that they move among. Each set in turn takes its cells from those left.
    """
    conflicts_left = np.broadcast_to(conflicts, (count, *conflicts.shape))
    cells_left = shared.sum(axis=0)
    taken = []
    for cells in shared:
        taken.append(rng.hypergeometric(conflicts_left, cells_left - conflicts_left, cells))
        conflicts_left = conflicts_left - taken[-1]
        cells_left = cells_left - cells
    return np.stack(taken, axis=1)
