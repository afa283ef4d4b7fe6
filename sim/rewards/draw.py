"""Drawing tables from a reward world, with their truth beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from ...core.arrays import Floats, Ints
from ...core.errors import check_number
from ...core.records import TRANSIENT, Record
from ...core.rewards import RewardTable
from ..keys import key_data
from .kernel import Effects, Layout, draw_batch
from .noise import expected_effect, noise_sd, single_precision
from .shapes import SLICES
from .tuning import NOISES, TunedWorld, tune
from .world import RewardWorld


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
        effects = self._population_effects
        excess_best_first = np.sort(effects - effects.mean())[::-1]
        gains = np.concatenate([[0], np.cumsum(excess_best_first)]) / len(effects)
        shares = np.linspace(0, 1, len(gains))
        return max(float(np.interp(budget, shares, gains)), 0.0)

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


def simulate_rewards(world: RewardWorld, seed: int = 0, number: int = 0) -> tuple[RewardTable, RewardTruth]:
    """Draw the replicate with this number, and return its table and its truth."""
    drawn = replicates(world, [number], seed=seed)
    return as_table(world, drawn), as_truth(world, drawn.effect[0])


def replicates(world: RewardWorld, numbers: Sequence[int], *, seed: int = 0, same_features: bool = False) -> Replicates:
    """Draw the replicates with these numbers. Each depends on the seed and its number, not on the batch.

    With `same_features` they all share the first one's features, and only the noise is drawn again.
    """
    tuned = tune(world)
    tuning = tuned.tuning
    users = _users(world, tuned.group_size) if tuned.group_size > 1 else None
    layout = Layout(
        n=world.n,
        users=0 if users is None else int(users[-1]) + 1,
        features=world.features,
        useless=world.useless,
        cells=world.cells,
        shape=world.shape,
        noise=NOISES[world.noise].draw,
        spares=tuned.spares,
    )
    feature_keys = key_data(seed, "features", numbers[:1] if same_features else numbers)
    noise_keys = key_data(seed, "noise", numbers)
    drawn = draw_batch(feature_keys, noise_keys, users, _effects(world, tuned), single_precision(tuning.knobs), layout)
    features, signal, base, costly = (np.asarray(part, dtype=np.float64) for part in drawn)
    effect = expected_effect(world, tuning.sd, signal).clip(*tuning.effect_limits) * tuning.scale
    return Replicates(
        features=np.broadcast_to(features, (len(numbers), *features.shape[1:])),
        base=base * tuning.scale,
        costly=costly * tuning.scale,
        effect=np.broadcast_to(effect, base.shape),
        groups=users,
    )


def _users(world: RewardWorld, group_size: float) -> Ints:
    """Return (n,) each row's user. Every user has one row, and the other rows are shared by lognormal quantiles."""
    count = round(world.n / group_size)
    weights = np.exp(world.group_spread * stats.norm.ppf((np.arange(count) + 0.5) / count))
    further_rows_so_far = np.round(np.cumsum(weights) / weights.sum() * (world.n - count)).astype(np.int64)
    sizes = 1 + np.diff(further_rows_so_far, prepend=0)
    return np.repeat(np.arange(count), sizes)


def _effects(world: RewardWorld, tuned: TunedWorld) -> Effects:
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


def as_table(world: RewardWorld, drawn: Replicates, at: int = 0) -> RewardTable:
    """Return the replicate at this place in the batch as the table that an audit reads."""
    features = drawn.features[at]
    has_slices = world.slices or world.shape == "regimes"
    return RewardTable(
        delta=drawn.costly[at] - drawn.base[at],
        base=drawn.base[at],
        costly=drawn.costly[at],
        features=pd.DataFrame(features.copy(), columns=[f"x{i}" for i in range(features.shape[1])]),
        slices=named_slices(features[:, : world.features]) if has_slices else pd.DataFrame(),
        groups=None if drawn.groups is None else np.array([f"u{user}" for user in drawn.groups], dtype=object),
        ids=np.arange(world.n).astype(str).astype(object),
    )


def as_truth(world: RewardWorld, effect: Floats) -> RewardTruth:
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
