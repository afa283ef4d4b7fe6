"""Simulated routing studies: how often the audit's test detects a signal, and how much of it a policy captures."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...analyses.inference.folds import make_folds
from ...analyses.inference.monte_carlo import Simulated, pooled_rate
from ...analyses.policies.candidates import View, Views, choose
from ...analyses.routing.family import prepare_family
from ...analyses.routing.patterns import fresh_noise, signals
from ...analyses.routing.pooled_test import Pipeline, adjusted_p_values
from ...analyses.routing.refit_test import break_link
from ...core.arrays import Bools, Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ...sim.rewards.draw import Replicates, replicates
from ...sim.rewards.shapes import SLICES
from ...sim.rewards.world import RewardWorld
from .mean_trials import resample_rows

#: Studies that share one draw of features and folds. Each brings two draws to the pooled null.
PER_TABLE = 80
#: Rows that a larger study is simulated on, with its heterogeneity raised to keep N h^2 the same.
SIMULATED_ROWS = 4096
_ATTEMPT = 100_000


class Sample(NamedTuple):
    """Studies (count, n) on shared features, and further examples with their expected effects."""

    views: Views
    deltas: Floats
    groups: Ints | None
    fresh: Views
    fresh_effect: Floats


class Source(Protocol):
    def draw(self, n: int, heterogeneity: float, number: int, count: int, seed: int) -> Sample: ...


@lru_cache(maxsize=1)
def _unseen(world: RewardWorld, seed: int) -> Replicates:
    """Examples that no study holds. All the studies of one size are scored on them."""
    return replicates(world, [2**40], seed=seed)


@dataclass(frozen=True)
class WorldSource:
    world: RewardWorld
    grouped: bool

    def _views(self, features: Floats) -> Views:
        cuts = list(SLICES.values())[: self.world.features]
        sliced = self.world.slices or self.world.shape == "regimes"
        return Views(View((), features), View((), (features[:, : len(cuts)] > cuts).astype(float)) if sliced else None)

    def draw(self, n: int, heterogeneity: float, number: int, count: int, seed: int) -> Sample:
        # Independent rows can be cut from a longer table, and then few sizes are compiled.
        rows = (
            n if self.grouped else SIMULATED_ROWS if count == 1 and n <= SIMULATED_ROWS else 1 << (n - 1).bit_length()
        )
        world = replace(self.world, n=rows, heterogeneity=heterogeneity)
        drawn = replicates(world, range(number * count, (number + 1) * count), seed=seed, same_features=True)
        fresh = drawn if count > 1 else _unseen(replace(world, n=max(rows, SIMULATED_ROWS)), seed)
        views, others = self._views(drawn.features[0, :n]), self._views(fresh.features[0])
        return Sample(views, drawn.delta[:, :n], drawn.groups, others, fresh.effect[0])


@dataclass(frozen=True, eq=False)
class PilotSource:
    """The pilot's rows are resampled, each with its own `noise`, and a signal of `design` is laid over them."""

    views: Views
    design: Floats
    noise: Floats
    groups: Ints | None

    def _views(self, rows: Ints) -> Views:
        return Views(*(view and View((), view.matrix[rows]) for view in (self.views.features, self.views.slices)))

    def draw(self, n: int, heterogeneity: float, number: int, count: int, seed: int) -> Sample:
        rng = stream(seed, f"pilot table {number}")
        signal, order = signals(self.design, 1, rng)[0], rng.permutation(len(self.noise))
        # A single study is fitted and then scored, which takes rows that it has not seen.
        held, kept = np.split(order, [len(order) // 3]) if count == 1 else (order, order)
        codes = None if self.groups is None else np.unique(self.groups[kept], return_inverse=True)[1]
        picked, groups = resample_rows(codes, len(kept), n, rng)
        rows = kept[picked]
        deltas = fresh_noise(self.noise[rows], groups, count, rng) + heterogeneity * signal[rows]
        return Sample(self._views(rows), deltas, groups, self._views(held), signal[held])


@dataclass(frozen=True)
class RoutingTrials:
    """`policies` is as in `audit`. `most_rows` is the largest table that is simulated at its own size."""

    source: Source
    policies: Any
    most_rows: int
    trials: int
    alpha: float
    seed: int

    def _sample(self, n: float, heterogeneity: float, number: int, count: int) -> Sample:
        rows = int(min(n, self.most_rows))
        return self.source.draw(rows, heterogeneity * (n / rows) ** 0.5, number, count, self.seed)

    def power(self, n: float, heterogeneity: float, attempt: int, method: str) -> Simulated:
        """The error allows for the shared features and the pooled null, by leaving out one table at a time."""
        least = max(4, int(10 / self.alpha / PER_TABLE))  # so that the pooled null reaches well past alpha
        tables, rng, parts = (
            max(self.trials // PER_TABLE // (1 if attempt else 4), least),
            stream(self.seed, "null"),
            [],
        )
        for number in track(range(attempt * _ATTEMPT, attempt * _ATTEMPT + tables), f"Simulating {n:,.0f} examples"):
            views, deltas, groups, _, _ = self._sample(n, heterogeneity, number, PER_TABLE)
            candidates = choose(views, self.policies, self.seed)[0]
            folds = replace(make_folds(deltas.shape[1], groups, seed=number), coarse=True)
            pipeline = Pipeline(candidates, folds, prepare_family(candidates, folds, method))
            null = break_link(np.tile(deltas - deltas.mean(axis=1, keepdims=True), (2, 1)), groups, rng)
            statistics = pipeline.statistics(np.vstack([deltas, null]))
            parts.append((statistics[:, :PER_TABLE], statistics[:, PER_TABLE:], pipeline.sequential(deltas)))
        # Whether the default policies include the regimes can differ by table, at the smallest sizes.
        parts = [each for each in parts if len(each[0]) == len(parts[0][0]) and len(each[2]) == len(parts[0][2])]

        def detected(kept: Bools) -> Simulated:
            adjusted = adjusted_p_values(*(np.hstack(part) for part in zip(*compress(parts, kept), strict=True)))
            return Simulated.rate(adjusted.min(axis=0) <= self.alpha)

        return pooled_rate(detected, len(parts))

    def captured(self, n: float, heterogeneity: float, attempt: int, budget: float) -> Simulated:
        """The true gain of the policy fitted on all rows, as a share of the true oracle's, on fresh examples."""
        shares, count = [], max(self.trials // (16 if attempt else 64), 10)
        for number in track(range(attempt * _ATTEMPT, attempt * _ATTEMPT + count), f"Fitting on {n:,.0f} examples"):
            sample = self._sample(n, heterogeneity, number, 1)
            (candidate,), excess = choose(sample.views, self.policies, self.seed)[0], sample.fresh_effect
            fresh, excess = sample.fresh.for_policy(candidate.policy), excess - excess.mean()
            assert fresh is not None  # it has the columns that the candidate was chosen for
            scores = candidate.policy.fit(candidate.view.matrix, sample.deltas[0]).score(fresh.matrix)
            if np.ptp(excess) > 1e-12:
                shares.append(top_share(scores, budget) @ excess / (top_share(excess, budget) @ excess))
        return Simulated.mean(np.array(shares))
