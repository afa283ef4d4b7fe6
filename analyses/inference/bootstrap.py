"""The ordinary bootstrap of a mean, arranged so that long tables do not wait on memory and random numbers.

A resample first decides how many of its n draws fall in each block of 256 values, which is multinomial. Within a
block, one 16-bit number then picks two values at once from a table of all their sums, which fits the CPU's cache.
The distribution is exactly that of n independent draws.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...core.arrays import Floats, Ints

_BLOCK = 256
#: The blocks are dealt into this many shares, each with its own random stream, whatever the number of cores.
_SHARES = 8
#: Below this many rows, drawing them one by one is as quick.
_LONG = 1 << 13
_BATCH_CELLS = 1 << 16


def _one_by_one(values: Floats, count: int, rng: np.random.Generator) -> float:
    return float(values[rng.integers(len(values), size=count)].sum())


def _share(values: Floats, totals: Ints, rng: np.random.Generator) -> Floats:
    """(resamples,) the sums of `totals` (resamples,) draws from `values`, whose length is a multiple of the block."""
    blocks, sums, left = values.reshape(-1, _BLOCK), np.zeros(len(totals)), totals.copy()
    table, places, room = np.empty((_BLOCK, _BLOCK)), np.empty(0, np.intp), np.empty(0)
    for at, block in enumerate(blocks):
        counts = rng.binomial(left, 1 / (len(blocks) - at))
        left -= counts
        pairs = counts // 2
        ends = np.cumsum(pairs)
        if (size := int(ends[-1]) + 1) > len(room):  # fresh memory for each block would cost more than the draws
            places, room = np.empty(2 * size, np.intp), np.empty(2 * size)
        places[:size] = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
        drawn = np.add.outer(block, block, out=table).take(places[:size], mode="clip", out=room[:size])
        drawn[-1] = 0  # it only gives the last resample an end
        sums += np.add.reduceat(drawn, ends - pairs) * (pairs > 0)
        sums += block[rng.integers(_BLOCK, size=len(totals))] * (counts % 2)
    return sums


def _long_means(values: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    cuts = np.linspace(0, len(values) // _BLOCK, _SHARES + 1).astype(int) * _BLOCK
    *shares, rest = np.split(values, cuts[1:])
    *totals, spare = rng.multinomial(len(values), np.diff([*cuts, len(values)]) / len(values), resamples).T
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sums = np.sum(list(pool.map(_share, shares, totals, rng.spawn(_SHARES))), axis=0)
    return np.asarray((sums + [_one_by_one(rest, count, rng) if count else 0 for count in spare]) / len(values))


def resampled_means(terms: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    """(resamples, k) bootstrap means of each row of `terms` (k, n). Use each column alone."""
    if (n := terms.shape[1]) >= _LONG:
        return np.column_stack([_long_means(row, resamples, rng) for row in terms])
    batch, sums = _BATCH_CELLS // n, []
    for start in range(0, resamples, batch):
        rows = rng.integers(n, size=(min(batch, resamples - start), n))
        if len(terms) == 1:
            sums.append(terms[0].take(rows).sum(axis=1, keepdims=True))
        else:
            rows += n * np.arange(len(rows))[:, None]
            sums.append(np.bincount(rows.ravel(), minlength=rows.size).reshape(rows.shape) @ terms.T)
    return np.asarray(np.concatenate(sums) / n)
