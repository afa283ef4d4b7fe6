"""The same analysis on NumPy, on JAX, and as snrfloor shares it out, each in a process of its own.

Run: python -m benchmarks.speed.backends
"""

from contextlib import nullcontext

import numpy as np
import pandas as pd

import snrfloor
from benchmarks.common import hardware, table, timed
from benchmarks.speed.measure import apart
from snrfloor.analyses.backends import backend


def audit(rows):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    return snrfloor.audit(snrfloor.RewardTable(delta=rng.normal(size=rows), features=features))


def stability(readers):
    index = pd.MultiIndex.from_product(map(range, (readers, 300, 8)), names=["reader", "query", "document"])
    utility = np.random.default_rng(0).integers(-2, 3, len(index))
    return snrfloor.stability(index.to_frame(index=False).assign(utility=utility), n_resamples=499, controls=False)


WORKS = {
    "`audit`, 2,000 rows x 8": (audit, 2000),
    "`audit`, 50,000 rows x 8": (audit, 50_000),
    "`stability`, 9 readers x 300 queries": (stability, 9),
    "`stability`, 18 readers": (stability, 18),
    "`stability`, 40 readers": (stability, 40),
}


def _seconds(library, work, size):
    """With the imports, and with every kernel compiled afresh."""
    with backend(library) if library else nullcontext():
        return timed(lambda: work(size))[0]


if __name__ == "__main__":
    libraries = ("numpy", "jax.numpy", None)
    rows = ((name, *(f"{apart(_seconds, each, *work):.1f}" for each in libraries)) for name, work in WORKS.items())
    table(f"Seconds. {hardware()}", ("Work", "NumPy", "JAX", "By default"), rows)
