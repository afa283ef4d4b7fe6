"""The statistic of the refit test: a sum of terms over its own standard error, corrected for skew."""

from ..backends import Array, namespace_of, row_sums

#: A sum of squares below this is only single precision's rounding.
_LEAST_SQUARES = 1e-6
#: Scores that vary less than this are constant, but for that rounding.
_LEAST_SPREAD = 1e-6
#: The most skew that may raise an observed statistic. It is that of a sum which 25 equal terms carry alone.
MOST_SKEW = 0.2
#: The rows of `studentised`.
AS_OBSERVED, AS_NULL = 0, 1


def inverse_spread(spread: Array) -> Array:
    """Return the factors that give scores of this `spread` a unit variance, and 0 for constant scores."""
    xp = namespace_of(spread)
    return xp.where(spread > _LEAST_SPREAD, 1 / xp.maximum(spread, _LEAST_SPREAD), 0)


def studentised(total: Array, terms: Array) -> Array:
    """Return (2, batch) the statistic `AS_OBSERVED` and `AS_NULL` of `terms` (n, batch), which sum to `total` (batch,).

    A policy may single out the noisiest rows. Its statistic then takes on their skew, which shuffling the rows does
    not reproduce. Hall's (1992) transformation takes that skew out, and keeps the order of the statistics.

    That is an expansion for small skew. A large one means that a few outliers agree, as they do more often in real
    scores than in shuffled ones. So an observed statistic is credited with at most `MOST_SKEW`. A null draw keeps all
    of its own, which can only raise the p-value.
    """
    xp = namespace_of(total)
    powers = terms * terms
    error = xp.sqrt(xp.maximum(row_sums(powers)[0], _LEAST_SQUARES))
    t = total / error
    powers *= terms
    skew = row_sums(powers)[0] / error**3
    as_null = _without_skew(t, skew)
    return xp.stack([xp.minimum(_without_skew(t, xp.minimum(skew, MOST_SKEW)), as_null), as_null])


def _without_skew(t: Array, skew: Array) -> Array:
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
