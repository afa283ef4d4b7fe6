"""Where the time goes in the two places that miss their targets."""

import subprocess
import sys
import time
from functools import partial

import jax
import numpy as np

import snrfloor
from benchmarks.common import timed
from benchmarks.speed.kernels import DRAWS, FEATURES, N
from benchmarks.speed.peers import PENALTY
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies.ridge import einsum
from snrfloor.analyses.routing import null_draws, refit_test

_REPEATS = 300


def _core_milliseconds(work):
    jax.block_until_ready(work())
    start = time.process_time()
    for _ in range(_REPEATS):
        jax.block_until_ready(work())
    return f"{1e3 * (time.process_time() - start) / _REPEATS:.1f}"


def ridge_steps():
    """Each step alone, for one dataset and all its permutations."""
    rng, folds = np.random.default_rng(0), make_folds(N)
    features, delta = rng.normal(size=(N, FEATURES)), rng.normal(size=N)
    prepare = partial(snrfloor.Ridge(PENALTY).prepare, features, folds)
    ridge, outcomes = prepare(), next(null_draws.resampled(delta, folds, DRAWS, 0, "", DRAWS + 1))
    design, weights = jax.device_put((ridge.design, np.ones((folds.count, FEATURES + 1, DRAWS + 1), np.float32)))
    moments = jax.jit(partial(einsum, "kmd,kmb->kdb"))
    variance = jax.jit(lambda x, w, y: ((einsum("kmd,kdb->kmb", x, w) * y) ** 2).sum(axis=(0, 1)))
    steps = {
        "Gram matrices and their eigenvectors": prepare,
        "Permuting the effects": lambda: next(null_draws.resampled(delta, folds, DRAWS, 0, "", DRAWS + 1)),
        "Features times effects": partial(moments, design, outcomes),
        "Scores, and the statistic's variance": partial(variance, design, weights, outcomes),
        "All of it, with the solves": lambda: refit_test.refit_statistics([prepare()], delta, folds, DRAWS, 0),
    }
    return ((name, _core_milliseconds(work)) for name, work in steps.items())


def imports():
    for modules in ("jax", "jax, scipy.stats, pandas, sklearn.cluster", "snrfloor.studies.audit.entry"):
        start = partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
        yield modules, f"{min(timed(start)[0] for _ in range(3)):.1f}"
