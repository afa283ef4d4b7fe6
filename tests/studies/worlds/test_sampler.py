import os
import subprocess
import sys
from dataclasses import dataclass, replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from snrfloor import InputError, ReaderWorld, RewardWorld, SystemWorld
from snrfloor.core.scores import PartialScores
from snrfloor.studies.worlds.protocol import WorldOfRewards
from tests import ROOT
from tests.sim.seeded_worlds import MATRIX, WORLDS, readers, real_readers, real_rewards, rewards, systems
from tests.sim.test_system_simulator import WITH_REPLIES

TRIALS = 200
#: Several hundred means are compared, and a true match leaves this band in about one of 150,000.
BAND = 4.5
KEY = jax.random.key(0)


def many(world, trials=TRIALS):
    sample, parameters = snrfloor.sampler(world)
    drawn = jax.vmap(sample, (0, None))(jax.random.split(KEY, trials), parameters)
    return jax.tree.map(np.asarray, drawn)


def near(per_trial, wanted):
    return np.all(np.abs(np.mean(per_trial, axis=0) - wanted) <= BAND * stats.sem(per_trial) + 1e-6 * np.abs(wanted))


def assert_same(first, second):
    assert jax.tree.structure(first) == jax.tree.structure(second)
    for one, other in zip(jax.tree.leaves(first), jax.tree.leaves(second), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)


def as_sampled(world, data, truth):
    """What `simulate` gives, under the names of a draw."""
    if world.kind == "readers":
        features = None if data.features is None else data.features.to_numpy().reshape(*data.utility.shape[1:], 5)
        return {"utility": data.utility, "runs": data.runs, "scores": data.scores, "features": features}
    if world.kind == "rewards":
        found = {"delta": data.delta, "base": data.base, "costly": data.costly, "effect": truth.effect}
        return found | ({} if hasattr(world, "real") else {"features": data.features.to_numpy()})
    table = data.table if isinstance(data, PartialScores) else data
    found = {"scores": table.scores, "costs": table.costs, "features": table.features.filter(like="x").to_numpy()}
    found |= {"answers" if name == "answer" else name: own for name, own in table.call_columns.items()}
    found.pop("signal_cost", None)
    if world.logging is not None:
        found |= {"scores": data.seen, "propensity": data.propensity}
    return found | ({} if world.labelled is None else {"labels": data.seen})


def figures(arrays):
    """(trials, any): each array's gaps, two moments, likeness of neighbours on each axis, and link to the first."""
    found = []
    bounded = [np.tanh(np.nan_to_num(values * (1e3 if name == "costs" else 1))) for name, values in arrays.items()]
    for raw, values in zip(arrays.values(), bounded, strict=True):
        terms = [np.isnan(raw), values, values**2, *(values * np.roll(values, 1, at) for at in range(1, values.ndim))]
        if values.shape == bounded[0].shape:
            terms.append(values * bounded[0])
        found += [term.reshape(len(term), -1).mean(axis=1, dtype=np.float64) for term in terms]
    return np.transpose(found)


@pytest.mark.parametrize("name", [*(name for name in WORLDS if name != "own parts"), "replies"])
def test_draws_are_distributed_as_simulate_s(name):
    world = replace(WITH_REPLIES, n=300, group_size=3) if name == "replies" else WORLDS[name]()
    simulated = [as_sampled(world, *world.draw(0, number)) for number in range(TRIALS)]
    theirs = {key: np.array([each[key] for each in simulated]) for key, one in simulated[0].items() if one is not None}
    drawn = many(world)
    ours = {key: getattr(drawn, key) for key in theirs}
    assert {key: (each.shape, np.float32) for key, each in theirs.items()} == {
        key: (each.shape, each.dtype) for key, each in ours.items()
    }
    assert near(figures(ours) - figures(theirs) + 1, 1)


@pytest.mark.parametrize("name", ["gaussian", "matrix", "like groups"])
def test_rewards_carry_their_truth(name):
    world = WORLDS[name]()
    drawn, truth = many(world), snrfloor.simulate(world)[1]
    for figure in ("mean", "sd", "snr", "heterogeneity"):
        assert getattr(drawn, figure) == pytest.approx(getattr(truth, figure), rel=1e-6)
    noise, signal = drawn.delta - drawn.effect, drawn.effect - truth.mean
    assert near(noise.mean(axis=1), 0)
    assert near((noise * signal).mean(axis=1), 0)
    assert near(((drawn.delta - truth.mean) ** 2).mean(axis=1), truth.sd**2)
    assert np.abs(np.corrcoef(drawn.features[0].T, drawn.effect[0])[-1, :-1]).max() > 0.4
    np.testing.assert_allclose(drawn.costly - drawn.base, drawn.delta, atol=1e-5)


def test_a_real_group_is_taken_whole_and_counts_as_new_when_it_recurs():
    world = WORLDS["like groups"]()
    groups = many(world).groups[0]
    assert np.array_equal(pd.factorize(groups[:400])[0], pd.factorize(world.real.table.groups)[0])
    assert not set(groups[:400]) & set(groups[400:])
    sizes = np.bincount(groups, minlength=2 * (groups[:400].max() + 1)).reshape(2, -1)
    assert np.sum((sizes[1] > 0) & (sizes[1] != sizes[0])) <= 1


def test_systems_carry_their_truth():
    world = WORLDS["systems"]()
    drawn, truth = many(world), snrfloor.simulate(world)[1]
    assert drawn.mean_scores[0] == pytest.approx(truth.scores)
    assert drawn.mean_costs[0] == pytest.approx(truth.costs)
    for seen, expected, mean in [
        (drawn.scores, drawn.expected_scores, truth.scores),
        (drawn.costs, drawn.expected_costs, truth.costs),
    ]:
        assert near(seen.mean(axis=1), np.array(mean))
        assert near(((seen - expected) * drawn.features[..., [0, 1, -1]].sum(axis=2, keepdims=True)).mean(axis=1), 0)


def test_a_log_weighted_by_its_propensities_gives_the_true_means():
    drawn = many(WORLDS["log"]())
    assert (np.isfinite(drawn.scores).sum(axis=2) == 1).all()
    assert near((np.nan_to_num(drawn.scores) / drawn.propensity[..., None]).mean(axis=1), drawn.mean_scores[0])


def test_readers_carry_their_truth():
    world = WORLDS["direct readers"]()
    stable, alike = many(replace(world, decoding_noise=0.0)), many(replace(world, signed_stability=0.0))
    assert np.array_equal(stable.utility, stable.effect)
    assert near((alike.utility != alike.effect).mean(axis=(1, 2, 3)), world.decoding_noise)
    assert stable.stability[0].tolist() == [[0] * 3, [0] * 3, [0.5] * 3]
    assert (stable.interchangeable.any(), alike.interchangeable.all()) == (False, True)


def test_equal_graded_utilities_tie_exactly():
    utility = many(WORLDS["readers"]()).utility
    assert len(np.unique(utility[np.isfinite(utility)])) == 21


PAIRS = {
    "rewards": lambda: [rewards(snr=0, heterogeneity=0), rewards(snr=0.5, noise="heteroscedastic", sd=2)],
    "systems": lambda: [systems(labelled=0.2, worst=0.4), systems(labelled=1, price_ratio=5)],
    "readers": lambda: [readers(queries=9, signed_stability=0), readers(queries=9, content=1, strata=2, panel=3)],
    "like": lambda: [real_readers(stability=0), real_readers(stability=1)],
}


@pytest.mark.parametrize("kind", PAIRS)
def test_one_at_a_time_mapped_and_scanned_draws_agree(kind):
    worlds = PAIRS[kind]()
    sample, stacked = snrfloor.sampler(worlds)
    keys = jax.random.split(KEY, 4)
    over_worlds = jax.vmap(jax.vmap(sample, (None, 0)), (0, None))
    _, scanned = jax.lax.scan(lambda _, batch: (None, over_worlds(batch, stacked)), None, keys.reshape(2, 2))
    scanned = jax.tree.map(lambda values: np.concatenate(np.asarray(values)), scanned)
    for key, place in np.ndindex(4, 2):
        alone = sample(keys[key], snrfloor.sampler(worlds[place])[1])
        assert_same(alone, jax.tree.map(lambda values, at=(key, place): values[at], scanned))
    first = scanned[0]
    assert not np.array_equal(first[0], first[1])
    assert not np.array_equal(first[:, 0], first[:, 1])


def test_presets_configs_and_raw_keys_serve(tmp_path):
    (tmp_path / "world.toml").write_text("schema_version = 1\n[rewards]\nn = 64\nfeatures = 3\nsnr = 0.25")
    sample, parameters = snrfloor.sampler(tmp_path / "world.toml")
    assert sample(KEY, parameters).mean == 0.25
    assert_same(sample(jax.random.PRNGKey(0), parameters), sample(KEY, parameters))
    sample, parameters = snrfloor.sampler("exchangeable")
    assert jax.eval_shape(sample, KEY, parameters).utility.shape == snrfloor.simulate("exchangeable")[0].utility.shape


@pytest.mark.parametrize("name", [name for name in WORLDS if name != "own parts"])
def test_draws_stay_in_single_precision_when_jax_is_set_to_double(name):
    world = WORLDS[name]()
    with jax.enable_x64():
        sample, parameters = snrfloor.sampler(world)
        assert not [
            each for each in jax.tree.leaves(jax.eval_shape(sample, KEY, parameters)) if each.dtype == "float64"
        ]


SHARDED = """
import jax, numpy as np, snrfloor
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from tests.sim.seeded_worlds import WORLDS, real_readers

keys, by_trial = jax.random.split(jax.random.key(0), 8), PartitionSpec("trials")
auto, explicit = (jax.make_mesh((4,), ("trials",), (kind,)) for kind in (AxisType.Auto, AxisType.Explicit))
sample, parameters = snrfloor.sampler(WORLDS["matrix"]())
deltas = jax.vmap(lambda key: sample(key, parameters).delta)
on_one = jax.jit(deltas)(keys)
by_hand = jax.shard_map(deltas, mesh=auto, in_specs=by_trial, out_specs=by_trial)
for mesh, draw in [(auto, deltas), (explicit, deltas), (auto, by_hand)]:
    drawn = jax.jit(draw)(jax.device_put(keys, NamedSharding(mesh, by_trial)))
    np.testing.assert_allclose(drawn, on_one, atol=1e-5)
    print([len(shard.data) for shard in drawn.addressable_shards])

spread = NamedSharding(explicit, by_trial)
for world in [WORLDS["binary judge"](), WORLDS["readers"](), real_readers()]:
    sample, stacked = snrfloor.sampler([world] * 8)
    print(jax.jit(jax.vmap(sample, (None, 0))).eval_shape(keys[0], jax.device_put(stacked, spread))[0].sharding.spec[0])
"""


def test_draws_shard_across_devices():
    four_devices = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, "-c", SHARDED], env=four_devices, cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["[2, 2, 2, 2]"] * 3 + ["trials"] * 3, done.stderr


@dataclass(frozen=True)
class Coins(WorldOfRewards):
    def draw(self, seed, number):
        return np.random.default_rng([seed, number]).choice([-1.0, 1.0], 10), 0.0


def bowl(features):
    return features[:, 0] ** 2


@pytest.mark.parametrize(
    ("world", "named"),
    [
        (RewardWorld(shape=bowl), "The shape bowl"),
        (RewardWorld(noise=lambda rng, features: rng.normal(size=len(features))), "The noise <lambda>"),
        (lambda seed: (np.zeros(3), 0.0), "The world <lambda>"),
        (Coins(), "The draw of Coins"),
        ([RewardWorld(), RewardWorld(shape=bowl)], "The shape bowl"),
    ],
)
def test_a_python_function_is_refused_with_the_reason(world, named):
    with pytest.raises(InputError, match=f"{named} is a Python function .* JAX cannot trace it.* draw with simulate"):
        snrfloor.sampler(world)


def test_a_shape_over_real_rows_is_worked_out_ahead():
    sample, parameters = snrfloor.sampler(rewards(features=MATRIX, shape=bowl))
    drawn = sample(KEY, parameters)
    assert np.corrcoef(bowl(drawn.features), drawn.effect)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("worlds", "message"),
    [
        (lambda: [rewards(), rewards(snr=0), rewards(n=65)], r"Worlds 1 and 3 differ in n \(64 and 65\)"),
        (lambda: [rewards(noise="heteroscedastic"), rewards(noise="binary")], "noise .'heteroscedastic' and 'binary'"),
        (lambda: [rewards(), rewards(noise="grouped")], r"group_size \(1.0 and 8.0\)"),
        (lambda: [rewards(), rewards(features=MATRIX)], "the size of the real data"),
        (lambda: [systems(), systems(confidence=0.5)], r"confidence \(None and 0.5\)"),
        (lambda: [readers(), readers(repeats=2)], r"repeats \(1 and 2\)"),
        (lambda: [SystemWorld(), ReaderWorld()], r"kind \(SystemWorld and ReaderWorld\)"),
        (lambda: [real_rewards(binary=True), real_rewards(binary=True, n=99)], r"n \(400 and 99\)"),
        (list, "empty"),
    ],
)
def test_worlds_of_different_shapes_are_refused_by_name(worlds, message):
    with pytest.raises(InputError, match=message):
        snrfloor.sampler(worlds())


def test_sample_refuses_stacked_parameters_without_vmap():
    sample, stacked = snrfloor.sampler([systems()] * 3)  # three worlds of three systems would broadcast in silence
    with pytest.raises(InputError, match=r"jax.vmap\(sample, \(None, 0\)\)"):
        sample(KEY, stacked)
    with pytest.raises(InputError, match="the parameters that sampler returned"):
        sample(KEY, {"n": 10})
