"""JAX keys for replicates. They are derived on the host, because every split in a kernel slows compiling."""

from collections.abc import Sequence

import jax
import numpy as np
from numpy.typing import NDArray

from ..core.seeds import stream


def key_data(seed: int, use: str, numbers: Sequence[int]) -> NDArray[np.uint32]:
    """Return (replicates, 2) the words of a key for each replicate number, which depends on no other replicate."""
    root = stream(seed, use).integers(2**64, dtype=np.uint64)
    words = root + np.asarray(numbers, dtype=np.uint64)
    return words.view(np.uint32).reshape(-1, 2)


def as_key(data: jax.Array) -> jax.Array:
    """Return the key that two 32-bit words make, whatever JAX's default generator is."""
    key: jax.Array = jax.random.wrap_key_data(data, impl="threefry2x32")
    return key
