"""Taking any number of rows from a real data set, with as few of them twice as can be."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Ints


class Taken(NamedTuple):
    """The `rows` (n,) that were taken, and for each the pass over the data that took it, counted from zero."""

    rows: Ints
    passes: Ints


def take_rows(have: int, groups: Ints | None, n: int, rng: np.random.Generator) -> Taken:
    """Return `n` of `have` rows: all of them as often as they fit, and then a random part, in their own order.

    With `groups` (have,), that part is of whole groups, but for one that is cut to fit.
    """
    whole_passes, left = divmod(n, have)
    units = np.arange(have) if groups is None else groups
    turn_of_unit = rng.permutation(units.max() + 1)
    part = np.sort(np.argsort(turn_of_unit[units], kind="stable")[:left])
    return Taken(np.concatenate([np.tile(np.arange(have), whole_passes), part]), np.arange(n) // have)
