"""False alarms when the reward is itself cross-fitted, on simulated windows with useless hypotheses.

Run: python -m benchmarks.window_calibration [TRIALS]
"""

import sys

import numpy as np

import snrfloor
from benchmarks.common import hardware, table
from property_tests.window_trials import arms_on
from snrfloor.analyses.inference.intervals import mean_interval
from snrfloor.sim.windows import WindowWorld


def trial(world, seed):
    arms, features, _ = arms_on(world, seed)
    delta = arms["base + SHE"] - arms["base"]
    features = features.drop(columns="margin", errors="ignore")  # as in a study
    lift = mean_interval(delta, None, 0.05)
    return lift.estimate, *lift.ci, snrfloor.routing_test(features, delta, n_resamples=99, seed=seed).p_value


def row(name, world, trials):
    lift, low, high, p_value = np.transpose([trial(world, seed) for seed in range(trials)])
    rates = [each.mean() for each in (low > 0, high < 0, (low <= lift.mean()) & (lift.mean() <= high), p_value <= 0.05)]
    return (
        name,
        f"{lift.mean():+.4f}",
        *(f"{rate:.1%} ± {100 * (rate * (1 - rate) / trials) ** 0.5:.1f}" for rate in rates),
    )


def main(trials=200):
    worlds = {"Slates": WindowWorld(n=300), "Purchases": WindowWorld(n=300, candidates=0)}
    header = ("Target", "Mean lift", "Said to help", "Said to harm", "Covers the mean lift", "Routing detected")
    table(f"{trials} trials of 300 windows; {hardware()}", header, (row(*each, int(trials)) for each in worlds.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
