from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import snrfloor
from property_tests import reader_trials as trials
from property_tests.monte_carlo import SLACK, Rate
from snrfloor import EvidenceType, ReaderWorld
from snrfloor.adapters.readers.tensor import array_tensor
from snrfloor.analyses.readers.decisions import rule_gains
from snrfloor.analyses.readers.terms import GEOMETRIES
from snrfloor.core.storage import write_whole
from snrfloor.core.table_files import table_file

seeds = st.integers(0, 2**32 - 1)
QUICK = {"n_splits": 50, "n_resamples": 19, "controls": False}
operators = pytest.mark.parametrize("operator", ["loo", "single"])


def estimates(world, geometry, count=30, aggregate="pooled"):
    data = trials.tensors(world, count)
    return np.array([snrfloor.split_half(each, geometry, aggregate, 100, seed).reliability for seed, each in data])


def clearly_rising(samples):
    return all(stats.ttest_ind(high, low, equal_var=False).statistic > SLACK for low, high in pairwise(samples))


@settings(max_examples=6)
@given(st.sampled_from(list(GEOMETRIES)), st.floats(0, 1), st.sampled_from(["loo", "single"]))
def test_estimated_reliability_tracks_the_truth(geometry, stability, operator):
    world = ReaderWorld(operator=operator, **{f"{geometry}_stability": stability})
    truth, sample = snrfloor.simulate(world)[1].reliability(geometry), estimates(world, geometry)
    assert abs(sample.mean() - truth.estimate) <= SLACK * np.hypot(stats.sem(sample), truth.se)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_reliability_rises_with_stability(geometry):
    assert clearly_rising([estimates(ReaderWorld(**{f"{geometry}_stability": s}), geometry) for s in (0, 0.6, 1)])


def test_reliability_rises_with_queries_in_truth_and_in_estimate():
    world, sizes = ReaderWorld(signed_stability=0.7), (30, 100, 400)
    samples = [estimates(replace(world, queries=queries), "signed") for queries in sizes]
    assert clearly_rising(samples)
    for queries, sample in zip(sizes, samples, strict=True):
        truth = snrfloor.simulate(world)[1].reliability("signed", queries)
        assert abs(sample.mean() - truth.estimate) <= SLACK * np.hypot(stats.sem(sample), truth.se)


def test_stable_ordinal_and_unstable_signed_structure_are_told_apart():
    world = ReaderWorld(scores="direct", ordinal_stability=1, signed_stability=0, activity=0.8)
    assert clearly_rising([estimates(world, "signed"), estimates(world, "ordinal")])
    rates = trials.geometry_rates(world, 60)
    assert rates["ordinal"].value > 0.9
    assert not rates["signed"].above(0.05)


@operators
def test_no_default_test_rejects_exchangeable_readers_too_often(operator):
    world = replace(snrfloor.load_world("exchangeable"), operator=operator, missing=0.02)
    rates = [*trials.geometry_rates(world, 150).values(), trials.shuffle_rate(world, 150, scores=True)]
    rates += [trials.repeat_rate(world, 150), trials.arm_rate(world, world, 80)]
    assert not any(rate.above(0.05) for rate in rates), rates


@operators
def test_each_default_test_has_power(operator):
    flat = replace(snrfloor.load_world("exchangeable"), operator=operator)
    stable = ReaderWorld(operator=operator, activity_stability=1, ordinal_stability=1, signed_stability=1)
    rates = [*trials.geometry_rates(stable, 30).values(), trials.arm_rate(ReaderWorld(operator=operator), stable, 30)]
    rates += [trials.repeat_rate(ReaderWorld(operator=operator, interaction=0.8), 30)]
    varying = ReaderWorld(operator=operator, interaction=0.9, lean=0.0, activity=0.9, conflict=0.45)
    rates += [trials.shuffle_rate(varying, 30, scores=True)]
    assert all(rate.value >= 0.8 for rate in rates), rates
    assert trials.shuffle_rate(flat, 30, scores=False).value >= 0.8  # the paper's test, on nothing at all


@pytest.mark.parametrize("decision", ["ranking", "inclusion"])
def test_rules_are_supported_for_lasting_differences_only(decision):
    for operator in ("loo", "single"):
        assert not trials.support_rate(ReaderWorld(operator=operator, interaction=0.5), 300, decision).above(0.03)
    assert trials.support_rate(ReaderWorld(signed_stability=1, queries=600), 15, decision).value >= 0.8


@pytest.mark.parametrize("decision", ["ranking", "inclusion"])
@pytest.mark.parametrize(("noise", "missing"), [([0.7] * 6, 0.4), ([0.1, 1.5, 1.5, 1.5], 0)])
def test_missing_cells_and_noisier_readers_earn_no_rule(decision, noise, missing):
    rng, hits = np.random.default_rng(0), []
    for seed in range(300):
        own = rng.normal(size=(len(noise), 300, 4)) * np.reshape(noise, (-1, 1, 1))
        utility = np.where(rng.random(own.shape) < missing, np.nan, 0.5 + rng.normal(size=(300, 4)) + own)
        hits.append(any(each.gain.positive for each in rule_gains(array_tensor(utility), decision, 0.05, seed)))
    assert not Rate.of(hits).above(0.03)


SMALL = ReaderWorld(
    readers=6,
    queries=60,
    evidence=(EvidenceType("supporting", 2), EvidenceType("noise", 2)),
    strata=2,
    repeats=2,
    missing=0.03,
    signed_stability=0.5,
)


def findings(result):
    return {key: value for key, value in result.to_dict().items() if key not in ("provenance", "warnings", "cautions")}


@settings(max_examples=10)
@given(seeds, st.sampled_from(list(GEOMETRIES)), st.sampled_from(["pooled", "median"]), st.floats(1e-3, 1e6))
def test_reordering_and_rescaling_change_nothing(seed, geometry, aggregate, scale):
    utility, rng = snrfloor.simulate(SMALL, seed)[0].utility, np.random.default_rng(seed)
    moved = scale * utility[np.ix_(*map(rng.permutation, utility.shape))]
    assert snrfloor.split_half(moved, geometry, aggregate, 50) == snrfloor.split_half(utility, geometry, aggregate, 50)


@settings(max_examples=3)
@given(seeds)
def test_relabelling_changes_nothing(seed):
    rows, rng = snrfloor.simulate(SMALL, seed)[0].to_frame(), np.random.default_rng(seed)
    renamed = rows.copy()
    for column, prefix in (("reader", "r"), ("query", "q"), ("condition", "d")):
        labels = [label for label in rows[column].unique() if label.startswith(prefix)]
        renamed[column] = rows[column].replace(dict(zip(labels, rng.permutation(labels), strict=True)))
    before, after = (snrfloor.stability(each, operator="loo", **QUICK) for each in (rows, renamed))
    assert after.to_frame().equals(before.to_frame())
    assert (after.verdict, after.stable_world) == (before.verdict, before.stable_world)
    assert after.heterogeneity.reader_query == before.heterogeneity.reader_query


@pytest.mark.parametrize(("ending", "scores"), [(".csv", "graded"), (".parquet", "graded"), (".csv", "direct")])
@settings(max_examples=2)
@given(seed=seeds)
def test_a_tensor_written_shuffled_and_loaded_gives_identical_results(tmp_path_factory, ending, scores, seed):
    data, path = snrfloor.simulate(replace(SMALL, scores=scores), seed)[0], tmp_path_factory.mktemp("t") / f"t{ending}"
    write_whole(path, table_file(data.to_frame().sample(frac=1, random_state=seed), path))
    loaded = snrfloor.stability(path, operator=data.operator, **QUICK)
    assert findings(loaded) == findings(snrfloor.stability(data, **QUICK))


TASTES = snrfloor.load_world("content-tastes")


@pytest.mark.parametrize("decision", ["ranking", "inclusion"])
def test_features_earn_no_rule_where_nothing_lasts(decision):
    alike = replace(TASTES, queries=128, ordinal_stability=0, signed_stability=0, interaction=0.5)
    assert not trials.feature_rule_rate(alike, 200, decision).above(0.025)


def test_the_advised_queries_settle_a_decision():
    settled, _ = trials.settling(replace(TASTES, queries=100, readers=3, documents=3), 20, "ranking")
    assert settled.trials >= 10
    assert settled.value >= 0.7


def test_the_intervals_of_shares_cover():
    for rate in trials.share_coverage(snrfloor.load_world("leave-one-out"), 400):
        assert rate.matches(0.95)
