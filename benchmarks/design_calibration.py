"""The figures of docs/methods/logs-and-judges.md.

Run: SNRFLOOR_DATA=FOLDER python -m benchmarks.design_calibration [audits] [promises] [summeval] [logs]
"""

import os
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor
from benchmarks.common import run_sections, table
from property_tests import design_trials as trials
from property_tests.monte_carlo import Rate

JUDGES = ["gpt-4o", "gpt-4o-mini", "gemini_pro", "gemini_flash", "llama-31", "mistral-v03"]


def audits():
    found = ((name, trials.audits(world, 400)) for name, world in trials.WORLDS.items())
    rows = ((name, 400 - rates.covered.trials, *rates) for name, rates in found)
    header = ["World", "Refused", "Covered", "False verdict", "False routing", "Naive interval covered", "Any caution"]
    table("Percent of 400 audits of two equal systems on 1,000 examples", header, rows)


def promises():
    shared = {"n": 6000, "systems": 3, "features": 2, "heterogeneity": 0.6, "difficulty": 0.1}
    designs = {
        "Log": {"logging": 3},
        "Log, groups of 8": {"logging": 3, "group_size": 8},
        "Judge, 600 labels": {"labelled": 0.1},
    }

    def row(name, design):
        missed, saving = trials.missed_promises(snrfloor.SystemWorld(**shared, **design), 200)
        return name, missed, f"{saving:.0%}"

    table(
        "200 plans that keep 95%", ["World", "Misses its quality", "Median saving"], map(row, designs, designs.values())
    )


def summeval():
    """Every pair of the 16 systems, three times, each with its own fifth of the articles labelled."""
    ratings = pd.read_csv(Path(os.environ["SNRFLOOR_DATA"], "summeval", "table.csv"))
    by_article = ratings.groupby(["doc_id", "system"], as_index=False)[["human_mean", *JUDGES]].mean()
    experts = by_article.groupby("system")["human_mean"].mean()

    def row(judge):
        rng = np.random.default_rng(0)
        found = []
        for base, costly in 3 * list(combinations(experts.index, 2)):
            labelled = by_article["doc_id"].isin(rng.choice(by_article["doc_id"].unique(), 20, replace=False))
            rows = by_article.assign(label=by_article["human_mean"].where(labelled))[
                ["doc_id", "system", judge, "label"]
            ]
            result = snrfloor.audit(rows, id="doc_id", score=judge, label="label", base=base, costly=costly)
            truth = experts[costly] - experts[base]
            intervals = (result.mean_effect.ci, result.design.judge_effect.ci)
            found.append([*(low <= truth <= high for low, high in intervals), result.design.worth_in_labels])
        ours, alone, worth = np.transpose(found)
        return judge, Rate.of(ours), Rate.of(alone), f"{np.median(worth):.0f}"

    header = ["Judge", "Covered", "By the judge alone", "20 labels are worth"]
    table("Percent of 360 intervals that cover the experts' difference", header, map(row, JUDGES))


def logs():
    sizes = (1000, 4000)
    kinds = trials.SOUND_LOGS | trials.FAULTY_LOGS
    rows = (
        (name, *(trials.cautioned_logs(make, n, 200 if name in trials.SOUND_LOGS else 50) for n in sizes))
        for name, make in kinds.items()
    )
    table("Percent of logs with the caution overlap", ["Log", *(f"N = {n:,}" for n in sizes)], rows)


if __name__ == "__main__":
    run_sections([audits, promises, summeval, logs], sys.argv[1:])
