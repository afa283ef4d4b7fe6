"""Several methods on the same data sets: their trials, paired differences, ranking and replay."""

import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from property_tests.monte_carlo import SLACK, Rate
from snrfloor import InputError, RewardWorld
from snrfloor.studies.validate.comparing import _paired_test

WORLD, GRID = RewardWorld(n=100, features=1), {"snr": [0, 0.25]}


def z_test(data, seed, rows=slice(None), width=1.0):
    delta = data.delta[rows]
    mean, se = delta.mean(), width / len(delta) ** 0.5
    return {"estimate": mean, "ci": (mean - 1.96 * se, mean + 1.96 * se), "p_value": 2 * stats.norm.sf(abs(mean) / se)}


METHODS = {
    "whole": z_test,
    "first": partial(z_test, rows=slice(50)),
    "second": partial(z_test, rows=slice(50, None)),
    "narrow": partial(z_test, width=0.5),
}


@pytest.fixture(scope="module")
def report():
    return snrfloor.validate(METHODS, WORLD, grid=GRID, trials=400)


def test_trials_give_back_every_cells_figures(report):
    trials = report.trials()
    assert len(trials) == 4 * 2 * 400
    means = trials.groupby(["method", "world"], sort=False)[["error", "covered", "significant", "n"]].mean()
    cells = report.to_frame()
    np.testing.assert_allclose(means["error"], cells["bias"])
    np.testing.assert_allclose(means["covered"], cells["coverage"])
    np.testing.assert_allclose(means["significant"], cells["power"].fillna(cells["false_alarms"]))
    assert set(means["n"]) == set(cells["n"]) == {100}


def test_differences_match_scipy_and_theory(report):
    trials = report.trials().query("snr > 0")
    whole, first = (trials[trials["method"] == name].reset_index() for name in ("whole", "first"))
    found = report.differences().query("snr > 0 and method == 'whole' and against == 'first'").set_index("figure")
    assert list(found.index) == ["bias", "rmse", "coverage", "power"]

    changes = whole["error"] - first["error"]
    assert tuple(found.loc["bias", ["difference", "se"]]) == pytest.approx((changes.mean(), stats.sem(changes)))
    assert 0 < found.loc["bias", "p_value"] - stats.ttest_1samp(changes, 0).pvalue < 0.1  # one trial counts against it
    flips = whole["significant"] - first["significant"]
    assert found.loc["power", "p_value"] == pytest.approx(stats.binomtest(sum(flips > 0), sum(flips != 0)).pvalue)

    def rmse_gap(ours, theirs, axis):
        return np.sqrt(np.mean(ours**2, axis)) - np.sqrt(np.mean(theirs**2, axis))

    resampled = stats.bootstrap((whole["error"], first["error"]), rmse_gap, paired=True, method="basic", random_state=0)
    assert found.loc["rmse", "se"] == pytest.approx(resampled.standard_error, rel=0.05)
    assert abs(found.loc["rmse", "difference"] - (100**-0.5 - 50**-0.5)) < SLACK * found.loc["rmse", "se"]


def test_the_adjustment_is_holms(report):
    multitest = pytest.importorskip("statsmodels.stats.multitest")
    found = report.differences()
    real, adjusted, *_ = multitest.multipletests(found["p_value"], method="holm")
    np.testing.assert_allclose(found["adjusted_p_value"], adjusted)
    assert list(found["real"]) == list(real)


def test_the_ranking_separates_what_differs_ties_what_does_not_and_crowns_no_cheat(report):
    power = report.ranking().query("figure == 'power'").set_index("method")
    assert power["rank"].dropna().to_dict() == {"whole": 1, "first": 2, "second": 2}
    assert power["value"].idxmax() == "narrow"
    assert "whole beats first" in str(report)
    assert "narrow is not ranked by power, since it raises too many false alarms" in str(report)


def test_equal_methods_are_seldom_told_apart_however_many_differences_there_are():
    def world(seed, shift=0):
        return np.random.default_rng(seed).normal(size=(4, 1)), 0.0

    def one_of(data, seed, at):
        return {"estimate": data[at, 0], "ci": (data[at, 0] - 1, data[at, 0] + 1)}

    methods = [partial(one_of, at=at) for at in range(4)]
    runs = [snrfloor.validate(methods, world, trials=20, seed=seed).differences() for seed in range(60)]
    assert not Rate.of([each["real"].any() for each in runs]).above(0.05)
    assert Rate.of([(each["p_value"] < 0.05).any() for each in runs]).above(0.05)


@pytest.mark.parametrize("trials", [20, 200])
def test_equal_rmses_of_unlike_errors_hold_the_level_far_into_the_tail(rng, trials):
    errors = np.stack([rng.normal(size=(3000, trials)), 0.95 + rng.normal(size=(3000, trials)) * 0.0975**0.5], axis=1)
    p_values = np.array([_paired_test("rmse", each**2, 0)[2] for each in errors])
    assert not Rate.of(p_values <= 0.05).above(0.05)
    assert not Rate.of(p_values <= 0.002).above(0.002)


def test_rounding_is_no_difference_and_a_constant_shift_is_one():
    methods = [lambda data, seed, by=by: data.delta.mean() * (1 + by * 1e-7) + (by == 2) * 1e-3 for by in range(3)]
    found = snrfloor.validate(methods, WORLD, trials=50).differences().query("figure == 'bias'")
    assert list(zip(found["method"], found["against"], found["real"], strict=True)) == [
        ("<lambda> (1)", "<lambda> (2)", False),
        ("<lambda> (1)", "<lambda> (3)", True),
        ("<lambda> (2)", "<lambda> (3)", True),
    ]


def test_objects_that_print_alike_are_each_run():
    class Shifted:
        def __init__(self, by):
            self.by = by

        def __repr__(self):
            return "Shifted"

        def __call__(self, data, seed):
            return self.by

    assert [cell.bias.value for cell in snrfloor.validate([Shifted(1), Shifted(2)], WORLD, trials=20).cells] == [1, 2]


def test_methods_that_answer_other_questions_are_not_compared():
    result = snrfloor.validate(["mean", "snr"], WORLD, trials=20)
    assert (result.differences().empty, result.ranking().empty) == (True, True)
    assert "Nothing is ranked" in str(result)
    assert pickle.loads(pickle.dumps(result)).replay(3, "mean").values["estimate"] == result.trials()["estimate"][3]


def test_any_trial_is_replayed_with_its_data_and_its_failure():
    def fragile(data, seed):
        return data.delta.mean() / (1 if seed % 7 else {}["absent"])

    result = snrfloor.validate([fragile, "mean"], WORLD, grid=GRID, trials=70)
    trials = result.trials()
    for _, row in trials.iloc[[0, 69, 123, 279]].dropna(subset="estimate").iterrows():
        again = result.replay(row)
        assert (again.seed, again.values["estimate"], again.truth.mean) == (row["seed"], row["estimate"], row["truth"])
        assert again.data.delta.mean() == pytest.approx(row["estimate"])
    failed = trials.dropna(subset="failure")
    assert (len(failed), set(failed["method"])) == (20, {"fragile"})
    assert isinstance(result.replay(failed.iloc[-1]).failure, KeyError)
    assert set(result.differences().query("figure == 'bias'")["trials"]) == {60}
    assert "fragile is not ranked by root mean squared error, since some of its runs failed" in str(result)
    for arguments, message in [
        ((0,), "which method"),
        ((0, "mean"), "which world"),
        ((70, "mean", "snr = 0"), "to 69"),
    ]:
        with pytest.raises(InputError, match=message):
            result.replay(*arguments)


def test_too_many_trials_to_keep_leave_the_rest(monkeypatch):
    monkeypatch.setenv("SNRFLOOR_MAX_KEPT_TRIALS", "30")
    result = snrfloor.validate([z_test, "mean"], WORLD, trials=20)
    assert (len(result.differences()), result.replay(19, "mean").failure) == (4, None)
    assert "left out" in result.warnings[0]
    with pytest.raises(InputError, match="SNRFLOOR_MAX_KEPT_TRIALS"):
        result.trials()


def test_the_files_give_the_size_the_settings_and_the_comparison(cli):
    options = ("--grid", "noise=gaussian,skewed", "--trials", 20, "--out", "out")
    assert "on 400 examples" in " ".join(cli("validate", "mean", "paper-mean", *options).out.replace("│", "").split())
    methods = Path("out/methods.txt").read_text()
    assert all(part in methods for part in ("400 examples", "normal or skewed", "features was 1", "Holm (1979)"))
    world = json.loads(Path("out/result.json").read_text())["worlds"][0]
    assert (world["n"], set(world["settings"])) == (400, set(WORLD.settings()))
    assert set(pd.read_csv("out/cells.csv")["n"]) == {400}
    assert len(pd.read_csv("out/trials.csv")) == 2 * 4 * 20
    assert {"difference", "se"} <= set(pd.read_csv("out/differences.csv"))
    assert r"mean & paper-mean" in Path("out/ranking-power.tex").read_text()


def test_a_users_world_is_reported_with_its_defaults_and_its_settings_hide_no_column():
    def world(seed, rows=30, truth=0.0):
        return np.random.default_rng(seed).normal(truth, size=rows), truth

    result = snrfloor.validate("mean", world, grid={"truth": [0.5]}, trials=20)
    assert (result.worlds[0].n, result.worlds[0].settings) == (30, {"function": "world", "rows": 30, "truth": 0.5})
    assert {"truth", "world_truth"} <= set(result.trials())


def test_a_setting_that_prints_with_its_address_does_not_change_the_data():
    def world(seed, model=None):
        return np.random.default_rng(seed).normal(size=30), 0.0

    first, second = (
        snrfloor.validate("mean", world, grid={"model": [each]}, trials=20) for each in (object(), object())
    )
    assert first.cells[0].bias == second.cells[0].bias


def test_the_trials_of_a_real_table_do_not_depend_on_where_it_is_kept(tmp_path):
    def bias(path):
        snrfloor.simulate(WORLD)[0].to_frame().to_csv(path, index=False)
        return snrfloor.validate("mean", snrfloor.world_like(path, delta="delta"), trials=20).cells[0].bias

    assert bias(tmp_path / "a.csv") == bias(tmp_path / "b.csv")
