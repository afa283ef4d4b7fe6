"""How often the cautions are given, on simulated tables. Run: python -m benchmarks.caution_calibration [SECTION...]"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.common import run_sections, table
from property_tests import caution_trials as trials
from snrfloor.analyses.checks.stage import check_scores
from snrfloor.core.scores import ScoreTable

#: These say that a table is too small, which a table with no fault can truly be.
TOO_SMALL = {"few_groups", "few_changes"}


def percent(hits):
    return f"{100 * np.mean(hits):.1f}".removesuffix(".0")


def false_alarms():
    tables_of_size = {100: 60, 300: 60, 1000: 60, 10_000: 10}
    pooled = {n: [] for n in tables_of_size}

    def cell(found):
        any_code = percent([bool(codes) for codes in found])
        other_code = percent([bool(codes - TOO_SMALL) for codes in found])
        return any_code if any_code == other_code else f"{any_code} ({other_code})"

    def rows():
        for seed, name in enumerate(trials.WORLDS):
            cells = []
            for n, count in tables_of_size.items():
                tables = trials.clean_tables(name, n, count, seed)
                found = [{each.code for each in trials.cautions_of(rows, **options)} for rows, options in tables]
                pooled[n] += found
                cells.append(cell(found))
            yield name, *cells
        yield "All", *map(cell, pooled.values())

    title = "Percent of clean tables with any caution (in brackets, any but few_groups and few_changes)"
    table(title, ["Noise", *(f"N = {n:,}" for n in tables_of_size)], rows())
    every = [codes for found in pooled.values() for codes in found]
    by_code = ((code, percent([code in codes for codes in every])) for code in sorted(set().union(*every)))
    table(f"Percent of all {len(every):,} clean tables", ["Code", "Tables"], by_code)


def detection():
    sizes = (100, 300, 1000)

    def rate(code, make, n):
        rng = np.random.default_rng(n)
        tables = (make(rng, n) for _ in range(40))
        return percent(
            [code in {each.code for each in trials.cautions_of(rows, **options)} for rows, options in tables]
        )

    rows = ((name, f"`{code}`", *(rate(code, make, n) for n in sizes)) for name, (code, make) in trials.FAULTS.items())
    table("Percent of tables whose fault gets its code", ["Fault", "Code", *(f"N = {n:,}" for n in sizes)], rows)


def speed():
    n = 1_000_000
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(n, 8)).round(4)).add_prefix("x")
    unnamed = pd.DataFrame(trials.bystanders(rng, n)).astype("string")

    def seconds(systems, **columns):
        scores = np.asfortranarray(rng.random((n, systems)) < 0.6, dtype=np.float64)
        names = tuple(map(str, range(systems)))
        scored = ScoreTable(systems=names, scores=scores, arrival=np.arange(n), features=features, **columns)
        start = time.process_time()
        check_scores(scored)
        return f"{time.process_time() - start:.1f}"

    rows = ((systems, seconds(systems), seconds(systems, unnamed=unnamed)) for systems in (2, 10, 50))
    table("CPU seconds on a million rows", ["Systems", "8 features", "And 5 unnamed columns"], rows)


if __name__ == "__main__":
    run_sections([false_alarms, detection, speed], sys.argv[1:])
