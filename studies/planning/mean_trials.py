"""The power of the mean test, by simulation."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from ...analyses.inference.intervals import mean_interval
from ...analyses.inference.monte_carlo import Simulated
from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.progress import track
from ...core.rewards import RewardTable
from ...core.seeds import stream
from ...sim.rewards.draw import as_truth, replicates
from ...sim.rewards.world import RewardWorld
from .plan import Ask, Curve

_POOL, _CHUNK = 1 << 19, 1 << 12
_BLOCKS, _LEAST_BLOCKS = (64, 16, 4, 1), 8
_BATCH_CELLS = 1 << 16
_MOST_SIMULATED = {"rows": 2_000_000, "groups": 200_000}
#: Groups are simulated row by row, so they get this share of the trials.
_GROUPED_SHARE = 10


@dataclass(frozen=True, eq=False)
class Pool:
    """Independent effects with a known mean, that studies of any size are drawn from.

    The t test reads only a sum and a sum of squares. So the pool is summed in blocks once, and a study draws whole
    blocks: a small share of the random numbers, with the noise's own skew and tails.
    """

    noise: Floats
    mean: float

    @cached_property
    def _tables(self) -> dict[int, Any]:
        """By block size, each block as sum + i * sum of squares, so that one look-up fetches both."""
        rows = self.noise - self.noise.mean()
        squares, tables = rows**2, {}
        for size in _BLOCKS:
            sums = rows.reshape(size, -1).sum(axis=0)
            sums *= np.sqrt(size * squares.mean() / (sums.var() or 1))  # what independent rows give, without the luck
            tables[size] = sums + 1j * squares.reshape(size, -1).sum(axis=0)
        return tables

    def power(self, n: int, alpha: float, trials: int, seed: int) -> Simulated:
        rng, counts, left = stream(seed, f"mean test at {n}"), {}, n
        for block in [each for each in _BLOCKS if each == 1 or n > _LEAST_BLOCKS * each]:
            counts[block], left = divmod(left, block)
        critical, batch, hits = stats.t.isf(alpha / 2, n - 1), max(_BATCH_CELLS // sum(counts.values()), 1), 0
        for start in range(0, trials, batch):
            totals = np.zeros(min(batch, trials - start), dtype=np.complex128)
            for block, count in counts.items():
                table = self._tables[block]
                totals += table.take(rng.integers(len(table), size=(count, len(totals)), dtype=np.int32)).sum(axis=0)
            shift = totals.real / n
            variance = np.maximum(totals.imag - n * shift**2, 0) / (n - 1)
            hits += int(np.sum(np.abs(self.mean + shift) > critical * np.sqrt(variance / n) + 1e-9))
        return Simulated.count(hits, trials)


def world_pool(world: RewardWorld, seed: int) -> Pool:
    drawn = replicates(replace(world, n=_CHUNK), range(_POOL // _CHUNK), seed=seed)
    truth = as_truth(world, drawn.effect[0])
    return Pool(drawn.delta.ravel() / truth.sd, truth.snr)


def pilot_pool(table: RewardTable, snr: float, seed: int) -> Pool:
    return Pool(stream(seed, "pilot pool").choice(table.delta / table.delta.std(), _POOL), snr)


def resample_rows(groups: Ints | None, have: int, n: int, rng: np.random.Generator) -> tuple[Ints, Ints | None]:
    """`n` of a pilot's rows with replacement, in whole groups, and their new group numbers."""
    if groups is None:
        return rng.integers(have, size=n), None
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    chosen = rng.integers(len(sizes), size=n)
    chosen = chosen[: np.searchsorted(np.cumsum(sizes[chosen]), n) + 1]
    fresh = np.repeat(np.arange(len(chosen)), sizes[chosen])
    within = np.arange(len(fresh)) - (np.cumsum(sizes[chosen]) - sizes[chosen])[fresh]
    return order[(np.cumsum(sizes) - sizes)[chosen][fresh] + within][:n], fresh[:n]


def grouped_power(
    source: RewardWorld | RewardTable, snr: float, n: int, alpha: float, trials: int, seed: int
) -> Simulated:
    """The audit's own cluster-robust test, on a world's groups or on a pilot's."""
    rng, hits, batch = stream(seed, f"grouped mean test at {n}"), [], max(min(100, 1_000_000 // n), 1)
    for start in track(range(0, max(trials // _GROUPED_SHARE, 100), batch), "Simulating"):
        if isinstance(source, RewardWorld):
            drawn = replicates(replace(source, n=n, snr=snr), range(start, start + batch), seed=seed)
            studies = [(delta, drawn.groups) for delta in drawn.delta]
        else:
            effects, codes = snr + (source.delta - source.delta.mean()) / source.delta.std(), source.group_codes()
            picks = (resample_rows(codes, len(source), n, rng) for _ in range(batch))
            studies = [(effects[rows], groups) for rows, groups in picks]
        hits += [mean_interval(delta, groups, alpha).p_value <= alpha for delta, groups in studies]
    return Simulated.rate(np.array(hits))


def power_curve(
    source: Any, n: int, snr: float, ask: Ask, trials: int, *, grouped: bool
) -> tuple[Curve, Simulated, Simulated]:
    """`source` is a pilot's table, or a world's settings. Gives the curve, the power at `n` and the false alarms."""
    if n > (most := _MOST_SIMULATED["groups" if grouped else "rows"]):
        raise InputError(f"--simulate goes up to {most:,} rows. At {n:,} the closed form holds: leave it out.")
    if not isinstance(source, RewardTable):
        source = RewardWorld(n=n, features=1, shape="none", **source)

    def at(effect: float, sizes: list[int]) -> list[Simulated]:
        if grouped:
            return [grouped_power(source, effect, size, ask.alpha, trials, ask.seed) for size in sizes]
        own = isinstance(source, RewardTable)
        pool = pilot_pool(source, effect, ask.seed) if own else world_pool(replace(source, snr=effect), ask.seed)
        return [pool.power(size, ask.alpha, trials, ask.seed) for size in sizes]

    least = min(n, 2 if isinstance(source, RewardTable) else math.ceil(2 * (source.group_size or 1)))
    sizes = sorted({max(round(n * factor), least) for factor in (0.25, 0.5, 1, 1.5, 2)})
    points = at(snr, sizes)
    values, errors = (tuple(getattr(each, part) for each in points) for part in ("value", "se"))
    return (
        Curve("simulated", "examples", "power", tuple(sizes), values, errors),
        points[sizes.index(n)],
        at(0.0, [n])[0],
    )
