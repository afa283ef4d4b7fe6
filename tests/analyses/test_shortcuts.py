"""Each piece of work that a command skips, beside the long way round. Both must give the same answer."""

import numpy as np
import pytest
from scipy import stats

import snrfloor
from property_tests.monte_carlo import SLACK, Rate
from snrfloor.adapters.tables import delimited, files
from snrfloor.analyses.effects.comparisons import Comparisons, over_random_calls
from snrfloor.analyses.inference.p_values import is_settled, resampling_p_value
from snrfloor.analyses.readers.nulls import dealt
from snrfloor.analyses.readers.terms import query_terms
from snrfloor.core.errors import InputError
from snrfloor.core.plans import costly_where
from snrfloor.sim.readers.draw import draw_panel, quick_tensor


def stopped_at(observed, null):
    """The draws that are made when the test is looked at after every 50."""
    for draws in range(49, len(null), 50):
        if is_settled(observed, null[:draws], len(null), 0.05):
            return null[:draws]
    return null


@pytest.mark.parametrize("shift", [0.0, 2.0])
def test_stopping_once_settled_keeps_every_discovery_and_the_level(shift, rng):
    early, whole, draws = [], [], []
    for observed in shift + rng.normal(size=1000):
        null = rng.normal(size=999)
        made = stopped_at(observed, null)
        early.append(resampling_p_value(observed, made) <= 0.05)
        whole.append(resampling_p_value(observed, null) <= 0.05)
        draws.append(len(made))
    early, whole = np.array(early), np.array(whole)
    assert early[whole].all()
    assert np.count_nonzero(early & ~whole) <= 3  # under one is expected in either world
    if shift == 0:
        assert Rate.of(early).matches(0.05)
        assert np.mean(draws) < 333


@pytest.mark.parametrize("heterogeneity", [0.0, 0.5])
def test_a_default_audit_stops_drawing_and_an_explicit_number_is_honoured(heterogeneity):
    table, _ = snrfloor.simulate(snrfloor.RewardWorld(n=2000, features=3, heterogeneity=heterogeneity))
    options = {"policies": ["ridge", "kmeans-4"], "controls": False}
    default = snrfloor.audit(table, **options)
    explicit = snrfloor.audit(table, n_resamples=999, **options)
    assert explicit.routing.null_draws == 999
    assert (default.routing.p_value <= 0.05) == (explicit.routing.p_value <= 0.05)
    if heterogeneity:
        assert default.routing.null_draws < 999
        assert explicit.routing.p_value == 0.001


def test_dealing_conflicts_to_sets_is_permuting_them_among_cells(rng):
    shared = np.array([3, 0, 5, 4])
    counts = dealt(np.array(5), shared, 20_000, rng)
    assert (counts.sum(axis=1) == 5).all()
    outcomes, seen = np.unique(counts, axis=0, return_counts=True)
    expected = stats.multivariate_hypergeom.pmf(outcomes, shared, 5) * len(counts)
    assert stats.chisquare(seen, expected).pvalue > 0.0005


def test_ranking_once_for_all_pairs_gives_spearmans_distance(rng):
    utility = rng.integers(-2, 3, size=(3, 20, 8)).astype(float)
    utility[:, 0, :2] = np.nan
    expected = [
        [1 - stats.spearmanr(query[one], query[other], nan_policy="omit").statistic for one, other in [(0, 1), (0, 2)]]
        for query in utility.transpose(1, 0, 2)
    ]
    assert query_terms(utility, "ordinal").amount[:, :2] == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("called", [0.0, 0.3])
def test_the_gain_over_random_calls_needs_no_plans(called, rng):
    delta = 5 + rng.normal(size=200)
    chance = (rng.random(200) < called).astype(float)
    long_way = Comparisons(snrfloor.RewardTable(delta=delta).to_scores()).over_random(
        costly_where(chance), costly_where(np.full(200, 0.3)), 0.05
    )
    short_way = over_random_calls(chance - 0.3, delta - delta.mean(), None, 0.05, None)
    assert short_way.ci == pytest.approx(long_way.ci)


def test_a_plans_quick_tensors_are_distributed_as_the_simulators():
    world = snrfloor.ReaderWorld(readers=3, queries=4000, documents=4, operator="loo", decoding_noise=0.2, missing=0.05)

    def by_query(tensor):
        utility = tensor.utility
        signs = np.sign(utility)
        shares = [utility > 0, utility < 0, np.isnan(utility), signs[:1] * signs[1:] < 0]
        return np.array([*(share.mean(axis=(0, 2)) for share in shares), np.nan_to_num(tensor.closed_book).mean(0)])

    quick = by_query(quick_tensor(world, 0, "test"))
    keyed = by_query(draw_panel(world).tensor())
    assert np.abs(stats.ttest_ind(quick, keyed, axis=1).statistic).max() < SLACK


ROWS = "".join(f"{at},{at % 7}.5,word {at}\n" for at in range(30))
TEXTS = {
    "plain": ROWS,
    "no last newline": ROWS.rstrip(),
    "empty cells": ROWS + "30,,\n31,NA,null\n",
    "a blank line": ROWS + "\n" + "30,1,a\n",
    "a row of separators": ROWS + ",,\n",
    "the header again": ROWS + "id,score,text\n30,1,a\n",
    "a short row": ROWS + "30,1\n",
    "a long row": ROWS + "30,1,a,b\n",
    "spaces": ROWS + "30 , 1,a \n",
    "trailing spaces": ROWS + "30 ,1 ,a \n",
    "a total": ROWS + "Total,105,\n",
    "carriage returns": ROWS.replace("\n", "\r\n"),
    "a backslash": ROWS + "30,1,a\\b\n",
}


@pytest.mark.parametrize("kind", TEXTS)
def test_the_quick_reader_of_plain_files_agrees_with_the_careful_one(kind, tmp_path, monkeypatch):
    path = tmp_path / "scores.csv"
    path.write_bytes(f"id,score,text\n{TEXTS[kind]}".encode())

    def read():
        try:
            return files.read_whole(path, ["id", "score"]).frame.to_dict()
        except InputError as error:
            return str(error)

    careful = read()
    monkeypatch.setattr(delimited, "_LEAST_CHARACTERS", 0)
    if kind == "plain":
        monkeypatch.delattr(delimited, "gather")  # so the quick reader is what answers
    assert read() == careful
