"""split_half beside a per-split loop, and the full stable-world null. Run: python -m benchmarks.split_half_speed"""

import resource
import sys
from itertools import combinations
from statistics import median

import numpy as np
from scipy import stats

import snrfloor
from benchmarks.common import hardware, table, timed
from snrfloor.analyses.readers.nulls import stable_world
from snrfloor.analyses.readers.splits import draw_halves

SPLITS = 1000


def geometry(utility):
    products = (a * b for a, b in combinations(utility, 2))
    return [np.sum(each < 0) / np.count_nonzero(each) for each in products]


def plain_loop(utility):
    """Builds both halves' geometries for every split."""
    orders = (np.random.default_rng(split).permutation(utility.shape[1]) for split in range(SPLITS))
    return np.median(
        [stats.spearmanr(*(geometry(utility[:, half]) for half in np.split(o, 2))).statistic for o in orders]
    )


def precomputed_loop(utility):
    """Counts each query's conflicts once, and loops only over the sums and the correlation."""
    products = np.array([a * b for a, b in combinations(utility, 2)])
    conflicts, shared = (products < 0).sum(axis=2), (products != 0).sum(axis=2)
    orders = (np.random.default_rng(split).permutation(utility.shape[1]) for split in range(SPLITS))
    halves = ([conflicts[:, h].sum(axis=1) / shared[:, h].sum(axis=1) for h in np.split(o, 2)] for o in orders)
    return np.median([stats.spearmanr(*each).statistic for each in halves])


def main():
    utility, split_half = snrfloor.simulate("leave-one-out")[0].without_rounding().utility, snrfloor.split_half

    def ours():
        return split_half(utility, n_splits=SPLITS).reliability

    cold, value = timed(ours)
    warm = median(timed(ours)[0] for _ in range(31))
    rows = [("`split_half`", f"{warm * 1000 / SPLITS:.4f}", "", f"{value:.3f}")]
    for name, loop in (
        ("Per-split NumPy/SciPy loop", plain_loop),
        ("The loop on precomputed counts", precomputed_loop),
    ):
        seconds, value = sorted(timed(lambda loop=loop: loop(utility)) for _ in range(3))[1]
        rows.append((name, f"{seconds * 1000 / SPLITS:.2f}", f"{seconds / warm:.0f}x", f"{value:.3f}"))
    print(hardware())
    title = (
        f"Pooled signed geometry, 9 x 100 x 8, {SPLITS} splits, whole calls. Compiling took {cold - warm:.1f} s more."
    )
    table(title, ("Method", "ms per split", "Ours is faster by", "Reliability"), rows)

    halves = draw_halves(np.zeros(100, dtype=int), SPLITS, 0)
    seconds, _ = timed(lambda: stable_world(utility, halves, "pooled", "pair", 5000, 0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\nStable-world null, 5,000 draws x {SPLITS} splits: {seconds:.0f} s, process peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
