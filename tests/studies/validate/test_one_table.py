"""One function runs on every world and on a loaded table."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import snrfloor
from snrfloor import InputError, ReaderWorld, RewardTable, RewardWorld, SystemWorld
from snrfloor.analyses.policies.views import Views


def rows_of(seed, n=60):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"z": rng.normal(5, 3, n), "kind": rng.choice(["a", "b"], n), "base": rng.normal(size=n)})
    return frame.assign(costly=rng.normal(size=n))


def real_table():
    return snrfloor.load_scores(rows_of(0), base="base", costly="costly", features="z", categorical="kind")


WORLDS = {
    "built in": lambda: RewardWorld(n=60, features=2),
    "a DataFrame": lambda: lambda seed: (rows_of(seed), 0.0),
    "a RewardTable": lambda: lambda seed: (RewardTable(delta=rows_of(seed)["z"].to_numpy() - 5), 0.0),
    "an array": lambda: lambda seed: (np.random.default_rng(seed).normal(size=60), 0.0),
    "like real data": lambda: snrfloor.world_like(real_table()),
}


def adjusted(data, seed):
    return jnp.mean(data.delta) + 0.01 * jnp.sum(data.encoded_features()[0])


@pytest.mark.parametrize("wrap", [jax.jit, lambda function: function], ids=["jitted", "plain"])
@pytest.mark.parametrize("world", WORLDS)
def test_a_function_gets_the_type_of_a_loaded_table(world, wrap):
    result = snrfloor.validate(wrap(adjusted), WORLDS[world](), trials=20)
    data = result.replay(11).data
    assert (result.cells[0].first_failure, type(data)) == (None, type(real_table()))
    assert result.trials()["estimate"][11] == pytest.approx(float(adjusted(data, 0)), abs=1e-5)
    assert float(wrap(adjusted)(real_table(), 0)) == pytest.approx(float(adjusted(real_table(), 0)), abs=1e-5)


@pytest.mark.parametrize(
    ("function", "world"),
    [
        (lambda data, seed: data.to_frame()["delta"].mean(), "built in"),
        (lambda data, seed: (data["costly"] - data["base"]).mean(), "a DataFrame"),
        (lambda data, seed: np.mean(data), "an array"),
    ],
)
def test_a_function_of_the_worlds_own_form_gets_that(function, world):
    trials = snrfloor.validate([function, lambda data, seed: data.delta.mean()], WORLDS[world](), trials=20).trials()
    np.testing.assert_allclose(*trials["estimate"].to_numpy().reshape(2, -1), equal_nan=False)


def test_the_failure_that_is_reported_is_the_functions_own():
    for function in (lambda data, seed: len(data.delta) / 0, lambda data, seed: len(data[:5]) / 0):
        assert (
            "ZeroDivisionError" in snrfloor.validate(function, WORLDS["an array"](), trials=20).cells[0].first_failure
        )


def test_a_log_keeps_its_rows_and_also_gives_its_table():
    world = SystemWorld(n=200, systems=2, features=1, logging=0.5)
    methods = [lambda data, seed: len(data.to_frame()), lambda data, seed: data.scores.size]
    assert list(snrfloor.validate(methods, world, trials=20).trials()["estimate"].unique()) == [200, 400]


@pytest.mark.parametrize("columns", [["z", "base"], ["z", "kind", "gaps", "prompt"]])
def test_encoded_features_are_what_a_policy_gets(columns):
    frame = rows_of(1).assign(gaps=[1.0, np.nan, 4.0] * 20, prompt=["what is it", "how is that", "what is that"] * 20)
    table = RewardTable(delta=np.zeros(60), features=frame[columns], text=("prompt",) * ("prompt" in columns))
    policy = type("ByPosition", (), {"reads_by_position": True})
    np.testing.assert_allclose(table.encoded_features(), Views.of(table).features_for(policy).matrix, atol=1e-12)


def test_every_kind_of_table_has_encoded_features():
    systems, _ = snrfloor.simulate(SystemWorld(n=30, systems=3, features=2))
    readers, _ = snrfloor.simulate(ReaderWorld(readers=3, queries=10, documents=4, content=0.5))
    shapes = [each.encoded_features().shape for each in (systems, readers, RewardTable(delta=np.zeros(7)))]
    assert shapes == [(30, 2), (40, 5), (7, 0)]
    with pytest.raises(InputError, match="has 3 systems"):
        _ = systems.delta


@pytest.mark.parametrize(
    ("world", "part", "shape"),
    [
        (SystemWorld(n=30, systems=3, features=2), "costs", (30, 3)),
        (ReaderWorld(readers=3, queries=12), "utility", (3, 12, 8)),
    ],
)
def test_a_users_long_table_of_systems_or_readers_is_loaded(world, part, shape):
    def rows(seed):
        data, _ = snrfloor.simulate(world, seed)
        return (data.to_frame() if part == "costs" else data.utility), 0.0

    result = snrfloor.validate(lambda data, seed: getattr(data, part).mean(), rows, trials=20)
    assert (result.cells[0].first_failure, getattr(result.replay(0).data, part).shape) == (None, shape)
