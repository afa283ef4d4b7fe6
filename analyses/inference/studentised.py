"""The statistic of the refit test: a sum of terms over its own standard error, corrected for skew."""

import jax
import jax.numpy as jnp

#: A sum of squares below this is only single precision's rounding.
_LEAST_SQUARES = 1e-6
#: The most skew that may raise an observed statistic. It is that of a sum which 25 equal terms carry alone.
MOST_SKEW = 0.2
#: The rows of `studentised`.
AS_OBSERVED, AS_NULL = 0, 1


def studentised(total: jax.Array, squares: jax.Array, cubes: jax.Array) -> jax.Array:
    """Return (2, batch) the statistic `AS_OBSERVED` and `AS_NULL`, from the sums of its terms, squares and cubes.

    A policy may single out the noisiest rows. Its statistic then takes on their skew, which shuffling the rows does
    not reproduce. Hall's (1992) transformation takes that skew out, and keeps the order of the statistics.

    That is an expansion for small skew. A large one means that a few outliers agree, as they do more often in real
    scores than in shuffled ones. So an observed statistic is credited with at most `MOST_SKEW`. A null draw keeps all
    of its own, which can only raise the p-value.
    """
    error = jnp.sqrt(jnp.maximum(squares, _LEAST_SQUARES))
    t = total / error
    skew = cubes / error**3
    as_null = _without_skew(t, skew)
    return jnp.stack([jnp.minimum(_without_skew(t, jnp.minimum(skew, MOST_SKEW)), as_null), as_null])


def _without_skew(t: jax.Array, skew: jax.Array) -> jax.Array:
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
