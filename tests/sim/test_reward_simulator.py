import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError, RewardWorld
from snrfloor.sim.rewards.draw import replicates
from snrfloor.sim.rewards.shapes import SHAPES
from snrfloor.sim.rewards.tuning import NOISES


def hits(per_replicate, wanted):
    return abs(np.mean(per_replicate) - wanted) <= SLACK * stats.sem(per_replicate) + 1e-12


def large(**settings):
    return replicates(RewardWorld(**{"n": 2000, "features": 4, **settings}), range(100))


@pytest.mark.parametrize(
    ("noise", "shape"), [(noise, "linear") for noise in NOISES] + [("binary", s) for s in SHAPES if s != "linear"]
)
def test_world_hits_its_settings(noise, shape):
    heterogeneity = 0 if shape == "none" else 0.25
    world = RewardWorld(n=2000, features=4, snr=0.1, heterogeneity=heterogeneity, noise=noise, shape=shape)
    drawn, truth = replicates(world, range(100)), snrfloor.simulate(world)[1]
    residual, signal = drawn.delta - drawn.effect, drawn.effect - truth.mean
    noise_variance = truth.sd**2 / (1 + heterogeneity**2)
    assert hits(drawn.delta.mean(axis=1), 0.1 * truth.sd)
    if noise == "heavy":  # a t3 sample's variance has no standard error, and its mean size does
        assert hits(np.abs(residual).mean(axis=1), 2 / np.pi * noise_variance**0.5)
    else:
        assert hits((residual**2).mean(axis=1), noise_variance)
    assert hits((signal**2).mean(axis=1), heterogeneity**2 * noise_variance)
    assert hits((residual * signal).mean(axis=1), 0)


def test_each_noise_looks_like_its_name():
    assert stats.kstest(large(noise="heavy").delta.ravel() * 3**0.5, stats.t(3).cdf).pvalue > 0.001
    assert stats.skew(large(noise="skewed").delta.ravel()) > 3
    assert stats.skew(large(noise="skewed", skew=-1).delta.ravel()) < -3
    assert hits((large(noise="sparse").delta == 0).mean(axis=1), 0.7)
    uneven = large(noise="heteroscedastic")
    slope = stats.linregress(uneven.features[..., 0].ravel(), np.log(np.abs(uneven.delta.ravel()) + 1e-9)).slope
    assert slope == pytest.approx(0.5, abs=0.01)
    binary = large(noise="binary")
    assert set(np.unique([binary.base, binary.costly])) == {0, 1}
    slates = large(noise="ndcg")
    assert np.unique([slates.base, slates.costly]) == pytest.approx([0, *(1 / np.log2(np.arange(11, 1, -1)))])
    assert hits(slates.base.mean(axis=1), 0.45)


def test_users_are_unequal_and_their_rows_correlated():
    drawn = large(noise="grouped")
    sizes, same = np.bincount(drawn.groups), np.diff(drawn.groups) == 0
    assert (len(sizes), sizes.sum()) == (250, 2000)
    assert sizes.max() > 10 * sizes.min() > 0
    assert hits((drawn.delta[:, 1:] * drawn.delta[:, :-1])[:, same].mean(axis=1), 0.3)


def test_useless_features_and_a_nonlinear_signal_have_no_linear_part():
    useless, bent = large(heterogeneity=1, useless=2), large(heterogeneity=1, shape="nonlinear")
    assert useless.features.shape[-1] == 6
    assert hits((useless.features[..., 5] * useless.effect).mean(axis=1), 0)
    assert hits((bent.features[..., 0] * bent.effect).mean(axis=1), 0)


def test_slices_fix_the_effect_in_a_world_of_regimes():
    data, truth = snrfloor.simulate(RewardWorld(heterogeneity=0.3, shape="regimes"))
    cells = data.slices.assign(effect=truth.effect).groupby(list(data.slices.columns))["effect"].nunique()
    assert cells.tolist() == [1] * 16


@pytest.mark.parametrize("budget", [0, 0.05, 0.2, 0.5, 1])
def test_best_gain_matches_normal_theory(budget):
    truth = snrfloor.simulate(RewardWorld(snr=3, heterogeneity=0.75, sd=2))[1]
    assert truth.best_gain(budget) == pytest.approx(1.2 * stats.norm.pdf(stats.norm.isf(budget)), rel=0.01, abs=1e-9)


def test_a_replicate_does_not_depend_on_its_batch():
    world = RewardWorld(n=2000, features=4, noise="grouped")
    many = replicates(world, range(100))
    assert replicates(world, [7]).delta[0] == pytest.approx(many.delta[7], abs=1e-5)
    assert abs(np.corrcoef(replicates(world, [7], seed=1).delta[0], many.delta[7])[0, 1]) < 0.2


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"noise": "binary", "snr": 2}, "snr"),
        ({"noise": "sparse", "snr": -2}, "snr"),
        ({"noise": "sparse", "heterogeneity": 3}, "heterogeneity"),
        ({"noise": "ndcg", "heterogeneity": 3}, "heterogeneity"),
    ],
)
def test_an_impossible_world_is_refused_with_the_range_that_works(settings, name):
    world = RewardWorld(n=2000, features=4, **settings)
    with pytest.raises(InputError, match=f"{name} can go from 0 to") as refusal:
        snrfloor.simulate(world)
    edge = float(re.search(r"0 to (-?\d+\.\d+)", str(refusal.value))[1])
    assert len(snrfloor.simulate(replace(world, **{name: edge}))[0]) == 2000
    with pytest.raises(InputError):
        snrfloor.simulate(replace(world, **{name: edge * 1.01}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": "none", "heterogeneity": 0.1}, "only heterogeneity 0"),
        ({"noise": "gausian"}, "Did you mean 'gaussian'"),
        ({"noise": "binary", "sd": 2}, "has no sd"),
        ({"noise": "ndcg", "sd": 0.9}, "at most"),
        ({"n": 10.5}, "whole number"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        snrfloor.simulate(RewardWorld(**settings))


@pytest.mark.parametrize(
    ("name", "n", "lift", "snr"),
    [("mind", 1263, 0.0094, 0.048), ("amazon", 650, 0.0012, 0.014), ("rees46", 498, -0.0158, -0.138)],
)
def test_presets_sit_at_the_published_points(name, n, lift, snr):
    data, truth = snrfloor.simulate(name)
    assert (len(data), round(truth.mean, 4), truth.snr) == (n, lift, snr)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("schema_version = 1\n[rewards]\nsnrr = 1", "Did you mean 'snr'"),
        ("schema_version = 1\n[rewards]\nn = 'many'", "n: Input should be a valid integer"),
        ("schema_version = 1\n[rewards]\nn = 1", "n must be a whole number"),
        ("schema_version = 2\n[rewards]", "Upgrade"),
        ("[rewards", "not valid TOML"),
    ],
)
def test_bad_world_files_are_refused(tmp_path, text, message):
    (tmp_path / "world.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        snrfloor.load_world(tmp_path / "world.toml")
