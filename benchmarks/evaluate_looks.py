"""How often `evaluate` errs over 20 looks at a growing file, for docs/how-to/serving.md.

python -m benchmarks.evaluate_looks [--trials 1000] [--workers 16] [--out evaluate_looks.csv]
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pandas as pd

from benchmarks.common import hardware, table
from property_tests.evaluate_trials import SETTINGS, first_verdict
from property_tests.monte_carlo import Rate

#: Each setting with its final size, and whether --up-to names that size.
RUNS = [*((name, 2000, True) for name in SETTINGS), ("keep", 400, True), ("keep", 2000, False)]


def trial(job):
    name, rows, is_named, number = job
    return first_verdict(name, number, rows, up_to=rows if is_named else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--out", default="evaluate_looks.csv")
    options = parser.parse_args()
    jobs = [(*run, number) for run in RUNS for number in range(options.trials)]
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        verdicts = list(pool.map(trial, jobs, chunksize=25))
    trials = pd.DataFrame(jobs, columns=["setting", "rows", "up_to", "trial"]).assign(verdict=verdicts)
    trials.to_csv(options.out, index=False)

    print(hardware())
    table(
        f"The first verdict in {options.trials:,} trials (%), with the plan exactly on its line",
        ["Promise", "Final size", "`--up-to`", "Kept", "Broken", "No verdict"],
        (
            [
                name,
                f"{rows:,}",
                "yes" if is_named else "no",
                *(Rate.of(own == each) for each in ("kept", "broken", "none")),
            ]
            for (name, rows, is_named), own in trials.groupby(["setting", "rows", "up_to"], sort=False)["verdict"]
        ),
    )


if __name__ == "__main__":
    main()
