"""Every kernel gives the same answer on NumPy and on JAX, and on any number of threads."""

import threading

import jax
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import snrfloor
from snrfloor.analyses import backends
from snrfloor.analyses.backends import backend, on_every_core
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.readers.splits import correlate, library_for
from snrfloor.analyses.readers.terms import DistanceTerms
from snrfloor.sim.readers.draw import draw_panel


def on_both(work):
    results = []
    for library in ("numpy", "jax.numpy"):
        with backend(library):
            results.append(work())
    return results


def numbers_in(content):
    """Every number of a result's dict, in order."""
    if isinstance(content, dict | list):
        return [
            number
            for part in (content.values() if isinstance(content, dict) else content)
            for number in numbers_in(part)
        ]
    return [content] if isinstance(content, float) else []


def test_large_work_and_any_accelerator_go_to_jax(monkeypatch):
    if jax.default_backend() == "cpu":
        assert library_for(DistanceTerms(*np.ones((2, 100, 36))), 50_000) is np
    assert library_for(DistanceTerms(*np.ones((2, 100, 1225))), 50_000) is jax.numpy
    monkeypatch.setattr(backends, "_PLUGINS", ("json",))
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(backends, "_has_accelerator", backends._has_accelerator.__wrapped__)
    assert make_folds(100).xp is jax.numpy


@pytest.mark.parametrize(("heterogeneity", "group_size"), [(0.0, 1), (0.5, 4)])
def test_an_audit_has_one_verdict(heterogeneity, group_size):
    world = snrfloor.RewardWorld(n=500, features=3, heterogeneity=heterogeneity, group_size=group_size)
    table, _ = snrfloor.simulate(world)
    options = {"policies": ["ridge", "splines", "kmeans-8", "tree"], "highest": "x0", "n_resamples": 199}
    first, second = on_both(lambda: snrfloor.audit(table, **options))
    assert str(first.verdict) == str(second.verdict)
    assert first.routing.detected == (heterogeneity > 0)
    for one, other in zip(first.routing.policies, second.routing.policies, strict=True):
        assert one.statistic == pytest.approx(other.statistic, abs=1e-3)
        assert one.adjusted_p_value == pytest.approx(other.adjusted_p_value, abs=2 / 200)
    for one, other in zip(first.routing.controls, second.routing.controls, strict=True):
        assert one.threshold.value == pytest.approx(other.threshold.value, rel=0.05)


@pytest.mark.parametrize("aggregate", ["pooled", "median"])
def test_a_stability_study_has_one_result(aggregate):
    tensor, _ = snrfloor.simulate(snrfloor.ReaderWorld(readers=5, queries=40, documents=4, missing=0.1))
    options = {"aggregate": aggregate, "n_splits": 40, "n_resamples": 99, "controls": False}
    first, second = on_both(lambda: snrfloor.stability(tensor, **options))
    assert str(first.verdict) == str(second.verdict)
    assert numbers_in(first.to_dict()) == pytest.approx(numbers_in(second.to_dict()), abs=2 / 100)


def test_preference_lists_have_one_result():
    lists = draw_panel(snrfloor.ReaderWorld(readers=5, queries=30, documents=4)).lists().to_frame()
    first, second = on_both(lambda: snrfloor.list_stability(lists, n_splits=40, n_resamples=99).to_dict())
    assert numbers_in(first) == pytest.approx(numbers_in(second), abs=2 / 100)


def test_ranking_many_pairs_by_sorting_has_one_result(rng):
    a, b = rng.integers(20, size=(2, 300, 3)) / 20
    a[:30, 0] = np.nan
    first, second = on_both(lambda: correlate(a, b))
    assert first == pytest.approx(second, abs=1e-6)


def test_the_number_of_cores_changes_no_result(monkeypatch):
    table, _ = snrfloor.simulate(snrfloor.RewardWorld(n=2000, features=2, heterogeneity=0.0))
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(backends, "_cores", lambda cores=cores: cores)
        results.append(snrfloor.audit(table).to_dict())
    assert results[0]["routing"]["null_draws"] < 999
    assert numbers_in(results[0]) == pytest.approx(numbers_in(results[1]), abs=1e-5)


def test_work_that_is_not_shared_stays_on_the_callers_thread(monkeypatch):
    monkeypatch.setattr(backends, "_cores", lambda: 3)
    own = threading.get_ident()
    assert set(on_every_core(lambda _: threading.get_ident(), range(5), shared=False)) == {own}
    found = list(on_every_core(lambda at: (at, threading.get_ident() != own), range(5)))
    assert found == [(at, at > 0) for at in range(5)]


def test_overlapping_work_leaves_blas_its_threads(monkeypatch):
    monkeypatch.setattr(backends, "_cores", lambda: 2)
    with threadpool_limits(2):
        before = threadpool_info()
        first, second = (on_every_core(abs, range(5)) for _ in range(2))
        assert [next(first), next(first)] == [next(second), next(second)]
        first.close()
        assert threadpool_info() != before
        second.close()
        assert threadpool_info() == before
