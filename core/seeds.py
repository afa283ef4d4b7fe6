"""Independent random streams from one seed, each named for its use."""

import hashlib
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints
from .errors import check_whole


def check_seed(seed: int) -> None:
    """Require a seed that both NumPy and JAX accept."""
    check_whole("seed", seed, 0, 2**32 - 1)


def stream(seed: int, use: str) -> np.random.Generator:
    """Return a generator that depends on the seed and the use, and on nothing drawn elsewhere."""
    check_seed(seed)
    return np.random.default_rng([seed, zlib.crc32(use.encode())])


def scramble(content: NDArray[Any], count: int) -> Ints:
    """Return a permutation of `count` rows that is seeded by `content`.

    Rows that were sorted by outcome go through it. Otherwise one seed would hand each fold the same quantiles of
    every data set, and intervals would miss far more, or far less, often than they promise.
    """
    digest = hashlib.sha256(np.ascontiguousarray(content, dtype=np.int64).tobytes()).digest()
    return np.random.default_rng(int.from_bytes(digest)).permutation(count)
