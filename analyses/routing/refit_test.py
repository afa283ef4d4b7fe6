"""The refit test: shuffle the effects against the features, refit everything, and compare."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from ..inference.folds import Folds
from ..policies.base import Batched, Direct, Policy, Refit

#: Cells of one (rows, batch) array. It bounds memory, and keeps small problems in the CPU's cache.
_BATCH_CELLS = 1 << 18
_LEAST_BATCH = 100
#: Permutations are kept for the next table if they have at most this many cells.
_KEPT_CELLS = 1 << 22
#: Statistics this close are ties, which count against the observed one. It is single precision's rounding.
_TIE = 1e-5


def prepare(policy: Policy, features: Floats, folds: Folds) -> Refit:
    """The policy's batched refit, or a loop over its `fit` if it has none."""
    if isinstance(policy, Batched):
        return policy.prepare(features, folds)

    def loop(delta: jax.Array) -> jax.Array:
        outcomes = np.asarray(delta, dtype=np.float64).reshape(-1, delta.shape[-1])[folds.slots]
        scores = np.stack([out_of_fold(policy, features, each, folds) for each in outcomes.T], axis=1)
        return jnp.asarray(folds.arrange(scores), dtype=jnp.float32)

    return loop


def out_of_fold(policy: Policy, features: Floats, delta: Floats, folds: Folds) -> Floats:
    """(n,) each row's score from a fit on the other folds."""
    scores = np.empty(len(delta))
    for fold in range(folds.count):
        held = folds.labels == fold
        scores[held] = policy.fit(features[~held], delta[~held]).score(features[held])
    return scores


def batch_size(n: int, total: int) -> int:
    """Equal batches that cover `total` sets of `n` outcomes."""
    return -(-total // -(-total // max(_BATCH_CELLS // n, _LEAST_BATCH)))


def break_link(centred: Floats, groups: Ints | None, rng: np.random.Generator) -> Floats:
    """Make each row of `centred` (draws, n) a null draw, in place.

    Independent rows are permuted, which is exact when the effect is independent of the features. Groups get
    one random sign each, because permuting rows would break them up. NumPy draws them: on a CPU, one
    permutation costs JAX more than the refit does.
    """
    if groups is None:
        rng.permuted(centred, axis=1, out=centred)
    else:
        centred *= np.where(rng.random((len(centred), groups.max() + 1)) < 0.5, -1, 1)[:, groups]
    return centred


def _standard(delta: Floats) -> Any:
    return ((delta - delta.mean()) / delta.std()).astype(np.float32)


def _orders_are_kept(folds: Folds, total: int) -> bool:
    return folds.groups is None and len(folds.labels) * total <= _KEPT_CELLS


def resampled(
    delta: Floats, folds: Folds, n_resamples: int, seed: int, label: str, batch: int | None = None
) -> Iterator[jax.Array]:
    """Batches (folds, width, batch) of standardised effects: the observed ones first, then null draws.

    The last batch is padded with further draws.
    """
    standard = _standard(delta)
    total, batch = n_resamples + 1, batch or batch_size(len(delta), n_resamples + 1)
    rows, mask, starts = folds.rows.astype(np.int32), folds.mask, range(0, total, batch)
    if _orders_are_kept(folds, total):
        orders = kept_orders(folds, total, batch, seed)
        yield from (_gather(np.pad(standard, (0, 1)), orders, at) for at in track(range(len(starts)), label))
        return
    rng = stream(seed, "null draws")
    for start in track(starts, label):
        yield _arrange(_null_batch(standard, batch, folds.groups, rng, observed=start == 0), rows, mask)


def _null_batch(values: Any, batch: int, groups: Ints | None, rng: np.random.Generator, *, observed: bool) -> Any:
    """(batch, n), where the first row stays as it is if `observed`."""
    tiled = np.tile(values, (batch, 1))
    break_link(tiled[int(observed) :], groups, rng)
    return tiled


def kept_orders(folds: Folds, total: int, batch: int, seed: int) -> jax.Array:
    """Permutations (batches, folds, width, batch) of the row numbers, with n on padding. The first moves nothing.

    Drawing one costs more than a ridge refit, so tables with the same folds and seed share them.
    """
    return _orders(folds.rows.tobytes(), folds.count, -(-total // batch), batch, seed)


@lru_cache(maxsize=2)
def _orders(layout: bytes, folds: int, batches: int, batch: int, seed: int) -> jax.Array:
    rows, rng = np.frombuffer(layout, np.int64).reshape(folds, -1), stream(seed, "null draws")
    orders, n = np.empty((batches, *rows.shape, batch), np.int32), int(rows.max()) + 1
    for at in range(batches):
        orders[at] = _null_batch(np.arange(n), batch, None, rng, observed=at == 0).T[rows]
    orders[:, rows < 0] = n
    return jnp.asarray(orders)


@jax.jit
def _gather(values: jax.Array, orders: jax.Array, at: jax.Array | int) -> jax.Array:
    """`values` (n + 1,) end in the zero that padding gets."""
    return values.at[orders[at]].get(mode="promise_in_bounds", wrap_negative_indices=False)


@jax.jit
def _directly(refits: Sequence[Direct], values: jax.Array, orders: jax.Array) -> Any:
    """(batches, policies, batch). In one kernel, a batch stays in the CPU's cache from its shuffle to its statistic."""

    def one_batch(at: jax.Array) -> jax.Array:
        return jnp.stack([refit.statistic(_gather(values, orders, at)) for refit in refits])

    return jax.lax.map(one_batch, jnp.arange(len(orders)))


@jax.jit
def _arrange(values: jax.Array, rows: jax.Array, mask: jax.Array) -> jax.Array:
    return values.T[rows] * mask


def statistic_for(folds: Folds) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """The studentised covariance (batch,) of effects with scores standardised inside each fold."""
    mask = jnp.asarray(folds.mask)
    if folds.groups is None:
        return partial(_statistic, 0, mask, None)
    groups = jnp.asarray(folds.arrange(folds.groups).ravel(), jnp.int32)
    return partial(_statistic, folds.padded(int(folds.groups.max()) + 1), mask, groups)


@partial(jax.jit, static_argnums=0)
def _statistic(
    group_count: int, mask: jax.Array, groups: jax.Array | None, scores: jax.Array, delta: jax.Array
) -> jax.Array:
    def fold_mean(values: jax.Array) -> jax.Array:  # as a product, which XLA's CPU backend does faster
        weights = mask / mask.sum(axis=1, keepdims=True)
        return jnp.matmul(weights.transpose(0, 2, 1), values, precision="highest")

    centred = scores - fold_mean(scores)
    spread = jnp.sqrt(fold_mean(centred**2))
    terms = centred * (delta - fold_mean(delta)) * mask * jnp.where(spread > 1e-6, 1 / spread, 0)
    terms = terms.reshape(-1, terms.shape[-1])
    if groups is not None:
        terms = jax.ops.segment_sum(terms, groups, num_segments=group_count)
    total = partial(jnp.matmul, jnp.ones(len(terms), terms.dtype), precision="highest")
    return total(terms) / jnp.sqrt(jnp.maximum(total(terms**2), 1e-6))


def tester(refit: Refit, folds: Folds) -> Callable[[jax.Array], jax.Array]:
    """From a batch of outcomes straight to its statistics (batch,), for when the scores are not wanted."""
    if isinstance(refit, Direct) and folds.groups is None:
        return refit.statistic
    statistic = statistic_for(folds)
    return lambda outcomes: statistic(refit(outcomes), outcomes)


def refit_statistics(
    refits: Sequence[Refit], delta: Floats, folds: Folds, n_resamples: int, seed: int, batch: int | None = None
) -> Floats:
    """(policies, 1 + n_resamples): the observed statistic, then its value on each shared null draw."""
    total, batch = n_resamples + 1, batch or batch_size(len(delta), n_resamples + 1)
    if _orders_are_kept(folds, total) and all(isinstance(refit, Direct) for refit in refits):
        found = _directly(list(refits), np.pad(_standard(delta), (0, 1)), kept_orders(folds, total, batch, seed))
        return np.hstack(list(np.asarray(found, dtype=np.float64)))[:, :total]
    tests = [tester(refit, folds) for refit in refits]
    done: list[list[jax.Array]] = []
    for outcomes in resampled(delta, folds, n_resamples, seed, "Refitting on shuffled effects", batch):
        if done:  # the next draws overlap one batch of refits, and no more
            done[-1][-1].block_until_ready()
        done.append([test(outcomes) for test in tests])
    return np.concatenate(jax.device_get(done), axis=1).astype(np.float64)[:, :total]


def p_values(statistics: Floats) -> Floats:
    """(policies,) one-sided p-values, each (1 + count) / (1 + draws)."""
    return np.asarray(np.mean(statistics >= statistics[:, :1] - _TIE, axis=1))


def standardised(statistics: Floats, reference: Floats) -> Floats:
    """Both are (policies, draws). Learners' null distributions are wider than fixed rules', and this evens them."""
    spread = reference.std(axis=1, keepdims=True)
    varies = spread > _TIE
    return np.where(varies, (statistics - reference.mean(axis=1, keepdims=True)) / np.where(varies, spread, 1), -np.inf)


def family_p_values(statistics: Floats) -> Floats:
    """(policies,) p-values against the largest statistic of each draw. The smallest is the family-wise one.

    The observed value takes part in standardising, which keeps the test exact.
    """
    standard = standardised(statistics, statistics)
    return np.asarray(np.mean(standard.max(axis=0) >= standard[:, :1] - _TIE, axis=1))
