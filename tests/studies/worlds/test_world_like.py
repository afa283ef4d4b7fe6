"""Worlds like real data keep what they say they keep, and their truth is true."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from property_tests.monte_carlo import SLACK
from snrfloor import InputError, ReaderWorld

COLUMNS = {"base": "small", "costly": "large", "features": ["hard", "x"]}


@pytest.fixture
def rows(rng):
    """The large model wins by far, on hard prompts most, and nearly all disagreement is on those."""
    hard = rng.random(1200) < 0.5
    small = rng.random(1200) < np.where(hard, 0.3, 0.95)
    large = rng.random(1200) < np.where(hard, 0.7, 0.95)
    return pd.DataFrame({"hard": hard, "x": rng.normal(size=1200), "small": small, "large": large})


def continuous(rows, rng):
    return rows.assign(small=rng.beta(2, 5, len(rows)), large=rng.beta(5, 1, len(rows)))


@pytest.mark.parametrize("kind", ["binary", "continuous", "never loses"])
@pytest.mark.parametrize(("snr", "heterogeneity"), [(0, 0), (-0.1, 0), (0.2, 0.4)])
def test_the_planted_mean_and_pattern_are_what_the_data_show(rows, rng, kind, snr, heterogeneity):
    real = {"binary": rows, "continuous": continuous(rows, rng), "never loses": rows.eval("large = small | large")}[
        kind
    ]
    n = 240_000
    table, truth = snrfloor.simulate(snrfloor.world_like(real, **COLUMNS, snr=snr, heterogeneity=heterogeneity, n=n))
    noise = table.delta - truth.effect
    assert (truth.effect.mean(), truth.mean) == pytest.approx((snr * truth.sd,) * 2, abs=1e-8)
    assert (table.delta.std(), truth.effect.std()) == pytest.approx((truth.sd, heterogeneity * noise.std()), 0.01, 1e-8)
    for part in (table.features["x"] > 1, table.features["x"] < 0, real["hard"].to_numpy()[np.arange(n) % 1200]):
        assert abs(noise[part].mean()) <= SLACK * noise[part].std() / part.sum() ** 0.5
    scores = np.concatenate([table.base, table.costly])
    assert scores.min() >= 0 and scores.max() <= 1  # noqa: PT018
    assert (len(set(scores)) == 2) == (kind != "continuous")


def test_ties_and_the_link_between_noise_and_features_are_kept(rows):
    table, _ = snrfloor.simulate(snrfloor.world_like(rows, **COLUMNS, n=120_000))
    real_changes = (rows["small"] != rows["large"]).groupby(rows["hard"]).mean()
    changes = pd.Series(table.delta != 0).groupby(np.tile(rows["hard"], 100)).mean()
    assert changes.tolist() == pytest.approx(real_changes.tolist(), abs=0.02)


def test_skew_is_kept(rng):
    real = pd.DataFrame({"delta": rng.exponential(size=2000)})
    table, _ = snrfloor.simulate(snrfloor.world_like(real, n=100_000))
    assert (table.base, stats.skew(table.delta)) == (None, pytest.approx(stats.skew(real["delta"]), rel=0.1))


def test_text_groups_and_the_likeness_within_groups_are_kept(rows, rng):
    user = np.arange(1200) // 6
    wins = rng.normal(size=200)[user] + rng.normal(size=1200) > 0
    real = rows.assign(user=user, prompt=[f"question {at}" for at in range(1200)], small=~wins, large=wins)
    world = snrfloor.world_like(real, **COLUMNS, text="prompt", group="user")
    table, _ = snrfloor.simulate(world)
    assert (table.text, table.features["prompt"].tolist()) == (("prompt",), real["prompt"].tolist())
    assert table.groups.tolist() == user.astype(str).tolist()

    large, _ = snrfloor.simulate(replace(world, n=60_000))
    means = pd.Series(large.delta).groupby(large.groups).mean()
    assert (len(means), means.var()) == (10_000, pytest.approx((2.0 * wins).reshape(-1, 6).mean(axis=1).var(), 0.05))
    small, _ = snrfloor.simulate(replace(world, n=63))
    assert sorted(pd.Series(small.groups).value_counts()) == [3] + [6] * 10


def test_a_seed_gives_the_same_table_and_another_seed_another(rows):
    world = snrfloor.world_like(rows, **COLUMNS, heterogeneity=0.2)
    first, again, other = (snrfloor.simulate(world, seed)[0].delta.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"snr": 30}, "cannot carry snr 30"),
        ({"heterogeneity": 0.2, "features": []}, "nothing to lay a linear signal over"),
        ({"stability": 0.5}, "about readers"),
        ({"operator": "loo"}, "--base is about rewards, and --operator about readers"),
    ],
)
def test_what_cannot_be_planted_gets_one_message(rows, options, message):
    with pytest.raises(InputError, match=message):
        snrfloor.world_like(rows, **COLUMNS | options)


def test_the_commands_take_a_file_and_say_what_was_dropped(cli, rows):
    rows.assign(small=rows["small"].astype(float).mask(rows.index < 3)).to_csv("real.csv", index=False)
    columns = ("--like", "real.csv", "--base", "small", "--costly", "large", "--features", "hard,x", "--drop")
    run = cli("simulate", "rewards", *columns, "--heterogeneity", 0.3, "--n", 500, "--out", "like.csv")
    assert len(pd.read_csv("like.csv")) == 500
    suggested = shlex.split(run.out.splitlines()[-1])[2:]
    assert cli(*suggested, "--policies", "ridge", "--json").json["routing"]["p_value"] < 0.05

    result = cli("validate", "mean", *columns, "--grid", "snr=0,0.1", "--trials", 100, "--json").json
    assert (result["passed"], [caution["code"] for caution in result["cautions"]]) == (True, ["dropped"])
    assert result["provenance"]["inputs"][0]["name"] == "real.csv"
    assert "Pass --like FILE" in cli("validate", "mean", "--base", "small").err
    assert "what --noise would set" in cli("simulate", "rewards", *columns, "--noise", "heavy", "--out", "x.csv").err
    assert not Path("x.csv").exists()


@pytest.fixture
def tensor():
    world = ReaderWorld(readers=5, documents=4, scores="binary", skill_spread=0.6, missing=0.05, repeats=2)
    return snrfloor.simulate(world)[0]


@pytest.mark.parametrize("stability", [0, 0.8])
def test_readers_get_the_real_scores_of_each_query_dealt_out_again(tensor, stability):
    drawn, truth = snrfloor.simulate(snrfloor.world_like(tensor, stability=stability))

    def by_query(scores):
        return [sorted(map(str, query)) for query in scores.transpose(2, 1, 0, 3)]

    assert by_query(drawn.scores) == by_query(tensor.scores)
    assert truth.interchangeable == (stability == 0)


def test_real_differences_between_readers_go_and_planted_ones_last(tensor):
    alike, planted = (
        snrfloor.simulate(snrfloor.world_like(tensor, stability=each, n=20_000))[0] for each in (0.0, 0.8)
    )
    assert np.ptp(np.nanmean(tensor.scores, axis=(0, 2, 3))) > 0.3
    assert np.ptp(np.nanmean(alike.scores, axis=(0, 2, 3))) < 0.02
    assert np.all(np.diff(np.nanmean(planted.utility[..., :2], axis=(1, 2))) < 0)


def test_reader_methods_keep_their_promises_on_a_world_like_a_file(cli, tensor):
    tensor.to_frame().to_csv("scores.csv", index=False)
    options = ("--like", "scores.csv", "--operator", "loo")
    null, signal = cli(
        "validate", "split-half-ordinal", *options, "--grid", "stability=0,1", "--trials", 40, "--json"
    ).json["cells"]
    assert (null["broken"], null["truth"]) == ([], 0)
    assert signal["power"]["value"] > 0.8
    assert cli("simulate", "readers", *options, "--queries", 30, "--out", "like.csv").code == 0
    assert pd.read_csv("like.csv")["query"].nunique() == 30
