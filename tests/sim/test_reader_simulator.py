import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import snrfloor
from benchmarks.fit_reader_presets import PUBLISHED, measure
from snrfloor import EvidenceType, InputError, ReaderWorld
from snrfloor.analyses.readers.variance import TERMS, variance_shares
from tests import reader_twins as twin


def utility(**settings):
    return snrfloor.simulate(ReaderWorld(**{"queries": 4000, **settings}))[0].utility


@pytest.mark.parametrize("operator", ["loo", "single"])
def test_utilities_come_from_the_scores_of_sets(operator):
    data, truth = snrfloor.simulate(ReaderWorld(operator=operator, queries=150))
    alone, everything = np.eye(8, dtype=bool), np.ones((8, 8), dtype=bool)
    with_it, without = (everything, ~alone) if operator == "loo" else (alone, ~everything)
    assert data.utility == pytest.approx(truth.score(with_it) - truth.score(without))


def test_transfer_scores_are_each_target_on_each_sources_set():
    data, truth = snrfloor.simulate(ReaderWorld())
    moved = truth.transfer(3)
    chosen = np.isin(data.documents, moved.sets[2, 7].split("|"))
    assert chosen.sum() == 3
    assert moved.scores[2, :, 7].tolist() == truth.score(np.tile(chosen, (9, 1)))[:, 7, 0].tolist()


def test_with_binary_scores_the_baseline_fixes_every_sign():
    values = utility(scores="binary")
    assert set(np.unique(values)) == {-1, 0, 1}
    assert not ((values > 0).any(axis=2) & (values < 0).any(axis=2)).any()


def test_each_reader_has_its_own_activity():
    rates = np.linspace(0.1, 0.9, 9)
    moved = utility(scores="direct", activity=tuple(rates), decoding_noise=0) != 0
    assert moved.mean(axis=(1, 2)) == pytest.approx(rates, abs=3.5 * 0.5 / 32_000**0.5)


@pytest.mark.parametrize(("scores", "rate"), [("direct", 0.1), ("graded", 0.33)])
def test_conflict_rate_is_hit(scores, rate):
    assert measure("sign conflict", utility(scores=scores, conflict=rate), 100) == pytest.approx(rate, abs=0.01)


def test_interaction_moves_variance_to_reader_by_query():
    low, high = (variance_shares(utility(scores="direct", interaction=i), np.ones((1, 4000)))[0] for i in (0, 0.9))
    assert high[TERMS.index("reader_query")] > 1.5 * low[TERMS.index("reader_query")]


def test_each_evidence_type_has_its_own_stability():
    kinds = [EvidenceType("supporting", 4, signed_stability=1), EvidenceType("noise", 4)]
    data = snrfloor.simulate(ReaderWorld(scores="direct", queries=4000, evidence=kinds))[0]
    stable, local = (measure("signed", data.utility[..., data.evidence_types[0] == k.name], 100) for k in kinds)
    assert (stable > 0.5, abs(local) < 0.1) == (True, True)


def test_runs_strata_and_missing_cells():
    quiet, noisy = (snrfloor.simulate(ReaderWorld(queries=1000, repeats=2, decoding_noise=x))[0] for x in (0, 0.2))
    assert np.array_equal(*quiet.runs)
    assert 0.1 < np.mean(noisy.scores[0] != noisy.scores[1]) < 1 - 0.8**2
    data = snrfloor.simulate(ReaderWorld(queries=1000, strata=2, missing=0.1))[0]
    assert np.isnan(data.scores).mean() == pytest.approx(0.1, abs=3.5 * 0.3 / 81_000**0.5)
    assert np.nanmean(data.scores[0][:, data.strata == "s1"]) > np.nanmean(data.scores[0][:, data.strata == "s0"]) + 0.1


def test_population_geometry_is_what_a_fresh_sample_shows():
    data, truth = snrfloor.simulate(ReaderWorld(scores="direct", signed_stability=1, queries=1000))
    sample = twin.aggregated(twin.query_distances(data.utility[:4], "signed"), [True] * 1000, "pooled")
    error = 3.5 * 0.5 / 2000**0.5
    assert truth.geometry("signed")[np.triu_indices(4, 1)] == pytest.approx(sample, abs=error)
    assert np.ptp(sample) > 2 * error  # so that no constant geometry would pass


def test_a_target_reliability_is_solved_for_or_refused_with_its_range():
    world = snrfloor.with_reliability(ReaderWorld(), signed=0.4)
    fresh = snrfloor.simulate(replace(world, queries=20_000), seed=1)[0].utility
    assert measure("signed", fresh, 100) == pytest.approx(0.4, abs=0.05)  # 3.5 errors of two simulations
    with pytest.raises(InputError, match=re.escape("signed reliability goes from")):
        snrfloor.with_reliability(ReaderWorld(), signed=0.99)


@pytest.mark.parametrize(
    "name", [name for name in PUBLISHED if name != "leave-one-out-ranked"]
)  # only rehearsals use it
def test_presets_stay_near_the_published_headline_figures(name):
    world = snrfloor.load_world(name)
    sample = snrfloor.simulate(replace(world, queries=50 * world.queries), seed=1)[0].utility
    for figure in ("ordinal", "signed"):
        assert measure(figure, sample, world.queries) == pytest.approx(PUBLISHED[name][figure], abs=0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"signed_stability": 2}, "at most 1"),
        ({"activity": (0.1, 0.2)}, "2 values for 9 readers"),
        ({"documents": 3, "evidence": [EvidenceType("noise")]}, "add up to 1"),
        ({"conflict": 0.9}, "reaches a conflict rate from"),
    ],
)
def test_impossible_worlds_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        utility(**settings)


def test_options_override_a_preset_and_readers_may_share_a_rate(cli):
    options = "--readers 3 --queries 1000 --activity 0.5,0.5,0.3 --evidence supporting:2:0.5,noise"
    world = cli("simulate", "readers", "--preset", "ramdocs", *options.split(), "--out", "a.csv", "--json").json[
        "world"
    ]
    assert (world["operator"], world["activity"]) == ("single", [0.5, 0.5, 0.3])
    assert [(kind["documents"], kind["signed_stability"]) for kind in world["evidence"]] == [(2, 0.5), (1, None)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lists a.csv", "Two outputs have the same name"),
        ("--transfer t.txt", "End the name in .csv or .parquet"),
        ("--activity often", "is not a number"),
        ("--evidence noise:two", "no whole number of documents"),
        ("--reliability sined=0.2", "Did you mean 'signed'"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, options, message):
    done = cli("simulate", "readers", "--out", "a.csv", *options.split())
    assert (done.code, message in done.err, Path("a.csv").exists()) == (2, True, False), done.err
