"""The JAX kernel that draws a batch of reward tables."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from ..keys import as_key
from .noise import Draws, Rewards, TunedValues
from .shapes import SHAPES


class KernelShape(NamedTuple):
    """What fixes the kernel's code and the shapes of its arrays. Each new one is compiled."""

    n: int
    users: int
    features: int
    useless: int
    cells: int
    shape: str
    noise: Callable[[Draws, TunedValues], Rewards]
    spares: int


class Effects(NamedTuple):
    """The sizes of a world's effects. They are arguments and not constants, so a sweep over them compiles once."""

    mean: Any
    predictable_sd: Any
    limits: Any  # (2,) the lowest and highest expected effect
    raw_signal_mean: Any
    raw_signal_sd: Any
    group_correlation: Any


def _normals(
    key: jax.Array, count: int, users: jax.Array | None, effects: Effects, layout: KernelShape
) -> tuple[jax.Array, jax.Array]:
    """Return (count, n) standard normals twice: correlated within users, and independent."""
    drawn = jax.random.normal(as_key(key), (count, layout.n + layout.users), jnp.float32)
    of_rows = drawn[:, : layout.n]
    if users is None:
        return of_rows, of_rows
    of_users = drawn[:, layout.n :]
    share = effects.group_correlation
    return jnp.sqrt(share) * of_users[:, users] + jnp.sqrt(1 - share) * of_rows, of_rows


@partial(jax.jit, static_argnames="layout")
def draw_batch(
    feature_keys: jax.Array,
    noise_keys: jax.Array,
    users: jax.Array | None,
    effects: Effects,
    noise_knobs: TunedValues,
    layout: KernelShape,
) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """Return the features (f, n, d), the standardised signal (f, n), and the base and costly rewards (r, n).

    Args:
        feature_keys: (f, 2) a key for each replicate, or one key if they all share their features.
        noise_keys: (r, 2) a key for each replicate.
        users: (n,) each row's user, or None if rows are independent.
    """

    def draw_examples(key: jax.Array) -> tuple[jax.Array, jax.Array]:
        correlated, _ = _normals(key, 1 + layout.features + layout.useless, users, effects, layout)
        for_shape, useless = jnp.split(correlated.T, [1 + layout.features], axis=1)
        useful, raw_signal = SHAPES[layout.shape](for_shape, layout.cells)
        features = jnp.concatenate([useful, useless], axis=1)
        return features, (raw_signal - effects.raw_signal_mean) / effects.raw_signal_sd

    features, signal = jax.vmap(draw_examples)(feature_keys)
    base, costly = draw_rewards(noise_keys, features[:, :, 0], signal, users, effects, noise_knobs, layout)
    return features, signal, base, costly


@partial(jax.jit, static_argnames="layout", inline=True)
def draw_rewards(
    noise_keys: jax.Array,
    first_feature: jax.Array,
    signal: jax.Array,
    users: jax.Array | None,
    effects: Effects,
    noise_knobs: TunedValues,
    layout: KernelShape,
) -> Rewards:
    """Return the base and costly rewards (r, n) of examples with this first feature and signal, each (f, n)."""

    def draw(key: jax.Array, first_feature: jax.Array, signal: jax.Array) -> Rewards:
        correlated, independent = _normals(key, 1 + layout.spares, users, effects, layout)
        effect = jnp.clip(effects.mean + effects.predictable_sd * signal, *effects.limits)
        draws = Draws(normal=correlated[0], spare=independent[1:], effect=effect, first_feature=first_feature)
        return layout.noise(draws, noise_knobs)

    shape = (len(noise_keys), layout.n)
    return jax.vmap(draw)(noise_keys, jnp.broadcast_to(first_feature, shape), jnp.broadcast_to(signal, shape))
