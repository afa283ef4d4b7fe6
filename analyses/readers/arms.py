"""Two arms on the same readers and queries, such as open answers against forced choice."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.records import Record
from ...core.seeds import stream
from .reliability import Spread, split_reliability
from .splits import against_draws
from .terms import Terms


@dataclass(frozen=True, repr=False)
class ArmDifference(Record):
    """One geometry's reliability in each arm, and second less first on the same splits.

    `p_value` is two-sided, by swapping the arms within queries. Its null is that the arms are interchangeable,
    so arms that are equally reliable but have different geometries can also reject.
    """

    first: float | None
    second: float | None
    difference: Spread
    p_value: float | None


def arm_difference(
    first: Terms, second: Terms, halves: Bools, few: Bools, aggregate: str, draws: int, seed: int
) -> ArmDifference:
    """The test uses the splits `few`."""

    def swapped(own: Terms, other: Terms) -> Floats:
        rng = stream(seed, "swap arms")  # the same swaps for both arms

        def draw(count: int) -> Terms:
            swap = rng.random((count, len(halves), 1)) < 0.5
            return Terms(*(np.where(swap, theirs, ours) for ours, theirs in zip(own, other, strict=True)))

        return against_draws(own, draw, draws, few, aggregate, "Swapping arms")

    a, b = (split_reliability(terms, halves, aggregate, None) for terms in (first, second))
    gaps = np.abs(swapped(second, first) - swapped(first, second))
    p_value = None if np.isnan(gaps[0]) else float(np.mean(gaps[~np.isnan(gaps)] >= gaps[0] - 1e-6))
    return ArmDifference(a.reliability, b.reliability, Spread.of(b.splits - a.splits), p_value)
