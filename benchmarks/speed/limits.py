"""What the machine can do, and the share of that which each kernel's unavoidable work takes up."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.common import timed
from benchmarks.speed.kernels import DRAWS, FEATURES, LONG, N
from benchmarks.speed.peers import CORES

_FOLDS, _PAIRS, _QUERIES, _TREE_SPLITS = 10, 36, 100, 7 * FEATURES
#: For one unit of each kernel: operations in matrix products, bytes that it must move, and random bits.
WORK = {
    "Ridge": (4 * N * (FEATURES + 1), 4 * N * 6, 0),
    "Clusters": (0, 4 * N * 7, 0),
    "Tree": (_FOLDS * 2 * 0.45 * N * _TREE_SPLITS * 7, _FOLDS * 4 * N * 12, 0),
    "Stable world": (2 * _PAIRS * _QUERIES, 4 * 2 * 3 * _PAIRS, 32 * 32 * _QUERIES / (DRAWS + 1)),
    "Median split-half": (4 * _PAIRS * _QUERIES, 2 * 4 * 7 * _PAIRS * _QUERIES, 64 * _QUERIES),
    "Mean-test power": (0, 16 * 27 * 3, 32 * (27 + 2 * 2**19 / 100_000)),
    "Bootstrap": (0, LONG / 2 * (2 + 8 * 5), 8 * LONG),
}


def _rate(work, amount):
    """The best of five, with every core at it."""
    with ThreadPoolExecutor(CORES) as pool:
        return CORES * amount / min(timed(lambda: list(pool.map(work, range(CORES))))[0] for _ in range(5))


def machine():
    """Per second: single-precision operations of a matrix product, bytes read or written, and random bits."""
    matrix, memory = np.ones((2048, 2048), np.float32), np.ones((CORES, 2, 1 << 24))
    product = 2 * 2048**3 / min(timed(lambda: matrix @ matrix)[0] for _ in range(5))
    copying = _rate(lambda at: np.copyto(*memory[at]), memory[0].nbytes)

    def bits(seed):
        source = np.random.PCG64(seed)
        for _ in range(256):
            source.random_raw(1 << 16)

    return np.array([product, copying, _rate(bits, 64 << 24)])


def shares(name, timing, limits):
    return [f"{share:.0%}" if share else "" for share in np.array(WORK[name]) * timing.units / timing.warm / limits]
