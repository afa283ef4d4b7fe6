import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError, ReaderWorld, RewardWorld
from snrfloor.studies.validate.method import Case
from snrfloor.studies.validate.resolving import METHODS
from snrfloor.studies.validate.trials import TrialValues

WORLD, GRID = RewardWorld(n=100, features=1), {"snr": [0, 0.1]}


def z_test(data, seed, shift=0.0, width=1.0):
    mean, se = data.delta.mean() + shift, width * 0.1
    return {"estimate": mean, "ci": (mean - 1.96 * se, mean + 1.96 * se), "p_value": 2 * stats.norm.sf(abs(mean) / se)}


def near(found, truth):
    return abs(found.value - truth) <= SLACK * found.se


def test_every_figure_of_a_right_estimator_matches_theory():
    result = snrfloor.validate(z_test, WORLD, grid=GRID, trials=2000)
    null, signal = result.cells
    right, wrong = stats.norm.sf(1.96 - 1), stats.norm.sf(1.96 + 1)
    assert result.passed
    assert (null.power, signal.false_alarms, null.sign_errors) == (None, None, None)
    pairs = [(null.bias, 0), (null.rmse, 0.1), (null.coverage, 0.95), (null.false_alarms, 0.05)]
    pairs += [(signal.power, right + wrong), (signal.sign_errors, wrong / (right + wrong)), (signal.failures, 0)]
    assert all(near(*pair) for pair in pairs), pairs
    assert (null.bias.se, null.rmse.se) == pytest.approx((0.1 / 2000**0.5, 0.1 / 4000**0.5), rel=0.1)
    assert list(result.to_frame()["snr"]) == [0, 0.1]


@pytest.mark.parametrize(
    ("flaw", "broken"), [({"shift": 0.025}, ("unbiased",)), ({"width": 0.75}, ("coverage", "level"))]
)
def test_a_biased_estimator_and_narrow_intervals_both_fail(flaw, broken):
    result = snrfloor.validate(lambda data, seed: z_test(data, seed, **flaw), WORLD)
    assert (result.passed, result.cells[0].broken) == (False, broken)
    assert str(result).startswith("FAIL")


def test_a_tuple_reads_as_estimate_interval_and_p_value():
    as_tuple = snrfloor.validate(lambda data, seed: tuple(z_test(data, seed).values()), WORLD, trials=50)
    assert (
        as_tuple.to_frame()
        .drop(columns="method")
        .equals(snrfloor.validate(z_test, WORLD, trials=50).to_frame().drop(columns="method"))
    )


def test_failures_are_counted_and_never_scored_as_not_significant():
    def flaky(data, seed):
        return {"p_value": [0.0, 0.0, np.nan, None][seed % 5]}

    (cell,) = snrfloor.validate(flaky, RewardWorld(n=100, features=1, snr=1), trials=100).cells
    assert (cell.failures.value, cell.power.value, cell.power.trials, cell.broken) == (0.6, 1, 40, ("completes",))


def test_a_test_with_no_null_world_is_not_judged():
    result = snrfloor.validate(lambda data, seed: stats.ttest_1samp(data.delta, 0), WORLD, grid={"snr": 1}, trials=20)
    assert (result.passed, result.methods[0].passed, result.cells[0].power.value) == (False, None, 1)


@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function], ids=["jitted", "plain"])
def test_a_jax_function_is_batched_and_gives_the_same(wrap):
    calls = []

    def mean(data, seed):
        calls.append(seed)
        return {"estimate": jnp.sum(data.delta) / len(data)}

    ours, theirs = (snrfloor.validate(each, WORLD, trials=200).cells[0] for each in (wrap(mean), z_test))
    assert len(calls) <= 7
    assert ours.bias.value == pytest.approx(theirs.bias.value, abs=1e-6)


def test_hidden_randomness_is_not_frozen_by_batching(rng):
    result = snrfloor.validate(lambda data, seed: jnp.mean(data.delta) + rng.normal(), WORLD, trials=200)
    assert result.passed
    assert near(result.cells[0].rmse, 1.01**0.5)


def test_a_policys_true_gain_and_regret_add_up_to_the_best():
    world = RewardWorld(n=400, heterogeneity=0.5)
    best = snrfloor.simulate(world)[1].best_gain(0.2)
    ridge, blind = (snrfloor.validate(each, world, trials=20).cells[0] for each in ("ridge", DummyRegressor()))
    assert ridge.true_gain.value + ridge.regret.value == pytest.approx(best, rel=0.05)
    assert ridge.regret.value < 0.1 * best
    assert (blind.true_gain.value, blind.regret.value) == pytest.approx((0, best), abs=0.05 * best)


def test_targets_choose_the_truth():
    world = RewardWorld(n=100, features=1, snr=0.5, sd=4)
    for target in ("snr", lambda truth: truth.mean / truth.sd):
        assert snrfloor.validate(lambda data, seed: data.delta.mean() / 4, world, target=target, trials=100).passed
    assert not snrfloor.validate(lambda data, seed: data.delta.mean() / 4, world, trials=100).passed


def test_a_grid_alone_keeps_a_null_and_a_signal_world():
    result = snrfloor.validate(lambda data, seed: -data.delta.mean(), grid={"n": [100]}, trials=50)
    assert [(cell.truth, cell.broken) for cell in result.cells] == [(0, ()), (pytest.approx(0.14), ("unbiased",))]


def test_a_reader_estimator_is_held_to_the_expected_reliability():
    world = ReaderWorld(readers=6, documents=4, signed_stability=0.8)

    def estimator(data, seed, column="reliability"):
        return getattr(snrfloor.split_half(data, n_splits=50, seed=seed), column)

    assert snrfloor.validate(estimator, world, trials=50).passed
    assert not snrfloor.validate(lambda data, seed: estimator(data, seed, "spearman_brown"), world, trials=50).passed


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("kmeans-16", "kmeans-32", "kmeans-64")])
def test_each_built_in_method_gives_a_result_that_can_be_judged(name):
    method = METHODS[name]
    world = RewardWorld(n=400, slices=True) if method.kind == "rewards" else next(iter(method.worlds.values()))
    ((data, truth),) = world.draw_chunk(0, 0, 1)
    case = Case(data=method.reads(data), truth=truth, world=world, seed=0, alpha=0.05, budget=0.2, keep=0.95)
    cell = TrialValues.of([method.measure(case)], [case], method).cell(name, "", {}, 0.05)
    assert cell.first_failure is None
    assert cell.coverage or cell.false_alarms


def test_the_command_finds_an_estimator_by_name_and_keeps_json_clean(cli):
    Path("chatty_estimator.py").write_text("def high(data, seed):\n    print('hi')\n    return data.delta.mean() + 1\n")
    options = ("--grid", "n=100", "--grid", "features=1", "--grid", "snr=0,.1,0.2", "--trials", 50)
    assert cli("validate", "chatty_estimator:high", "mean", *options, "--out", "out", "--json").json["methods"][1][
        "passed"
    ]
    assert "FAIL: chatty_estimator:high" in Path("out/report.html").read_text()
    assert json.loads(Path("out/result.json").read_text())["passed"] is False
    assert cli("validate", "chatty_estimator.py:high", *options, "--strict").code == 1


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        ("meen", {}, "Did you mean 'mean'"),
        ("no_such_module:f", {}, "Cannot import"),
        (lambda data: 0, {}, r"function of \(data, seed\)"),
        (lambda data, seed: (0, 1), {}, "Return a number, or a dict"),
        (lambda data, seed: {"ci": 0.1}, {}, "two numbers"),
        (z_test, {"grid": {"snrr": [0]}}, "Did you mean 'snr'"),
        ("split-half-signed", {}, "needs a world of readers"),
        (lambda data, seed: {"estimate": 0, "CI": (0, 0)}, {}, "returns 'CI'"),
    ],
)
def test_bad_requests_say_what_to_do(estimator, options, message):
    with pytest.raises(InputError, match=message):
        snrfloor.validate(estimator, WORLD, trials=20, **options)


def test_a_policy_may_be_a_class():
    class First:
        def fit(self, features, delta):
            return self

        def score(self, features):
            return features[:, 0]

    assert snrfloor.validate(First, snrfloor.RewardWorld(n=100, features=1), trials=20).cells[0].failures.value == 0
