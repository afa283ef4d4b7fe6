"""Independent random streams from one seed, each named for its use."""

import zlib

import numpy as np

from .errors import check_whole


def check_seed(seed: int) -> None:
    check_whole("seed", seed, 0, 2**32 - 1)


def stream(seed: int, use: str) -> np.random.Generator:
    """A generator that depends on the seed and the use, and on nothing drawn elsewhere."""
    check_seed(seed)
    return np.random.default_rng([seed, zlib.crc32(use.encode())])
