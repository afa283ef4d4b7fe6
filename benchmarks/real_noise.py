"""The audit and the reader study on worlds made from real scores, for the calibration pages.

Run: SNRFLOOR_DATA=FOLDER python -m benchmarks.real_noise [mean] [routing] [readers] [--workers N]
"""

import os
import sys
from dataclasses import replace
from itertools import product, starmap
from pathlib import Path

import numpy as np

import snrfloor
from benchmarks.common import in_parallel, run_sections, table
from property_tests.monte_carlo import Rate
from property_tests.reward_trials import rate_on_shared_tables, recommender_world

RESULTS = Path(__file__).parent.parent / "results"
#: The routing trials of each world are run in this many parts, each with its own seed.
SHARES = 10


def _worlds():
    files = sorted(Path(os.environ["SNRFLOOR_DATA"], "routellm").glob("mmlu/**/*.csv"))
    systems = {"base": "mistralai/Mixtral-8x7B-Instruct-v0.1", "costly": "gpt-4-1106-preview"}
    yield "MMLU", snrfloor.world_like(files, **systems, text="prompt", n=600)
    for name in ("MIND", "Amazon", "REES46"):
        yield name, recommender_world(name)
    scores = snrfloor.world_like(RESULTS / "ramdocs" / "scores-open.csv", operator="single").real.tensor
    yield "RAMDocs, one reader", snrfloor.world_like(scores.to_rewards(scores.readers[0]), n=600)


def _cell(method, world, trials, seed=0, **planted):
    (cell,) = snrfloor.validate(method, replace(world, **planted), trials=trials, seed=seed).cells
    assert cell.failures.value == 0, cell.first_failure
    return cell


def _percent(*rates):
    return (rate.percent().replace("%", "") for rate in rates)


def mean():
    def row(name, world):
        null = _cell("mean", world, 2000)
        at_floor = _cell("mean", world, 1000, snr=snrfloor.floor(600, exact=True))
        return name, *_percent(null.false_alarms, at_floor.power, at_floor.coverage)

    table("The mean, N = 600", ["Scores", "False alarms", "Power at the floor", "Coverage"], starmap(row, _worlds()))


def _share_of_routing_trials(world, seed):
    null = _cell("ridge", world, 100, seed)
    signal = _cell("ridge", world, 40, seed, heterogeneity=0.2)
    default = [
        rate_on_shared_tables(world, None, 200, 39, seed=seed),
        rate_on_shared_tables(world, None, 40, 99, 0.2, 40, seed),
    ]
    rates = [*default, null.false_alarms, signal.power, null.coverage, signal.coverage]
    return [(rate.value * rate.trials, rate.trials) for rate in rates]


def routing():
    worlds = dict(_worlds())
    shares = in_parallel(_share_of_routing_trials, product(worlds.values(), range(SHARES)))
    totals = np.reshape(list(shares), (len(worlds), SHARES, -1, 2)).sum(axis=1)
    rows = ((name, *(Rate(hits / n, n) for hits, n in row)) for name, row in zip(worlds, totals, strict=True))
    header = ["Scores", "Default audit: false alarms", "Power", "Ridge: false alarms", "Power"]
    table("Routing, N = 600", [*header, "Gain covered, no pattern", "Gain covered, pattern"], rows)


def readers():
    world = snrfloor.world_like(RESULTS / "ramdocs" / "scores-open.csv", operator="single")

    def row(method):
        null = _cell(method, world, 400)
        signal = _cell(method, world, 100, stability=0.5)
        return f"`{method}`", *_percent(null.false_alarms, signal.power)

    methods = ["split-half-activity", "split-half-ordinal", "ranking-rule", "inclusion-rule"]
    table("RAMDocs' readers, dealt out again", ["Method", "False alarms", "Power at stability 0.5"], map(row, methods))


if __name__ == "__main__":
    run_sections([mean, routing, readers], sys.argv[1:])
