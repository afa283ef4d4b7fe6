"""The simulated figures of docs/methods/choose.md.

Run: python -m benchmarks.choice_calibration [SECTION...] [--workers N]
"""

import sys
from dataclasses import replace

from benchmarks.common import in_parallel, run_sections, table
from property_tests.choice_trials import NOTHING_TO_LEARN, SOMETHING_TO_LEARN, run_trials
from property_tests.promise_trials import GOALS, SETTINGS, by_choose, by_selection, promised_and_missed

TRIALS = 1000


def _goals(names, sizes, run):
    found = in_parallel(
        promised_and_missed, [(SETTINGS[name].at(n), GOALS, TRIALS, 1, run) for name in names for n in sizes]
    )

    def cell(rates):
        return ", ".join(f"{100 * missed.value:.1f} ({100 * promised.value:.0f})" for promised, missed in rates)

    def row(name):
        return name, *map(cell, zip(*(next(found) for _ in sizes), strict=True))

    title = f"Percent of {TRIALS} runs that miss the goal (and that promise it), with {sizes} examples"
    table(title, ["World", *GOALS], map(row, names))


def fixed_plans():
    names = [name for name, setting in SETTINGS.items() if not (setting.learns or setting.world.logging is not None)]
    _goals(names, (20, 200, 2000), by_selection)


def learned_plans():
    _goals([name for name, setting in SETTINGS.items() if setting.learns], (200, 2000), by_choose)


def logs():
    _goals([name for name, setting in SETTINGS.items() if setting.world.logging is not None], (500,), by_choose)


def intervals():
    cases = [
        (worlds[name], TRIALS if "skewed" in name else 200, 1)
        for name in SOMETHING_TO_LEARN
        for worlds in (SOMETHING_TO_LEARN, NOTHING_TO_LEARN)
    ]
    found = in_parallel(run_trials, cases)

    def row(name):
        pair = next(found), next(found)
        rates = ("misses", "score_covered", "saving_covered", "learned")
        cells = [", ".join(f"{100 * getattr(each, rate).value:.1f}" for each in pair) for rate in rates]
        return name, *cells, ", ".join(f"{100 * each.share_of_best:.0f}" for each in pair)

    header = [
        "World",
        "Misses its quality",
        "Score covered",
        "Saving covered",
        "Learning chosen",
        "Share of best saving",
    ]
    title = f"Percent of 200 runs ({TRIALS} if skewed) on 2,000 examples, with something to learn and with nothing"
    table(title, header, map(row, SOMETHING_TO_LEARN))


def sizes():
    names = ["2 systems", "5 systems", "20 systems"]
    cases = [
        (replace(worlds[name], n=n), trials, 1)
        for name in names
        for worlds in (NOTHING_TO_LEARN, SOMETHING_TO_LEARN)
        for n, trials in ((500, 100), (10_000, 20))
    ]
    found = in_parallel(run_trials, cases)
    header = ["World", "Nothing to learn: 500", "10,000", "Something to learn: 500", "10,000"]
    rows = ((name, *(f"{100 * next(found).share_of_best:.0f}" for _ in header[1:])) for name in names)
    table("Percent of the best saving", header, rows)


if __name__ == "__main__":
    run_sections([fixed_plans, learned_plans, logs, intervals, sizes], sys.argv[1:])
