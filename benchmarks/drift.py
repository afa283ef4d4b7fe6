"""How often `route` cautions of drift on rows from the audited population. Run: python -m benchmarks.drift

Each trial fits a router with a 20% budget to a fresh simulated audit, and applies it to batches of several sizes.
"""

import sys

import numpy as np

from benchmarks.common import table
from property_tests.drift_trials import POPULATIONS, drift_of, fitted_router

AUDITED_ROWS = (200, 2000)
NEW_ROWS = (1, 20, 400, 10_000)
POLICIES = ("ridge", "kmeans-8", "tree")


def rates(population, audited_rows, trials):
    """Return the share of trials with a caution, for each size of batch. The policies take turns."""
    alarms = np.zeros(len(NEW_ROWS))
    for trial in range(trials):
        rng = np.random.default_rng([trial, audited_rows])
        router = fitted_router(population(rng, audited_rows), POLICIES[trial % len(POLICIES)])
        alarms += [bool(drift_of(router, population(rng, size))) for size in NEW_ROWS]
    return alarms / trials


def rows(trials):
    for name, population in POPULATIONS.items():
        for audited_rows in AUDITED_ROWS:
            yield name, f"{audited_rows:,}", *(f"{rate:.1%}" for rate in rates(population, audited_rows, trials))


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 90
    header = ("Features", "Audited rows", *(f"{size:,} new" for size in NEW_ROWS))
    table(f"Batches with a caution, in {trials} trials each", header, rows(trials))
