"""The simulated figures of docs/methods/choose.md.

Run: python -m benchmarks.choice_calibration [SECTION...] [--workers N]
"""

import sys

from benchmarks.common import in_parallel, run_sections, table
from property_tests.choice_trials import LIMITED, NOTHING_TO_LEARN, SOMETHING_TO_LEARN, limited_trials, run_trials
from property_tests.promise_trials import GOALS, SETTINGS, by_choose, by_selection, promised_and_missed

TRIALS = 1000
#: A run that learns takes about a second.
LEARNING_TRIALS = 200


def _goals(names, sizes, run, trials=TRIALS):
    found = in_parallel(
        promised_and_missed, [(SETTINGS[name].at(n), GOALS, trials, 1, run) for name in names for n in sizes]
    )

    def cell(rates):
        return ", ".join(f"{100 * missed.value:.1f} ({100 * promised.value:.0f})" for promised, missed in rates)

    def row(name):
        return name, *map(cell, zip(*(next(found) for _ in sizes), strict=True))

    title = f"Percent of {trials} runs that miss the goal (and that promise it), with {sizes} examples"
    table(title, ["World", *GOALS], map(row, names))


def fixed_plans():
    names = [name for name, setting in SETTINGS.items() if not (setting.learns or setting.world.logging is not None)]
    _goals(names, (20, 200, 2000), by_selection)


def learned_plans():
    _goals([name for name, setting in SETTINGS.items() if setting.learns], (500,), by_choose, LEARNING_TRIALS)


def logs():
    _goals([name for name, setting in SETTINGS.items() if setting.world.logging is not None], (500,), by_choose)


def intervals():
    names = ["5 systems", "20 systems"]
    cases = [
        (worlds[name], LEARNING_TRIALS // (1 + (name == "20 systems")), 1)
        for name in names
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
    title = f"Percent of {LEARNING_TRIALS} runs (half with 20 systems), with something to learn and with nothing"
    table(title, header, map(row, names))


def limits():
    found = in_parallel(limited_trials, [(*each, LEARNING_TRIALS // 2, 1) for each in LIMITED.values()])
    rows = (
        (name, f"{100 * promised.value:.0f}", f"{100 * missed.value:.0f}", f"{100 * saving:.0f}")
        for name, (promised, missed, saving) in zip(LIMITED, found, strict=True)
    )
    table(f"Percent of {LEARNING_TRIALS // 2} runs", ["Limits", "Promised", "Breaks any promise", "Mean saving"], rows)


if __name__ == "__main__":
    run_sections([fixed_plans, learned_plans, logs, intervals, limits], sys.argv[1:])
