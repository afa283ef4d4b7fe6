from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression

import snrfloor
from property_tests.monte_carlo import SLACK, Rate
from snrfloor import RewardWorld
from snrfloor.adapters.readers.tensor import array_tensor
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies.candidates import choose_candidates
from snrfloor.analyses.policies.views import Views
from snrfloor.analyses.readers.controls import plant, reader_control
from snrfloor.analyses.readers.decisions import rule_gains
from snrfloor.analyses.routing.family import prepare_family, run_family
from snrfloor.analyses.routing.pooled_test import PooledTest, adjusted_p_values, calls_within_folds
from snrfloor.serving.cutoff import top_share

QUICK = {"policies": ["ridge"], "n_resamples": 499}


def table(heterogeneity=0.0):
    return snrfloor.simulate(RewardWorld(n=400, heterogeneity=heterogeneity, slices=True))[0]


def test_the_pooled_pipeline_gives_the_audits_own_statistics_and_p_values():
    data, folds = table(0.15), make_folds(400)
    candidates = choose_candidates(Views.of(data), [LinearRegression(), "ridge", "regimes"], 0)[0]
    pooled = PooledTest(candidates, folds, prepare_family(candidates, folds))
    tests = run_family(pooled.order, data.delta, folds, n_resamples=499, seed=0)
    statistics = pooled.refit(data.delta[None])[0]
    assert statistics[:, 0] == pytest.approx([test.statistic for test in tests[:2]], abs=1e-4)
    null = np.array([test.null_distribution for test in tests[:2]])
    pooled = adjusted_p_values(statistics, null, pooled.sequential(data.delta[None]), pooled.weights)
    assert pooled[:, 0] == pytest.approx([test.adjusted_p_value for test in tests], abs=0.01)


def test_calls_within_folds_match_the_budget_rule(rng):
    scores, folds = rng.integers(4, size=(3, 97)).astype(float), make_folds(97)
    calls = calls_within_folds(scores, folds, 0.3)
    for held in (folds.labels == fold for fold in range(10)):
        assert calls[:, held] == pytest.approx(np.array([top_share(row, 0.3) for row in scores[:, held]]))


def test_beside_a_null_result_recovery_follows_the_theory_for_a_linear_signal():
    controls = {each.pattern: each for each in snrfloor.audit(table(), **QUICK).routing.controls}
    assert list(controls) == ["clusters", "regimes", "rotated", "linear"]
    linear = controls["linear"]
    for step in linear.steps:  # ridge is within a few points of the ideal test
        ideal = stats.ncx2.sf(stats.chi2.isf(0.05, 8), 8, 400 * step.strength**2)
        assert abs(step.recovered.value - ideal) <= 0.05 + SLACK * Rate(0, 40).error_at(min(ideal, 0.95))
    assert 0 < linear.steps[0].captured.value < linear.steps[-1].captured.value < 1
    assert linear.real < linear.real_raw
    assert linear.real_upper < 1.5 * linear.threshold.value
    assert linear.threshold.value < controls["rotated"].threshold.value
    assert controls["clusters"].noise_alone == pytest.approx((7 / 400) ** 0.5, rel=0.02)


def test_a_real_signal_sits_above_the_threshold_and_controls_run_only_when_asked():
    assert snrfloor.audit(table(0.5), **QUICK).routing.controls == ()
    linear = snrfloor.audit(table(0.5), controls=True, **QUICK).routing.controls[-1]
    assert linear.threshold.value < linear.real == pytest.approx(0.5, abs=SLACK / 400**0.5)


def test_a_pipeline_that_cannot_see_a_pattern_never_recovers_it(cli, rng):
    pd.DataFrame({"d": rng.normal(size=400), "x": rng.normal(size=400), "kind": np.arange(400) % 2}).to_csv("t.csv")
    options = ("--features", "x", "--slices", "kind", "--policies", "ridge", "--n-resamples", 499)
    controls = cli("audit", "t.csv", "--delta", "d", *options, "--out", "out", "--json").json["routing"]["controls"]
    (regimes,) = [each for each in controls if each["pattern"] == "regimes"]
    assert regimes["threshold"] is None
    assert not Rate(np.mean([step["recovered"]["value"] for step in regimes["steps"]]), 360).above(0.05)
    assert "Would a real pattern have been found?" in Path("out/report.html").read_text()


@pytest.fixture
def sparse(rng):
    utility = rng.normal(size=(6, 60, 4)) * (rng.random((6, 60, 4)) < 0.5)
    return np.where(rng.random(utility.shape) < 0.1, np.nan, utility)


def test_planting_keeps_missing_and_zero_cells_and_every_size(sparse, rng):
    planted, expected = plant(sparse, 1.0, rng)
    assert np.array_equal(np.sign(np.abs(planted)), np.sign(np.abs(sparse)), equal_nan=True)
    assert np.array_equal(np.sort(np.abs(planted), axis=0), np.sort(np.abs(sparse), axis=0), equal_nan=True)
    assert not (planted * expected < 0).any()


@pytest.mark.parametrize("decision", ["ranking", "inclusion"])
def test_readers_tastes_are_recovered_as_they_strengthen_and_real_ones_are_placed(sparse, rng, decision):
    def control(utility):
        tensor = array_tensor(utility)
        return reader_control(tensor, decision, rule_gains(tensor, decision, 0.05, 0), 0.05, 0, trials=10)

    null, signal = control(sparse), control(plant(sparse, 0.9, rng)[0])
    assert null.steps[0].recovered.value < 0.8 <= null.steps[-1].recovered.value
    assert null.real < null.threshold.value
    assert null.steps[-1].captured.value == pytest.approx(1, abs=0.3)
    assert signal.real is None or signal.real > signal.threshold.value
