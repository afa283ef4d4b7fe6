from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsRegressor

import snrfloor
from snrfloor import RewardWorld
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies import as_policy
from snrfloor.analyses.policies.heuristic import Heuristic
from snrfloor.analyses.routing.refit_test import prepare
from snrfloor.analyses.routing.sequential_folds import fit_in_sequence
from snrfloor.core.storage import write_whole
from snrfloor.core.table_files import table_file
from snrfloor.serving.cutoff import cutoff, top_share

seeds = st.integers(0, 2**32 - 1)
SOME = {"policies": ["ridge", "splines", "kmeans-4", "regimes", "tree"], "n_resamples": 19, "controls": False}


def table(seed, **settings):
    return snrfloor.simulate(RewardWorld(n=300, features=3, heterogeneity=0.3, slices=True, **settings), seed)[0]


def findings(result):
    """All but what names the input."""
    found = result.to_dict()
    return found | {"provenance": None, "verdict": found["verdict"] | {"command": None}}


@settings(max_examples=8)
@given(seeds, st.floats(-1e4, 1e4), st.sampled_from(["gaussian", "binary"]))
def test_a_constant_shift_leaves_routing_unchanged(seed, shift, noise):
    data = replace(table(seed, noise=noise), base=None, costly=None)
    before, after = (snrfloor.audit(replace(data, delta=data.delta + by), **SOME) for by in (0, shift))
    assert after.mean_effect.estimate == pytest.approx(before.mean_effect.estimate + shift)
    assert after.routing.p_value == before.routing.p_value
    assert after.routing.allowed.gain == pytest.approx(before.routing.allowed.gain)
    for moved, still in zip(after.routing.policies, before.routing.policies, strict=True):
        assert moved.statistic == pytest.approx(still.statistic, abs=1e-4)
        assert moved.gain.ci == pytest.approx(still.gain.ci, abs=1e-8)


@given(st.lists(st.integers(-3, 3) | st.floats(-5, 5), min_size=1, max_size=50), st.floats(0, 1), seeds)
def test_budgets_are_kept_and_ties_share_evenly(scores, budget, seed):
    scores, order = np.array(scores, dtype=float), np.random.default_rng(seed).permutation(len(scores))
    calls = top_share(scores, budget)
    assert calls.mean() == pytest.approx(budget)
    assert ((calls >= 0) & (calls <= 1)).all()
    assert (np.diff(calls[np.argsort(scores)]) >= 0).all()
    assert np.array_equal(top_share(scores[order], budget), calls[order])
    capped = cutoff(scores, budget, only_helpful=True).calls(scores)
    assert capped.mean() == pytest.approx(min(budget, np.mean(scores > 0)))
    assert not capped[scores <= 0].any()


@settings(max_examples=6)
@given(seeds, st.floats(0.05, 0.4))
def test_a_deployed_router_keeps_its_budget(seed, budget):
    data = table(seed)
    data = replace(data, delta=data.delta + 5 + 2 * np.sign(data.features["x1"].to_numpy()))
    router = snrfloor.audit(data, budget=budget, **SOME).router
    assert router.probability(data.to_frame()).mean() == pytest.approx(budget)


@pytest.mark.parametrize(
    "policy", ["ridge", "splines", "kmeans-8", "regimes", "tree", Heuristic(), KNeighborsRegressor(1)], ids=str
)
@settings(max_examples=4)
@given(seed=seeds, fold=st.integers(2, 8))
def test_no_policy_sees_the_outcome_of_a_row_it_scores(policy, seed, fold):
    data, learner = table(seed), as_policy(policy)
    features = np.sign(data.features.to_numpy()) if policy == "regimes" else data.features.to_numpy()
    folds = make_folds(300, seed=seed)
    changed = np.where(folds.labels == fold, 2 * features[:, 0] - data.delta, data.delta)

    refit = prepare(learner, features, folds)
    before, after = (np.asarray(refit(folds.arrange(d)[..., None].astype(np.float32))) for d in (data.delta, changed))
    assert after[fold] == pytest.approx(before[fold], abs=1e-4)
    assert isinstance(policy, Heuristic) or not np.allclose(after, before, atol=1e-4)

    before, after = (fit_in_sequence(learner, features, d, folds).steps for d in (data.delta, changed))
    same = [np.array_equal(a.unseen_scores, b.unseen_scores) for a, b in zip(before, after, strict=True)]
    assert same[: fold - 1] == [True] * (fold - 1)
    assert not all(same)


@given(st.lists(st.integers(1, 60), min_size=10, max_size=40), seeds)
def test_a_group_stays_in_one_fold_and_no_fold_is_empty(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    labels = make_folds(len(groups), groups, seed=seed).labels
    assert len(set(zip(groups, labels, strict=True))) == len(sizes)
    assert set(labels) == set(range(10))


@settings(max_examples=6)
@given(seeds, st.sampled_from([".csv", ".parquet"]), st.sampled_from(["grouped", "binary"]))
def test_a_table_written_shuffled_and_loaded_gives_identical_results(tmp_path_factory, seed, ending, noise):
    data, path = table(seed, noise=noise), tmp_path_factory.mktemp("table") / f"rewards{ending}"
    write_whole(path, table_file(data.to_frame().sample(frac=1, random_state=seed), path))
    columns = {
        "features": list(data.features),
        "slices": list(data.slices),
        "group": "group" * (noise == "grouped") or None,
    }
    loaded = snrfloor.audit(path, base="base", costly="costly", id="id", **columns, **SOME)
    assert findings(loaded) == findings(snrfloor.audit(data, **SOME))
