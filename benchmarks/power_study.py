"""Whole power studies, with `snrfloor.sampler` under `jax.vmap` and in batched NumPy.

Run: python -m benchmarks.power_study [--datasets 100000] [--workers CORES] [--repeats 3] [--out FILE.json]

Both sides draw every row of every data set in single precision, draw nothing that the test does not read, share the
batches out over threads, and use the quickest of several batch sizes. JAX runs on its default device.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import stats

import snrfloor
from benchmarks.common import hardware, table, timed
from snrfloor.sim.generator import threefry

N, FEATURES, ALPHA, POWER = 1263, 8, 0.05, 0.8
SNR = snrfloor.floor(N, exact=True)
HETEROGENEITY = snrfloor.routing_floor(N, FEATURES, exact=True)
T_CUTOFF = float(stats.t.isf(ALPHA / 2, N - 1))
F_CUTOFF = float(stats.f.isf(ALPHA, FEATURES, N - FEATURES - 1))
CPU_BATCHES, ACCELERATOR_BATCHES = (10, 50, 250), (2_000, 10_000, 25_000)


def t_test(delta):
    """Whether each of (..., n) rejects a mean of zero, in NumPy or JAX."""
    xp = delta.__array_namespace__()
    total = delta.sum(axis=-1)
    return total**2 / N > T_CUTOFF**2 * (xp.vecdot(delta, delta) - total**2 / N) / (N - 1)


def f_test(by_feature, delta):
    """Whether features (..., d, n) predict the effects (..., n), in NumPy or JAX."""
    xp = delta.__array_namespace__()
    sums, total = by_feature.sum(axis=-1, keepdims=True), delta.sum(axis=-1)
    gram = by_feature @ by_feature.mT - sums * sums.mT / N
    products = by_feature @ delta[..., None] - sums * total[..., None, None] / N
    explained = (products * xp.linalg.solve(gram, products)).sum(axis=(-2, -1))
    residual = xp.vecdot(delta, delta) - total**2 / N - explained
    return explained / FEATURES > F_CUTOFF * residual / (N - FEATURES - 1)


def ziggurat(rng, shape):
    return rng.standard_normal(shape, np.float32)


def box_muller(rng, shape):
    """Two normals from each 64 random bits, in place, with NumPy's vectorised log, sine and cosine."""
    drawn = rng.bit_generator.random_raw(np.prod(shape) // 2).view(np.uint32).astype(np.float32)
    radius, angle = drawn.reshape(2, -1)
    radius += 0.5
    radius *= 2.0**-32
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle *= 2 * np.pi * 2.0**-32
    cosine = np.cos(angle)
    np.sin(angle, out=angle)
    angle *= radius
    radius *= cosine
    return drawn.reshape(shape)


def numpy_mean_study(normals, batch):
    delta = normals((batch, N))
    delta += np.float32(SNR)
    return t_test(delta)


def numpy_routing_study(normals, batch):
    drawn = normals((batch, FEATURES + 1, N))
    by_feature, delta = drawn[:, 1:], drawn[:, 0]
    weights = np.resize([1, -1], FEATURES) * HETEROGENEITY / FEATURES**0.5
    delta += weights.astype(np.float32) @ by_feature  # the test ignores the scale
    return f_test(by_feature, delta)


class Study(NamedTuple):
    name: str
    world: snrfloor.RewardWorld
    normals_per_row: int
    in_jax: Callable
    in_numpy: Callable


STUDIES = (
    Study(
        "t test", snrfloor.RewardWorld(n=N, snr=SNR, shape="none"), 1, lambda draw: t_test(draw.delta), numpy_mean_study
    ),
    Study(
        "F test",
        snrfloor.RewardWorld(n=N, features=FEATURES, heterogeneity=HETEROGENEITY),
        FEATURES + 1,
        lambda draw: f_test(draw.features.T, draw.delta),
        numpy_routing_study,
    ),
)


def jax_batch(study, batch):
    """A function from a batch's number to how many of its data sets reject."""
    sample, parameters = snrfloor.sampler(study.world)

    @jax.jit
    def rejections(number):
        keys = jax.random.split(jax.random.key(number), batch)
        with jax.default_matmul_precision("highest"):
            return jax.vmap(lambda key: study.in_jax(sample(key, parameters)))(keys).sum()

    return lambda number: int(rejections(number))


def bits_batch(study, batch):
    """The least that JAX must do: Threefry's words for each normal, with no data set made of them."""

    @jax.jit
    def folded(number):
        counters = jnp.arange(N * study.normals_per_row, dtype=jnp.uint32)
        keys = jax.random.key_data(jax.random.split(jax.random.key(number), batch))
        return jax.vmap(lambda words: threefry(words, counters)[1].astype(jnp.float32).sum())(keys).sum()

    return lambda number: float(folded(number))


def numpy_batch(normals, study, batch):
    def rejections(number):
        rng = np.random.Generator(np.random.SFC64(number))  # NumPy's quickest
        return int(study.in_numpy(partial(normals, rng), batch).sum())

    return rejections


def power(rejections, batch, datasets, workers):
    """Each thread takes a run of batches."""
    numbers = range(max(datasets // batch, 1))
    with ThreadPoolExecutor(workers) as pool:
        counts = pool.map(lambda first: sum(map(rejections, numbers[first::workers])), range(workers))
        return sum(counts) / (len(numbers) * batch)


def measure(side, batches, options):
    """The best batch size and threads on a tenth of the work, and then the median time of all of it."""
    trials = []
    for batch in [each for each in batches if options.datasets % each == 0] or [options.datasets]:
        rejections = side(batch)
        first_call, _ = timed(partial(rejections, 0))
        some = max(options.datasets // 10 // batch, 1) * batch
        for workers in sorted({max(options.workers // 4, 1), options.workers}):
            seconds, _ = timed(partial(power, rejections, batch, some, workers))
            trials.append((seconds / some, batch, workers, first_call, rejections))
    _, batch, workers, first_call, rejections = min(trials, key=lambda trial: trial[0])
    start = time.process_time()
    runs = [timed(partial(power, rejections, batch, options.datasets, workers)) for _ in range(options.repeats)]
    return {
        "seconds": float(np.median([seconds for seconds, _ in runs])),
        "core_seconds": (time.process_time() - start) / options.repeats,
        "first_call": first_call,
        "batch": batch,
        "threads": workers,
        "power": runs[0][1],
    }


def compare(study, options):
    batches = CPU_BATCHES if jax.default_backend() == "cpu" else ACCELERATOR_BATCHES
    found = {
        "JAX": measure(partial(jax_batch, study), batches, options),
        "NumPy, standard_normal": measure(partial(numpy_batch, ziggurat, study), CPU_BATCHES, options),
        "NumPy, Box-Muller": measure(partial(numpy_batch, box_muller, study), CPU_BATCHES, options),
    }
    powers = [each["power"] for each in found.values()]
    if np.ptp(powers) > 4 * (2 * POWER * (1 - POWER) / options.datasets) ** 0.5:
        raise SystemExit(f"{study.name}: the powers {powers} differ by more than four Monte Carlo errors.")
    return found | {
        "JAX, its random bits alone": measure(partial(bits_batch, study), batches, options) | {"power": None}
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--datasets", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if options.datasets % 2:
        parser.error("--datasets must be even.")
    machine = f"{hardware()} ({jax.devices()[0].device_kind})"
    results = {study.name: compare(study, options) for study in STUDIES}
    rows = [
        (
            study.name,
            side,
            f"{found['seconds']:.3g}",
            f"{found['seconds'] / results[study.name]['JAX']['seconds']:.2f}x",
            f"{found['core_seconds'] / (options.datasets * N * study.normals_per_row) * 1e9:.1f}",
            f"{found['first_call']:.2f}",
            f"{found['batch']:,} x {found['threads']}",
            "" if found["power"] is None else f"{found['power']:.1%}",
        )
        for study in STUDIES
        for side, found in results[study.name].items()
    ]
    header = ("Study", "Side", "Seconds", "Over JAX's", "Core-ns a normal", "First call, s", "Batch x threads", "Power")
    table(f"{options.datasets:,} data sets of {N:,} rows. {machine}", header, rows)
    if options.out:
        options.out.write_text(json.dumps({"machine": machine, "datasets": options.datasets, **results}, indent=1))


if __name__ == "__main__":
    main()
