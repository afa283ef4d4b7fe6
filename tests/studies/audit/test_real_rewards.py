"""RouteLLM's paired MMLU outcomes (LMSYS, arXiv 2406.18665)."""

import numpy as np
import pandas as pd
import pytest

import snrfloor

BASE, COSTLY = "mistralai/Mixtral-8x7B-Instruct-v0.1", "gpt-4-1106-preview"
KINDS = ["ridge", "kmeans-8", "tree"]


@pytest.fixture
def files(real_data):
    found = sorted((real_data / "routellm" / "mmlu" / "responses").glob("*.csv"))
    assert len(found) == 57
    return found


def test_mmlu_has_a_learnable_router(cli, files):
    columns = ("--base", BASE, "--costly", COSTLY, "--text", "prompt")
    result = cli(
        "audit", *files, *columns, "--policies", ",".join(KINDS), "--n-resamples", 99, "--out", "out", "--json"
    ).json
    assert result["n"] == 14042
    assert result["mean_effect"]["estimate"] == pytest.approx(0.124982, abs=1e-6)
    assert result["mean_effect"]["snr"] == pytest.approx(0.269506, abs=1e-6)
    assert (result["verdict"]["action"], result["routing"]["p_value"]) == ("route", 0.01)
    low, high = result["best_router"]["gain"]["ci"]
    assert 0.015 < low < 0.024 < high
    decisions = pd.DataFrame(cli("route", "out/router.json", *files, "--json").json["decisions"])
    assert decisions["probability"].sum() == pytest.approx(0.2 * 14042, abs=2)  # a cluster at the cutoff draws lots


def test_shuffled_mmlu_has_none(files):
    frame = pd.concat(map(pd.read_csv, files))
    frame[[BASE, COSTLY]] = np.random.default_rng(0).permutation(frame[[BASE, COSTLY]].to_numpy())
    result = snrfloor.audit(
        frame, base=BASE, costly=COSTLY, text="prompt", policies=KINDS, n_resamples=99, controls=False
    )
    assert (result.verdict.action, result.routing.detected, result.router) == ("always", False, None)
    assert result.routing.allowed.gain < 0.024
