"""How often `evaluate` errs over 20 looks at a growing file, for docs/how-to/serving.md.

Run: python -m benchmarks.evaluate_looks [SECTION...] [--workers N]
"""

import sys

import numpy as np

from benchmarks.common import in_parallel, run_sections, table
from property_tests.evaluate_trials import SETTINGS, first_verdict
from property_tests.monte_carlo import Rate

ROWS = 1000


def _looks(names, trials):
    def verdict(name, number):
        return first_verdict(name, number, ROWS, up_to=ROWS)

    def row(name):
        verdicts = np.array(list(in_parallel(verdict, ((name, number) for number in range(trials)))))
        return name, *(Rate.of(verdicts == each) for each in ("kept", "broken", "none"))

    title = f"The first verdict in {trials:,} trials (%), with the plan exactly on its line and --up-to {ROWS}"
    table(title, ["Promise", "Kept", "Broken", "No verdict"], map(row, names))


def keep():
    _looks(["keep"], 1000)


def other_promises():
    _looks([name for name in SETTINGS if name != "keep"], 150)


if __name__ == "__main__":
    run_sections([keep, other_promises], sys.argv[1:])
