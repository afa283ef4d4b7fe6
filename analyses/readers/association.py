"""Whether two matrices over the same readers go together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.readers import largest_size
from ...core.records import Record
from ...core.seeds import stream
from .nulls import two_sided_p_value
from .splits import correlate
from .terms import pairs

#: On a scale of one, values that agree to this many decimals are tied.
_DECIMALS = 6


@dataclass(frozen=True, repr=False)
class Association(Record):
    """Spearman's correlation across reader pairs, and its two-sided p-value. None where either side is constant."""

    correlation: float | None
    p_value: float | None


def association(one: Floats, other: Floats, draws: int, seed: int) -> Association:
    """Test two symmetric matrices (readers, readers), by permuting the reader labels of the first (Mantel, 1967)."""
    readers = len(one)
    first, second = pairs(readers)
    who = stream(seed, "transfer labels").permuted(np.tile(np.arange(readers), (1 + draws, 1)), axis=1)
    who[0] = np.arange(readers)
    relabelled = one[who[:, first], who[:, second]].T  # (pairs, 1 + draws)
    fixed = other[first, second]
    # `correlate` finds ties on a scale of one.
    scaled = np.broadcast_to(fixed[:, None] / largest_size(fixed), relabelled.shape)
    correlations = correlate(relabelled / largest_size(relabelled), scaled)
    if np.isnan(correlations[0]):
        return Association(None, None)
    return Association(float(correlations[0]), two_sided_p_value(correlations))


def rank_correlation(one: Floats, other: Floats) -> float | None:
    """Return Spearman's correlation where both (n,) are known, or None unless both vary there."""
    known = ~np.isnan(one + other)
    sides = [(side[known] / largest_size(side)).round(_DECIMALS) for side in (one, other)]
    if any(len(set(side)) < 2 for side in sides):
        return None
    return float(np.corrcoef([pd.Series(side).rank() for side in sides])[0, 1])
