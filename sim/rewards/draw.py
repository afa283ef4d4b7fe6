"""Drawing tables from a reward world, with their truth beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from ...core.arrays import Floats, Ints
from ...core.errors import check_number
from ...core.records import TRANSIENT, Record
from ...core.rewards import RewardTable
from ..keys import key_data
from .kernel import Effects, KernelShape, draw_batch, draw_rewards
from .noise import expected_effect, noise_sd, single_precision
from .parameters import RewardParameters
from .population import FeatureMatrix, Population, one_number_a_row
from .shapes import SLICES
from .tuning import TunedWorld, tune


def best_gain(effects: Floats, budget: float) -> float:
    """Return the gain over random calls from calling on the highest `effects` (examples,), up to that share."""
    excess_best_first = np.sort(effects - effects.mean())[::-1]
    gains = np.concatenate([[0], np.cumsum(excess_best_first)]) / len(effects)
    shares = np.linspace(0, 1, len(gains))
    return max(float(np.interp(budget, shares, gains)), 0.0)


@dataclass(frozen=True, repr=False, eq=False)
class RewardTruth(Record):
    """What is true of the population, and `effect` (n,): each drawn example's expected effect."""

    mean: float
    sd: float
    snr: float
    heterogeneity: float
    effect: Floats = field(metadata=TRANSIENT)
    _population_effects: Floats = field(metadata=TRANSIENT)

    def best_gain(self, budget: float) -> float:
        """Return the true oracle's gain: the most that any policy gains over random by calling on that share."""
        check_number("budget", budget, 0, 1)
        return best_gain(self._population_effects, budget)

    def to_frame(self) -> pd.DataFrame:
        """Return each example's expected effect."""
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
        """The observed effects (r, n)."""
        return self.costly - self.base


def simulate_rewards(world: RewardParameters, seed: int = 0, number: int = 0) -> tuple[RewardTable, RewardTruth]:
    """Draw the replicate with this number, and return its table and its truth."""
    drawn = replicates(world, [number], seed=seed)
    return as_table(world, drawn), as_truth(world, drawn.effect[0])


def replicates(
    world: RewardParameters, numbers: Sequence[int], *, seed: int = 0, same_features: bool = False
) -> Replicates:
    """Draw the replicates with these numbers. Each depends on the seed and its number, not on the batch.

    With `same_features` they all share the first one's features, and only the noise is drawn again.
    """
    tuned = tune(world)
    tuning = tuned.tuning
    users = _users(world, tuned.group_size) if tuned.group_size > 1 else None
    layout = KernelShape(
        n=world.n,
        users=0 if users is None else int(users[-1]) + 1,
        features=world.feature_count,
        useless=world.useless,
        cells=world.cells,
        shape="none" if callable(world.shape) else world.shape,
        noise=tuned.noise.draw,
        spares=tuned.spares,
    )
    feature_keys = key_data(seed, "features", numbers[:1] if same_features else numbers)
    noise_keys = key_data(seed, "noise", numbers)
    arguments = (users, _effects(world, tuned), single_precision(tuning.tuned_values), layout)
    features, signal, base, costly = _in_double(draw_batch(feature_keys, noise_keys, *arguments))
    if callable(world.shape) or isinstance(world.features, FeatureMatrix):
        features, first_feature, signal = _own_examples(world, tuned.population, features, feature_keys)
        in_single = (first_feature.astype(np.float32), signal.astype(np.float32))
        base, costly = _in_double(draw_rewards(noise_keys, *in_single, *arguments))
    if tuned.own_noise_sd is not None:
        costly = costly + _own_noise(world, features, noise_keys) * noise_sd(world, 1) / tuned.own_noise_sd
    effect = expected_effect(world, tuning.sd, signal).clip(*tuning.effect_limits) * tuning.scale
    return Replicates(
        features=np.broadcast_to(features, (len(numbers), *features.shape[1:])),
        base=base * tuning.scale,
        costly=costly * tuning.scale,
        effect=np.broadcast_to(effect, base.shape),
        groups=users,
    )


def _in_double(arrays: Sequence[Any]) -> list[Floats]:
    return [np.asarray(each, dtype=np.float64) for each in arrays]


def _own_examples(
    world: RewardParameters, population: Population, normals: Floats, keys: NDArray[np.uint32]
) -> tuple[Floats, Floats, Floats]:
    """Return the features (f, n, d), and the first feature and the signal (f, n), under a user's matrix or shape."""
    useful, useless = np.split(normals, [world.feature_count], axis=2)
    if isinstance(world.features, FeatureMatrix):
        rows = np.array([np.random.default_rng(key).integers(len(population.signal), size=world.n) for key in keys])
        features = np.concatenate([population.features[rows], useless], axis=2)
        return features, population.first_feature[rows], population.signal[rows]
    raw = np.array([one_number_a_row("shape", world.shape(each), world.n) for each in useful])
    return normals, normals[..., 0], (raw - population.raw_mean) / population.raw_sd


def _own_noise(world: RewardParameters, features: Floats, keys: NDArray[np.uint32]) -> Floats:
    """Return (r, n) what a user's noise gives for each key, on the features (f, n, d) that carry the signal."""
    useful = np.broadcast_to(features[..., : world.feature_count], (len(keys), world.n, world.feature_count))
    drawn = (world.noise(np.random.default_rng(key), each) for key, each in zip(keys, useful, strict=True))
    return np.array([one_number_a_row("noise", values, world.n) for values in drawn])


def _users(world: RewardParameters, group_size: float) -> Ints:
    """Return (n,) each row's user. Every user has one row, and the other rows are shared by lognormal quantiles."""
    count = round(world.n / group_size)
    weights = np.exp(world.group_spread * stats.norm.ppf((np.arange(count) + 0.5) / count))
    further_rows_so_far = np.round(np.cumsum(weights) / weights.sum() * (world.n - count)).astype(np.int64)
    sizes = 1 + np.diff(further_rows_so_far, prepend=0)
    return np.repeat(np.arange(count), sizes)


def _effects(world: RewardParameters, tuned: TunedWorld) -> Effects:
    """Return the sizes of the world's effects in the draw's units, in single precision."""
    sd = tuned.tuning.sd
    effects = Effects(
        mean=world.snr * sd,
        predictable_sd=world.heterogeneity * noise_sd(world, sd),
        limits=tuned.tuning.effect_limits,
        raw_signal_mean=tuned.population.raw_mean,
        raw_signal_sd=tuned.population.raw_sd,
        group_correlation=world.group_correlation,
    )
    return Effects(**single_precision(effects._asdict()))


def named_slices(features: Floats) -> pd.DataFrame:
    """Return the slices that the first features (n, d) define, as columns of "true" and "false"."""
    inside = np.array("true", dtype=object)  # as objects, so that every cell shares one string
    outside = np.array("false", dtype=object)
    columns = {}
    for (name, threshold), values in zip(SLICES.items(), features.T, strict=False):
        columns[name] = np.where(values > threshold, inside, outside)
    return pd.DataFrame(columns)


def as_table(world: RewardParameters, drawn: Replicates, at: int = 0) -> RewardTable:
    """Return the replicate at this place in the batch as the table that an audit reads."""
    features = drawn.features[at]
    has_slices = world.slices or world.shape == "regimes"
    return RewardTable(
        delta=drawn.costly[at] - drawn.base[at],
        base=drawn.base[at],
        costly=drawn.costly[at],
        features=pd.DataFrame(features.copy(), columns=world.feature_names),
        slices=named_slices(features[:, : world.feature_count]) if has_slices else pd.DataFrame(),
        groups=None if drawn.groups is None else np.array([f"u{user}" for user in drawn.groups], dtype=object),
        ids=np.arange(world.n).astype(str).astype(object),
    )


def as_truth(world: RewardParameters, effect: Floats) -> RewardTruth:
    """Return the truth of a table whose examples have the expected effects `effect` (n,)."""
    tuned = tune(world)
    sd = tuned.tuning.sd * tuned.tuning.scale
    return RewardTruth(
        mean=world.snr * sd,
        sd=sd,
        snr=world.snr,
        heterogeneity=world.heterogeneity,
        effect=effect.copy(),
        _population_effects=expected_effect(world, sd, tuned.population.signal),
    )
