"""What a user would otherwise run. Nothing here imports snrfloor or JAX, and each spreads its work over every core.

Each returns the units of work that it did, and its answer.
"""

import multiprocessing
import os
from functools import partial
from itertools import combinations

import numpy as np
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict, permutation_test_score
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

CORES = os.cpu_count()
PENALTY = 100.0


def on_every_core(work, items):
    with threadpool_limits(1), multiprocessing.get_context("fork").Pool(CORES) as pool:
        return pool.map(work, items, chunksize=-(-len(items) // CORES))


def _without_skew(total, squares, cubes):
    t, skew = total / np.sqrt(squares), cubes / squares**1.5
    return t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6


def studentised(scores, delta, folds):
    terms = [
        stats.zscore(scores[own]) * (delta[own] - delta[own].mean()) for own in (folds == np.unique(folds)[:, None])
    ]
    terms = np.nan_to_num(np.concatenate(terms))
    return _without_skew(terms.sum(), terms @ terms, np.sum(terms**3))


def sklearn_ridge(features, delta, folds, draws=199):
    """Its own statistic is R squared, so the answer that is compared comes from the same fits' predictions."""
    model, split = Ridge(PENALTY), PredefinedSplit(folds)
    permutation_test_score(model, features, delta, cv=split, n_permutations=draws, n_jobs=CORES)
    return draws + 2, studentised(cross_val_predict(model, features, delta, cv=split), delta, folds)


def _ridge_study(orders, sizes, table):
    """Rows are sorted by fold. Each fold's fits are one solve, and only the statistic's variance revisits the rows."""
    features, delta = table
    outcomes = np.split(((delta - delta.mean()) / delta.std()).astype(np.float32).take(orders), np.cumsum(sizes)[:-1])
    parts = np.split(features, np.cumsum(sizes)[:-1])
    designs = [np.column_stack([part, np.ones(len(part))]) for part in parts]
    moments = [design.astype(np.float32).T @ own for design, own in zip(designs, outcomes, strict=True)]
    grams, penalty = [design.T @ design for design in designs], np.diag([PENALTY] * features.shape[1] + [0])
    every, whole = sum(moments), sum(grams) + penalty
    top = squares = cubes = 0
    for part, own, moment, gram in zip(parts, outcomes, moments, grams, strict=True):
        weights = np.linalg.inv(whole - gram)[:-1].astype(np.float32) @ (every - moment)
        centred = (part - part.mean(axis=0)).astype(np.float32)
        weights /= np.sqrt((weights * (centred.T @ centred @ weights)).sum(axis=0) / len(part))
        top += (weights * (moment[:-1] - part.mean(axis=0)[:, None] * moment[-1])).sum(axis=0)
        own -= moment[-1] / len(part)
        own *= centred @ weights
        squares += np.einsum("ij,ij->j", own, own)
        cubes += np.einsum("ij,ij,ij->j", own, own, own)
    statistics = _without_skew(top, squares, cubes)
    return np.mean(statistics >= statistics[0] - 1e-5)


def numpy_ridge(features, deltas, folds, orders):
    """`orders` (n, draws) are permutations that all datasets share, as ours do."""
    by_fold = np.argsort(folds, kind="stable")
    work = partial(_ridge_study, np.argsort(by_fold)[orders[by_fold]], np.bincount(folds))
    p_values = on_every_core(work, [(x[by_fold], delta[by_fold]) for x, delta in zip(features, deltas, strict=True)])
    return len(deltas) * orders.shape[1], np.array(p_values)


def _shrunk(cells, delta, count):
    sizes, mean = np.bincount(cells, minlength=count), delta.mean()
    excess, filled = np.bincount(cells, delta - mean, count), np.count_nonzero(sizes)
    between = np.sum(excess**2 / np.maximum(sizes, 1))
    noise = (len(delta) * delta.var() - between) / (len(delta) - filled)
    spread = max((between - (filled - 1) * noise) / (len(delta) - sizes @ sizes / len(delta)), 1e-4 * noise)
    return mean + excess / np.maximum(sizes + noise / spread, 1)


def _clusters(cells, folds, delta):
    scores = np.empty(len(delta))
    for held in folds == np.unique(folds)[:, None]:
        scores[held] = _shrunk(cells[~held], delta[~held], 8)[cells[held]]
    return studentised(scores, delta, folds)


def _tree(layouts, folds, delta):
    scores = np.empty(len(delta))
    for binned, pick, estimate, held in layouts:
        model = DecisionTreeRegressor(max_depth=3, min_samples_leaf=20).fit(binned[pick], delta[pick])
        leaves = model.apply(binned)
        scores[held] = _shrunk(leaves[estimate], delta[estimate], 15)[leaves[held]]
    return studentised(scores, delta, folds)


def sklearn_loop(kind, inputs, folds, delta, draws):
    """The tree's `inputs` are already cut at our octiles and into our honest halves.

    Those of clusters are the features, which it clusters for the time that takes, and our cells, to compare answers.
    """
    if kind == "clusters":  # as we do, it clusters once
        KMeans(8, n_init=1, max_iter=30, random_state=0).fit(inputs[0])
        inputs = inputs[1]
    rng, work = np.random.default_rng(0), {"clusters": _clusters, "tree": _tree}[kind]
    found = on_every_core(partial(work, inputs, folds), [delta, *(rng.permutation(delta) for _ in range(draws))])
    return draws + 1, found[0]


def _signed_split(utility, half):
    def geometry(part):
        return [np.sum(each < 0) / np.count_nonzero(each) for each in (a * b for a, b in combinations(part, 2))]

    return stats.spearmanr(geometry(utility[:, half]), geometry(utility[:, ~half])).statistic


def loop_over_splits(utility, halves):
    """One world's splits. Every draw of the null would cost it as much again."""
    return halves.shape[1], np.nanmedian(on_every_core(partial(_signed_split, utility), list(halves.T)))


def _ranks(values):
    """(pairs, splits) centred ranks, by comparing every two pairs. It beats scipy's rankdata here."""
    return (values[:, None] > values).sum(axis=1, dtype=np.int8) - (values[:, None] < values).sum(axis=1, dtype=np.int8)


def _stable_draw(flags, cells, sides, totals, seed):
    rng = np.random.default_rng(seed)
    drawn = [rng.permutation(own) if seed else own for own in flags]
    conflicts = np.array([np.bincount(at, own, len(sides)) for at, own in zip(cells, drawn, strict=True)], np.float32)
    first = conflicts @ sides
    halves = first / totals[0], (conflicts.sum(axis=1, keepdims=True) - first) / totals[1]
    x, y = (_ranks(each).astype(np.float32) for each in halves)
    return np.median((x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0)))


def numpy_stable_world(utility, halves, draws):
    products = [a * b for a, b in combinations(utility, 2)]
    flags, cells = [each[each != 0] < 0 for each in products], [np.nonzero(each)[0] for each in products]
    shared, sides = np.count_nonzero(products, axis=2).astype(np.float32), halves.astype(np.float32)
    work = partial(_stable_draw, flags, cells, sides, (shared @ sides, shared @ (1 - sides)))
    observed, *null = on_every_core(work, range(draws + 1))
    return (draws + 1) * halves.shape[1], np.array([observed, np.median(null)])


def _median_split(distances, half):
    return stats.spearmanr(*(np.nanmedian(distances[side], axis=0) for side in (half, ~half))).statistic


def loop_over_medians(distances, halves):
    return halves.shape[1], np.nanmedian(on_every_core(partial(_median_split, distances), list(halves.T)))


def _t_test(sample, axis):
    return stats.ttest_1samp(sample, 0, axis=axis)


def _power(n, snr, trials, seed):
    draw = partial(np.random.default_rng(seed).normal, snr, 1)
    return stats.power(_t_test, draw, n, significance=0.05, n_resamples=trials, batch=200).power


def scipy_power(n, snr, trials):
    return trials, np.mean(on_every_core(partial(_power, n, snr, trials // CORES), range(CORES)))


def _bootstrap(values, resamples, seed):
    found = stats.bootstrap((values,), np.mean, n_resamples=resamples, batch=4, method="percentile", rng=seed)
    return found.bootstrap_distribution


def scipy_bootstrap(values, resamples):
    means = np.concatenate(on_every_core(partial(_bootstrap, values, resamples // CORES), range(CORES)))
    return len(means), np.quantile(means, [0.025, 0.975])
