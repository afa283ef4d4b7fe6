"""The power of the mean test, by simulation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...analyses.inference.intervals import mean_interval
from ...analyses.inference.monte_carlo import Simulated
from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.progress import track
from ...core.seeds import stream
from ...sim.rewards.draw import as_truth, replicates
from ..worlds.protocol import WorldOfRewards
from ..worlds.rewards import RewardWorld
from .mean_setup import MeanPilot, MeanSetup
from .result import Curve
from .search import SearchResult
from .settings import MeanPlanSettings

_POOL_ROWS = 2**19
#: A world's pool is drawn as tables of this size.
_TABLE_ROWS = 2**12
_BLOCK_SIZES = (64, 16, 4, 1)
#: A block size is used only in studies of more than this many such blocks.
_LEAST_BLOCKS = 8
_BLOCKS_AT_ONCE = 2**16
_MOST_ROWS = 2_000_000
_MOST_GROUPED_ROWS = 200_000
#: Groups and whole worlds are simulated row by row, so they get this many times fewer trials.
_GROUPED_SLOWDOWN = 10
_GROUPED_ROWS_AT_ONCE = 1_000_000
#: The curve's sizes, as multiples of the planned one.
_CURVE_SIZES = (0.25, 0.5, 1, 1.5, 2)

#: One study's effects (n,) and their groups (n,).
MeanStudy = tuple[Floats, Ints | None]


@dataclass(frozen=True, eq=False)
class EffectPool:
    """Independent effects with a known mean, that studies of any size are drawn from.

    The t test reads only a sum and a sum of squares. So the pool is summed in blocks once, and a study draws whole
    blocks: a small share of the random numbers, with the noise's own skew and tails.
    """

    noise: Floats
    mean: float

    @cached_property
    def _blocks(self) -> dict[int, NDArray[np.complex128]]:
        """By block size, each block as sum + i * sum of squares, so that one look-up fetches both."""
        centred = self.noise - self.noise.mean()
        squares = centred**2
        blocks = {}
        for size in _BLOCK_SIZES:
            sums = centred.reshape(size, -1).sum(axis=0)
            variance = sums.var()
            if variance > 0:
                sums *= np.sqrt(size * squares.mean() / variance)  # what independent rows give, without the luck
            blocks[size] = sums + 1j * squares.reshape(size, -1).sum(axis=0)
        return blocks

    def power(self, n: int, alpha: float, trials: int, seed: int) -> Simulated:
        """Return how often the t test rejects a mean of zero in `trials` studies of `n` rows."""
        rng = stream(seed, f"mean test at {n}")
        block_counts = _split_into_blocks(n)
        critical = -special.stdtrit(n - 1, alpha / 2)
        batch = max(_BLOCKS_AT_ONCE // sum(block_counts.values()), 1)
        hits = 0
        for start in range(0, trials, batch):
            totals = np.zeros(min(batch, trials - start), dtype=np.complex128)
            for size, count in block_counts.items():
                blocks = self._blocks[size]
                drawn = rng.integers(len(blocks), size=(count, len(totals)), dtype=np.int32)
                totals += blocks.take(drawn).sum(axis=0)
            mean_noise = totals.real / n
            variance = np.maximum(totals.imag - n * mean_noise**2, 0) / (n - 1)
            hits += int(np.sum(np.abs(self.mean + mean_noise) > critical * np.sqrt(variance / n) + 1e-9))
        return Simulated.count(hits, trials)


def _split_into_blocks(n: int) -> dict[int, int]:
    """Return how many blocks of each size make up `n` rows."""
    counts = {}
    left = n
    for size in _BLOCK_SIZES:
        if size == 1 or n > _LEAST_BLOCKS * size:
            counts[size], left = divmod(left, size)
    return counts


def world_pool(world: RewardWorld, seed: int) -> EffectPool:
    """Return a pool of the world's effects, in units of their sd."""
    drawn = replicates(replace(world, n=_TABLE_ROWS), range(_POOL_ROWS // _TABLE_ROWS), seed=seed)
    truth = as_truth(world, drawn.effect[0])
    return EffectPool(noise=drawn.delta.ravel() / truth.sd, mean=truth.snr)


class StudyNoise(Protocol):
    """Where simulated studies get their noise."""

    @property
    def name(self) -> str:
        """What a plan calls it."""

    @property
    def least_rows(self) -> int:
        """The smallest study that can be drawn."""

    def studies(self, snr: float, n: int, numbers: range, rng: np.random.Generator) -> list[MeanStudy]:
        """Return a study of `n` rows, with any groups, for each of `numbers`."""


@runtime_checkable
class PoolableNoise(Protocol):
    """A noise whose independent rows can be pooled, which is far quicker than drawing each study."""

    def pool(self, snr: float) -> EffectPool:
        """Return independent effects whose mean is `snr` standard deviations."""


@dataclass(frozen=True)
class WorldNoise:
    """Noise that is drawn from a world."""

    world: RewardWorld
    name: str
    seed: int

    @property
    def least_rows(self) -> int:
        return 2 if self.world.group_size is None else math.ceil(2 * self.world.group_size)

    def pool(self, snr: float) -> EffectPool:
        return world_pool(replace(self.world, snr=snr), self.seed)

    def studies(self, snr: float, n: int, numbers: range, rng: np.random.Generator) -> list[MeanStudy]:
        drawn = replicates(replace(self.world, n=n, snr=snr), numbers, seed=self.seed)
        return [(delta, drawn.groups) for delta in drawn.delta]


@dataclass(frozen=True, eq=False)
class PilotNoise:
    """Noise that is resampled from a pilot's effects."""

    pilot: MeanPilot
    seed: int
    name = "resampled pilot"
    least_rows = 2

    def pool(self, snr: float) -> EffectPool:
        delta = self.pilot.delta
        return EffectPool(noise=stream(self.seed, "pilot pool").choice(delta / delta.std(), _POOL_ROWS), mean=snr)

    def studies(self, snr: float, n: int, numbers: range, rng: np.random.Generator) -> list[MeanStudy]:
        delta = self.pilot.delta
        effects = snr + (delta - delta.mean()) / delta.std()
        drawn = (resample_rows(self.pilot.groups, len(delta), n, rng) for _ in numbers)
        return [(effects[rows], groups) for rows, groups in drawn]


@dataclass(frozen=True)
class DrawnNoise:
    """Whole tables of a world whose effects have this `mean` and `sd`, so that any dependence in them counts."""

    world: WorldOfRewards
    mean: float
    sd: float
    seed: int
    least_rows: int
    name = "the world's"

    def studies(self, snr: float, n: int, numbers: range, rng: np.random.Generator) -> list[MeanStudy]:
        tables = (self.world.table_of(n, self.seed, number)[0] for number in numbers)
        return [(snr + (table.effects[:, 0] - self.mean) / self.sd, table.group_codes()) for table in tables]


@dataclass(frozen=True, kw_only=True)
class MeanSimulation:
    """The test's power and false alarms at the planned size, and its power at sizes around that.

    `at_snr` simulates the planned size at another SNR.
    """

    noise: str
    power: Simulated
    false_alarms: Simulated
    curve: Curve
    at_snr: Callable[[float], Simulated]


def simulate_mean_test(settings: MeanPlanSettings, setup: MeanSetup, n: int, snr: float) -> MeanSimulation:
    """Run the test on simulated studies of about `n` rows, with a mean of `snr` and with none."""
    noise = _noise(settings, setup, n)
    pooled = noise if isinstance(noise, PoolableNoise) and setup.test.group_size == 1 else None
    most_rows = _MOST_GROUPED_ROWS if pooled is None else _MOST_ROWS
    if n > most_rows:
        raise InputError(f"--simulate goes up to {most_rows:,} rows. At {n:,} the closed form holds: leave it out.")

    def rejections(true_snr: float, sizes: list[int]) -> list[Simulated]:
        if pooled is None:
            return [_power_study_by_study(noise, true_snr, size, settings) for size in sizes]
        pool = pooled.pool(true_snr)
        return [pool.power(size, settings.alpha, settings.trials, settings.seed) for size in sizes]

    least = min(n, noise.least_rows)
    sizes = sorted({max(round(n * factor), least) for factor in _CURVE_SIZES})
    powers = rejections(snr, sizes)
    (false_alarms,) = rejections(0.0, [n])
    power = powers[sizes.index(n)]
    found = SearchResult(x=n, last=power, points=dict(zip(sizes, powers, strict=True)))
    curve = found.curve("simulated", "examples", "power", target=None)

    def at_snr(planted: float) -> Simulated:
        return {0.0: false_alarms, snr: power}.get(planted) or rejections(planted, [n])[0]

    return MeanSimulation(noise=noise.name, power=power, false_alarms=false_alarms, curve=curve, at_snr=at_snr)


def _noise(settings: MeanPlanSettings, setup: MeanSetup, n: int) -> StudyNoise:
    if setup.pilot is not None:
        return PilotNoise(setup.pilot, settings.seed)
    if setup.mean is None or setup.sd is None:
        return _world_noise(settings, n)
    return DrawnNoise(setup.world, setup.mean, setup.sd, settings.seed, math.ceil(2 * setup.test.group_size))


def _world_noise(settings: MeanPlanSettings, n: int) -> StudyNoise:
    name = settings.noise or "gaussian"
    world = RewardWorld(
        n=n,
        features=1,
        shape="none",
        noise=name,
        group_size=settings.group_size,
        group_spread=settings.group_spread,
        group_correlation=0.0 if settings.group_correlation is None else settings.group_correlation,
    )
    return WorldNoise(world, name, settings.seed)


def _power_study_by_study(noise: StudyNoise, snr: float, n: int, settings: MeanPlanSettings) -> Simulated:
    """Return how often the audit's own cluster-robust test rejects, in studies of `n` rows."""
    rng = stream(settings.seed, f"grouped mean test at {n}")
    trials = max(settings.trials // _GROUPED_SLOWDOWN, 100)
    batch = max(min(100, _GROUPED_ROWS_AT_ONCE // n), 1)
    p_values = []
    for start in track(range(0, trials, batch), "Simulating"):
        studies = noise.studies(snr, n, range(start, start + batch), rng)
        p_values += [mean_interval(delta, groups, settings.alpha).p_value for delta, groups in studies]
    return Simulated.rate(np.array(p_values) <= settings.alpha)


def resample_rows(groups: Ints | None, have: int, n: int, rng: np.random.Generator) -> tuple[Ints, Ints | None]:
    """Return `n` of a pilot's `have` rows (n,), drawn with replacement, and their new group numbers (n,).

    With `groups` (have,), whole groups are drawn, and the last one is cut to fit. Each draw is a new group.
    """
    if groups is None:
        return rng.integers(have, size=n), None
    sizes = np.bincount(groups)
    drawn = rng.integers(len(sizes), size=n)
    enough = np.searchsorted(np.cumsum(sizes[drawn]), n) + 1
    drawn = drawn[:enough]

    new_groups = np.repeat(np.arange(len(drawn)), sizes[drawn])
    place_in_group = np.arange(len(new_groups)) - _starts(sizes[drawn])[new_groups]
    rows_by_group = np.argsort(groups, kind="stable")
    rows = rows_by_group[_starts(sizes)[drawn][new_groups] + place_in_group]
    return rows[:n], new_groups[:n]


def _starts(sizes: Ints) -> Ints:
    """Return where each group starts when groups of these sizes are laid end to end."""
    return np.cumsum(sizes) - sizes
