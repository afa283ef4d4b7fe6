"""A study simulated afresh at the planned size, and analysed by the real test, has the planned power."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import snrfloor
from property_tests import reader_trials, reward_trials
from property_tests.monte_carlo import SLACK, Rate
from snrfloor import ReaderWorld, RewardTable, RewardWorld
from snrfloor.analyses.readers import nulls
from snrfloor.analyses.readers.terms import query_terms
from snrfloor.serving.cutoff import top_share
from snrfloor.sim.rewards.draw import replicates
from snrfloor.studies.plan.reader_pilot import measured_reliability
from snrfloor.studies.plan.reader_trials import _panel_range
from snrfloor.studies.stability.splitting import Splitting

READERS = ReaderWorld(readers=6, documents=4, signed_stability=0.8)


def agree(rate, power, se):
    return abs(rate.value - power) <= SLACK * np.hypot(rate.error_at(power), se)


@pytest.mark.parametrize(
    ("snr", "power", "groups"),
    [(0.15, 0.8, {}), (-0.8, 0.6, {}), (0.25, 0.8, {"group_size": 8, "group_correlation": 0.3, "group_spread": 0.5})],
)
def test_mean_plans(snr, power, groups):
    plan = snrfloor.plan_mean(snr, power=power, **groups)
    assert reward_trials.mean_test_rate(RewardWorld(n=plan.n, snr=snr, features=1, **groups), 1000).matches(plan.power)


def test_a_pilots_range_holds_the_size_that_is_really_needed():
    rng, needed = np.random.default_rng(0), snrfloor.plan_mean(0.2).n
    for options in ({}, {"effect": 0.2}):
        plans = (snrfloor.plan_mean(pilot=RewardTable(delta=rng.normal(0.2, 1, 100)), **options) for _ in range(100))
        assert not Rate.of([plan.pilot.answer[0] <= needed <= plan.pilot.answer[1] for plan in plans]).below(0.95)


def test_routing_plans():
    plan = snrfloor.plan_routing(0.2, policy="ridge", trials=1600)
    world = RewardWorld(n=plan.n, heterogeneity=0.2)
    assert agree(reward_trials.routing_rate(world, 400, 199), 0.8, plan.power_se)
    assert plan.floor == pytest.approx(15.02 / 0.2**2, abs=1)

    drawn, fresh = (replicates(replace(world, n=n), range(100), seed=1) for n in (plan.capture.n, 4096))
    shares = []
    for features, delta, others, effect in zip(drawn.features, drawn.delta, fresh.features, fresh.effect, strict=True):
        calls, excess = top_share(snrfloor.Ridge().fit(features, delta).score(others), 0.2), effect - effect.mean()
        shares.append(calls @ excess / (top_share(excess, 0.2) @ excess))
    assert abs(np.mean(shares) - 0.8) <= SLACK * 2**0.5 * np.std(shares) / 10


def test_reader_plans_detect_structure():
    plan = snrfloor.plan_readers(READERS, trials=300)
    world, p_values = replace(READERS, queries=plan.n), []
    for seed, tensor in reader_trials.of_random_panels(world, 150):
        terms, halves = query_terms(tensor.utility, "signed"), reader_trials.halves_for(world, 100, seed)
        p_values.append(nulls.interchangeable(terms, np.ones((plan.n, 6), bool), halves, "pooled", 99, seed).p_value)
    assert agree(reader_trials.rejected(p_values), 0.8, plan.power_se)


def test_reader_plans_reach_a_reliability():
    plan = snrfloor.plan_readers(READERS, reliability=0.5, power=0.7, trials=300)
    fresh = reader_trials.of_random_panels(replace(READERS, queries=plan.n), 150)
    reached = Rate.of([snrfloor.split_half(each, n_splits=200, seed=seed).reliability > 0.5 for seed, each in fresh])
    assert agree(reached, 0.7, plan.power_se)


def test_reader_plans_detect_a_gap():
    world = replace(READERS, signed_stability=0, ordinal_stability=1, scores="direct", activity=0.8)
    plan, hits = snrfloor.plan_readers(world, detect="gap", trials=200), []
    for seed, tensor in reader_trials.of_random_panels(replace(world, queries=plan.n), 100):
        ordinal, signed = (snrfloor.split_half(tensor, name, seed=seed).splits for name in ("ordinal", "signed"))
        hits.append(np.nanpercentile(ordinal - signed, 2.5) > 0)
    assert agree(Rate.of(hits), 0.8, plan.power_se)


def test_a_reader_pilots_interval_covers_the_expected_reliability():
    truth = snrfloor.simulate(READERS)[1].reliability("signed").estimate
    pilots = reader_trials.tensors(READERS, 100)
    intervals = (measured_reliability(each, "signed", Splitting(seed=seed)).ci(0.05) for seed, each in pilots)
    assert not Rate.of([low <= truth <= high for low, high in intervals]).below(0.95)


def test_a_reader_pilot_that_assumes_the_truth_plans_the_size_that_the_world_needs():
    data, truth = snrfloor.simulate(READERS)
    plan = snrfloor.plan_readers(pilot=data, assume=truth.reliability("signed").estimate, reliability=0.6, trials=200)
    # Six readers have only 15 pairs, so the shape of one pilot's geometry moves the answer a little.
    assert truth.reliability("signed", plan.n).estimate == pytest.approx(0.6, abs=0.1)


def test_a_routing_pilot_keeps_the_link_between_noise_and_features():
    rng = np.random.default_rng(0)

    def rows(n):
        x = rng.normal(size=n)
        return x, np.abs(x) * rng.normal(size=n)

    x, noise = rows(4000)
    plan = snrfloor.plan_routing(
        0.16, n=400, pilot=pd.DataFrame({"x": x, "delta": noise}), features="x", policy="ridge", share=None, trials=640
    )
    fresh = (rows(400) for _ in range(150))
    p_values = np.array([snrfloor.routing_test(x, 0.16 * x + noise, n_resamples=199).p_value for x, noise in fresh])
    assert agree(Rate.of(p_values <= 0.05), plan.power, plan.power_se)
    assert plan.power < plan.floor - 0.2


def test_a_plan_from_a_world_like_real_data_is_confirmed_by_default_audits():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"length": rng.lognormal(size=1000), "topic": rng.choice(list("abc"), 1000)})
    rows = rows.assign(small=rng.random(1000) < 0.6, large=rng.random(1000) < 0.8)
    world = snrfloor.world_like(rows, base="small", costly="large", features=["length", "topic"], heterogeneity=0.35)
    plan = snrfloor.plan_routing(world=world, power=0.6, share=None, trials=640)
    tables = (snrfloor.simulate(replace(world, n=plan.n), seed)[0] for seed in range(60))
    found = Rate.of([snrfloor.audit(each, n_resamples=99, controls=False).routing.detected for each in tables])
    assert (plan.policy, plan.gain) == ("all", pytest.approx(world.truth.best_gain(0.2)))
    assert agree(found, 0.6, plan.power_se)


def test_reader_power_rises_with_queries_and_with_readers():
    plan = snrfloor.plan_readers(READERS, readers=[4, 5, 6], n=60, trials=160)
    for fewer, more in pairwise(plan.designs):
        assert more.power > fewer.power - SLACK * np.hypot(more.power_se, fewer.power_se)
    assert plan.designs[-1].power > plan.designs[0].power + 0.1
    for curve in plan.curves:
        for (_, before, se_before), (_, after, se_after) in pairwise(curve.points):
            assert after > before - SLACK * np.hypot(se_before, se_after)


def test_a_plan_for_the_verdict_is_confirmed_by_stability():
    world = ReaderWorld(readers=4, documents=3, signed_stability=0.7, lean=0, position_share=0.8)
    plan = snrfloor.plan_readers(world, detect="inclusion", power=0.6, trials=80)
    fresh = reader_trials.of_random_panels(replace(world, queries=plan.n), 50)
    options = {"n_splits": 10, "n_resamples": 1, "controls": False}
    verdicts = [snrfloor.stability(tensor, seed=seed, **options).verdict for seed, tensor in fresh]
    assert agree(Rate.of([each.inclusion == "supported" for each in verdicts]), plan.power, plan.power_se)


def test_the_range_over_panels_is_that_of_panels_planned_one_by_one():
    rng = np.random.default_rng(0)
    powers = rng.beta(3, 2, size=4000)
    assert _panel_range(rng.random((4000, 2)) < powers[:, None]) == pytest.approx(
        np.quantile(powers, [0.1, 0.9]), abs=0.05
    )


def test_a_plan_for_a_gain_has_that_gain_and_the_planned_power():
    world = ReaderWorld(readers=4, documents=3, lean=0, position_share=0.9)
    plan = snrfloor.plan_readers(world, gain=0.012, power=0.6, trials=120)
    planned = replace(world, signed_stability=plan.effect)

    def best_gain(utility):
        """Each reader includes the positions whose mean utility is positive, for it or for all readers."""
        means = utility.mean(axis=1)
        return means.clip(0).mean() - means.mean(axis=0).clip(0).mean()

    gains = [best_gain(each.utility) for _, each in reader_trials.of_random_panels(replace(planned, queries=8000), 20)]
    assert abs(np.mean(gains) - 0.012) <= SLACK * np.std(gains, ddof=1) * (2 / 20) ** 0.5  # the plan had 20 panels too

    options = {"n_splits": 10, "n_resamples": 1, "controls": False}
    fresh = reader_trials.of_random_panels(replace(planned, queries=plan.n), 50)
    verdicts = [snrfloor.stability(tensor, seed=seed, **options).verdict for seed, tensor in fresh]
    assert agree(Rate.of([each.inclusion == "supported" for each in verdicts]), 0.6, plan.power_se)
