import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model

import snrfloor
from snrfloor import Splines
from snrfloor.analyses.inference.folds import folds_by_arrival, make_folds
from snrfloor.analyses.policies import splines
from snrfloor.analyses.routing.sequential_folds import fit_in_sequence
from tests.policy_twins import written_out

STORED = Path(__file__).parents[2] / "stored" / "v3-splines"
SIGNALS = {
    "U": lambda x: x[0] ** 2,
    "step": lambda x: np.sign(x[1] - 0.5),
    "product": lambda x: x[0] * x[1],
    "corner": lambda x: 3.0 * ((x[0] > 0) & (x[1] < 0) & (x[4] > 0)),
    "strong and weak": lambda x: 4 * x[0] + 0.5 * np.abs(x[1]),
    "three signs": lambda x: np.sign(x[0] * x[1] * x[2]),
}


def explained(model, features, effect):
    return 1 - np.mean((model.score(features) - effect) ** 2) / effect.var()


@pytest.mark.parametrize(
    ("name", "share"),
    [("U", 0.7), ("step", 0.7), ("product", 0.7), ("corner", 0.7), ("strong and weak", 0.9), ("three signs", 0.4)],
)
def test_a_planted_effect_is_recovered_on_new_rows_and_noise_is_not(rng, name, share):
    features, fresh = rng.normal(size=(2, 3000, 6))
    noise = rng.normal(size=3000)
    model = Splines().fit(features, SIGNALS[name](features.T) + noise)
    assert explained(model, fresh, SIGNALS[name](fresh.T)) > share
    assert Splines().fit(features, noise).score(fresh).std() < 0.06


def test_an_additive_model_has_no_products(rng):
    features = rng.normal(size=(2000, 3))
    effect = features[:, 0] * features[:, 1]
    assert explained(Splines(order=1).fit(features, effect), features, effect) < 0.1


def test_copies_of_a_feature_share_its_credit(rng):
    features = rng.normal(size=(2000, 1)) + 0.01 * rng.normal(size=(2000, 4))
    effect = np.tanh(features[:, 0])
    assert explained(Splines().fit(features, effect + 0.5 * rng.normal(size=2000)), features, effect) > 0.97


def test_a_strong_signal_gets_scikit_learns_least_squares_on_the_same_terms(rng):
    features = rng.integers(3, size=(5000, 2)).astype(float)
    delta = rng.normal(size=(3, 3))[*features.T.astype(int)] + 0.1 * rng.normal(size=5000)
    model = Splines().fit(features, delta)
    terms = np.hstack([values for _, values in model.blocks(features)]).T
    theirs = linear_model.LinearRegression().fit(terms, delta).predict(terms)
    assert model.score(features) == pytest.approx(theirs, abs=0.05)


def test_curves_are_orthonormal_and_a_flag_has_one(rng):
    features = np.column_stack([rng.lognormal(size=500), rng.random(500) < 0.02, np.ones(500)])
    basis = splines.spline_basis(features, 1)
    ((_, terms),) = basis.terms.blocks(features)
    assert basis.terms.columns[1:].tolist() == [0] * 8 + [1]
    of_first = terms[basis.terms.columns[basis.terms.products[:, 0]] == 0]  # with the constant
    assert of_first @ of_first.T / 500 == pytest.approx(np.eye(9), abs=1e-8)


def test_moments_are_those_of_the_written_out_terms(rng):
    features, outcomes = rng.normal(size=(1500, 4)), rng.normal(size=(2, 1500))
    basis = splines.spline_basis(features, 3)
    design = written_out(basis, features)
    assert design.mean(axis=1) == pytest.approx(0, abs=1e-10)
    assert basis.moments(features, outcomes) == pytest.approx(outcomes @ design.T, abs=1e-8)


def test_constant_features_and_constant_effects_give_the_mean(rng):
    assert Splines().fit(np.ones((40, 2)), np.arange(40.0)).score(np.zeros((1, 2))) == pytest.approx(19.5)
    assert Splines().fit(rng.normal(size=(40, 2)), np.full(40, 3.0)).score(np.zeros((1, 2))) == pytest.approx(3)
    assert snrfloor.routing_test(np.ones((60, 2)), rng.normal(size=60), n_resamples=19, policy="splines").p_value == 1


@pytest.mark.parametrize("growing", [False, True])
def test_a_fold_policy_sees_no_later_effect(rng, growing):
    features = rng.normal(size=(400, 3))
    delta = features[:, 0] ** 2 + rng.normal(size=400)
    folds = folds_by_arrival(400, None, 1000) if growing else make_folds(400)
    changed = np.where(folds.labels == folds.count - 1, 50 * features[:, 1], delta)
    first, second = (fit_in_sequence(Splines(), features, each, folds).steps[-1] for each in (delta, changed))
    assert np.array_equal(first.unseen_scores, second.unseen_scores)
    assert np.corrcoef(first.unseen_scores, features[folds.labels == folds.count - 1, 0] ** 2)[0, 1] > 0.7


def test_a_default_audit_routes_on_a_product_and_its_router_is_served(cli, rng):
    rows = pd.DataFrame(rng.normal(size=(1500, 4))).add_prefix("x")
    rows.assign(d=0.5 * rows["x0"] * rows["x1"] + rng.normal(size=1500)).to_csv("rows.csv", index=False)
    command = "audit rows.csv --delta d --features x* --cost 0.05 --out out --json"
    verdict = cli(*command.split()).json["verdict"]
    assert (verdict["action"], verdict["policy"]) == ("route", "splines")
    requests = [{"x0": a, "x1": b, "x2": 0, "x3": 0} for a, b in [(1, 1), (1, -1), (-1, -1), (-50, 50)]]
    assert snrfloor.load_router("out/router.json").decide(requests).tolist() == [True, False, True, False]


def test_a_stored_router_scores_as_it_did_alone_and_in_a_batch():
    router = snrfloor.load_router(STORED / "router.json")
    rows = pd.read_csv(STORED / "scores.csv")
    scores = router.score(rows)
    assert scores == pytest.approx(rows["score"].to_numpy(), abs=1e-12)
    assert [router.score(row) for row in rows.to_dict("records")] == scores.tolist()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("columns", lambda old: [2, *old[1:]]),
        ("columns", lambda old: old[1:]),
        ("knots", lambda old: [each[::-1] for each in old]),
        ("values", lambda old: [each[1:] for each in old]),
        ("values", lambda old: [[1e120] * len(each) for each in old]),
        ("products", lambda old: [[0, 0, 999], *old[1:]]),
        ("products", lambda old: [each[:2] for each in old]),
        ("weights", lambda old: old[1:]),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, name, damage):
    stored = json.loads((STORED / "router.json").read_text())
    model = stored["rule"]["model"]
    model[name] = damage(model[name])
    (tmp_path / "router.json").write_text(json.dumps(stored))
    with pytest.raises(snrfloor.InputError, match="damaged"):
        snrfloor.load_router(tmp_path / "router.json")
