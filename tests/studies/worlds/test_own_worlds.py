"""Worlds that users write, and the parts of a reward world that they can bring."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError, RewardWorld


def confounded(seed, n=200, effect=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    treated = rng.random(n) < 1 / (1 + np.exp(-x))
    y = effect * treated + x + rng.normal(size=n)
    return pd.DataFrame({"x": x, "treated": treated, "y": y}), {"ate": effect, "slope": 1.0}


def regression(data, seed, columns=("treated", "x")):
    design = np.column_stack([*(data[name] for name in columns), np.ones(len(data))]).astype(float)
    weights, (squares,), *_ = np.linalg.lstsq(design, data["y"])
    se = np.sqrt(squares / (len(data) - design.shape[1]) * np.linalg.inv(design.T @ design)[0, 0])
    return {"estimate": weights[0], "ci": (weights[0] - 1.97 * se, weights[0] + 1.97 * se)}


def routable(seed, n=150, size=0.4):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    truth = {"mean": 0.2, "heterogeneity": size, "effect": 0.2 + size * x}
    return pd.DataFrame({"x": x, "delta": truth["effect"] + rng.normal(size=n)}), truth


def test_an_estimator_passes_on_a_world_of_the_users_and_a_planted_fault_is_caught():
    options = {"target": "ate", "grid": {"effect": [0, 0.5]}, "trials": 200}
    right = snrfloor.validate(regression, confounded, **options)
    null, signal = right.cells
    assert right.passed
    assert (null.truth, null.power, signal.truth, signal.false_alarms) == (0, None, 0.5, None)
    forgetful = snrfloor.validate(lambda data, seed: regression(data, seed, ["treated"]), confounded, **options)
    assert forgetful.cells[0].broken == ("unbiased", "coverage", "level")


@pytest.mark.parametrize(
    ("truth", "target"), [(0.3, None), ({"theta": 0.3}, None), ({"mean": 0.3, "sd": 1}, None), ([0.3], min)]
)
def test_a_truth_is_a_number_a_dict_or_whatever_the_target_reads(truth, target):
    def world(seed):
        return np.random.default_rng(seed).normal(0.3, size=50), truth

    result = snrfloor.validate(lambda data, seed: data.mean(), world, target=target, trials=50)
    assert (result.passed, result.cells[0].truth) == (True, pytest.approx(0.3))


def test_each_data_set_is_null_or_not_by_its_own_truth():
    def world(seed):
        mean = 5.0 * (seed % 2)
        return np.random.default_rng(seed).normal(mean, size=20), mean

    (cell,) = snrfloor.validate(lambda data, seed: stats.ttest_1samp(data, 0), world, trials=100).cells
    assert (cell.power.value, cell.power.trials, cell.false_alarms.trials) == (1, 50, 50)


def test_built_in_methods_run_on_a_users_world():
    assert snrfloor.validate("mean", routable, trials=100).passed
    (ridge,) = snrfloor.validate("ridge", routable, trials=20).cells
    best = 0.4 * stats.norm.pdf(stats.norm.isf(0.2))
    assert ridge.true_gain.value + ridge.regret.value == pytest.approx(best, rel=0.05)
    assert ridge.power.value > 0.8


def test_a_function_that_wraps_a_built_in_world_keeps_its_targets():
    def world(seed):
        return snrfloor.simulate(RewardWorld(n=100, features=1, snr=0.5, sd=4), seed)

    assert snrfloor.validate(lambda data, seed: data.delta.mean() / 4, world, target="snr", trials=50).passed


@pytest.mark.parametrize(
    ("method", "world", "options", "message"),
    [
        (regression, confounded, {}, "has 'ate', 'slope'. Say which"),
        (regression, confounded, {"target": "att"}, "has no 'att'"),
        (regression, confounded, {"grid": {"size": [1]}}, "unexpected keyword argument 'size'"),
        (regression, lambda: 0, {}, "function of a seed"),
        (regression, lambda seed: seed, {}, r"Return \(data, truth\)"),
        (regression, lambda seed: 1 / 0, {}, "failed with the seed 0: ZeroDivisionError"),
        (regression, lambda seed: confounded(0), {}, "same data for the seeds"),
        (regression, pd.DataFrame({"delta": [1]}), {}, "use world_like"),
        ("mean", confounded, {}, "This needs rewards"),
        ("snr", routable, {}, "has no 'snr'"),
    ],
)
def test_a_world_that_cannot_serve_gets_one_message(method, world, options, message):
    with pytest.raises(InputError, match=message):
        snrfloor.validate(method, world, trials=20, **options)


MODULE = """
import numpy as np

def world(seed, n=40):
    return np.random.default_rng(seed).normal(MEAN, size=n), {"mean": 0.3}

MEAN = 0.3
"""


def test_the_commands_take_a_world_by_name(cli):
    Path("named_world.py").write_text(MODULE)
    result = cli(
        "validate", "mean", "--world", "named_world:world", "--grid", "n=20,80", "--trials", 100, "--json"
    ).json
    assert result["passed"]
    assert [cell["settings"] for cell in result["cells"]] == [{"n": 20}, {"n": 80}]
    plan = cli("plan", "mean", "--preset", "named_world.py:world", "--simulate", "--trials", 4000, "--json").json
    assert plan["n"] == pytest.approx(snrfloor.plan_mean(0.3).n, abs=1)
    assert abs(plan["simulated_power"]["value"] - 0.8) <= SLACK * plan["simulated_power"]["se"]


def test_a_plan_sees_dependence_that_a_users_world_does_not_declare():
    def paired(seed):
        return np.random.default_rng(seed).normal(0.3, size=25).repeat(4), {"mean": 0.3}

    plan = snrfloor.plan_mean(world=paired, simulate=True, trials=2000)
    assert plan.simulated_false_alarms.value > 0.2
    assert [caution.code for caution in plan.cautions] == ["small_sample"]


def test_a_routing_plan_on_a_users_world_agrees_with_the_same_built_in_world():
    options = {"n": 60, "policy": "ridge", "share": None}
    own = snrfloor.plan_routing(world=routable, trials=1200, **options)
    built_in = snrfloor.plan_routing(0.4, features=1, trials=640, **options)
    assert abs(own.power - built_in.power) <= SLACK * np.hypot(own.power_se, built_in.power_se)
    with pytest.raises(InputError, match="pattern of its own"):
        snrfloor.plan_routing(0.4, world=routable)


def test_a_reader_plan_takes_a_users_world():
    def camps(seed):
        tastes = np.repeat([[1, -1], [-1, 1]], 2, axis=0)
        return tastes[:, None] + np.random.default_rng(seed).normal(size=(4, 25, 2)), {}

    plan = snrfloor.plan_readers(camps, detect="inclusion", n=60, trials=40)
    assert (plan.power, plan.calls) == (1, 60 * 4 * 3)


def bump(features):
    return features[:, 0] ** 2


def laplace(rng, features):
    return 7 * np.abs(features[:, -1]) * rng.laplace(size=len(features))


REAL = pd.DataFrame(np.random.default_rng(0).gamma(2, 10, size=(300, 2)), columns=["length", "depth"])


@pytest.mark.parametrize(
    "parts",
    [
        {"shape": bump, "features": 2},
        {"noise": laplace, "features": 2, "sd": 3.0},
        {"features": REAL, "useless": 1},
        {"features": REAL, "shape": bump, "noise": laplace},
        {"features": REAL.to_numpy(), "noise": "binary"},
    ],
)
def test_a_users_signal_noise_and_features_hit_the_worlds_settings(parts):
    table, truth = snrfloor.simulate(RewardWorld(n=100_000, snr=0.1, heterogeneity=0.2, **parts))
    noise = table.delta - truth.effect
    assert table.delta.mean() == pytest.approx(truth.mean, abs=SLACK * truth.sd / 100_000**0.5)
    assert table.delta.std() == pytest.approx(truth.sd, rel=0.03)
    assert truth.effect.std() / noise.std() == pytest.approx(0.2, rel=0.04)
    assert abs(np.corrcoef(noise, truth.effect)[0, 1]) < 0.02
    if "shape" in parts:
        assert np.corrcoef(truth.effect, bump(table.features.to_numpy()))[0, 1] == pytest.approx(1)
    if parts["features"] is REAL:
        assert set(table.features["length"]) == set(REAL["length"])


def test_a_world_with_a_users_parts_can_be_gridded_and_recorded():
    world = RewardWorld(n=50, features=REAL, shape=bump)
    result = snrfloor.validate("mean", world, grid={"noise": [laplace, "heavy"]}, trials=20).to_dict()
    assert [cell["world"] for cell in result["cells"]] == ["noise = laplace", "noise = heavy"]
    assert result["provenance"]["settings"]["worlds"][0]["shape"] == "bump"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"noise": lambda rng, x: rng.exponential(size=len(x))}, "Subtract its expected value"),
        ({"shape": lambda x: x, "heterogeneity": 0.1}, "one finite number for each"),
        ({"shape": lambda x: np.ones(len(x)), "heterogeneity": 0.1}, "same on every row"),
        ({"features": REAL.assign(kind="a")}, "use world_like"),
        ({"features": REAL, "shape": "clusters"}, "give the shape as a function"),
        ({"noise": laplace, "group_size": 4}, "cannot see the groups"),
    ],
)
def test_a_part_that_cannot_serve_gets_one_message(parts, message):
    with pytest.raises(InputError, match=message):
        snrfloor.simulate(RewardWorld(n=20, **parts))
