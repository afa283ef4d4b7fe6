"""Taking the rows of real data at random."""

from typing import NamedTuple

import numpy as np

from .generator import Array, Generator, ndtr


class Units(NamedTuple):
    """What is taken whole: each row's unit (rows,), and how many units there are."""

    codes: Array
    number: int

    @staticmethod
    def of(rows: int, groups: Array | None = None) -> "Units":
        """Return the `groups` (rows,) as units, or with none, each row as its own."""
        return Units(np.arange(rows), rows) if groups is None else Units(groups, int(groups.max()) + 1)


class RowSample(NamedTuple):
    """The `rows` (n,) that were taken, and for each the pass over the data that took it, counted from zero."""

    rows: Array
    passes: Array


def take_rows(units: Units, n: int, rng: Generator) -> RowSample:
    """Return `n` rows: all of them as often as they fit, and then a random part, in their own order.

    That part is of whole units, but for one that is cut to fit.
    """
    have = len(units.codes)
    whole_passes, left = divmod(n, have)
    turn_of_unit = rng.permutation(units.number)
    xp = turn_of_unit.__array_namespace__()
    part = xp.sort(xp.argsort(turn_of_unit[units.codes], stable=True)[:left])
    return RowSample(xp.concat([xp.tile(xp.arange(have), whole_passes), part]), xp.arange(n) // have)


def correlated_uniforms(tables: int, n: int, groups: Units | None, share: Array, rng: Generator) -> Array:
    """Return (tables, n) uniform draws, behind which a group's rows have this `share` of their variance in common."""
    normals = rng.standard_normal((tables, n))
    if groups is not None:
        of_groups = rng.standard_normal((tables, groups.number))
        normals = share**0.5 * of_groups[:, groups.codes] + (1 - share) ** 0.5 * normals
    return ndtr(normals)
