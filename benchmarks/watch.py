"""The watch's false alarms and delays, for docs/methods/watch.md. Run: python -m benchmarks.watch [SECTION...]"""

import sys

import numpy as np

from benchmarks.common import in_parallel, run_sections, table
from property_tests.monte_carlo import Rate
from property_tests.watch_trials import delay, false_alarm, population, serve, settings_for
from snrfloor.studies.evaluate.watch.entry import watched

#: Lower seeds were used by the tests, and while the method was worked out.
FIRST_SEED = 2000


def _kind(design):
    return "agreement" if design == "agreement" else "scores"


def _trials(trial, count):
    return list(in_parallel(trial, ((seed,) for seed in range(FIRST_SEED, FIRST_SEED + count))))


def false_alarms():
    def rate(design, on_line, years):
        return Rate.of(_trials(lambda seed: false_alarm(_kind(design), design, seed, on_line=on_line), years))

    years = {"scores": 200, "agreement": 200, "judge": 100, "explored": 100}
    rows = ((name, count, rate(name, False, count), rate(name, True, count)) for name, count in years.items())
    table("Years with an alarm (%), checked daily", ["Evidence", "Years", "As chosen", "On its line"], rows)


def delays():
    def found(design, good):
        each = _trials(lambda seed: delay(design, design, seed, good=good, every=100) or np.inf, 200)
        return f"{Rate.of(np.isfinite(each))}, {np.median(each):.0f}"

    rows = ((f"{good:,}", found("scores", good), found("agreement", good)) for good in (200, 1000, 10_000))
    title = "Falls of 10 points found within 500 shadowed requests (%), and the median, in 200 runs"
    table(title, ["Shadowed requests before", "Scores", "Agreement"], rows)


def falls_to_the_line():
    """A plan that was much better than it promised falls, and stops where it just keeps its promise."""

    def verdicts(seed):
        sound = population("agreement")
        log = serve([(sound.on_its_line, 7000)], seed)
        log.calls.loc[log.calls["request"] < 5000, "answer"] = 0.0
        result = watched(log.served(**settings_for(log, "agreement")))
        return not result.holds, result.verdict.action == "broken"

    alarms, broken = np.array(_trials(verdicts, 200)).T
    header = ["An alarm", "Called broken"]
    table(
        "2,000 requests after a fall from 100% to the line (%), in 200 runs", header, [map(Rate.of, (alarms, broken))]
    )


if __name__ == "__main__":
    run_sections([false_alarms, delays, falls_to_the_line], sys.argv[1:])
