"""Drawing tables from a reward world, with their truth beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.errors import check_number
from ...core.records import TRANSIENT, Record
from ...core.rewards import RewardTable
from ..generator import single_precision
from ..keys import key_data
from .kernel import Examples, RewardDraw, RewardLayout, RewardModel, draw_batch, draw_rewards
from .noise import Rewards, expected_effect, noise_sd
from .parameters import RewardParameters
from .population import FeatureMatrix, one_number_a_row
from .shapes import SLICES
from .tuning import tune


def best_gain(effects: Floats, budget: float) -> float:
    """Return the gain over random calls from calling on the highest `effects` (examples,), up to that share."""
    excess_best_first = np.sort(effects - effects.mean())[::-1]
    gains = np.concatenate([[0], np.cumsum(excess_best_first)]) / len(effects)
    shares = np.linspace(0, 1, len(gains))
    return max(float(np.interp(budget, shares, gains)), 0.0)


@dataclass(frozen=True, repr=False)
class TrueGain(Record):
    """A router's `gain` over random calls, its `regret`, which is the best gain less that, and its share of `calls`."""

    gain: float
    regret: float
    calls: float


@dataclass(frozen=True, repr=False, eq=False)
class RewardTruth(Record):
    """What is true of the population, and `effect` (n,): each drawn example's expected effect."""

    mean: float
    sd: float
    snr: float
    heterogeneity: float
    effect: Floats = field(metadata=TRANSIENT)
    _population_effects: Floats = field(metadata=TRANSIENT)
    _world: Any = field(metadata=TRANSIENT)

    def best_gain(self, budget: float) -> float:
        """Return the true oracle's gain: the most that any policy gains over random by calling on that share."""
        check_number("budget", budget, 0, 1)
        return best_gain(self._population_effects, budget)

    def value(self, router: Any, budget: float | None = None) -> "TrueGain":
        """Return the true worth of a result of `audit`, its router, or anything with `decide` or `next_system`.

        It is measured on fresh examples. Calls beyond the `budget`, by default an audit's, are dropped at random.
        """
        found: TrueGain = self._world.value(router, budget)
        return found

    def to_frame(self) -> pd.DataFrame:
        """Return each example's expected effect."""
        return pd.DataFrame({"expected_effect": self.effect})


def simulate_rewards(world: RewardParameters, seed: int = 0, number: int = 0) -> tuple[RewardTable, RewardTruth]:
    """Draw the replicate with this number, and return its table and its truth."""
    drawn = replicates(world, [number], seed=seed)
    return as_table(world, drawn), as_truth(world, drawn.effect[0])


def reward_model(world: RewardParameters) -> RewardModel:
    """Return the world's solved parameters, in double precision. They leave out a user's own functions."""
    tuned = tune(world)
    tuning = tuned.tuning
    population = tuned.population
    layout = RewardLayout(
        n=world.n,
        group_size=tuned.group_size,
        features=world.feature_count,
        useless=world.useless,
        cells=world.cells,
        shape="none" if callable(world.shape) else world.shape,
        noise=tuned.noise.draw,
        slate=tuned.slate,
        spares=tuned.spares,
    )
    all_rows = Examples(population.features, population.signal, population.first_feature)
    return RewardModel(
        layout=layout,
        users=_users(world, layout.users) if layout.users else None,
        real=all_rows if isinstance(world.features, FeatureMatrix) else None,
        snr=world.snr,
        heterogeneity=world.heterogeneity,
        sd=tuning.sd,
        mean=world.snr * tuning.sd,
        predictable_sd=world.heterogeneity * noise_sd(world, tuning.sd),
        limits=tuning.effect_limits,
        scale=tuning.scale,
        raw_signal_mean=population.raw_mean,
        raw_signal_sd=population.raw_sd,
        group_correlation=world.group_correlation,
        tuned_values=tuning.tuned_values,
    )


def replicates(
    world: RewardParameters, numbers: Sequence[int], *, seed: int = 0, same_features: bool = False
) -> RewardDraw[Floats]:
    """Draw the replicates with these numbers. Each depends on the seed and its number, not on the batch.

    They are in double precision, along a first axis, and share their groups and the population's truth. With
    `same_features` they all have the first one's features, and only the noise is drawn again.
    """
    model = reward_model(world)
    in_single = single_precision(replace(model, real=None))
    feature_keys = key_data(seed, "features", numbers[:1] if same_features else numbers)
    noise_keys = key_data(seed, "noise", numbers)
    features, signal, base, costly = _in_double(draw_batch(feature_keys, noise_keys, in_single))
    examples = Examples(features, signal, features[..., 0])
    if callable(world.shape) or model.real is not None:
        examples = _own_examples(world, model, features, feature_keys)
        base, costly = _in_double(draw_rewards(noise_keys, *single_precision(examples[1:]), in_single))
    if (own_noise_sd := tune(world).own_noise_sd) is not None:
        costly = costly + _own_noise(world, examples.features, noise_keys) * noise_sd(world, 1) / own_noise_sd
    drawn = model.as_draw(examples, Rewards.of(base, costly))
    return drawn._replace(
        delta=drawn.costly - drawn.base,  # exactly, as in a table
        features=np.broadcast_to(drawn.features, (len(numbers), *drawn.features.shape[1:])),
        effect=np.broadcast_to(drawn.effect, base.shape),
    )


def _in_double(arrays: Sequence[Any]) -> list[Floats]:
    return [np.asarray(each, dtype=np.float64) for each in arrays]


def _own_examples(world: RewardParameters, model: RewardModel, normals: Floats, keys: NDArray[np.uint32]) -> Examples:
    """Return a set of examples for each key, under a user's matrix or shape. `normals` (f, n, d) are the features."""
    if model.real is not None:
        drawn = (model.real_examples(each, np.random.default_rng(key)) for each, key in zip(normals, keys, strict=True))
        return Examples(*map(np.array, zip(*drawn, strict=True)))
    useful = normals[..., : world.feature_count]
    raw = np.array([one_number_a_row("shape", world.shape(each), world.n) for each in useful])
    return Examples(normals, (raw - model.raw_signal_mean) / model.raw_signal_sd, normals[..., 0])


def _own_noise(world: RewardParameters, features: Floats, keys: NDArray[np.uint32]) -> Floats:
    """Return (r, n) what a user's noise gives for each key, on the features (f, n, d) that carry the signal."""
    useful = np.broadcast_to(features[..., : world.feature_count], (len(keys), world.n, world.feature_count))
    drawn = (world.noise(np.random.default_rng(key), each) for key, each in zip(keys, useful, strict=True))
    return np.array([one_number_a_row("noise", values, world.n) for values in drawn])


def _users(world: RewardParameters, count: int) -> Ints:
    """Return (n,) each row's user. Every user has one row, and the other rows are shared by lognormal quantiles."""
    weights = np.exp(world.group_spread * special.ndtri((np.arange(count) + 0.5) / count))
    further_rows_so_far = np.round(np.cumsum(weights) / weights.sum() * (world.n - count)).astype(np.int64)
    sizes = 1 + np.diff(further_rows_so_far, prepend=0)
    return np.repeat(np.arange(count), sizes)


def named_slices(features: Floats) -> pd.DataFrame:
    """Return the slices that the first features (n, d) define, as columns of "true" and "false"."""
    inside = np.array("true", dtype=object)  # as objects, so that every cell shares one string
    outside = np.array("false", dtype=object)
    columns = {}
    for (name, threshold), values in zip(SLICES.items(), features.T, strict=False):
        columns[name] = np.where(values > threshold, inside, outside)
    return pd.DataFrame(columns)


def as_table(world: RewardParameters, drawn: RewardDraw[Floats], at: int = 0) -> RewardTable:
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
        _world=world,
    )
