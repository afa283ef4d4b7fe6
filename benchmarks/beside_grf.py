"""The default audit's power and time on effects of many shapes, and grf's on the first of the same tables.

Run: python -m benchmarks.beside_grf [audit] [grf] [--workers N]
The second needs `Rscript` on the PATH, with the package grf, such as conda-forge's r-grf.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor
from benchmarks.common import in_parallel, run_sections, table
from property_tests.effect_shapes import HELD_OUT, TUNED_ON
from property_tests.monte_carlo import Rate

AUDIT_TRIALS = 200
GRF_TRIALS = 24


def _tables(shape, trials):
    for number in range(trials):
        features, (delta,) = shape.draw(1000 + number)  # the policies were chosen on lower numbers
        yield pd.DataFrame(features).add_prefix("x").assign(delta=delta)


def _by_audit(shape):
    for seed, rows in enumerate(_tables(shape, AUDIT_TRIALS)):
        start = time.process_time()
        routing = snrfloor.audit(rows, features="x*", controls=False, seed=seed).routing
        yield routing.p_value, time.process_time() - start


def _by_grf(shape):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.csv") for number in range(GRF_TRIALS)]
        for path, rows in zip(paths, _tables(shape, GRF_TRIALS), strict=True):
            rows.to_csv(path, header=False, index=False)
        printed = subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R"), *paths], text=True)
    return np.loadtxt(printed.splitlines(), ndmin=2)


def _compare(title, method):
    def row(name, shape):
        p_values, seconds = np.transpose(list(method(shape)))
        return name, shape.sd, Rate.of(p_values <= 0.05), f"{np.median(seconds):.2f}"

    header = ["Effect", "Its sd", "Percent detected", "Median CPU seconds"]
    table(title, header, in_parallel(row, (TUNED_ON | HELD_OUT).items()))


def audit():
    _compare(f"The default audit, {AUDIT_TRIALS} tables", _by_audit)


def grf():
    _compare(f"grf, {GRF_TRIALS} tables", _by_grf)


if __name__ == "__main__":
    run_sections([audit, grf], sys.argv[1:])
