from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.cluster import KMeans
from sklearn.tree import DecisionTreeRegressor

import snrfloor
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies import POLICIES, as_policy
from snrfloor.analyses.policies.base import Policy
from snrfloor.analyses.policies.candidates import choose_candidates
from snrfloor.analyses.policies.cell_means import fit_cell_means
from snrfloor.analyses.policies.heuristic import Heuristic
from snrfloor.analyses.policies.ridge import PENALTIES
from snrfloor.analyses.policies.tree import halves
from snrfloor.analyses.policies.views import Reads, Views
from snrfloor.analyses.routing.null_draws import resampled
from snrfloor.analyses.routing.refit_test import prepare
from snrfloor.serving.models import LinearModel
from tests.policy_twins import plain_refit


@pytest.fixture
def table(rng):
    features = rng.normal(size=(400, 4))
    return features, features[:, 0] * (features[:, 1] > 0) + rng.normal(3, 1, 400)


def test_ridge_matches_scikit_learn(table):
    theirs = linear_model.Ridge(alpha=7).fit(*table).predict(table[0])
    assert snrfloor.Ridge(7).fit(*table).score(table[0]) == pytest.approx(theirs)


def test_ridge_picks_the_penalty_that_the_hat_matrix_says_is_best(table):
    features, delta = table
    centred, n = features - features.mean(axis=0), len(delta)

    def generalised_error(penalty):
        hat = centred @ np.linalg.solve(centred.T @ centred + penalty * np.eye(4), centred.T) + 1 / n
        return np.sum((delta - hat @ delta) ** 2) / (n - np.trace(hat)) ** 2

    best = min(PENALTIES * n, key=generalised_error)
    assert snrfloor.Ridge().fit(*table).weights == pytest.approx(linear_model.Ridge(best).fit(*table).coef_)


def test_equal_cells_shrink_by_the_james_stein_factor(rng):
    delta = rng.normal(size=(10, 1)) + rng.normal(size=(10, 20))
    means = delta.mean(axis=1)
    kept = 1 - delta.var(axis=1, ddof=1).mean() / (20 * means.var(ddof=1))
    ours = fit_cell_means(np.repeat(np.arange(10), 20), delta.ravel(), 11)
    assert ours == pytest.approx([*(delta.mean() + kept * (means - delta.mean())), delta.mean()])


def test_kmeans_scores_follow_scikit_learns_cells(rng):
    features = rng.normal(size=(200, 2)) + 20 * rng.integers(2, size=(200, 2))
    scores = snrfloor.KMeansCells(4).fit(features, features @ [1, 2]).score(features)
    labels = KMeans(4, n_init=5, random_state=1).fit_predict(features)
    assert len(set(zip(scores, labels, strict=True))) == len(set(scores)) == 4


def test_tree_splits_as_scikit_learn_does_and_takes_leaves_from_the_other_half(rng):
    features = rng.integers(6, size=(900, 3)).astype(float)
    delta = (features[:, 0] > 2) * features[:, 1] + rng.normal(size=900)
    pick, estimate = halves(900)
    model = snrfloor.HonestTree().fit(features, delta)
    theirs = DecisionTreeRegressor(max_depth=3, min_samples_leaf=20).fit(features[pick], delta[pick]).apply(features)
    ours = model.leaves(features)
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs)) > 4

    delta[estimate] += 100
    assert snrfloor.HonestTree().fit(features, delta).means == pytest.approx(model.means + 100)


def test_heuristic_keeps_its_direction_whatever_the_rewards_say(table):
    features = table[0]
    scores = Heuristic(lowest=True).fit(features, features[:, 0]).score(features)
    assert np.array_equal(np.argsort(scores), np.argsort(-features[:, 0]))


#: The smallest and the largest k-means stand for the sizes between.
BETWEEN = ("kmeans-8", "kmeans-16", "kmeans-32")
BATCHED = [name for name, policy in POLICIES.items() if policy.batched and name not in BETWEEN]


@pytest.mark.parametrize("name", BATCHED)
@pytest.mark.parametrize("grouped", [False, True])
def test_batched_refits_match_plain_fits_in_double_precision(table, rng, name, grouped):
    features, delta = table
    features = np.sign(features) if POLICIES[name].reads is Reads.SLICES else features
    folds = make_folds(400, np.unique(rng.integers(60, size=400), return_inverse=True)[1] if grouped else None)
    outcomes = next(resampled(delta, folds, 3, 0, ""))
    batched = np.asarray(prepare(POLICIES[name], features, folds)(outcomes)).reshape(-1, 4)[folds.slots]
    for ours, outcome in zip(batched.T, np.asarray(outcomes, float).reshape(-1, 4)[folds.slots].T, strict=True):
        assert ours == pytest.approx(plain_refit(POLICIES[name], features, outcome, folds), abs=1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("rigde", "Did you mean 'ridge'"),
        (linear_model.Ridge, "not a policy"),
        (linear_model.LogisticRegression(), "classifier"),
    ],
)
def test_what_is_not_a_policy_is_refused(given, message):
    with pytest.raises(snrfloor.InputError, match=message):
        as_policy(given)


class Covariance(Policy):
    """All that a new policy must write."""

    def fit(self, features, delta):
        return LinearModel(features.T @ (delta - delta.mean()) / len(delta), float(delta.mean()))


class BatchedCovariance(Covariance):
    def prepare(self, features, folds):
        return prepare(Covariance(), features, folds)


@dataclass
class SignModel:
    direction: float

    def score(self, features):
        return np.sign(features[:, 0]) * self.direction


class Sign(Policy):
    def fit(self, features, delta):
        return SignModel(np.sign(features[:, 0] @ delta))


@pytest.fixture
def routable(rng):
    x = rng.normal(size=200)
    return pd.DataFrame({"x": x, "d": x + rng.normal(size=200)})


@pytest.mark.parametrize(("policy", "method"), [(Covariance(), "sequential"), (BatchedCovariance(), "permutation")])
def test_a_newly_registered_policy_is_audited_saved_and_served(cli, monkeypatch, routable, policy, method):
    monkeypatch.setitem(POLICIES, "new", policy)
    routable.to_csv("rows.csv", index=False)
    command = "audit rows.csv --delta d --features x --policies new --n-resamples 39 --out out --json"
    (tested,) = cli(*command.split()).json["routing"]["policies"]
    assert tested["method"] == method
    assert snrfloor.load_router("out/router.json").decide([{"x": -2}, {"x": 2}]).tolist() == [False, True]


@pytest.mark.parametrize(("policy", "tried"), [(Covariance(), False), (BatchedCovariance(), True)])
def test_a_default_audit_tries_a_new_policy_only_if_it_is_batched(monkeypatch, routable, policy, tried):
    monkeypatch.setitem(POLICIES, "new", policy)
    views = Views.of(snrfloor.RewardTable(delta=routable["d"].to_numpy(), features=routable[["x"]]))
    candidates, _ = choose_candidates(views, None, 0)
    assert ("new" in [each.name for each in candidates]) == tried


def test_a_router_whose_model_has_no_stored_kind_decides_but_says_it_cannot_be_saved(monkeypatch, routable, tmp_path):
    monkeypatch.setitem(POLICIES, "new", Sign())
    router = snrfloor.audit(routable, delta="d", features="x", policies="new", budget=1).router
    assert not router.storable
    assert router.probability({"x": 2}) > router.probability({"x": -2})
    with pytest.raises(snrfloor.InputError, match="JSON cannot hold"):
        router.save(tmp_path / "router.json")
