"""Drawing a study of any size from a pilot's rows."""

import numpy as np

from ...core.arrays import Ints


def resample_rows(groups: Ints | None, have: int, n: int, rng: np.random.Generator) -> tuple[Ints, Ints | None]:
    """Return `n` of a pilot's `have` rows (n,), drawn with replacement, and their new group numbers (n,).

    With `groups` (have,), whole groups are drawn, and the last one is cut to fit. Each draw is a new group.
    """
    if groups is None:
        return rng.integers(have, size=n), None
    sizes = np.bincount(groups)
    drawn = rng.integers(len(sizes), size=n)
    enough = np.searchsorted(np.cumsum(sizes[drawn]), n) + 1
    drawn = drawn[:enough]

    new_groups = np.repeat(np.arange(len(drawn)), sizes[drawn])
    place_in_group = np.arange(len(new_groups)) - _starts(sizes[drawn])[new_groups]
    rows_by_group = np.argsort(groups, kind="stable")
    rows = rows_by_group[_starts(sizes)[drawn][new_groups] + place_in_group]
    return rows[:n], new_groups[:n]


def _starts(sizes: Ints) -> Ints:
    """Return where each group starts when groups of these sizes are laid end to end."""
    return np.cumsum(sizes) - sizes
