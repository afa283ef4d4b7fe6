"""The simulated figures of docs/methods/choose.md. Run: python -m benchmarks.choice_calibration [SECTION...]"""

import sys
from dataclasses import replace

from benchmarks.common import run_sections, table
from property_tests.choice_trials import NOTHING_TO_LEARN, SOMETHING_TO_LEARN, run_trials

HEADER = ["World", "Misses its quality", "Score covered", "Saving covered", "Learning chosen", "Share of best saving"]


def _promises(title, worlds, trials):
    def row(name):
        found = run_trials(worlds[name], trials, seed=1)
        rates = (found.misses, found.score_covered, found.saving_covered, found.learned)
        return name, *rates, f"{100 * found.share_of_best:.0f}"

    table(f"{title}: percent of {trials} runs on 2,000 examples", HEADER, map(row, worlds))


def nothing_to_learn():
    _promises("Nothing to learn", NOTHING_TO_LEARN, 200)


def something_to_learn():
    _promises("Useful features and confidence", SOMETHING_TO_LEARN, 200)


def sizes():
    def row(name):
        cells = []
        for worlds in (NOTHING_TO_LEARN, SOMETHING_TO_LEARN):
            for n, trials in ((500, 100), (10_000, 20)):
                found = run_trials(replace(worlds[name], n=n), trials, seed=1)
                cells.append(f"{100 * found.share_of_best:.0f} ({100 * found.misses.value:.0f})")
        return name, *cells

    header = ["World", "Nothing to learn: 500", "10,000", "Something to learn: 500", "10,000"]
    names = ["2 systems", "5 systems", "20 systems"]
    table("Percent of the best saving (and of runs that miss their quality)", header, map(row, names))


if __name__ == "__main__":
    run_sections([nothing_to_learn, something_to_learn, sizes], sys.argv[1:])
