"""The statistic of the refit test: a sum of terms over its own standard error, corrected for skew."""

import jax
import jax.numpy as jnp

#: A sum of squares below this is only single precision's rounding.
_LEAST_SQUARES = 1e-6


def studentised(total: jax.Array, squares: jax.Array, cubes: jax.Array) -> jax.Array:
    """Return the statistic (batch,) from the sum of its terms, of their squares and of their cubes.

    A policy may single out the noisiest rows. Its statistic then takes on their skew, which shuffling the rows does
    not reproduce. Hall's (1992) transformation takes that skew out, and keeps the order of the statistics.
    """
    error = jnp.sqrt(jnp.maximum(squares, _LEAST_SQUARES))
    t = total / error
    skew = cubes / error**3
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
