"""`snrfloor choose` from start to exit on simulated files, beside a scikit-learn loop that does the same refits.

Run: python -m benchmarks.choice_speed [text] [million]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict

import snrfloor
from benchmarks.common import run_sections, table, timed
from benchmarks.speed.measure import gigabytes
from snrfloor.analyses.choosing.features import router_features
from snrfloor.analyses.choosing.predictions import RidgePredictions
from snrfloor.analyses.choosing.priced_systems import PricedSystems
from snrfloor.analyses.policies.ridge import PENALTIES
from snrfloor.core.scores import ScoreTable

HEADER = ["Command", "Peak memory", "Its refits", "A scikit-learn loop", "Correlation of their predictions"]
WORLD = {"systems": 10, "heterogeneity": 0.8, "cost_spread": 0.5, "predictable_cost": 0.5}


def _command(*arguments):
    def run():
        process = subprocess.Popen(
            [sys.executable, "-m", "snrfloor", "choose", *map(str, arguments)], stdout=subprocess.DEVNULL
        )
        _, code, usage = os.wait4(process.pid, 0)
        assert code == 0
        return gigabytes(usage)

    seconds, peak = timed(run)
    return f"{seconds:.1f} s", f"{peak:.2f} GB"


def _refits(scored):
    """Five folds of every score and cost, each with its own penalty."""
    features = router_features(scored, None).matrix
    labels = np.arange(len(scored)) % 5
    folds = [(np.flatnonzero(labels != fold), np.flatnonzero(labels == fold)) for fold in range(5)]

    def refit():
        ridge = RidgePredictions(PricedSystems(scored), features)
        predicted = np.empty((len(scored), 2 * len(scored.systems)))
        for _, held in folds:
            predicted[held] = ridge.predicted(ridge.fit(held, held[:0])[0], held)
        return predicted

    ours, predicted = timed(refit)
    model = RidgeCV(alphas=PENALTIES * 0.8 * len(scored), alpha_per_target=True)
    targets = np.hstack([scored.scores, scored.costs])
    theirs, peer = timed(lambda: cross_val_predict(model, features, targets, cv=folds))
    return f"{ours:.1f} s", f"{theirs:.1f} s", f"{np.corrcoef(predicted[:, 0], peer[:, 0])[0, 1]:.4f}"


def text():
    drawn, _ = snrfloor.simulate(snrfloor.SystemWorld(n=12_000, features=2, **WORLD))
    rng = np.random.default_rng(0)
    topics = np.digitize(drawn.features.sum(axis=1), np.linspace(-2, 2, 9))
    prompts = [" ".join(f"w{word}" for word in (rng.zipf(1.2, 60) + 40 * topic) % 20_000) for topic in topics]
    features = pd.DataFrame({"prompt": prompts})
    scored = ScoreTable(**vars(drawn) | {"features": features, "text": ("prompt",)})
    with tempfile.TemporaryDirectory() as folder:
        scored.to_frame().drop(columns="prompt").to_csv(Path(folder, "runs.csv"), index=False)
        features.rename_axis("id").to_csv(Path(folder, "prompts.csv"))
        command = _command(Path(folder, "runs.csv"), "--examples", Path(folder, "prompts.csv"), "--text", "prompt")
    table("12,000 examples x 10 systems, long CSV, with prompts of 60 words", HEADER, [(*command, *_refits(scored))])


def _wide_file(path):
    scored, _ = snrfloor.simulate(snrfloor.SystemWorld(n=1_000_000, features=16, **WORLD))
    scores = pd.DataFrame(scored.scores, columns=scored.systems)
    costs = pd.DataFrame(scored.costs, columns=scored.systems).add_suffix("_cost")
    pd.concat([scores, costs, scored.features], axis="columns").to_parquet(path)
    return scored


def million():
    with tempfile.TemporaryDirectory() as folder:
        scored = _wide_file(Path(folder, "wide.parquet"))
        command = _command(Path(folder, "wide.parquet"), "--systems", ",".join(scored.systems), "--features", "x*")
    table("A million examples x 10 systems, wide Parquet, with 16 features", HEADER, [(*command, *_refits(scored))])


if __name__ == "__main__":
    run_sections([text, million], sys.argv[1:])
