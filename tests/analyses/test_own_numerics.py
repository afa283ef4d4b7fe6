"""The few methods that are written here because their libraries are slow to load, each beside that library."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, stats
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer

from snrfloor.analyses.checks import leaks
from snrfloor.analyses.checks.columns import CheckedColumn
from snrfloor.analyses.checks.near_copies import components
from snrfloor.analyses.designs.suspected_causes import in_bands
from snrfloor.analyses.effects.floors import chi_square_power, f_power
from snrfloor.analyses.features.axes import leading_axes
from snrfloor.analyses.features.encoders import fit_and_encode
from snrfloor.analyses.inference.monte_carlo import _rising, crossing
from snrfloor.analyses.policies.kmeans import cluster, lloyd
from snrfloor.analyses.routing import boosting
from snrfloor.core.table_files import to_csv
from snrfloor.serving.columns import encode


def texts(rng, count):
    words = ["Why", "is", "x", "=", "12", "数学", "größer", "sum", "(", "of", *(f"w{at}" for at in range(200))]
    chances = 1 / np.arange(1, len(words) + 1)
    return [" ".join(rng.choice(words, rng.integers(30), p=chances / chances.sum())) for _ in range(count)]


def test_boosting_is_scikit_learns(rng):
    features = rng.integers(8, size=(1500, 4)).astype(float)  # every level has a bin on both sides
    features[:, 3] = rng.choice(4, 1500, p=[0.49, 0.48, 0.015, 0.015])
    delta = (
        3 * np.array([0, 0, 1, -1])[features[:, 3].astype(int)]
        + np.sin(features[:, 0] * features[:, 1])
        + (features[:, 2] > 5)
        + rng.normal(size=1500)
    )
    theirs = HistGradientBoostingRegressor(
        max_iter=boosting.TREES, learning_rate=boosting.LEARNING_RATE, max_leaf_nodes=boosting.LEAVES, max_bins=32
    )
    ours = boosting.Boosting().fit(features, delta).score(features)
    assert ours == pytest.approx(theirs.fit(features, delta).predict(features), abs=1e-5)


def test_boosting_gives_the_mean_where_it_cannot_split(rng):
    delta = rng.normal(size=100)
    assert boosting.Boosting().fit(np.ones((100, 2)), delta).score(np.zeros((3, 2))) == pytest.approx(delta.mean())


def test_lloyds_steps_are_scikit_learns(rng):
    rows = rng.normal(size=(600, 4))
    assert np.array_equal(lloyd(rows, rows[:6]), KMeans(6, init=rows[:6], max_iter=29, tol=0).fit_predict(rows))


def test_clusters_are_as_tight_as_scikit_learns(rng):
    def spread(rows, labels):
        return sum(np.sum((rows[labels == at] - rows[labels == at].mean(axis=0)) ** 2) for at in np.unique(labels))

    ratios = []
    for _ in range(20):
        rows = rng.normal(size=(400, 5)) + 3 * rng.normal(size=(12, 5))[rng.integers(12, size=400)]
        ratios.append(spread(rows, cluster(rows, 8)) / spread(rows, KMeans(8, random_state=0).fit_predict(rows)))
    assert np.mean(ratios) < 1.05


def test_fewer_distinct_rows_than_cells_get_a_cell_each(rng):
    kinds = rng.integers(3, size=100)
    assert len(set(zip(kinds, cluster(rng.normal(size=(3, 4))[kinds], 8), strict=True))) == 3


@pytest.mark.parametrize("shape", [(300, 40), (40, 300)])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_leading_axes_are_those_of_the_exact_decomposition(rng, shape, kind):
    matrix = (rng.normal(size=(shape[0], 30)) * 0.7 ** np.arange(30)) @ rng.normal(size=(30, shape[1]))
    exact = np.linalg.svd(matrix).Vh[:6]
    assert np.abs(leading_axes(kind(matrix), 6) @ exact.T) == pytest.approx(np.eye(6), abs=1e-4)
    assert len(leading_axes(kind(rng.normal(size=(shape[0], 3)) @ matrix[:3]), 6)) == 3


@pytest.mark.parametrize("on_half", [False, True])
def test_fitting_encodes_text_to_the_last_bit_as_a_saved_router_does(rng, on_half):
    frame = pd.DataFrame({"prompt": texts(rng, 150) * 2, "size": rng.normal(size=300)})
    fitted_on = np.arange(300) % 2 == 0 if on_half else None
    columns, matrix = fit_and_encode(frame, ["prompt"], fitted_on=fitted_on)
    assert np.array_equal(matrix, encode(columns, frame))
    if on_half:
        alone, _ = fit_and_encode(frame[fitted_on], ["prompt"])
        assert (alone[0].terms, alone[1].centre) == (columns[0].terms, columns[1].centre)
        assert alone[0].idf == pytest.approx(columns[0].idf)


def test_common_phrases_are_scikit_learns(rng):
    corpus = texts(rng, 200)
    counter = CountVectorizer(token_pattern=leaks._TOKEN.pattern, ngram_range=(1, 3), binary=True, min_df=5)
    ours, theirs = leaks._common_phrases(corpus), counter.fit_transform(corpus)
    assert sorted(ours.toarray().T.tolist()) == sorted(theirs.toarray().T.tolist())
    assert leaks._common_phrases(["", "a", "!"]).shape == (3, 0)


@pytest.mark.parametrize("links", [0, 150, 600])
def test_connected_components_are_scipys(rng, links):
    first, second = rng.integers(300, size=(2, links))
    graph = sparse.coo_array((np.ones(links), (first, second)), shape=(300, 300))
    assert np.array_equal(components(first, second, 300), sparse.csgraph.connected_components(graph, directed=False)[1])


@pytest.mark.parametrize("count", [1, 2, 9])
def test_isotonic_regression_is_scipys(rng, count):
    for values in rng.normal(size=(20, count)):
        assert _rising(values) == pytest.approx(optimize.isotonic_regression(values).x)


def test_a_curve_that_ends_on_the_level_reaches_it(rng):
    for values in np.sort(rng.random((200, 6)), axis=1):
        assert crossing(range(6), values, values[-1]) == pytest.approx(5)


@pytest.mark.parametrize("contrasts", [1, 8, 200])
def test_powers_are_those_of_scipys_distributions_far_into_the_tail(contrasts):
    for shift in np.geomspace(1e-3, 1e5, 120):
        for residual in (5, 1000, 10_000):
            theirs = stats.ncf.sf(stats.f.isf(0.05, contrasts, residual), contrasts, residual, shift)
            assert f_power(shift, contrasts, residual, 0.05) == pytest.approx(theirs, abs=1e-9)
        theirs = stats.ncx2.sf(stats.chi2.isf(0.05, contrasts), contrasts, shift)
        assert chi_square_power(shift, contrasts, 0.05) == pytest.approx(theirs, abs=1e-9)


def test_csv_has_the_bytes_that_pandas_writes(rng):
    sizes = rng.normal(size=3000) * 10.0 ** rng.integers(-20, 20, 3000)
    numbers = np.concatenate([sizes, sizes.round(), [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-4, 1e10, 12345678901.0]])
    frame = pd.DataFrame({"x": numbers, "whole": 7, "flag": True, "text": 'a "b", c'})
    for part in (frame, frame[:0], frame[["x"]]):
        assert to_csv(part) == part.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize("levels", [7, 30, 10**6])
def test_bands_are_fifths_of_the_mean_ranks(rng, levels):
    for rows in (40, 43, 1000):
        numbers = np.where(rng.random(rows) < 0.1, np.nan, rng.integers(levels, size=rows) + 0.5)
        ranks = stats.rankdata(numbers, nan_policy="omit") - 1
        wanted = np.nan_to_num(ranks * 5 // np.isfinite(ranks).sum(), nan=5)
        assert np.array_equal(in_bands(CheckedColumn("x", pd.Series(numbers))), wanted)
