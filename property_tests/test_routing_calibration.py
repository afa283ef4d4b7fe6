from dataclasses import replace

import numpy as np
import pytest

import snrfloor
from property_tests import reward_trials as trials
from property_tests.effect_shapes import TUNED_ON
from property_tests.monte_carlo import Rate
from property_tests.reward_trials import EXCHANGEABLE, HARSH, NOT_EXCHANGEABLE, world_of
from snrfloor import RewardWorld
from snrfloor.adapters.scores.features import array_table
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies.views import Views
from snrfloor.analyses.routing.sequential_folds import fit_in_sequence

# With 19 draws, p <= 0.05 means the observed statistic was the largest: an exact 5% test, and a quick one.
DRAWS = 19


@pytest.mark.parametrize("noise", EXCHANGEABLE)
def test_exchangeable_rows_are_rejected_five_times_in_a_hundred(noise):
    world = world_of(400, EXCHANGEABLE[noise])
    assert all(rate.matches(0.05) for rate in trials.ridge_and_family_rates(world, 400, DRAWS, per_table=400))


def test_the_public_routing_test_holds_its_level():
    assert trials.routing_rate(world_of(400, EXCHANGEABLE["binary"]), 400, DRAWS).matches(0.05)


@pytest.mark.parametrize("noise", NOT_EXCHANGEABLE)
def test_other_noise_is_rejected_at_most_seven_and_a_half_times(noise):
    world = world_of(400, NOT_EXCHANGEABLE[noise])
    assert all(rate.value <= 0.075 for rate in trials.ridge_and_family_rates(world, 800, DRAWS, per_table=200))


def test_the_default_family_keeps_its_level_under_skew_and_most_of_ridges_power():
    assert not trials.family_rate(world_of(400, HARSH["skewed left, heteroscedastic"]), 800, DRAWS, 200).above(0.055)
    assert not trials.family_rate(RewardWorld(n=1263, features=8, heterogeneity=0.109), 100, 79).below(0.7)


def test_scores_that_a_few_outliers_dominate_are_rejected_at_most_six_and_a_half_times():
    world = trials.recommender_world("REES46")
    assert trials.rate_on_shared_tables(world, "ridge", 2000, 59).value <= 0.065
    assert not trials.rate_on_shared_tables(world, "ridge", 200, 59, heterogeneity=0.2, per_table=50).below(0.7)


def test_a_small_gate_keeps_its_level_on_grouped_skewed_noise_and_a_true_one_is_found():
    world = world_of(600, NOT_EXCHANGEABLE["unequal groups, skewed"], skew=-1)
    assert trials.fixed_rule_rate(world, 600, 39, gate_rows=20).value <= 0.065
    assert not trials.fixed_rule_rate(world, 100, 39, gate_rows=20, signal=0.25).below(0.8)


def test_a_lone_heuristic_keeps_its_level_on_skewed_unequal_noise_and_its_power_on_plain_noise():
    assert not trials.fixed_rule_rate(world_of(600, HARSH["skewed left, heteroscedastic"]), 3000, 39).above(0.06)
    assert not trials.fixed_rule_rate(world_of(600, {}), 200, 39, signal=0.12).below(0.8)


@pytest.mark.parametrize(("name", "of_grf"), [("U, x0^2", 0.87), ("Product, x0 x1", 0.82)])
def test_the_default_family_finds_curved_patterns_as_often_as_grf(name, of_grf):
    features, deltas = TUNED_ON[name].draw(0, tables=60)
    views = Views.of(array_table(features, deltas[0]))
    assert np.mean(trials.detections(views, deltas, None, None, 79, 0)) >= of_grf


def test_power_at_the_routing_floor():
    assert trials.routing_rate(RewardWorld(n=1263, features=8, heterogeneity=0.109), 500, 399).value >= 0.70


@pytest.mark.parametrize("preset", ["mind", "amazon", "rees46"])
@pytest.mark.parametrize(("heterogeneity", "count"), [(0.0, 600), (0.3, 400)])
def test_gain_intervals_cover_on_the_presets(preset, heterogeneity, count):
    world = replace(snrfloor.load_world(preset), heterogeneity=heterogeneity)
    (rate,) = trials.gain_coverage(world, "ridge", count, budgets=(0.2,))
    assert rate.value >= 0.93


@pytest.mark.parametrize("noise", [{"noise": "grouped"}, {"noise": "heteroscedastic"}, {"shape": "nonlinear"}])
def test_the_gain_still_allowed_covers_the_best_possible_one(noise):
    assert not trials.allowance_coverage(world_of(1263, noise, heterogeneity=0.3), 40).below(0.95)


def test_the_papers_intervals_are_too_narrow():
    assert trials.paper_false_alarms(world_of(400, {}), 200).above(0.05)


@pytest.mark.parametrize("n", [200, 500])
def test_one_seed_is_calibrated_when_features_tie(n):
    rng, hits = np.random.default_rng(0), []
    for _ in range(600):
        table = array_table(np.arange(n) % 2, rng.normal(size=n)).sorted()
        gain = fit_in_sequence(snrfloor.Ridge(), table.features.to_numpy(), table.effects[:, 0], make_folds(n)).gain(
            0.2, 0.05
        )
        hits.append(gain.positive or gain.negative)
    assert Rate.of(hits).matches(0.05)
