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


def resampled_means(terms: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    """Return (resamples, k) bootstrap means of each row of `terms` (k, n). Use each column alone."""
    n = terms.shape[1]
    if n >= _LONG:
        return np.column_stack([_long_means(row, resamples, rng) for row in terms])
    batch = _BATCH_CELLS // n
    sums = []
    for start in range(0, resamples, batch):
        rows = rng.integers(n, size=(min(batch, resamples - start), n))
        if len(terms) == 1:
            sums.append(terms[0].take(rows).sum(axis=1, keepdims=True))
        else:
            rows += n * np.arange(len(rows))[:, None]  # so that one count serves every resample
            times_drawn = np.bincount(rows.ravel(), minlength=rows.size).reshape(rows.shape)
            sums.append(times_drawn @ terms.T)
    return np.asarray(np.concatenate(sums) / n)


def _long_means(values: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    """Return (resamples,) bootstrap means. Whole blocks go to the threads, and the values left over are drawn here."""
    n = len(values)
    cuts = np.linspace(0, n // _BLOCK, _SHARES + 1).astype(int) * _BLOCK
    *shares, left_over = np.split(values, cuts[1:])
    *share_draws, left_over_draws = rng.multinomial(n, np.diff([*cuts, n]) / n, resamples).T
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sums = np.sum(list(pool.map(_sums_of_share, shares, share_draws, rng.spawn(_SHARES))), axis=0)
    for at in np.flatnonzero(left_over_draws):
        sums[at] += left_over[rng.integers(len(left_over), size=left_over_draws[at])].sum()
    return np.asarray(sums / n)


def _sums_of_share(values: Floats, draws: Ints, rng: np.random.Generator) -> Floats:
    """Return (resamples,) the sums of `draws` (resamples,) picks from `values`, which fill whole blocks."""
    blocks = values.reshape(-1, _BLOCK)
    sums = np.zeros(len(draws))
    still_to_draw = draws.copy()
    # These are used again for each block, since fresh memory would cost more than the draws.
    pair_sums = np.empty((_BLOCK, _BLOCK))
    picks = np.empty(0, np.intp)
    picked = np.empty(0)
    for at, block in enumerate(blocks):
        counts = rng.binomial(still_to_draw, 1 / (len(blocks) - at))
        still_to_draw -= counts
        pairs, unpaired = np.divmod(counts, 2)
        ends = np.cumsum(pairs)
        size = int(ends[-1]) + 1  # the extra pick only gives the last resample an end
        if size > len(picked):
            picks = np.empty(2 * size, np.intp)
            picked = np.empty(2 * size)
        picks[:size] = rng.bit_generator.random_raw(size // 4 + 1).view(np.uint16)[:size]
        np.add.outer(block, block, out=pair_sums)
        drawn = pair_sums.take(picks[:size], mode="clip", out=picked[:size])
        drawn[-1] = 0
        sums += np.where(pairs > 0, np.add.reduceat(drawn, ends - pairs), 0)
        sums += unpaired * block[rng.integers(_BLOCK, size=len(draws))]
    return sums
