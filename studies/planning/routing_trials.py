"""Simulated routing studies: how often the audit's test detects a signal, and how much of it a policy captures."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...analyses.inference.folds import make_folds
from ...analyses.inference.monte_carlo import Simulated, pooled_rate
from ...analyses.policies.candidates import Candidate, choose_candidates
from ...analyses.policies.views import View, Views
from ...analyses.routing.family import prepare_family
from ...analyses.routing.null_draws import break_link
from ...analyses.routing.patterns import fresh_noise, signals
from ...analyses.routing.pooled_test import PooledTest, adjusted_p_values
from ...core.arrays import Bools, Floats, Ints
from ...core.progress import track
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ...sim.rewards.draw import Replicates, replicates
from ...sim.rewards.shapes import SLICES
from ...sim.rewards.world import RewardWorld
from .resampling import resample_rows
from .search import ROUGH

#: Studies that share one table: one draw of features and folds.
_STUDIES_PER_TABLE = 80
#: Draws that each study brings to the pooled null.
_NULL_DRAWS = 2
#: Rows that a larger study is simulated on, with its heterogeneity raised to keep N h^2 the same.
SIMULATED_ROWS = 4096
#: Each attempt has this many table numbers to itself, which keeps attempts independent.
_NUMBERS_PER_ATTEMPT = 100_000
#: A replicate's number that no study reaches.
_UNSEEN_NUMBER = 2**40


class Studies(NamedTuple):
    """The effects (studies, n) of studies that share their features and groups (n,)."""

    views: Views
    deltas: Floats
    groups: Ints | None


class Unseen(NamedTuple):
    """Examples that a study does not hold, with their expected effects (examples,)."""

    views: Views
    effect: Floats


class Source(Protocol):
    """Where simulated studies come from. Each table `number` gives other draws."""

    def studies(self, n: int, heterogeneity: float, number: int, seed: int) -> Studies:
        """Return a table's worth of studies of `n` rows."""

    def study_and_unseen(self, n: int, heterogeneity: float, number: int, seed: int) -> tuple[Studies, Unseen]:
        """Return one study to fit a policy on, and other examples to score the policy on."""


@dataclass(frozen=True)
class WorldSource:
    """Studies that are drawn from a world."""

    world: RewardWorld
    grouped: bool

    def studies(self, n: int, heterogeneity: float, number: int, seed: int) -> Studies:
        world = replace(self.world, n=self._rows_to_draw(n), heterogeneity=heterogeneity)
        first = number * _STUDIES_PER_TABLE
        return self._cut(world, n, range(first, first + _STUDIES_PER_TABLE), seed)

    def study_and_unseen(self, n: int, heterogeneity: float, number: int, seed: int) -> tuple[Studies, Unseen]:
        world = replace(self.world, n=self._rows_to_draw(n, least=SIMULATED_ROWS), heterogeneity=heterogeneity)
        study = self._cut(world, n, range(number, number + 1), seed)
        unseen = _unseen_rows(replace(world, n=max(world.n, SIMULATED_ROWS)), seed)
        return study, Unseen(self._views(unseen.features[0]), unseen.effect[0])

    def _rows_to_draw(self, n: int, least: int = 1) -> int:
        """Return `n`, or for independent rows a power of two to cut them from, so that few sizes are compiled."""
        if self.grouped:
            return n
        return max(least, 1 << (n - 1).bit_length())

    def _cut(self, world: RewardWorld, n: int, numbers: range, seed: int) -> Studies:
        drawn = replicates(world, numbers, seed=seed, same_features=True)
        return Studies(self._views(drawn.features[0, :n]), drawn.delta[:, :n], drawn.groups)

    def _views(self, features: Floats) -> Views:
        slices = None
        if self.world.slices or self.world.shape == "regimes":
            cuts = list(SLICES.values())[: self.world.features]
            slices = View((), (features[:, : len(cuts)] > cuts).astype(float))
        return Views(View((), features), slices)


@lru_cache(maxsize=1)
def _unseen_rows(world: RewardWorld, seed: int) -> Replicates:
    """Return examples that no study holds. All the studies of one size are scored on them."""
    return replicates(world, [_UNSEEN_NUMBER], seed=seed)


@dataclass(frozen=True, eq=False, kw_only=True)
class PilotSource:
    """Studies of a pilot's rows, resampled each with its own `noise` (rows,), under a signal of `design`."""

    views: Views
    design: Floats
    noise: Floats
    groups: Ints | None

    def studies(self, n: int, heterogeneity: float, number: int, seed: int) -> Studies:
        rng, signal, shuffled = self._start(number, seed)
        return self._resampled(shuffled, n, heterogeneity * signal, _STUDIES_PER_TABLE, rng)

    def study_and_unseen(self, n: int, heterogeneity: float, number: int, seed: int) -> tuple[Studies, Unseen]:
        rng, signal, shuffled = self._start(number, seed)
        unseen, training = np.split(shuffled, [len(shuffled) // 3])
        study = self._resampled(training, n, heterogeneity * signal, 1, rng)
        return study, Unseen(self._views(unseen), signal[unseen])

    def _start(self, number: int, seed: int) -> tuple[np.random.Generator, Floats, Ints]:
        """Return a table's random stream, its signal (rows,) and the pilot's rows in a random order."""
        rng = stream(seed, f"pilot table {number}")
        signal = signals(self.design, 1, rng)[0]
        return rng, signal, rng.permutation(len(self.noise))

    def _resampled(self, available: Ints, n: int, effect: Floats, count: int, rng: np.random.Generator) -> Studies:
        """Return `count` studies on one resample of the `available` rows, whose expected effects are `effect`."""
        codes = None if self.groups is None else np.unique(self.groups[available], return_inverse=True)[1]
        picked, groups = resample_rows(codes, len(available), n, rng)
        rows = available[picked]
        deltas = fresh_noise(self.noise[rows], groups, count, rng) + effect[rows]
        return Studies(self._views(rows), deltas, groups)

    def _views(self, rows: Ints) -> Views:
        def take(view: View | None) -> View | None:
            return None if view is None else View((), view.matrix[rows])

        return Views(take(self.views.features), take(self.views.slices))


class _TableTests(NamedTuple):
    """The refitted policies' statistics (refitted, studies) and null draws, the others' p-values, and all weights."""

    statistics: Floats
    null: Floats
    sequential: Floats
    weights: Floats

    @property
    def policy_counts(self) -> tuple[int, int]:
        return len(self.statistics), len(self.sequential)


@dataclass(frozen=True)
class RoutingTrials:
    """Simulated studies of some policies.

    Attributes:
        policies: as in `audit`.
        most_rows: the largest table that is simulated at its own size.
    """

    source: Source
    policies: Any
    most_rows: int
    trials: int
    alpha: float
    seed: int

    def power(self, n: float, heterogeneity: float, attempt: int, method: str) -> Simulated:
        """Return how often the family-wise test detects the signal in studies of `n` rows.

        The error allows for the shared features and the pooled null, by leaving out one table at a time.
        """
        rows, raised = self._stand_in(n, heterogeneity)
        rng = stream(self.seed, "null")
        tables = []
        for number in track(_table_numbers(attempt, self._table_count(attempt)), f"Simulating {n:,.0f} examples"):
            tables.append(self._test(self.source.studies(rows, raised, number, self.seed), number, method, rng))
        # Whether the default policies include the regimes can differ by table, at the smallest sizes.
        tables = [each for each in tables if each.policy_counts == tables[0].policy_counts]

        def detected(kept: Bools) -> Simulated:
            some = list(compress(tables, kept))
            p_values = adjusted_p_values(
                statistics=np.hstack([each.statistics for each in some]),
                null=np.hstack([each.null for each in some]),
                sequential=np.hstack([each.sequential for each in some]),
                weights=some[0].weights,
            )
            return Simulated.rate(p_values.min(axis=0) <= self.alpha)

        return pooled_rate(detected, len(tables))

    def captured(self, n: float, heterogeneity: float, attempt: int, budget: float) -> Simulated:
        """Return the true gain of the policy fitted on `n` rows, as a share of the true oracle's, on unseen rows."""
        rows, raised = self._stand_in(n, heterogeneity)
        trials_per_fit = 64 if attempt == ROUGH else 16
        fits = max(self.trials // trials_per_fit, 10)
        shares = []
        for number in track(_table_numbers(attempt, fits), f"Fitting on {n:,.0f} examples"):
            study, unseen = self.source.study_and_unseen(rows, raised, number, self.seed)
            (candidate,) = self._candidates(study.views)
            unseen_view = unseen.views.for_policy(candidate.policy)
            assert unseen_view is not None  # it has the columns that the candidate was chosen for
            scores = candidate.policy.fit(candidate.view.matrix, study.deltas[0]).score(unseen_view.matrix)
            excess = unseen.effect - unseen.effect.mean()
            if np.ptp(excess) > 1e-12:
                shares.append(top_share(scores, budget) @ excess / (top_share(excess, budget) @ excess))
        return Simulated.mean(np.array(shares))

    def _stand_in(self, n: float, heterogeneity: float) -> tuple[int, float]:
        """Return the rows and the heterogeneity that a study is simulated with."""
        rows = int(min(n, self.most_rows))
        return rows, heterogeneity * (n / rows) ** 0.5

    def _table_count(self, attempt: int) -> int:
        tables = self.trials // _STUDIES_PER_TABLE
        if attempt == ROUGH:
            tables //= 4
        least = max(4, int(10 / self.alpha / _STUDIES_PER_TABLE))  # so that the pooled null reaches well past alpha
        return max(tables, least)

    def _candidates(self, views: Views) -> list[Candidate]:
        return list(choose_candidates(views, self.policies, self.seed)[0])

    def _test(self, studies: Studies, number: int, method: str, rng: np.random.Generator) -> _TableTests:
        """Run the audit's test on one table's studies, and on null draws made from them."""
        deltas = studies.deltas
        count, rows = deltas.shape
        candidates = self._candidates(studies.views)
        folds = replace(make_folds(rows, studies.groups, seed=number), coarse=True)
        pooled = PooledTest(candidates, folds, prepare_family(candidates, folds, method))
        centred = deltas - deltas.mean(axis=1, keepdims=True)
        null_deltas = break_link(np.tile(centred, (_NULL_DRAWS, 1)), studies.groups, rng)
        statistics = pooled.statistics(np.vstack([deltas, null_deltas]))
        return _TableTests(statistics[:, :count], statistics[:, count:], pooled.sequential(deltas), pooled.weights)


def _table_numbers(attempt: int, count: int) -> range:
    first = attempt * _NUMBERS_PER_ATTEMPT
    return range(first, first + count)
