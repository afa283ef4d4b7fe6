"""Simulated routing studies: how often the audit's test detects a signal, and how much of it a policy captures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ...analyses.backends import on_every_core
from ...analyses.inference.folds import make_folds
from ...analyses.inference.monte_carlo import Simulated, pooled_rate
from ...analyses.policies.candidates import Candidate, choose_candidates
from ...analyses.policies.views import Views
from ...analyses.routing.family import prepare_family
from ...analyses.routing.null_draws import break_link
from ...analyses.routing.pooled_test import PooledTest, adjusted_p_values
from ...core.arrays import Bools, Floats
from ...core.progress import track
from ...core.seeds import stream
from ...serving.cutoff import top_share
from ..worlds.protocol import WorldOfRewards
from .search import ROUGH

#: Studies that share one table: one draw of features and folds.
_STUDIES_PER_TABLE = 80
#: A study that needs a table of its own counts as this many trials, since it is that much slower.
_TRIALS_PER_LONE_STUDY = 8
#: Draws that each study brings to the pooled null, and the least that a table brings.
_NULL_DRAWS = 2
_LEAST_NULL_DRAWS = 20
#: Each attempt has this many table numbers to itself, which keeps attempts independent.
_NUMBERS_PER_ATTEMPT = 100_000


class _Table(NamedTuple):
    """The test on one table's features and folds, its studies' effects (studies, n), and null draws (draws, n)."""

    pooled: PooledTest
    deltas: Floats
    null_deltas: Floats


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

    world: WorldOfRewards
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
        numbers = track(_table_numbers(attempt, self._table_count(attempt)), f"Simulating {n:,.0f} examples")
        drawn = self._drawn(rows, raised, numbers, method)
        tables = list(on_every_core(_tested, drawn, shared=self._is_built_in))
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
        """Return the true gain of the first policy fitted on `n` rows, as a share of the best, on unseen rows."""
        rows, raised = self._stand_in(n, heterogeneity)
        trials_per_fit = 64 if attempt == ROUGH else 16
        fits = max(self.trials // trials_per_fit, 10)
        shares = []
        for number in track(_table_numbers(attempt, fits), f"Fitting on {n:,.0f} examples"):
            study, unseen = self.world.study_and_held_out(rows, raised, number, self.seed)
            candidate = self._candidates(study.views)[0]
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

    @property
    def _studies_per_table(self) -> int:
        return _STUDIES_PER_TABLE if self.world.plants_signal else 1

    @property
    def _null_draws_per_study(self) -> int:
        return max(_NULL_DRAWS, _LEAST_NULL_DRAWS // self._studies_per_table)

    def _table_count(self, attempt: int) -> int:
        tables = self.trials // max(self._studies_per_table, _TRIALS_PER_LONE_STUDY)
        if attempt == ROUGH:
            tables //= 4
        null_draws = self._studies_per_table * self._null_draws_per_study
        return max(tables, 4, int(20 / self.alpha / null_draws))  # so that the pooled null reaches well past alpha

    def _candidates(self, views: Views) -> list[Candidate]:
        return list(choose_candidates(views, self.policies, self.seed)[0])

    @property
    def _is_built_in(self) -> bool:
        return all(isinstance(policy, str) for policy in self.policies or ())

    def _drawn(self, rows: int, heterogeneity: float, numbers: Iterable[int], method: str) -> Iterator[_Table]:
        """Yield each table's studies, with null draws made from them. Tables with the same views share their test."""
        rng = stream(self.seed, "null")
        views = None
        for number in numbers:
            studies = self.world.routing_studies(rows, heterogeneity, self._studies_per_table, number, self.seed)
            if studies.views is not views:
                views = studies.views
                candidates = self._candidates(views)
                folds = make_folds(studies.deltas.shape[1], studies.groups, seed=number)
                pooled = PooledTest(candidates, folds, prepare_family(candidates, folds, method))
            centred = studies.deltas - studies.deltas.mean(axis=1, keepdims=True)
            null_deltas = break_link(np.tile(centred, (self._null_draws_per_study, 1)), studies.groups, rng)
            yield _Table(pooled, studies.deltas, null_deltas)


def _tested(table: _Table) -> _TableTests:
    """Run the audit's test on one table's studies, and on its null draws."""
    pooled, deltas, null_deltas = table
    return _TableTests(*pooled.statistics(deltas, null_deltas), pooled.sequential(deltas), pooled.weights)


def _table_numbers(attempt: int, count: int) -> range:
    first = attempt * _NUMBERS_PER_ATTEMPT
    return range(first, first + count)
