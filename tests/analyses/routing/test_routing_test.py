import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, stats
from sklearn import linear_model
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import snrfloor
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.inference.studentised import studentised
from snrfloor.analyses.routing import paper
from snrfloor.analyses.routing.allowance import signal_size, span
from snrfloor.analyses.routing.oracle import oracle_gain, references
from snrfloor.analyses.routing.refit_test import prepare, refit_statistics
from snrfloor.analyses.routing.sequential_folds import fit_in_sequence


@pytest.fixture
def features(rng):
    return rng.normal(size=(400, 4))


@pytest.fixture
def noise(rng, features):
    return rng.normal(size=400)


@pytest.mark.parametrize("grouped", [False, True])
def test_statistic_matches_scikit_learn_and_pandas(features, noise, grouped):
    delta, groups = noise + 0.2 * features[:, 0], np.arange(400) // 5 if grouped else None
    folds = make_folds(400, groups)
    scores = cross_val_predict(linear_model.Ridge(3), features, delta, cv=PredefinedSplit(folds.labels))
    by_fold = pd.DataFrame({"score": scores, "delta": delta}).groupby(folds.labels)
    terms = by_fold["score"].transform(stats.zscore) * (delta - by_fold["delta"].transform("mean"))
    sums = terms.groupby(groups).sum() if grouped else terms
    ours = refit_statistics([prepare(snrfloor.Ridge(3), features, folds)], delta, folds, 9, 0)
    t, skew = sums.sum() / np.sqrt((sums**2).sum()), (sums**3).sum() / (sums**2).sum() ** 1.5
    assert ours[0, 0] == pytest.approx(((1 + skew * t / 3) ** 3 - 1) / skew + skew / 6, abs=1e-4)  # Hall (1992)


@pytest.mark.parametrize(("outliers", "sign", "lowered"), [(0, 1, False), (4, 1, True), (4, -1, False)])
def test_a_few_outliers_that_agree_raise_a_null_draw_more_than_the_observed_statistic(rng, outliers, sign, lowered):
    terms = np.append(rng.normal(0.1, 1, 400), np.full(outliers, sign * 20.0))[:, None]
    observed, as_null = np.asarray(studentised(terms.sum(axis=0), terms))[:, 0]
    t = terms.sum() / np.linalg.norm(terms)
    assert (observed < as_null) == lowered
    assert observed == pytest.approx(((1 + 0.2 * t / 3) ** 3 - 1) / 0.2 + 0.2 / 6 if lowered else as_null, abs=1e-4)


@pytest.mark.parametrize("grouped", [False, True])
def test_batch_size_changes_nothing(features, noise, grouped):
    folds = make_folds(400, np.arange(400) // 5 if grouped else None)
    refits = [prepare(snrfloor.Ridge(), features, folds)]
    whole, pieces = (refit_statistics(refits, noise, folds, 49, 0, batch) for batch in (50, 7))
    assert pieces == pytest.approx(whole, abs=1e-4)


def test_scikit_learn_ridge_refitted_in_a_loop_gives_the_same_test(features, noise):
    ours = snrfloor.routing_test(features, noise, n_resamples=19, policy=snrfloor.Ridge(3))
    theirs = snrfloor.routing_test(features, noise, n_resamples=19, policy=linear_model.Ridge(3), method="refit")
    assert theirs.null_distribution == pytest.approx(ours.null_distribution, abs=1e-3)
    assert theirs.p_value == ours.p_value


@pytest.mark.parametrize(
    ("policy", "shape"), [("kmeans-8", "clusters"), ("tree", "regimes"), ("kmeans-16", "nonlinear")]
)
def test_each_policy_finds_its_own_shape_and_not_noise(policy, shape):
    data, truth = snrfloor.simulate(snrfloor.RewardWorld(n=800, heterogeneity=0.6, shape=shape, features=3))
    assert snrfloor.routing_test(data.features, data.delta, n_resamples=99, policy=policy).p_value == 0.01
    assert snrfloor.routing_test(data.features, data.delta - truth.effect, n_resamples=99, policy=policy).p_value > 0.01


def test_a_slow_learner_gets_the_sequential_test_and_a_seed(features, noise):
    def run(delta):
        return snrfloor.routing_test(features, delta, policy=RandomForestRegressor(10, min_samples_leaf=10))

    found = run(noise + np.abs(features[:, 0]) * 2)
    assert (found.method, found.p_value < 1e-4) == ("sequential", True)
    assert run(noise) == run(noise)
    assert run(noise).p_value > 0.01


def test_single_precision_survives_large_rewards_small_effects_and_collinear_features(features, noise):
    close = np.column_stack([features, features[:, 0] + 1e-6 * features[:, 1]])
    delta = noise + 0.15 * features[:, 0]
    plain, awkward = snrfloor.routing_test(close, delta), snrfloor.routing_test(close * 1e6 + 1e9, 1e3 + delta * 1e-6)
    assert awkward.statistic == pytest.approx(plain.statistic, abs=1e-3)


def test_constant_features_teach_nothing(noise):
    assert snrfloor.routing_test(np.ones((400, 2)), noise, n_resamples=99).p_value == 1


def test_sequential_gain_matches_a_plain_loop(features, noise):
    delta, folds = noise + 0.5 * features[:, 0], make_folds(400)
    weights, effects = [], []
    for fold in range(2, 10):
        seen, judged = folds.labels < fold, folds.labels == fold
        model = linear_model.Ridge(3).fit(features[seen], delta[seen])
        threshold = np.quantile(model.predict(features[~seen]), 0.75)
        weights += list((model.predict(features[judged]) > threshold) - 0.25)
        effects += list(delta[judged])
    terms = np.array(weights) * (effects - np.mean(effects))
    gain = fit_in_sequence(snrfloor.Ridge(3), features, delta, folds).gain(0.25, 0.05)
    assert gain.estimate == pytest.approx(terms.mean())
    assert stats.sem(terms) * 0.999 <= gain.se < stats.sem(terms) * 1.15


def test_allowed_signal_matches_inverting_the_classical_f_test(rng):
    features = rng.normal(size=(5000, 4))
    delta = rng.normal(size=5000) + 0.06 * features[:, 0]
    fit = sm.OLS(delta, sm.add_constant(features)).fit()
    limit = optimize.brentq(lambda size: stats.ncf.cdf(fit.fvalue, 4, 4995, size) - 0.05, 0.1, 500)
    estimate, upper, _ = signal_size(span(features), delta, None, 0.05)
    assert upper == pytest.approx(np.sqrt(limit * fit.scale / 5000), rel=0.02)
    assert estimate == pytest.approx(np.sqrt((fit.ess - 4 * fit.scale) / 5000), rel=0.02)


def test_an_unusually_quiet_table_does_not_rule_out_every_gain(features, noise):
    basis = span(features)
    assert signal_size(basis, noise - basis @ (basis.T @ noise), None, 0.05)[1] > 0.1


def test_oracle_by_hand_and_placebo_by_theory(rng):
    assert oracle_gain(np.array([3.0, 1, 0, 0]), [0.25, 0.375]) == pytest.approx([0.5, 0.5])
    oracle, placebo = references(rng.normal(5, 2, 20_000), [0.5], 0.2, 0)
    theory = 2 * stats.norm.pdf(stats.norm.isf(0.2))
    assert (oracle.gain, placebo.gain) == pytest.approx((theory, theory), rel=0.02)
    assert not oracle.deployable
    assert not placebo.deployable


def test_papers_bootstrap_matches_scipy(rng):
    values = rng.exponential(size=300)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=rng)
    (ours,) = paper.bootstrap_means(values[None, :], 0.05, 0)
    assert ours.ci == pytest.approx(tuple(theirs.confidence_interval), abs=0.25 * theirs.standard_error)


def test_heterogeneity_check_matches_plain_predictions_and_tells_signal_from_noise(features, noise):
    delta, folds, predicted = noise + 0.5 * features[:, 0], make_folds(400, count=5), np.empty(400)
    for train, test in PredefinedSplit(folds.labels).split():
        predicted[test] = snrfloor.Ridge().fit(features[train], delta[train]).score(features[test])
    check = paper.heterogeneity_check(features, delta, folds, 0)
    assert check.correlation.value == pytest.approx(stats.pearsonr(predicted, delta).statistic, abs=1e-4)
    assert check.r2.value == pytest.approx(1 - np.mean((delta - predicted) ** 2) / delta.var(), abs=1e-4)
    assert check.snr.value == pytest.approx(predicted.std() / (delta - predicted).std(), abs=1e-4)
    assert check.r2.p_value == pytest.approx(1 / 201)
    assert paper.heterogeneity_check(features, noise, folds, 0).r2.p_value > 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, d: (x[:-1], d), "one per example"),
        (lambda x, d: (d, x), "shape"),
        (lambda x, d: (x[:20], d[:20]), "at least 30 rows"),
        (lambda x, d: (x, d * 0 + 1), "constant"),
        (lambda x, d: (x, np.where(d > 1, np.nan, d)), "missing"),
        (lambda x, d: (x, d, np.arange(400) % 3), "at least 10 groups"),
    ],
)
def test_bad_arrays_are_refused(features, noise, change, message):
    with pytest.raises(snrfloor.InputError, match=message):
        snrfloor.routing_test(*change(features, noise))


def test_a_reward_table_refuses_features_without_names():
    with pytest.raises(snrfloor.InputError, match=r"Pass pd.DataFrame\(features\)"):
        snrfloor.RewardTable(delta=np.zeros(3), features=np.zeros((3, 2)))
