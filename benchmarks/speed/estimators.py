"""The logged and judged estimators beside their peers, on simulated tables that are already in memory.

Run: python -m benchmarks.speed.estimators
"""

import statistics
from dataclasses import replace

import numpy as np
import pandas as pd
from econml.dr import LinearDRLearner
from ppi_py import ppi_mean_ci
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, RidgeCV

import snrfloor
from benchmarks.common import hardware, table, timed
from snrfloor.analyses.designs.judged import corrected, reduce_judged
from snrfloor.analyses.designs.logged import reduce_log
from snrfloor.analyses.designs.reduction import CrossFitPredictor
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.inference.intervals import mean_interval
from snrfloor.analyses.policies.ridge import PENALTIES
from snrfloor.core.notes import Notes

ROWS = 200_000
REPEATS = 5
ALPHA = 0.05


def _effect(scores):
    return mean_interval(scores[:, 1] - scores[:, 0], None, ALPHA).ci


def _econml(features, ran, score, folds):
    """Systems are picked in fixed shares, so that neither side fits a model of the propensity."""
    learner = LinearDRLearner(model_propensity=DummyClassifier(), model_regression=LinearRegression(), cv=folds.count)
    return learner.fit(score, ran, W=features).ate_interval(T0=0, T1=1)


def _sklearn_loop(features, ran, score, folds):
    predicted = np.empty((len(ran), 2))
    for fold in range(folds.count):
        held = folds.labels == fold
        for system in range(2):
            known = ~held & (ran == system)
            model = RidgeCV(alphas=PENALTIES * known.sum()).fit(features[known], score[known])
            predicted[held, system] = model.predict(features[held])
    is_seen = ran[:, None] == np.arange(2)
    return _effect(predicted + is_seen / is_seen.mean(axis=0) * (score[:, None] - predicted))


def logged():
    log, _ = snrfloor.simulate(snrfloor.SystemWorld(n=ROWS, systems=2, features=16, logging=0))
    arrays = (log.table.features.to_numpy(), log.is_seen.argmax(axis=1), np.nansum(log.seen, axis=1), make_folds(ROWS))

    def ours():
        return _effect(reduce_log(log, ALPHA, Notes()).scores)

    yield "A log, with its checks", "EconML's `LinearDRLearner`", ours, lambda: _econml(*arrays)
    yield "The same", "A scikit-learn loop", ours, lambda: _sklearn_loop(*arrays)


def judged():
    judged, _ = snrfloor.simulate(snrfloor.SystemWorld(n=ROWS, systems=2, features=1, labelled=0.05, judge_bias=0.4))
    judged = replace(judged, table=replace(judged.table, features=pd.DataFrame()))
    judge = np.diff(judged.table.scores)[:, 0]
    trusted = np.diff(judged.seen)[:, 0]

    def peer():
        known = ~np.isnan(trusted)
        return np.ravel(ppi_mean_ci(trusted[known], judge[known], judge[~known], alpha=ALPHA))

    def estimate():
        found = corrected(CrossFitPredictor(replace(judged)), ALPHA, Notes())
        return _effect(found.scores)

    def with_checks():
        return _effect(reduce_judged(replace(judged), ALPHA, Notes()).scores)

    yield "A judge, cross-fitted", "`ppi_mean_ci`, tuned", estimate, peer
    yield "The same, with its checks and its account of the judge", "The same, which has none", with_checks, peer


def _median_run(work):
    low, high = work()
    return statistics.median(timed(work)[0] for _ in range(REPEATS)), f"[{low:.4f}, {high:.4f}]"


def rows():
    for work, peer, ours, theirs in (*logged(), *judged()):
        own_seconds, own_interval = _median_run(ours)
        seconds, interval = _median_run(theirs)
        times = f"{1e3 * own_seconds:,.1f} / {1e3 * seconds:,.1f}"
        yield work, peer, times, f"{seconds / own_seconds:.2g}x", f"{own_interval} / {interval}"


if __name__ == "__main__":
    header = ("Work", "Peer", "Milliseconds", "Faster by", "Interval of the effect")
    table(f"{ROWS:,} rows, ours / the peer's. {hardware()}", header, rows())
