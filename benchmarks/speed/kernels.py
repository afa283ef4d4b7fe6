"""Each kernel beside its peers, with a check that they agree."""

from functools import cache

import numpy as np

import snrfloor
from benchmarks.speed import peers
from benchmarks.speed.measure import timing
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.inference.p_values import resampling_p_value
from snrfloor.analyses.policies.kmeans import cluster
from snrfloor.analyses.policies.tree import candidate_splits, halves
from snrfloor.analyses.readers.nulls import stable_world
from snrfloor.analyses.readers.splits import draw_halves
from snrfloor.analyses.readers.terms import query_terms
from snrfloor.analyses.routing import null_draws, paper, refit_test
from snrfloor.sim.rewards.draw import replicates
from snrfloor.studies.plan.mean_trials import world_pool

N, FEATURES, DATASETS, DRAWS, SPLITS, TRIALS, LONG = 1263, 8, 500, 999, 1000, 100_000, 100_000
SNR = 0.079


@cache
def _folds():
    return make_folds(N)


def _statistics(policy, features, delta):
    folds = _folds()
    return refit_test.refit_statistics([policy.prepare(features, folds)], delta, folds, DRAWS, 0)


def _ridge_statistics(dataset):
    return _statistics(snrfloor.Ridge(peers.PENALTY), *dataset)


def _ridge(features, deltas):
    """The datasets are shared out over the cores, as the peer's are."""
    found = np.vstack(peers.on_every_core(_ridge_statistics, list(zip(features, deltas, strict=True))))
    return found.size, (found[0, 0], np.array([resampling_p_value(row[0], row[1:]) for row in found]))


def _policy(policy, features, delta):
    return DRAWS + 1, _statistics(policy, features, delta)[0, 0]


def _stable(utility, splits):
    found = stable_world(utility, splits, "pooled", "pair", DRAWS, 0)
    return (DRAWS + 1) * SPLITS, np.array([found.observed, found.null_median])


def _medians(utility):
    return SPLITS, snrfloor.split_half(utility, geometry="ordinal", aggregate="median", n_splits=SPLITS).reliability


def _power():
    pool = world_pool(snrfloor.RewardWorld(snr=SNR, features=1, shape="none"), 0)
    return TRIALS, pool.power(N, 0.05, TRIALS, 0).value


def _bootstrap(values):
    return paper.BOOTSTRAPS, np.array(paper.bootstrap_means(values[None], 0.05, 0)[0].ci)


def _tree_layouts(features, folds):
    for held in folds == np.unique(folds)[:, None]:
        pick, estimate = (np.flatnonzero(~held)[half] for half in halves(np.sum(~held)))
        columns, thresholds = candidate_splits(features[pick])
        above = features[:, columns] > thresholds
        yield np.column_stack([above[:, columns == at].sum(axis=1) for at in range(FEATURES)]), pick, estimate, held


def _versus(work, peer, ours, theirs, tolerance, answer=None):
    gap = np.abs((ours.answer if answer is None else answer) - theirs.answer).max()
    if not gap <= tolerance:
        raise SystemExit(f"{work}: our answer and that of {peer} differ by {gap:.3g}, which is over {tolerance:.3g}.")
    return work, peer, ours, theirs, gap


def comparisons():
    """Tolerances are rounding where the draws are shared, and about four Monte Carlo errors where they are not."""
    drawn = replicates(snrfloor.RewardWorld(n=N, features=FEATURES, heterogeneity=0.109), range(DATASETS))
    features, deltas, folds = drawn.features.copy(), drawn.delta, make_folds(N).labels
    ours = timing(_ridge, features, deltas)
    theirs = timing(peers.sklearn_ridge, features[0], deltas[0], folds)
    yield _versus("Ridge", "`permutation_test_score`", ours, theirs, 1e-3, ours.answer[0])
    shuffled = np.concatenate(list(null_draws.resampled(np.arange(N), _folds(), DRAWS, 0, "")), axis=-1)
    orders = _folds().by_row(shuffled).argsort(axis=0).argsort(axis=0)[:, : DRAWS + 1]
    theirs = timing(peers.numpy_ridge, features, deltas, folds, orders)
    yield _versus("Ridge", "Batched NumPy", ours, theirs, 1.5 / (DRAWS + 1), ours.answer[1])

    x, delta = features[0], deltas[0]
    ours, theirs = (
        timing(_policy, snrfloor.KMeansCells(8), x, delta),
        timing(peers.sklearn_loop, "clusters", (x, cluster(x, 8)), folds, delta, 39),
    )
    yield _versus("Clusters", "scikit-learn loop", ours, theirs, 1e-3)
    ours = timing(_policy, snrfloor.HonestTree(), x, delta)
    theirs = timing(peers.sklearn_loop, "tree", list(_tree_layouts(x, folds)), folds, delta, 199)
    yield _versus("Tree", "scikit-learn loop", ours, theirs, 1e-3)

    utility = snrfloor.simulate("leave-one-out")[0].without_rounding().utility
    splits = draw_halves(np.zeros(utility.shape[1], dtype=int), SPLITS, 0)
    ours, theirs = timing(_stable, utility, splits), timing(peers.loop_over_splits, utility, splits)
    yield _versus("Stable world", "Per-split loop", ours, theirs, 1e-3, ours.answer[0])
    yield _versus("Stable world", "Batched NumPy", ours, timing(peers.numpy_stable_world, utility, splits, DRAWS), 0.03)
    amount, weight = query_terms(utility, "ordinal")
    distances = np.where(weight > 0, amount.astype(float).round(6), np.nan)
    ours, theirs = timing(_medians, utility), timing(peers.loop_over_medians, distances, splits)
    yield _versus("Median split-half", "Loop on distances", ours, theirs, 0.03)

    ours, theirs = timing(_power), timing(peers.scipy_power, N, SNR, TRIALS)
    yield _versus("Mean-test power", "`scipy.stats.power`", ours, theirs, 4 * (2 * 0.16 / TRIALS) ** 0.5)
    values = np.random.default_rng(0).lognormal(size=LONG)
    ours, theirs = timing(_bootstrap, values), timing(peers.scipy_bootstrap, values, paper.BOOTSTRAPS)
    yield _versus("Bootstrap", "`scipy.stats.bootstrap`", ours, theirs, 0.34 * values.std() / LONG**0.5)
