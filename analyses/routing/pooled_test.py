"""The audit's routing test, run on many sets of effects that share their features and folds.

An audit compares each table with its own null draws. Here the sets share one pool of null draws, which takes a
thousandth of the refits. The statistic is studentised, so its null distribution hardly differs between them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ..backends import Array
from ..inference.folds import Folds
from ..inference.p_values import family_wise_p_values, standardised
from ..inference.studentised import AS_NULL, AS_OBSERVED
from ..policies.base import Refit
from ..policies.candidates import Candidate, weights_of
from .refit_test import out_of_fold, statistic_of_refit, statistic_of_scores
from .sequential_folds import fit_in_sequence


@dataclass(frozen=True, eq=False)
class PooledTest:
    """Candidates, ready to be tested on many sets of effects. Those without a refit get the sequential test."""

    candidates: Sequence[Candidate]
    folds: Folds
    refits: dict[Candidate, Refit]

    @property
    def order(self) -> list[Candidate]:
        """The candidates, with the refitted ones first. Every (policies, ...) array here follows it."""
        return [*self.refits, *self._not_refitted]

    @property
    def weights(self) -> Floats:
        """(policies,) their weights in the family."""
        return weights_of(self.order)

    @property
    def _not_refitted(self) -> list[Candidate]:
        return [each for each in self.candidates if each not in self.refits]

    def statistics(self, deltas: Floats, null_deltas: Floats) -> tuple[Floats, Floats]:
        """Return the refitted policies' statistics (refitted, sets) on the effects (sets, n), and on null draws."""
        sets = len(deltas)
        outcomes = self._outcomes(np.vstack([deltas, null_deltas]))
        values = [statistic_of_refit(refit, self.folds)(outcomes) for refit in self.refits.values()]
        both = np.array(values, dtype=np.float64).reshape(len(values), 2, sets + len(null_deltas))
        return both[:, AS_OBSERVED, :sets], both[:, AS_NULL, sets:]

    def refit(self, deltas: Floats) -> tuple[Floats, list[Floats]]:
        """Return the statistics on the effects, and each refitted policy's scores (folds, width, sets)."""
        outcomes = self._outcomes(deltas)
        statistic = statistic_of_scores(self.folds)
        scores = [refit(outcomes) for refit in self.refits.values()]
        values = np.array([np.asarray(statistic(each, outcomes))[AS_OBSERVED] for each in scores], dtype=np.float64)
        return values.reshape(len(scores), len(deltas)), [np.asarray(each) for each in scores]

    def sequential(self, deltas: Floats) -> Floats:
        """Return the p-values (other policies, sets) of the policies that are not refitted."""
        p_values = np.empty((len(self._not_refitted), len(deltas)))
        for at, each in enumerate(self._not_refitted):
            for number, delta in enumerate(deltas):
                _, p_values[at, number] = fit_in_sequence(each.policy, each.view.matrix, delta, self.folds).test()
        return p_values

    def held_out(self, policy: int, number: int, delta: Floats, scores: Sequence[Floats]) -> Floats:
        """Return (n,) one policy's out-of-fold scores for set `number`, whose effects are `delta`.

        `scores` are those from `refit`. A policy that has none there is fitted now.
        """
        if policy < len(scores):
            return self.folds.by_row(scores[policy][..., number])
        candidate = self.order[policy]
        return out_of_fold(candidate.policy, candidate.view.matrix, delta, self.folds)

    def _outcomes(self, deltas: Floats) -> Array:
        """Return the effects (sets, n) standardised and laid out as (folds, width, sets)."""
        spread = deltas.std(axis=1, keepdims=True)
        standard = (deltas - deltas.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        return self.folds.xp.asarray(self.folds.arrange(np.ascontiguousarray(standard.T, dtype=np.float32)))


def adjusted_p_values(statistics: Floats, null: Floats, sequential: Floats, weights: Floats) -> Floats:
    """Return family-wise p-values (policies, sets) against the pooled `null` (refitted, draws).

    `statistics`, `sequential` and `weights` come from the members of `PooledTest` with those names.
    """
    if len(statistics):
        statistics = standardised(statistics, null)
        null = standardised(null, null)
    return family_wise_p_values(statistics, null, sequential, weights)


def calls_within_folds(scores: Floats, folds: Folds, budget: float) -> Floats:
    """Return (sets, n) the chance of a call when each fold spends `budget` on its best `scores` (sets, n).

    Rows that tie at a fold's cutoff share what is left.
    """
    calls = np.empty(scores.shape)
    for fold in range(folds.count):
        held = folds.labels == fold
        own = scores[:, held]
        wanted = budget * held.sum()
        threshold = np.sort(own, axis=1)[:, [-math.ceil(wanted)]]
        above = own > threshold
        tied = own == threshold
        tie_share = (wanted - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
        calls[:, held] = np.where(tied, tie_share, np.where(above, 1.0, 0.0))
    return calls
