"""The real figures of docs/methods/choose.md.

Run: SNRFLOOR_DATA=FOLDER python -m benchmarks.choice_real [SECTION...]
"""

import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import snrfloor
from benchmarks.common import run_sections, table

DATA = Path(os.environ["SNRFLOOR_DATA"])
HEADER = ["Data", "Median saving", "Median kept", "Splits under 95%", "Shown broken", "Plans"]
SPLITS = 20


def _held_out(name, rows, splits=SPLITS, **options):
    """Choose on 60% of the examples with --keep 0.95, and evaluate on the rest."""
    ids = rows[options["id"]]
    results = []
    kinds = Counter()
    for seed in range(splits):
        distinct = np.random.default_rng(seed).permutation(ids.unique())
        is_fitted = ids.isin(distinct[: round(0.6 * len(distinct))])
        chosen = snrfloor.choose(rows[is_fitted], keep=0.95, **options)
        kinds[chosen.choice.kind] += 1
        results.append(snrfloor.evaluate(chosen.router, rows[~is_fitted], examples=options.get("examples"), drop=True))
    kept = np.array([each.kept.estimate for each in results])
    return (
        name,
        f"{np.median([each.saving.estimate for each in results]):.1%}",
        f"{np.median(kept):.1%}",
        f"{np.sum(kept < 0.95)} of {splits}",
        sum(not each.holds for each in results),
        ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()),
    )


def cascades():
    def rows():
        options = {"id": "id", "system": "model", "score": "correct", "confidence": "raw_confidence"}
        for task, name in (("mmlu", "MMLU"), ("medmcqa", "MedMCQA")):
            runs = pd.read_csv(DATA / "cascades" / f"{task}-runs.csv.gz")
            prompts = pd.read_csv(DATA / "cascades" / f"{task}-prompts.csv.gz")
            yield _held_out(f"{name}, confidence", runs, **options)
            yield _held_out(f"{name}, confidence and prompt", runs, examples=prompts, text="prompt", **options)

    table("Nine models, with their real costs", HEADER, rows())


def by_length():
    """Neither source has costs. As a stand-in, every model is charged alike for each character that it writes."""

    def rows():
        scores = pd.read_csv(DATA / "mmlu-pro" / "scores.csv.gz").eval("cost = output_chars / 1e6")
        questions = pd.read_csv(DATA / "mmlu-pro" / "questions.csv.gz")
        options = {"id": "question_id", "system": "model", "score": "correct", "drop": True}
        yield _held_out("MMLU-Pro", scores, 5, examples=questions, text="question", features="category", **options)
        wins = pd.read_csv(DATA / "alpacaeval" / "scores.csv.gz").eval("cost = output_chars / 1e6")
        yield _held_out("AlpacaEval", wins, id="prompt_id", system="model", score="win", text="instruction")

    table("Charged by the length of the answer", HEADER, rows())


def routellm():
    files = sorted((DATA / "routellm").glob("mmlu/**/*.csv"))
    prices = {"mistralai/Mixtral-8x7B-Instruct-v0.1": 1.0, "gpt-4-1106-preview": 10.0}

    result = snrfloor.choose(files, systems=list(prices), price=prices, text="prompt")
    (found,) = result.gap_recovered
    low, high = found.apgr.ci
    row = f"{found.apgr.estimate:.3f} [{low:.3f}, {high:.3f}]", f"{found.cpt_50:.0%}", f"{found.cpt_80:.0%}"
    table("Held-out ranking on RouteLLM's MMLU", ["APGR", "CPT(50%)", "CPT(80%)"], [row])


if __name__ == "__main__":
    run_sections([cascades, by_length, routellm], sys.argv[1:])
