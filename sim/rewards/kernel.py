"""The model of a reward world, and the JAX kernels that draw a batch of its tables from a seed's keys."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from ..generator import Array, Generator
from ..keys import as_key
from .noise import Draws, Rewards, TunedValues
from .shapes import SHAPES

Values = TypeVar("Values")


class RewardDraw(NamedTuple, Generic[Values]):
    """A table of rewards, and its truth.

    Attributes:
        delta, base, costly: (n,) the observed effect of the call, and the rewards without it and with it.
        features: (n, d).
        groups: (n,) each row's group, or None if rows are independent.
        effect: (n,) each row's true expected effect.
        mean, sd, snr, heterogeneity: the population's.
    """

    delta: Values
    base: Values
    costly: Values
    features: Values
    groups: Array | None
    effect: Values
    mean: Array
    sd: Array
    snr: Array
    heterogeneity: Array


class RewardLayout(NamedTuple):
    """What fixes the model's code and the shapes of its arrays. Each new one is compiled."""

    n: int
    group_size: float
    features: int
    useless: int
    cells: int
    shape: str
    noise: Callable[[Draws, TunedValues], Rewards]
    slate: float | None
    spares: int

    @property
    def users(self) -> int:
        """How many users the rows belong to, or 0 if they are independent."""
        return round(self.n / self.group_size) if self.group_size > 1 else 0

    @property
    def example_normals(self) -> tuple[int, int]:
        """The shape of the standard normals behind the features."""
        return 1 + self.features + self.useless, self.n + self.users

    @property
    def noise_normals(self) -> tuple[int, int]:
        """The shape of those behind the noise."""
        return 1 + self.spares, self.n + self.users


class Examples(NamedTuple):
    """Features (n, d), and the standardised signal and the feature that a noise's size may follow, each (n,)."""

    features: Array
    signal: Array
    first_feature: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class RewardModel:
    """A reward world's solved parameters. They are arguments and not constants, so a sweep over them compiles once.

    Attributes:
        users: (n,) each row's user, or None if rows are independent.
        real: the rows of a user's matrix of features, if examples are drawn from one.
        sd, mean, predictable_sd: of the effect, in the draw's units, which `scale` turns into the reward's.
        limits: the lowest and highest expected effect.
    """

    layout: RewardLayout = field(metadata={"static": True})
    users: Array | None
    real: Examples | None
    snr: Array
    heterogeneity: Array
    sd: Array
    mean: Array
    predictable_sd: Array
    limits: tuple[Array, Array]
    scale: Array
    raw_signal_mean: Array
    raw_signal_sd: Array
    group_correlation: Array
    tuned_values: TunedValues

    def draw(self, rng: Generator) -> RewardDraw[Array]:
        """Return one table."""
        examples = self.examples(rng.standard_normal(self.layout.example_normals))
        if self.real is not None:
            examples = self.real_examples(examples.features, rng)
        noise_normals = rng.standard_normal(self.layout.noise_normals)
        return self.as_draw(examples, self.rewards(noise_normals, examples.signal, examples.first_feature))

    def examples(self, normals: jax.Array) -> Examples:
        """Return the examples that the shape lays out from these standard normals."""
        for_shape, useless = jnp.split(self._within_users(normals).T, [1 + self.layout.features], axis=1)
        useful, raw_signal = SHAPES[self.layout.shape](for_shape, self.layout.cells)
        features = jnp.concatenate([useful, useless], axis=1)
        return Examples(features, (raw_signal - self.raw_signal_mean) / self.raw_signal_sd, features[:, 0])

    def real_examples(self, features: Array, rng: Generator) -> Examples:
        """Return random rows of the real matrix, with the useless columns of `features` (n, d) beside them."""
        assert self.real is not None
        rows = rng.integers(len(self.real.signal), size=self.layout.n)
        both = [self.real.features[rows], features[:, self.layout.features :]]
        return Examples(
            features.__array_namespace__().concat(both, axis=1), self.real.signal[rows], self.real.first_feature[rows]
        )

    def rewards(self, normals: jax.Array, signal: jax.Array, first_feature: jax.Array) -> Rewards:
        """Return the rewards that these standard normals give, in the draw's units."""
        draws = Draws(
            normal=self._within_users(normals)[0],
            spare=normals[1:, : self.layout.n],
            effect=self._effect(signal),
            first_feature=first_feature,
        )
        return self.layout.noise(draws, self.tuned_values)

    def as_draw(self, examples: Examples, rewards: Rewards) -> RewardDraw[Array]:
        """Return the rewards in their own units, with the truth."""
        sd = self.sd * self.scale
        return RewardDraw(
            delta=rewards.delta * self.scale,
            base=rewards.base * self.scale,
            costly=rewards.costly * self.scale,
            features=examples.features,
            groups=self.users,
            effect=self._effect(examples.signal) * self.scale,
            mean=self.snr * sd,
            sd=sd,
            snr=self.snr,
            heterogeneity=self.heterogeneity,
        )

    def _effect(self, signal: Array) -> Array:
        return (self.mean + self.predictable_sd * signal).clip(*self.limits)

    def _within_users(self, normals: jax.Array) -> jax.Array:
        """Return (k, n) standard normals that are correlated within users, from independent ones (k, n + users)."""
        of_rows, of_users = normals[:, : self.layout.n], normals[:, self.layout.n :]
        if self.users is None:
            return of_rows
        share = self.group_correlation
        return jnp.sqrt(share) * of_users[:, self.users] + jnp.sqrt(1 - share) * of_rows


@jax.jit
def draw_batch(
    feature_keys: jax.Array, noise_keys: jax.Array, model: RewardModel
) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """Return the features (f, n, d), the standardised signal (f, n), and the base and costly rewards (r, n).

    Args:
        feature_keys: (f, 2) a key for each replicate, or one key if they all share their features.
        noise_keys: (r, 2) a key for each replicate.
    """

    def draw(key: jax.Array) -> Examples:
        return model.examples(jax.random.normal(as_key(key), model.layout.example_normals, jnp.float32))

    features, signal, first_feature = jax.vmap(draw)(feature_keys)
    base, costly = draw_rewards(noise_keys, signal, first_feature, model)
    return features, signal, base, costly


@jax.jit(inline=True)
def draw_rewards(
    noise_keys: jax.Array, signal: jax.Array, first_feature: jax.Array, model: RewardModel
) -> tuple[jax.Array, jax.Array]:
    """Return the base and costly rewards (r, n) of examples with this signal and first feature, each (f, n)."""

    def draw(key: jax.Array, signal: jax.Array, first_feature: jax.Array) -> Rewards:
        normals = jax.random.normal(as_key(key), model.layout.noise_normals, jnp.float32)
        return model.rewards(normals, signal, first_feature)

    shape = (len(noise_keys), model.layout.n)
    rewards = jax.vmap(draw)(noise_keys, jnp.broadcast_to(signal, shape), jnp.broadcast_to(first_feature, shape))
    return rewards.base, rewards.costly
