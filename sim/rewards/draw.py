"""Drawing tables from a reward world, with their truth beside them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import stats

from ...core.arrays import Floats, Ints
from ...core.errors import check_number
from ...core.records import TRANSIENT, Record
from ...core.rewards import RewardTable
from ..keys import as_key, key_data
from .noise import Draws, Knobs, Rewards, expected_effect, noise_sd, single
from .shapes import SHAPES, SLICES
from .tuning import NOISES, tune
from .world import RewardWorld


@dataclass(frozen=True, repr=False, eq=False)
class RewardTruth(Record):
    """What is true of the population, and `effect` (n,): each drawn example's expected effect."""

    mean: float
    sd: float
    snr: float
    heterogeneity: float
    effect: Floats = field(metadata=TRANSIENT)
    _population: Floats = field(metadata=TRANSIENT)

    def best_gain(self, budget: float) -> float:
        """The true oracle: the most any policy can gain over random by calling on that share of examples."""
        check_number("budget", budget, 0, 1)
        excess = np.sort(self._population - self._population.mean())[::-1]
        curve = np.concatenate([[0], np.cumsum(excess)]) / len(excess)
        return max(float(np.interp(budget, np.linspace(0, 1, len(curve)), curve)), 0.0)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"expected_effect": self.effect})


@dataclass(frozen=True, eq=False)
class Replicates:
    """Several tables from one world: features (r, n, d), the rest (r, n), and the shared groups (n,)."""

    features: Floats
    base: Floats
    costly: Floats
    effect: Floats
    groups: Ints | None

    @property
    def delta(self) -> Floats:
        return self.costly - self.base


def _users(world: RewardWorld, size: float) -> Ints:
    """(n,) each row's user. Sizes follow lognormal quantiles, and every user has a row."""
    count = round(world.n / size)
    weights = np.exp(world.group_spread * stats.norm.ppf((np.arange(count) + 0.5) / count))
    ends = np.round(np.cumsum(weights) / weights.sum() * (world.n - count)).astype(np.int64)
    return np.repeat(np.arange(count), 1 + np.diff(ends, prepend=0))


@partial(jax.jit, static_argnames=("shape", "noise", "sizes"))
def _draw(
    feature_keys: jax.Array,
    noise_keys: jax.Array,
    users: jax.Array | None,
    knobs: Knobs,
    *,
    shape: str,
    noise: Callable[[Draws, Knobs], Rewards],
    sizes: tuple[int, ...],
) -> Any:
    """Effect sizes are arguments, not constants, so a sweep over them compiles once."""
    n, user_count, features, useless, cells, spares = sizes

    def normals(key: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
        """(count, n) twice: correlated within users, and independent."""
        drawn = jax.random.normal(as_key(key), (count, n + user_count), jnp.float32)
        own, common = drawn[:, :n], drawn[:, n:]
        if users is None:
            return own, own
        return jnp.sqrt(knobs["common"]) * common[:, users] + jnp.sqrt(1 - knobs["common"]) * own, own

    def examples(key: jax.Array) -> tuple[jax.Array, jax.Array]:
        useful, others = jnp.split(normals(key, 1 + features + useless)[0].T, [1 + features], axis=1)
        layout, raw = SHAPES[shape](useful, cells)
        return jnp.concatenate([layout, others], axis=1), (raw - knobs["centre"]) / knobs["scale"]

    def rewards(key: jax.Array, first_feature: jax.Array, signal: jax.Array) -> Rewards:
        correlated, independent = normals(key, 1 + spares)
        effect = jnp.clip(knobs["mean"] + knobs["spread"] * signal, *knobs["limits"])
        return noise(Draws(correlated[0], independent[1:], effect, first_feature), knobs)

    layout, signal = jax.vmap(examples)(feature_keys)
    each = (jnp.broadcast_to(part, (len(noise_keys), n)) for part in (layout[:, :, 0], signal))
    return layout, signal, *jax.vmap(rewards)(noise_keys, *each)


def replicates(world: RewardWorld, numbers: Sequence[int], *, seed: int = 0, same_features: bool = False) -> Replicates:
    """Draw the replicates with these numbers. Each depends on the seed and its number, not on the batch.

    With `same_features` they all share the first one's features, and only the noise is drawn again.
    """
    tuned = tune(world)
    sd, scale, own = tuned.tuning
    users = _users(world, tuned.group_size) if tuned.group_size > 1 else None
    user_count = 0 if users is None else int(users[-1]) + 1
    limits = own.get("limits", np.array([-np.inf, np.inf]))
    knobs = own | {"mean": world.snr * sd, "spread": world.heterogeneity * noise_sd(world, sd)}
    knobs |= {"centre": tuned.people.centre, "scale": tuned.people.scale, "limits": limits}
    drawn = _draw(
        key_data(seed, "features", numbers[:1] if same_features else numbers),
        key_data(seed, "noise", numbers),
        users,
        single(knobs | {"common": world.group_correlation}),
        shape=world.shape,
        noise=NOISES[world.noise].draw,
        sizes=(world.n, user_count, world.features, world.useless, world.cells, tuned.spares),
    )
    features, signal, base, costly = (np.asarray(part, dtype=np.float64) for part in drawn)
    effect = expected_effect(world, sd, signal).clip(*limits) * scale
    return Replicates(
        np.broadcast_to(features, (len(numbers), *features.shape[1:])),
        base * scale,
        costly * scale,
        np.broadcast_to(effect, base.shape),
        users,
    )


def named_slices(features: Floats) -> pd.DataFrame:
    """The slices that the first features (n, d) define."""
    held = {name: values > cut for (name, cut), values in zip(SLICES.items(), features.T, strict=False)}
    return pd.DataFrame({name: np.array(["false", "true"], dtype=object)[values * 1] for name, values in held.items()})


def as_table(world: RewardWorld, drawn: Replicates, at: int = 0) -> RewardTable:
    features, sliced = drawn.features[at], world.slices or world.shape == "regimes"
    return RewardTable(
        delta=drawn.costly[at] - drawn.base[at],
        base=drawn.base[at],
        costly=drawn.costly[at],
        features=pd.DataFrame(features.copy(), columns=[f"x{i}" for i in range(features.shape[1])]),
        slices=named_slices(features[:, : world.features]) if sliced else pd.DataFrame(),
        groups=None if drawn.groups is None else np.array([f"u{user}" for user in drawn.groups], dtype=object),
        ids=np.arange(world.n).astype(str).astype(object),
    )


def as_truth(world: RewardWorld, effect: Floats) -> RewardTruth:
    tuned = tune(world)
    sd = tuned.tuning.sd * tuned.tuning.scale
    everyone = expected_effect(world, sd, tuned.people.signal)
    return RewardTruth(world.snr * sd, sd, world.snr, world.heterogeneity, effect.copy(), everyone)


def simulate_rewards(world: RewardWorld, seed: int = 0, number: int = 0) -> tuple[RewardTable, RewardTruth]:
    drawn = replicates(world, [number], seed=seed)
    return as_table(world, drawn), as_truth(world, drawn.effect[0])
