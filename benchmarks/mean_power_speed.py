"""Mean-test power beside scipy.stats.power. Run: python -m benchmarks.mean_power_speed"""

import math
from statistics import median

import numpy as np
from scipy import stats

from benchmarks.common import hardware, table, timed
from snrfloor import RewardWorld
from snrfloor.studies.planning.mean_trials import world_pool

N, SNR, TRIALS = 1263, 0.079, 100_000
RNG = np.random.default_rng(0)
DRAWS = {
    "gaussian": lambda size: RNG.normal(SNR, 1, size),
    "skewed": lambda size: SNR + (RNG.lognormal(size=size) - math.e**0.5) / (math.e * (math.e - 1)) ** 0.5,
}


def t_test(sample, axis):
    return stats.ttest_1samp(sample, 0, axis=axis)


def row(noise):
    world = RewardWorld(snr=SNR, noise=noise, features=1, shape="none")

    def ours():
        return world_pool(world, 0).power(N, 0.05, TRIALS, 0)

    def theirs():
        return stats.power(t_test, DRAWS[noise], N, significance=0.05, n_resamples=TRIALS, batch=200).power

    cold, found = timed(ours)
    warm = median(timed(ours)[0] for _ in range(5))
    runs = [timed(theirs) for _ in range(3)]
    peer, power = median(seconds for seconds, _ in runs), runs[0][1]
    assert abs(found.value - power) < 4 * 2**0.5 * found.se, "the two disagree"
    times = (f"{seconds / TRIALS * 1e6:.1f}" for seconds in (warm, peer))
    return noise, *times, f"{peer / warm:.0f}x", f"{found.value:.3f} and {power:.3f}", f"{cold - warm:.1f}"


if __name__ == "__main__":
    print(hardware())
    title = f"N = {N:,}, {TRIALS:,} replicates. Our time includes drawing the pool. The peer is vectorised."
    table(title, ("Noise", "Ours, µs", "SciPy, µs", "Faster by", "Power", "Compiling, s"), map(row, DRAWS))
