"""The built-in methods for rewards, those of arXiv 2608.10441, and EconML's Qini test, as the validator runs them."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy import stats

from ...analyses.effects.mean import mean_effect
from ...analyses.features.encoders import encode
from ...analyses.inference.folds import make_folds
from ...analyses.policies import POLICIES
from ...analyses.policies.base import Model
from ...analyses.policies.candidates import Candidate, Views, choose
from ...analyses.routing import paper
from ...analyses.routing.allowance import allowance
from ...analyses.routing.family import run_family
from ...analyses.routing.refit_test import out_of_fold
from ...analyses.routing.sequential_folds import fit_in_sequence
from ...analyses.routing.summary import allowed_patterns
from ...core.extras import optional
from ...core.rewards import RewardTable
from ...serving.cutoff import top_share
from ...sim.rewards.draw import simulate_rewards
from ...sim.rewards.world import RewardWorld
from .method import Case, Method, Outcome
from .targets import MEAN_WORLDS, ROUTING_WORLDS, no_mean, no_pattern, no_test

#: Null draws of a refit test. With these, a level of 5% or 1% is exact.
DRAWS = 199
_FRESH_ROWS = 10_000


def _mean(case: Case) -> Outcome:
    return vars(mean_effect(case.data.delta, case.data.group_codes(), alpha=case.alpha)) | {"truth": case.truth.mean}


def _snr(case: Case) -> Outcome:
    found = mean_effect(case.data.delta, case.data.group_codes(), alpha=case.alpha)
    return {"estimate": found.snr, "ci": found.snr_ci, "truth": case.truth.snr}


def _paper_mean(case: Case) -> Outcome:
    return vars(paper.bootstrap_means(case.data.delta[None], case.alpha, case.seed)[0]) | {"truth": case.truth.mean}


@lru_cache(maxsize=2)
def _fresh(world: RewardWorld, budget: float) -> tuple[RewardTable, Any]:
    """Examples that no case holds, and their expected effects less the mean.

    These are scaled so that the best gain on them is the population's, which takes out most of the sample's luck.
    """
    table, truth = simulate_rewards(replace(world, n=max(_FRESH_ROWS, world.n // 10)), number=2**40)
    excess = truth.effect - truth.effect.mean()
    return table, excess * truth.best_gain(budget) / np.mean(top_share(excess, budget) * excess)


def _true_gain(case: Case, candidate: Candidate, views: Views) -> Callable[[Model], float]:
    """What a fitted policy gains over random on fresh examples."""
    if no_pattern(case):
        return lambda model: 0.0
    table, excess = _fresh(case.world, case.budget)
    matrix = encode(candidate.view.columns, table.features if candidate.view is views.features else table.slices)
    return lambda model: float(np.mean(top_share(model.score(matrix), case.budget) * excess))


def _policy(policy: Any, case: Case) -> Outcome:
    """The estimate is held to the fold policies' gain, which is what it promises. Regret is the deployed one's."""
    delta, views = case.data.delta, Views.of(case.data)
    (candidate,) = choose(views, [policy], case.seed)[0]
    folds = make_folds(len(delta), case.data.group_codes(), seed=case.seed)
    fit = fit_in_sequence(candidate.policy, candidate.view.matrix, delta, folds)
    (test,) = run_family([candidate], delta, folds, n_resamples=case.draws(DRAWS), seed=case.seed, fits=[fit])
    gain, gain_of = fit.gain(case.budget, case.alpha), _true_gain(case, candidate, views)
    truth = sum(gain_of(step.model) * step.judged.sum() for step in fit.steps) / len(fit.rows)
    deployed = best = 0.0
    if not no_pattern(case):
        excess, deployed = (
            _fresh(case.world, case.budget)[1],
            gain_of(candidate.policy.fit(candidate.view.matrix, delta)),
        )
        best = float(np.mean(top_share(excess, case.budget) * excess))
    found = {"estimate": gain.estimate, "ci": gain.ci, "p_value": test.p_value, "truth": truth}
    return found | {"true_gain": deployed, "regret": best - deployed}


def policy_method(policy: Any, name: str) -> Method:
    """Centring the effects on their own mean biases the gain by a term of order 1/N, so none is promised."""
    shape = "clusters" if name.startswith("kmeans") else "regimes" if name in ("regimes", "tree") else None
    worlds = dict(ROUTING_WORLDS)
    if shape is not None:
        del worlds["linear 0.109"], worlds["nothing to learn, grouped"]
        worlds[f"{shape} 0.2"] = replace(worlds["nothing to learn"], shape=shape, heterogeneity=0.2)
    return Method(
        about="its routing test, and its gain over random",
        kind=RewardWorld,
        measure=partial(_policy, policy),
        null=no_pattern,
        worlds=worlds,
        promises=("coverage", "level"),
        trials=100 if shape else 400,
    )


def _family(policies: Any, method: str, case: Case) -> Outcome:
    candidates = choose(Views.of(case.data), policies, case.seed)[0]
    folds = make_folds(len(case.data), case.data.group_codes(), seed=case.seed)
    tests = run_family(candidates, case.data.delta, folds, n_resamples=case.draws(DRAWS), seed=case.seed, method=method)
    return {"p_value": min(test.adjusted_p_value for test in tests)}


def _allowed(case: Case) -> Outcome:
    patterns = allowed_patterns(Views.of(case.data), len(case.data))
    limit = allowance(patterns, case.data.delta, case.data.group_codes(), case.budget, case.alpha).gain
    return {"ci": (-np.inf, limit), "truth": case.truth.best_gain(case.budget)}


def _paper_gain(case: Case) -> Outcome:
    delta, views = case.data.delta, Views.of(case.data)
    (candidate,), folds = choose(views, ["ridge"], 0)[0], make_folds(len(delta), count=paper.FOLDS, seed=case.seed)
    ridge, matrix, gain_of = candidate.policy, candidate.view.matrix, _true_gain(case, candidate, views)
    (gain,) = paper.pooled_gains(out_of_fold(ridge, matrix, delta, folds), delta, [case.budget], case.alpha, case.seed)
    trained = (folds.labels != fold for fold in range(folds.count))
    return vars(gain) | {"truth": np.mean([gain_of(ridge.fit(matrix[rows], delta[rows])) for rows in trained])}


def _paper_check(case: Case) -> Outcome:
    folds = make_folds(len(case.data), count=paper.FOLDS, seed=case.seed)
    check = paper.heterogeneity_check(case.data.features.to_numpy(), case.data.delta, folds, case.seed)
    return {"p_value": check.correlation.p_value}


def _qini(case: Case, *, signed: bool) -> Outcome:
    """Ridge is fitted on one half. Both rewards are known, so the effects stand in for doubly robust outcomes."""
    features, delta = case.data.features.to_numpy(), case.data.delta
    train = make_folds(len(delta), case.data.group_codes(), count=2, seed=case.seed).labels == 0
    scores = POLICIES["ridge"].fit(features[train], delta[train]).score(features)
    uplift = optional("econml.validate.utils", "compare").calc_uplift
    area, error, _ = uplift(scores[train], scores[~train], delta[~train], np.linspace(5, 95, 50), "qini", 1)
    return {"p_value": stats.norm.sf(area / error if signed else abs(area / error))}


_about_mean = partial(Method, kind=RewardWorld, null=no_mean, worlds=MEAN_WORLDS, trials=1000)
_about_routing = partial(Method, kind=RewardWorld, null=no_pattern, worlds=ROUTING_WORLDS)

REWARD_METHODS = {
    "mean": _about_mean(about="the mean effect's t interval and test", measure=_mean),
    "snr": _about_mean(about="the SNR's interval", measure=_snr, promises=("coverage",)),
    **{name: policy_method(name, name) for name in POLICIES},
    "sequential": _about_routing(
        about="the sequential test of ridge", measure=partial(_family, ["ridge"], "sequential")
    ),
    "family": _about_routing(
        about="the family-wise test of a default audit",
        measure=partial(_family, None, "auto"),
        worlds={name: world for name, world in ROUTING_WORLDS.items() if "grouped" not in name},
        trials=100,
    ),
    "allowed-gain": _about_routing(about="the gain that a null result still allows", measure=_allowed, null=no_test),
    "paper-mean": _about_mean(about="the per-example bootstrap of the mean", measure=_paper_mean, trials=400),
    "paper-gain": _about_routing(
        about="ridge's pooled out-of-fold gain, with a per-example bootstrap",
        measure=_paper_gain,
        promises=("coverage", "level"),
    ),
    "paper-heterogeneity": _about_routing(about="the out-of-fold correlation's permutation test", measure=_paper_check),
    "econml-qini": _about_routing(about="EconML's Qini statistic, one-sided", measure=partial(_qini, signed=True)),
    "econml-qini-unsigned": _about_routing(
        about="the same with the p-value that DRTester reports, which ignores the sign",
        measure=partial(_qini, signed=False),
    ),
}
