"""The summary of an expression in DuckDB, against that of an array and against other packages."""

import numpy as np
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.sparse import coo_array, csgraph

from snrfloor.adapters.large import database as databases
from snrfloor.adapters.large.database import Database, compact
from snrfloor.adapters.large.examples import CODE, components
from snrfloor.adapters.large.parts import mixed, name_hashes
from snrfloor.adapters.large.summary import GROUP, Examples
from snrfloor.analyses.inference.intervals import mean_interval
from snrfloor.core.summary import FEW_CHANGED, summarise

N = 30_000
ARITHMETIC = {
    "a column": lambda a, b: a,
    "a difference": lambda a, b: b - a,
    "scaled and shifted": lambda a, b: 0.3 - (b - a) / 7,
    "a product": lambda a, b: a * b - np.float64(2) * a,
    "a square": lambda a, b: (b - a - 0.2) * (b - a + 1) - (b - a),
    "a constant": lambda a, b: a - a + 0.1,
}


def stored(groups, *columns):
    """Return the columns (n,) as expressions. They are stored in several batches."""
    named = {f"c{at}": own for at, own in enumerate(columns)}
    tables = [
        pa.table(
            {name: compact(own[rows]) for name, own in named.items()}
            | {GROUP: mixed(rows if groups is None else groups[rows])}
        )
        for rows in np.array_split(np.arange(len(columns[0])), 4)
    ]
    database = Database()
    examples = Examples(database, database.store(tables), grouped=groups is not None)
    return [examples.column(name) for name in named]


def scores(kind, rng):
    if kind == "right or wrong":
        return (rng.random((2, N)) < [[0.6], [0.8]]).astype(float)
    if kind == "few changes":
        return np.array([np.zeros(N), np.arange(N) % 2000 == 7], dtype=float)
    if kind == "whole numbers at first":
        return np.where(np.arange(N) < N / 2, rng.integers(5, size=(2, N)), rng.normal(size=(2, N)))
    return np.sort(rng.lognormal(size=(2, N))) * [[1], [2]]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("kind", ["right or wrong", "few changes", "whole numbers at first", "skewed and sorted"])
def test_every_sum_is_that_of_the_array(rng, monkeypatch, kind, grouped):
    monkeypatch.setattr(databases, "_ROWS_IN_SLICE", N // 3)
    groups = rng.integers(1000, size=N) ** 2 // 1000 if grouped else None
    arrays = scores(kind, rng)
    columns = stored(groups, *arrays)
    for name, work_out in ARITHMETIC.items():
        found, expected = summarise(work_out(*columns)), summarise(work_out(*arrays), groups)
        assert (found.n, found.units, found.signs) == (expected.n, expected.units, expected.signs), name
        assert min(found.changed, FEW_CHANGED) == min(expected.changed, FEW_CHANGED), name
        parts = ["mean", "squares", "skewness", "bounds", *(["group_sizes", "between_groups"] if grouped else [])]
        for part in parts:
            assert getattr(found, part) == pytest.approx(getattr(expected, part), rel=1e-9, abs=1e-12), (name, part)


def test_the_interval_is_that_of_scipy(rng):
    values = rng.lognormal(size=N)
    (column,) = stored(None, values)
    assert mean_interval(column, None, 0.05).ci == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert column.summary.skewness == pytest.approx(stats.skew(values))


def test_with_equal_groups_the_error_is_the_cluster_error_of_statsmodels(rng):
    groups = rng.permutation(np.arange(N) % 500)
    values = rng.normal(size=500)[groups] + rng.normal(size=N)
    fit = sm.OLS(values, np.ones(N)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert mean_interval(stored(groups, values)[0], None, 0.05).se == pytest.approx(fit.bse[0])


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e100), (0, 1e-100)])
def test_an_offset_or_a_scale_costs_no_digits(rng, offset, scale):
    values = offset + scale * rng.lognormal(size=N)
    found, expected = stored(None, values)[0].summary, summarise((values - offset) / scale)
    assert (found.sd / scale, found.skewness) == pytest.approx((expected.sd, expected.skewness), rel=1e-6)


def test_groups_of_one_are_independent_examples(rng):
    assert stored(np.arange(N), rng.normal(size=N))[0].summary.group_sizes is None


def test_a_whole_number_and_its_label_have_one_hash_and_other_labels_do_not():
    for numbers in (np.array([0, -3, 17, 2**62]), np.array([5, 2**63 - 1]), np.array([5, 2**64 - 1], np.uint64)):
        assert name_hashes(numbers).tolist() == name_hashes(numbers.astype(str).astype(object)).tolist()
    assert len(set(name_hashes(np.array(["7", "07", "+7", "-0", "0", "q7"], dtype=object)))) == 6


@pytest.mark.parametrize("shape", ["random", "a chain"])
def test_joined_groups_are_the_connected_components_of_scipy(rng, shape):
    units, codes = rng.integers(2000, size=(2, 2200)) if shape == "random" else np.add.outer([0, 1], range(2200)) // 2
    units = rng.permutation(2000)[units]
    database = Database()
    pairs = database.create(f"SELECT DISTINCT * FROM {database.store([pa.table({GROUP: units, CODE: codes})])}")
    roots = np.arange(2000)
    found = database.frame(f"FROM {components(database, pairs)}")
    roots[found["child"]] = found["parent"]
    graph = coo_array((np.ones(2200), (units, 2000 + codes)), shape=(4000, 4000))
    expected = csgraph.connected_components(graph, directed=False)[1][:2000]
    assert len(set(zip(roots, expected, strict=True))) == len(set(roots)) == len(set(expected))
