"""Repeated trials on reward worlds. The property tests run them briefly, and the benchmarks at length."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
from scipy import stats

import snrfloor
from property_tests.monte_carlo import Rate
from snrfloor import RewardTable, RewardWorld
from snrfloor.analyses.effects.mean import mean_effect
from snrfloor.analyses.inference.folds import make_folds
from snrfloor.analyses.policies import POLICIES
from snrfloor.analyses.policies.candidates import choose_candidates, heuristic
from snrfloor.analyses.policies.views import Views
from snrfloor.analyses.routing import paper
from snrfloor.analyses.routing.family import prepare_family, run_family
from snrfloor.analyses.routing.refit_test import out_of_fold
from snrfloor.analyses.routing.sequential_folds import fit_in_sequence
from snrfloor.serving.cutoff import top_share
from snrfloor.sim.rewards.draw import named_slices, replicates, simulate_rewards

EXCHANGEABLE = {
    "gaussian": {},
    "heavy": {"noise": "heavy"},
    "skewed": {"noise": "skewed"},
    "sparse": {"noise": "sparse", "snr": 0.1},
    "binary": {"noise": "binary", "snr": 0.27},
    "ndcg": {"noise": "ndcg", "snr": 0.048},
}
NOT_EXCHANGEABLE = {
    "heteroscedastic": {"noise": "heteroscedastic"},
    "unequal groups": {"noise": "grouped"},
    "unequal groups, binary": {"noise": "binary", "snr": 0.27, "group_size": 8},
    "unequal groups, skewed": {"noise": "skewed", "group_size": 8},
}
HARSH = {
    "skewed right, heteroscedastic": {"noise": "skewed", "variance_slope": 0.5},
    "skewed left, heteroscedastic": {"noise": "skewed", "skew": -1, "variance_slope": 0.5},
    "few, very unequal groups": {"noise": "grouped", "group_size": 20, "group_spread": 1.5, "group_correlation": 0.6},
}


SLICES = ["sparse", "long", "multi_intent", "determinate", "diverse"]


def recommender_world(name, group="group"):
    """600 rows with the features, groups and noise of a packaged no-model run."""
    rows = pd.read_csv(files("snrfloor.results") / f"{name.lower()}-no-model" / "rewards.csv")
    features = [column for column in rows.columns[5:] if column not in SLICES]
    return snrfloor.world_like(rows, features=features, slices=SLICES[::2], group=group, n=600)


def draws(world, trials, seed=0, batch=100):
    """Each replicate's features, effects, expected effects and groups."""
    for start in range(0, trials, batch):
        drawn = replicates(world, range(start, start + batch), seed=seed)
        for part in list(zip(drawn.features, drawn.delta, drawn.effect, strict=True))[: trials - start]:
            yield *part, drawn.groups


def mean_test_rate(world, trials, alpha=0.05):
    return Rate.of([mean_effect(d, groups, alpha=alpha).p_value <= alpha for _, d, _, groups in draws(world, trials)])


def f_test_rate(drawn, alpha=0.05, *, exact_signal=True):
    """The classical F test. With `exact_signal` each sample has the heterogeneity, as the noncentral F assumes."""
    (_, n, d), heterogeneity = drawn.features.shape, np.mean(drawn.heterogeneity)
    signal = drawn.effect - drawn.effect.mean(axis=1, keepdims=True)
    if exact_signal and heterogeneity:
        signal *= heterogeneity / np.hypot(1, heterogeneity) / signal.std(axis=1, keepdims=True)
    delta = drawn.delta - drawn.effect + signal
    delta -= delta.mean(axis=1, keepdims=True)
    basis = np.linalg.qr(drawn.features - drawn.features.mean(axis=1, keepdims=True))[0]
    explained = (np.einsum("rnd,rn->rd", basis, delta) ** 2).sum(axis=1)
    ratio = (explained / d) / (((delta**2).sum(axis=1) - explained) / (n - d - 1))
    return Rate.of(stats.f.sf(ratio, d, n - d - 1) <= alpha)


def routing_rate(world, trials, n_resamples, **options):
    tests = (
        snrfloor.routing_test(features, delta, groups, n_resamples, seed, **options)
        for seed, (features, delta, _, groups) in enumerate(draws(world, trials))
    )
    return Rate.of([test.p_value <= 0.05 for test in tests])


def family_rate(world, trials, n_resamples, per_table=100, *, equal_weights=False):
    return ridge_and_family_rates(world, trials, n_resamples, per_table, equal_weights=equal_weights)[1]


def ridge_and_family_rates(world, trials, n_resamples, per_table, *, equal_weights=False):
    """Every default policy and a heuristic. Runs of trials share their features, and so their k-means fits."""
    found = []
    for start in range(0, trials, per_table):
        drawn = replicates(world, range(start, start + per_table), same_features=True)
        features = pd.DataFrame(drawn.features[0]).add_prefix("x")
        table = RewardTable(delta=drawn.delta[0], features=features, slices=named_slices(drawn.features[0]))
        candidates = [*choose_candidates(Views.of(table), None, 0)[0], heuristic(features["x0"], lowest=False)]
        if equal_weights:
            candidates = [replace(each, weight=1.0) for each in candidates]
        folds = make_folds(world.n, drawn.groups, seed=start)
        refits = prepare_family(candidates, folds)
        for seed, delta in enumerate(drawn.delta, start):
            tests = run_family(candidates, delta, folds, n_resamples=n_resamples, seed=seed, refits=refits)
            found.append((tests[0].p_value, min(test.adjusted_p_value for test in tests)))
    return [Rate.of(column <= 0.05) for column in np.transpose(found)]


def fixed_rule_rate(world, trials, n_resamples, gate_rows=None, signal=0.0, per_table=50):
    """A lone `--highest x0`, or a gate on the `gate_rows` highest. `signal` is the sd of an effect that follows it."""
    hits = []
    for start in range(0, trials, per_table):
        drawn = replicates(world, range(start, start + per_table), same_features=True)
        order = pd.Series(drawn.features[0][:, 0], name="x0", dtype=float)
        if gate_rows:
            order = (order.rank(ascending=False) <= gate_rows).astype(float)
        deltas = drawn.delta + signal * drawn.delta.std() * stats.zscore(order.to_numpy())
        rule, folds = [heuristic(order, lowest=False)], make_folds(world.n, drawn.groups, seed=start)
        options = {"n_resamples": n_resamples, "refits": prepare_family(rule, folds)}
        hits += [run_family(rule, d, folds, seed=n, **options)[0].p_value <= 0.05 for n, d in enumerate(deltas, start)]
    return Rate.of(hits)


def rate_on_shared_tables(world, policies, trials, n_resamples, heterogeneity=0.0, per_table=100, seed=0):
    """How often the family-wise test rejects, in any world. Runs of trials share their features and folds."""
    hits = []
    for start in range(0, trials, per_table):
        studies = world.routing_studies(world.n, heterogeneity, per_table, start, seed)
        hits += detections(studies.views, studies.deltas, studies.groups, policies, n_resamples, seed * trials + start)
    return Rate.of(hits)


def detections(views, deltas, groups, policies, n_resamples, first_seed):
    """Whether the family-wise test rejects on each of the `deltas` (trials, n), which share features and folds."""
    candidates = choose_candidates(views, policies, 0)[0]
    folds = make_folds(deltas.shape[1], groups, seed=first_seed)
    options = {"n_resamples": n_resamples, "refits": prepare_family(candidates, folds)}
    families = (run_family(candidates, d, folds, seed=seed, **options) for seed, d in enumerate(deltas, first_seed))
    return [min(test.adjusted_p_value for test in tests) <= 0.05 for tests in families]


def gain_coverage(world, policy, trials, budgets=(0.1, 0.2, 0.5)):
    """Per budget, how often the interval covers the fold policies' true gain, found on 20,000 fresh examples."""
    fresh = replicates(replace(world, n=20_000), [0], seed=1)
    excess, hits = fresh.effect[0] - fresh.effect[0].mean(), []
    for seed, (features, delta, _, groups) in enumerate(draws(world, trials)):
        fit = fit_in_sequence(POLICIES[policy], features, delta, make_folds(world.n, groups, seed=seed))
        truth = np.zeros(len(budgets))
        for step in fit.steps if world.heterogeneity else ():
            scores = step.model.score(fresh.features[0])
            gains = np.array([np.mean(top_share(scores, budget) * excess) for budget in budgets])
            truth += gains * step.judged.sum() / len(fit.rows)
        intervals = (fit.gain(budget, 0.05).ci for budget in budgets)
        hits.append([low <= gain <= high for (low, high), gain in zip(intervals, truth, strict=True)])
    return [Rate.of(column) for column in np.transpose(hits)]


def paper_false_alarms(world, trials):
    """How often the paper's interval for ridge at a 20% budget leaves out zero."""
    hits = []
    for seed, (features, delta, _, _) in enumerate(draws(world, trials)):
        scores = out_of_fold(POLICIES["ridge"], features, delta, make_folds(world.n, count=paper.FOLDS, seed=seed))
        (gain,) = paper.pooled_gains(scores, delta, [0.2], 0.05, seed)
        hits.append(gain.positive or gain.negative)
    return Rate.of(hits)


def allowance_coverage(world, trials):
    """How often an audit's gain still allowed is at least the true oracle's."""
    hits = []
    for replicate in range(trials):
        table, truth = simulate_rewards(world, 0, replicate)
        routing = snrfloor.audit(table, policies="ridge", n_resamples=19, controls=False, seed=replicate).routing
        hits.append(routing.allowed.gain >= truth.best_gain(routing.budget))
    return Rate.of(hits)


def verdicts(world, trials, **options):
    return [
        snrfloor.audit(simulate_rewards(world, 0, n)[0], seed=n, controls=False, **options).verdict.action
        for n in range(trials)
    ]


def world_of(n, settings, **more):
    return RewardWorld(**{"n": n, **settings, **more})
