"""The ledger's chances against simulated studies, for docs/methods/ledger.md. Run: python -m benchmarks.ledger_power

Each preset is drawn many times at the paper's size. The mean figure and interval stand for the published ones.
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.common import run_sections, table
from snrfloor.analyses.readers.retest import retest
from snrfloor.studies.reproduce.measured import Z_95, Measured
from snrfloor.studies.reproduce.paper_b import STRONG, WEAK
from snrfloor.studies.reproduce.power import Interval, OneSidedTest, chance_of_deciding
from snrfloor.studies.reproduce.precisions import PERMUTATION_SPREAD
from snrfloor.studies.reproduce.rules import DETECTED, POSITIVE, Outcome
from snrfloor.studies.stability.entry import stability
from snrfloor.studies.worlds.loading import load_world

PRESETS = ("leave-one-out", "ramdocs", "raguard")
STUDIES = 100


def _decided(rule, studies):
    return np.mean([rule.judge(each, full_size=True) is not Outcome.OPEN for each in studies])


def _reliability_row(rule, studies):
    value, low, high = np.mean([(each.value, *each.interval) for each in studies], axis=0)
    chance = chance_of_deciding(rule, Interval(value - low, high - value, ""), value)
    spread = np.std([each.value for each in studies]) / ((high - low) / (2 * Z_95))
    return f"{spread:.1f}", f"{chance:.0%}", f"{_decided(rule, studies):.0%}"


def _null_row(tests, side):
    null_sd = np.mean([np.diff(test.null_band) for test in tests]) / (2 * Z_95)
    z = side * np.array([test.observed - test.null_median for test in tests]) / null_sd
    chance = chance_of_deciding(DETECTED, OneSidedTest(z.mean(), "", PERMUTATION_SPREAD), 0)
    studies = [Measured(0, p_value=test.p_value) for test in tests]
    return f"{z.std():.1f}", f"{chance:.0%}", f"{_decided(DETECTED, studies):.0%}"


def _chances(preset):
    figures, nulls = defaultdict(list), defaultdict(list)
    for number in range(STUDIES):
        tensor = load_world(preset).draw(0, number)[0]
        found = stability(
            tensor.to_frame(), operator=tensor.operator, controls=False, n_resamples=99, n_splits=200, seed=number
        )
        signed = found.geometries["signed"]
        for name, each in {"signed": signed, **signed.by_evidence_type}.items():
            weak = preset != "raguard" and name != "supporting"
            rule = WEAK if weak else STRONG if name == "signed" else POSITIVE
            figures[name, rule].append(Measured(each.reliability, each.split_range))
        figures["gap", POSITIVE].append(
            Measured(found.ordinal_minus_signed.median, found.ordinal_minus_signed.split_range)
        )
        nulls["stable world", -1].append(found.stable_world["pair x position"])
        if found.within_type is not None:
            nulls["type shuffle", 1].append(found.within_type)
    yield from ((preset, name, *_reliability_row(rule, studies)) for (name, rule), studies in figures.items())
    yield from ((preset, name, *_null_row(tests, side)) for (name, side), tests in nulls.items())


def chances():
    header = ("Preset", "Figure", "Its sd over the interval's or null's", "Ledger's chance", "Studies decided")
    table(f"{STUDIES} studies each", header, (row for preset in PRESETS for row in _chances(preset)))


def _worth(shares, units):
    """Return how many independent cells each of so many units is worth, to a share that varies so between studies."""
    return f"{np.mean(shares) * (1 - np.mean(shares)) / np.var(shares) / units:.1f}"


def _cells(preset):
    world = replace(load_world(preset), repeats=2)
    tensors = [world.draw(0, number)[0].without_rounding() for number in range(STUDIES)]
    rates = np.array([(tensor.utility != 0).mean(axis=(1, 2)) for tensor in tensors])
    changes = [retest(tensor, None).sign_change for tensor in tensors]
    extremes = (_worth(pick(rates, axis=1), world.queries) for pick in (np.min, np.max))
    return preset, *extremes, _worth(changes, world.queries * world.readers)


def cells():
    header = ("Preset", "Lowest nonzero rate, a query", "Highest, a query", "Sign changes, a reader's query")
    table("Independent cells", header, map(_cells, PRESETS))


if __name__ == "__main__":
    run_sections([cells, chances], sys.argv[1:])
