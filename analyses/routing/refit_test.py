"""The refit test's statistic, on the observed effects and on null draws for which every policy is fitted again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ..backends import MANY_CELLS, Array, kernel, namespace_of, on_every_core, row_sums, sum_by
from ..inference.folds import Folds
from ..inference.studentised import AS_NULL, AS_OBSERVED, inverse_spread, studentised
from ..policies.base import Batched, Direct, Policy, Refit
from .null_draws import resampled


def prepare(policy: Policy, features: Floats, folds: Folds) -> Refit:
    """Return the policy's batched refit, or a loop over its `fit` if it has none."""
    if isinstance(policy, Batched):
        return policy.prepare(features, folds)
    return _OneByOne(policy, features, folds)


@dataclass(frozen=True, eq=False)
class _OneByOne:
    """The `Refit` of a policy that has only `fit`."""

    policy: Policy
    features: Floats
    folds: Folds

    def __call__(self, delta: Array) -> Array:
        folds = self.folds
        outcomes = folds.by_row(np.asarray(delta, dtype=np.float64))
        scores = np.stack([out_of_fold(self.policy, self.features, each, folds) for each in outcomes.T], axis=1)
        return folds.xp.asarray(folds.arrange(scores), dtype=np.float32)


def out_of_fold(policy: Policy, features: Floats, delta: Floats, folds: Folds) -> Floats:
    """Return (n,) each row's score from a fit on the other folds."""
    scores = np.empty(len(delta))
    for fold in range(folds.count):
        held = folds.labels == fold
        scores[held] = policy.fit(features[~held], delta[~held]).score(features[held])
    return scores


def refit_statistics(
    refits: Sequence[Refit],
    delta: Floats,
    folds: Folds,
    n_resamples: int,
    seed: int,
    batch: int | None = None,
    enough: Callable[[Floats], bool] | None = None,
) -> Floats:
    """Return (policies, 1 + draws): the observed statistic, then its value on each shared null draw.

    There are `n_resamples` draws, or fewer if the batches so far are `enough`.
    """
    total = n_resamples + 1
    statistics = [statistic_of_refit(refit, folds) for refit in refits]
    draws = resampled(delta, folds, n_resamples, seed, "Refitting on shuffled effects", batch)
    is_slow = len(delta) * total >= MANY_CELLS and not all(isinstance(refit, Direct) for refit in refits)
    shared = is_slow and not any(isinstance(refit, _OneByOne) for refit in refits)

    def statistics_of(outcomes: Array) -> Floats:
        return np.array([statistic(outcomes) for statistic in statistics])

    batches = []
    for found in on_every_core(statistics_of, draws, shared=shared):
        batches.append(found)
        if enough is not None and enough(_observed_first(batches, total)):
            break
    return _observed_first(batches, total)


def _observed_first(batches: Any, total: int) -> Floats:
    """Return (policies, up to `total`) from `studentised` batches (policies, 2, batch) of `resampled` effects."""
    both = np.concatenate(batches, axis=-1, dtype=np.float64)
    return np.hstack([both[:, AS_OBSERVED, :1], both[:, AS_NULL, 1:total]])


def statistic_of_refit(refit: Refit, folds: Folds) -> Callable[[Array], Array]:
    """Return a function from outcomes (folds, width, batch) straight to `studentised` (2, batch)."""
    if isinstance(refit, Direct) and folds.groups is None:
        return refit.statistic
    statistic = statistic_of_scores(folds)
    return lambda outcomes: statistic(refit(outcomes), outcomes)


def statistic_of_scores(folds: Folds) -> Callable[[Array, Array], Array]:
    """Return a function from scores and outcomes, both (folds, width, batch), to `studentised` (2, batch)."""
    mask = folds.xp.asarray(folds.mask)
    if folds.groups is None:
        return partial(_studentised_covariance, 0, mask, None)
    groups = folds.xp.asarray(folds.arrange(folds.groups).ravel())
    group_count = folds.padded(int(folds.groups.max()) + 1)
    return partial(_studentised_covariance, group_count, mask, groups)


@kernel(0)
def _studentised_covariance(group_count: int, mask: Array, groups: Array | None, scores: Array, delta: Array) -> Array:
    """Return (2, batch) the `studentised` sum of effects times scores, both centred by fold.

    Scores are scaled within each fold, and terms are summed within each group.
    """
    fold_mean = (mask / mask.sum(axis=1, keepdims=True)).mT
    terms = scores - fold_mean @ scores
    terms *= mask
    terms *= inverse_spread(namespace_of(delta).sqrt(fold_mean @ terms**2))
    terms *= delta - fold_mean @ delta
    terms = terms.reshape(-1, terms.shape[-1])
    if groups is not None:
        terms = sum_by(terms, groups, group_count)
    return studentised(row_sums(terms)[0], terms)
