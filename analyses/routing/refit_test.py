"""The refit test's statistic, on the observed effects and on null draws for which every policy is fitted again."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats
from ..inference.folds import Folds
from ..inference.studentised import AS_NULL, AS_OBSERVED, studentised
from ..policies.base import Batched, Direct, Policy, Refit
from .null_draws import batch_size, kept_orders, orders_are_kept, padded_standard, permuted, resampled

#: Scores that vary less than this within a fold are constant, but for single precision's rounding.
_LEAST_SPREAD = 1e-6


def prepare(policy: Policy, features: Floats, folds: Folds) -> Refit:
    """Return the policy's batched refit, or a loop over its `fit` if it has none."""
    if isinstance(policy, Batched):
        return policy.prepare(features, folds)

    def loop(delta: jax.Array) -> jax.Array:
        outcomes = folds.by_row(np.asarray(delta, dtype=np.float64))
        scores = np.stack([out_of_fold(policy, features, each, folds) for each in outcomes.T], axis=1)
        return jnp.asarray(folds.arrange(scores), dtype=jnp.float32)

    return loop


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

    There are `n_resamples` draws, or fewer if the batches so far are `enough`. Direct refits are too quick to ask.
    """
    total = n_resamples + 1
    batch = batch or batch_size(len(delta), total)
    if orders_are_kept(folds, total) and all(isinstance(refit, Direct) for refit in refits):
        fused = _in_one_kernel(list(refits), padded_standard(delta), kept_orders(folds, total, batch, seed))
        return _observed_first(np.asarray(fused), total)

    statistics = [statistic_of_refit(refit, folds) for refit in refits]
    batches = []
    for outcomes in resampled(delta, folds, n_resamples, seed, "Refitting on shuffled effects", batch):
        running = [statistic(outcomes) for statistic in statistics]
        batches.append(np.array(running))
        if enough is not None and enough(_observed_first(batches, total)):
            break
    return _observed_first(batches, total)


def _observed_first(batches: Any, total: int) -> Floats:
    """Return (policies, up to `total`) from `studentised` batches (policies, 2, batch) of `resampled` effects."""
    both = np.concatenate(batches, axis=-1, dtype=np.float64)
    return np.hstack([both[:, AS_OBSERVED, :1], both[:, AS_NULL, 1:total]])


def statistic_of_refit(refit: Refit, folds: Folds) -> Callable[[jax.Array], jax.Array]:
    """Return a function from outcomes (folds, width, batch) straight to `studentised` (2, batch)."""
    if isinstance(refit, Direct) and folds.groups is None:
        return refit.statistic
    statistic = statistic_of_scores(folds)
    return lambda outcomes: statistic(refit(outcomes), outcomes)


def statistic_of_scores(folds: Folds) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """Return a function from scores and outcomes, both (folds, width, batch), to `studentised` (2, batch)."""
    mask = jnp.asarray(folds.mask)
    if folds.groups is None:
        return partial(_studentised_covariance, 0, mask, None)
    groups = jnp.asarray(folds.arrange(folds.groups).ravel(), jnp.int32)
    group_count = folds.padded(int(folds.groups.max()) + 1)
    return partial(_studentised_covariance, group_count, mask, groups)


@partial(jax.jit, static_argnums=0)
def _studentised_covariance(
    group_count: int, mask: jax.Array, groups: jax.Array | None, scores: jax.Array, delta: jax.Array
) -> jax.Array:
    """Return (2, batch) the `studentised` sum of effects times scores, both centred by fold.

    Scores are scaled within each fold, and terms are summed within each group. Means and sums are written as
    products, which XLA's CPU backend does faster.
    """

    def fold_mean(values: jax.Array) -> jax.Array:
        weights = mask / mask.sum(axis=1, keepdims=True)
        return jnp.matmul(weights.transpose(0, 2, 1), values, precision="highest")

    def total(values: jax.Array) -> jax.Array:
        return jnp.matmul(jnp.ones(len(values), values.dtype), values, precision="highest")

    centred = scores - fold_mean(scores)
    spread = jnp.sqrt(fold_mean(centred**2))
    scale = jnp.where(spread > _LEAST_SPREAD, 1 / spread, 0)
    terms = centred * (delta - fold_mean(delta)) * mask * scale
    terms = terms.reshape(-1, terms.shape[-1])
    if groups is not None:
        terms = jax.ops.segment_sum(terms, groups, num_segments=group_count)
    return studentised(total(terms), total(terms**2), total(terms**3))


@jax.jit
def _in_one_kernel(refits: Sequence[Direct], values: jax.Array, orders: jax.Array) -> Any:
    """Return statistics (batches, policies, 2, batch). A batch stays in the CPU's cache from its shuffle to its end."""

    def one_batch(number: jax.Array) -> jax.Array:
        return jnp.stack([refit.statistic(permuted(values, orders, number)) for refit in refits])

    return jax.lax.map(one_batch, jnp.arange(len(orders)))
