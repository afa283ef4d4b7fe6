"""The figures of both papers' appendices, each against a slow reference."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import snrfloor
from snrfloor.analyses.readers.transfer import distance_test
from snrfloor.analyses.readers.variance import shuffle_tests
from snrfloor.analyses.she.metrics import recall, reciprocal_rank

QUICK = {"n_splits": 20, "n_resamples": 99, "controls": False}


def test_recall_and_reciprocal_rank_average_over_every_way_of_breaking_ties(rng):
    scores = np.hstack([np.arange(20, 12, -1) * np.ones((30, 1)), rng.integers(2, size=(30, 5))])
    chosen = rng.random(scores.shape) < 0.12
    chosen[:, -1] = True
    slow = []
    for own, hits in zip(scores, chosen, strict=True):
        orders = [sorted([*range(8), *tail], key=lambda at: -own[at]) for tail in permutations(range(8, 13))]
        ranked = hits[np.array(orders)]
        slow.append((ranked[:, :10].sum(axis=1).mean() / hits.sum(), np.mean(1 / (1 + ranked.argmax(axis=1)))))
    offered = np.ones_like(chosen)
    assert np.column_stack(
        [recall(scores, chosen, offered), reciprocal_rank(scores, chosen, offered)]
    ) == pytest.approx(np.array(slow))


@pytest.mark.parametrize(("term", "shape"), [("reader", (5, 1, 1)), ("reader_position", (5, 1, 4))])
def test_the_shuffle_finds_a_readers_own_terms_and_keeps_its_level(rng, term, shape):
    def rate(size, trials):
        worlds = (rng.normal(size=(5, 40, 4)) + size * rng.normal(size=shape) for _ in range(trials))
        return np.mean([shuffle_tests(each, None, 19, seed)[term].p_value <= 0.05 for seed, each in enumerate(worlds)])

    assert rate(0, 200) <= 0.05 + 3.5 * (0.05 * 0.95 / 200) ** 0.5
    assert rate(0.5, 20) >= 0.8


def test_each_targets_transfer_and_the_frozen_rule(rng):
    places = rng.normal(size=7)
    distance = np.abs(places[:, None] - places)
    others = ~np.eye(7, dtype=bool)
    strata = np.array(["a", "b"] * 20, dtype=object)

    def tested(slope):
        regret = np.where(
            others[..., None], 0.05 + slope * distance[..., None] + rng.normal(0, 0.1, (7, 7, 40)), np.nan
        )
        return regret, distance_test(distance, regret, readers="ABCDEFG", strata=strata, draws=199, alpha=0.05, seed=0)

    assert not tested(0)[1].meets_frozen_rule
    regret, found = tested(0.3)
    assert found.meets_frozen_rule
    mean = regret.mean(axis=2)
    nearest = np.where(others, distance, np.inf).argmin(axis=0)
    assert [each.nearest for each in found.by_target] == [("ABCDEFG"[at],) for at in nearest]
    assert [each.nearest_regret for each in found.by_target] == pytest.approx(mean[nearest, range(7)])
    assert [each.random_regret for each in found.by_target] == pytest.approx(np.nanmean(mean, axis=0))
    own = [stats.spearmanr(distance[others[at], at], mean[others[at], at]).statistic for at in range(7)]
    assert found.mean_target_correlation == pytest.approx(np.mean(own))
    assert found.pooled_correlation == pytest.approx(stats.spearmanr(distance[others], mean[others]).statistic)
    in_a = regret[..., ::2].mean(axis=2)
    assert found.by_stratum["a"].estimate == pytest.approx(np.mean(in_a[nearest, range(7)] - np.nanmean(in_a, axis=0)))


def test_backfill_zero_spread_and_retest_by_reader():
    tensor, truth = snrfloor.simulate(snrfloor.ReaderWorld(readers=4, queries=30, repeats=2))
    transfer = truth.transfer(4)
    result = snrfloor.stability(tensor, transfer=transfer, **QUICK)
    helpful = np.minimum((tensor.utility > 1e-9).sum(axis=2), 4).mean()
    assert (result.transfer.helpful_in_set, result.transfer.backfilled) == pytest.approx((helpful, 4 - helpful))
    assert result.transfer.zero_spread == pytest.approx(np.mean(np.ptp(transfer.scores, axis=0) < 1e-9))

    first, second = np.sign(tensor.runs.round(9))
    for at, name in enumerate(tensor.readers):
        moved = (first[at] != 0) | (second[at] != 0)
        assert result.retest.sign_change_by_reader[name] == pytest.approx(np.mean((first[at] != second[at])[moved]))
    products = [[run[a] * run[b] for a in range(4) for b in range(a)] for run in (first, second)]
    before, after = (np.array([np.sum(each < 0) / np.sum(each != 0) for each in run]) for run in products)
    assert result.retest.distance_correlation == pytest.approx(stats.spearmanr(before, after).statistic)
    assert result.retest.distance_change == pytest.approx(np.abs(before - after).mean(), abs=1e-6)


def test_a_probe_goes_with_the_geometry_only_if_it_knows_the_readers_kinds(rng):
    kinds = np.repeat([0, 1], 5)
    utility = rng.normal(size=(2, 40, 4))[kinds] + rng.normal(0, 0.5, (10, 40, 4))

    def association(scores):
        probe = pd.DataFrame({"reader": [f"r{at}" for at in range(10)], "item": "i", "score": scores})
        return snrfloor.stability(utility, probe=probe, **QUICK).probe_and_geometry["ordinal"]

    assert association(kinds).p_value <= 0.05
    assert abs(association(np.arange(10) % 5).correlation) < 0.3 < association(kinds).correlation


def test_a_cut_by_scale_is_the_study_of_those_readers(cli):
    tensor, _ = snrfloor.simulate(snrfloor.ReaderWorld(readers=6, queries=30))
    tensor.to_frame().to_csv("scores.csv")
    groups = [part for at in range(6) for part in ("--scale", f"r{at}={'small' if at < 4 else 'large'}")]
    options = ("stability", "scores.csv", "--operator", "loo", "--n-resamples", 19, "--no-controls")
    cuts = cli(*options, *groups, "--out", "out", "--json").json["by_scale"]
    alone = snrfloor.stability(tensor.utility[:4], **QUICK)
    assert cuts["small"]["sign_conflict"]["estimate"] == pytest.approx(alone.heterogeneity.sign_conflict.estimate)
    assert (len(cuts["small"]["reliabilities"]), cuts["large"]["reliabilities"]) == (3, {})
    assert "r1" in cli(*options, "--scale", "r11=small").err
