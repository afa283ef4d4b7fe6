"""Two arms on the same readers and queries, such as open answers against forced choice."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.records import Record
from ...core.seeds import stream
from .nulls import two_sided_p_value
from .reliability import Spread, split_reliability
from .splits import against_draws
from .terms import DistanceTerms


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
    first: DistanceTerms,
    second: DistanceTerms,
    halves: Bools,
    null_halves: Bools,
    aggregate: str,
    draws: int,
    seed: int,
) -> ArmDifference:
    """Compare two arms' reliabilities on the splits `halves` (queries, splits), and test them on `null_halves`."""

    def with_swaps(own: DistanceTerms, other: DistanceTerms) -> Floats:
        """Return one arm's reliability (1 + draws,): as it is, then with random queries taken from the other."""
        rng = stream(seed, "swap arms")  # the same swaps for both arms

        def draw(count: int) -> DistanceTerms:
            swap = rng.random((count, len(halves), 1)) < 0.5
            return DistanceTerms(np.where(swap, other.amount, own.amount), np.where(swap, other.weight, own.weight))

        return against_draws(own, draw, draws, null_halves, aggregate, "Swapping arms")

    of_first = split_reliability(first, halves, aggregate, None)
    of_second = split_reliability(second, halves, aggregate, None)
    return ArmDifference(
        first=of_first.reliability,
        second=of_second.reliability,
        difference=Spread.of(of_second.splits - of_first.splits),
        p_value=two_sided_p_value(with_swaps(second, first) - with_swaps(first, second)),
    )
