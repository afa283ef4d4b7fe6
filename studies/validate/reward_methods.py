"""The built-in methods for rewards, those of arXiv 2608.10441, and EconML's Qini test, as the validator runs them."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import stats

from ...analyses.effects.mean import mean_effect
from ...analyses.inference.folds import make_folds
from ...analyses.policies import POLICIES
from ...analyses.policies.candidates import Candidate, choose_candidates
from ...analyses.policies.views import Reads, Views
from ...analyses.routing import paper
from ...analyses.routing.family import run_family
from ...analyses.routing.limits import boosted_pattern, gain_allowed
from ...analyses.routing.refit_test import out_of_fold
from ...analyses.routing.sequential_folds import fit_in_sequence
from ...core.arrays import Floats
from ...core.extras import optional
from ...core.scores import ScoreTable
from ...serving.columns import encode
from ...serving.models import EffectModel
from ..worlds.outputs import as_scores, fact, stated
from ..worlds.protocol import POPULATION_ROWS, WorldOfRewards
from ..worlds.rewards import gain_over_random, router_value
from .method import Case, Method, Outcome
from .targets import MEAN_WORLDS, ROUTING_WORLDS, no_mean, no_pattern, no_test, true_best_gain

#: Null draws of a refit test. With these, a level of 5% or 1% is exact.
DRAWS = 199
#: Unseen examples for each of a study's, and the fewest. With these, their luck is small beside the study's.
_UNSEEN_PER_ROW = 10
_LEAST_UNSEEN = 1000


def true_gain(case: Case, candidate: Candidate) -> Callable[[EffectModel], float] | None:
    """Return the function that gives a fitted policy's gain over random on unseen examples.

    It is None for a user's world that has a pattern, and does not state each example's expected "effect".
    """
    if no_pattern(case):
        return lambda model: 0.0
    if np.ndim(stated(case.truth, "effect")) != 1:
        return None
    table, excess = _unseen(case)
    reads_slices = candidate.policy.reads is Reads.SLICES and not table.slices.columns.empty
    matrix = encode(candidate.view.columns, table.slices if reads_slices else table.features)
    return lambda model: gain_over_random(model.score(matrix), excess, case.budget)


def best_on_unseen(case: Case) -> float:
    """Return the most that any policy gains on the same examples."""
    _, excess = _unseen(case)
    return gain_over_random(excess, excess, case.budget)


@lru_cache(maxsize=1)
def _unseen(case: Case) -> tuple[ScoreTable, Floats]:
    """Return the examples that a trial's policies are valued on, and their expected effects less the mean.

    Methods share them, and each trial has its own, so that their luck enters every standard error.
    """
    world: WorldOfRewards = case.world
    size = np.size(stated(case.truth, "effect"))
    rows = int(np.clip(_UNSEEN_PER_ROW * size, _LEAST_UNSEEN, POPULATION_ROWS))
    return world.population(case.budget, rows, case.seed)


def router_gain(router: Any, case: Case) -> Outcome:
    """Return a router's gain over random on unseen examples. Calls beyond the budget are dropped at random."""
    if no_pattern(case):
        return {"true_gain": 0.0, "regret": 0.0}
    fact(case.truth, "effect")
    value = router_value(router, *_unseen(case), case.budget)
    return {"true_gain": value.gain, "regret": value.regret}


def _delta(case: Case) -> Floats:
    """Return the case's observed effects (n,)."""
    table: ScoreTable = case.data
    return table.effects[:, 0]


def _mean(case: Case) -> Outcome:
    effect = mean_effect(_delta(case), case.data.group_codes(), alpha=case.alpha)
    return vars(effect) | {"truth": fact(case.truth, "mean")}


def _snr(case: Case) -> Outcome:
    effect = mean_effect(_delta(case), case.data.group_codes(), alpha=case.alpha)
    return {"estimate": effect.snr, "ci": effect.snr_ci, "truth": fact(case.truth, "snr")}


def _paper_mean(case: Case) -> Outcome:
    (mean,) = paper.bootstrap_means(_delta(case)[None], case.alpha, case.seed)
    return vars(mean) | {"truth": fact(case.truth, "mean")}


def _policy(policy: Any, case: Case) -> Outcome:
    """Run a policy as an audit does.

    The estimate is held to the fold policies' gain, which is what it promises. Regret is that of the policy which
    would be deployed, fitted on all rows.
    """
    delta = _delta(case)
    views = Views.of(case.data)
    (candidate,) = choose_candidates(views, [policy], case.seed)[0]
    folds = make_folds(len(delta), case.data.group_codes(), seed=case.seed)
    fit = fit_in_sequence(candidate.policy, candidate.view.matrix, delta, folds)
    (test,) = run_family([candidate], delta, folds, n_resamples=case.draws(DRAWS), seed=case.seed, fits=[fit])
    gain = fit.gain(case.budget, case.alpha)

    gain_of = true_gain(case, candidate)
    if gain_of is None:
        return {"p_value": test.p_value}
    fold_policies_gain = sum(gain_of(step.model) * step.judged.sum() for step in fit.steps) / len(fit.rows)
    outcome = {"estimate": gain.estimate, "ci": gain.ci, "p_value": test.p_value, "truth": fold_policies_gain}
    if no_pattern(case):
        return outcome | {"true_gain": 0.0, "regret": 0.0}
    deployed = gain_of(candidate.policy.fit(candidate.view.matrix, delta))
    return outcome | {"true_gain": deployed, "regret": best_on_unseen(case) - deployed}


def policy_method(policy: Any) -> Method:
    """Return the method that judges a policy's routing test and gain interval, on a linear signal.

    It does not promise an unbiased gain: centring the effects on their own mean adds a term of order 1/N.
    """
    return _routing_method(
        about="its routing test, and its gain over random",
        measure=partial(_policy, policy),
        promises=("coverage", "level"),
        estimand="the fitted policies' gain over random calls",
    )


def _built_in_policy(name: str) -> Method:
    """Return a built-in policy's method. One that is not linear gets a signal of its own shape."""
    if name.startswith("kmeans"):
        shape = "clusters"
    elif name in ("regimes", "tree"):
        shape = "regimes"
    elif name in ("splines", "additive"):
        shape = "nonlinear"
    else:
        return policy_method(name)
    null = ROUTING_WORLDS["nothing to learn"]
    worlds = {"nothing to learn": null, f"{shape} 0.2": replace(null, shape=shape, heterogeneity=0.2)}
    return replace(policy_method(name), worlds=worlds, trials=100)


def _family(policies: Any, method: str, case: Case) -> Outcome:
    candidates = choose_candidates(Views.of(case.data), policies, case.seed)[0]
    folds = make_folds(len(case.data), case.data.group_codes(), seed=case.seed)
    tests = run_family(candidates, _delta(case), folds, n_resamples=case.draws(DRAWS), seed=case.seed, method=method)
    return {"p_value": min(test.adjusted_p_value for test in tests)}


def _allowed_gain(case: Case) -> Outcome:
    views = Views.of(case.data)
    delta = _delta(case)
    groups = case.data.group_codes()
    found = boosted_pattern(views, delta, groups, case.alpha, case.seed) is not None
    allowed = gain_allowed(views, delta, groups, case.budget, case.alpha, pattern_found=found)
    return {"ci": (-np.inf, np.inf if allowed is None else allowed.gain), "truth": true_best_gain(case)}


def _paper_gain(case: Case) -> Outcome:
    delta = _delta(case)
    views = Views.of(case.data)
    (ridge,) = choose_candidates(views, ["ridge"], 0)[0]
    matrix = ridge.view.matrix
    folds = make_folds(len(delta), count=paper.FOLDS, seed=case.seed)
    scores = out_of_fold(ridge.policy, matrix, delta, folds)
    (gain,) = paper.pooled_gains(scores, delta, [case.budget], case.alpha, case.seed)

    gain_of = true_gain(case, ridge)
    if gain_of is None:
        return {"p_value": gain.p_value}
    training_sets = (folds.labels != fold for fold in range(folds.count))
    true_gains = [gain_of(ridge.policy.fit(matrix[rows], delta[rows])) for rows in training_sets]
    return vars(gain) | {"truth": np.mean(true_gains)}


def _matrix(case: Case) -> Floats:
    """Return the features (n, d): as they are if all are numbers, and otherwise encoded."""
    features = case.data.features
    if all(dtype.kind == "f" for dtype in features.dtypes) and features.notna().all(axis=None):
        return np.asarray(features)
    (ridge,) = choose_candidates(Views.of(case.data), ["ridge"], 0)[0]
    return ridge.view.matrix


def _paper_heterogeneity(case: Case) -> Outcome:
    folds = make_folds(len(case.data), count=paper.FOLDS, seed=case.seed)
    check = paper.heterogeneity_check(_matrix(case), _delta(case), folds, case.seed)
    return {"p_value": check.correlation.p_value}


def _qini(case: Case, *, signed: bool) -> Outcome:
    """Run EconML's Qini test on one half, with ridge fitted on the other.

    Both rewards are known, so the effects stand in for doubly robust outcomes.
    """
    features = _matrix(case)
    delta = _delta(case)
    train = make_folds(len(delta), case.data.group_codes(), count=2, seed=case.seed).labels == 0
    scores = POLICIES["ridge"].fit(features[train], delta[train]).score(features)
    uplift = optional("econml.validate.utils", "compare").calc_uplift
    percentiles = np.linspace(5, 95, 50)
    area, se, _ = uplift(scores[train], scores[~train], delta[~train], percentiles, metric="qini", n_bootstrap=1)
    z = area / se
    return {"p_value": stats.norm.sf(z if signed else abs(z))}


_mean_method = partial(Method, kind="rewards", reads=as_scores, null=no_mean, worlds=MEAN_WORLDS, trials=1000)
_routing_method = partial(Method, kind="rewards", reads=as_scores, null=no_pattern, worlds=ROUTING_WORLDS)

REWARD_METHODS = {
    "mean": _mean_method(about="the mean effect's t interval and test", measure=_mean, target="mean"),
    "snr": _mean_method(about="the SNR's interval", measure=_snr, target="snr", promises=("coverage",)),
    **{name: _built_in_policy(name) for name in POLICIES},
    "sequential": _routing_method(
        about="the sequential test of ridge", measure=partial(_family, ["ridge"], "sequential")
    ),
    "family": _routing_method(
        about="the family-wise test of a default audit",
        measure=partial(_family, None, "auto"),
        worlds={name: world for name, world in ROUTING_WORLDS.items() if "grouped" not in name},
        trials=100,
    ),
    "allowed-gain": _routing_method(
        about="the gain that a null result still allows", measure=_allowed_gain, target="best_gain", null=no_test
    ),
    "paper-mean": _mean_method(
        about="the per-example bootstrap of the mean", measure=_paper_mean, target="mean", trials=400
    ),
    "paper-gain": _routing_method(
        about="ridge's pooled out-of-fold gain, with a per-example bootstrap",
        measure=_paper_gain,
        promises=("coverage", "level"),
        estimand="the fitted policies' gain over random calls",
    ),
    "paper-heterogeneity": _routing_method(
        about="the out-of-fold correlation's permutation test", measure=_paper_heterogeneity
    ),
    "econml-qini": _routing_method(about="EconML's Qini statistic, one-sided", measure=partial(_qini, signed=True)),
    "econml-qini-unsigned": _routing_method(
        about="the same with the p-value that DRTester reports, which ignores the sign",
        measure=partial(_qini, signed=False),
    ),
}
