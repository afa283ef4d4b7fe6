"""The audit's routing test, run on many sets of effects that share their features and folds.

An audit compares each table with its own null draws. Here the sets share one pool of null draws, which takes a
thousandth of the refits. The statistic is studentised, so its null distribution hardly differs between them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from ...core.arrays import Floats
from ..inference.folds import Folds
from ..policies.base import Refit
from ..policies.candidates import Candidate
from .refit_test import out_of_fold, standardised, statistic_for, tester
from .sequential_folds import fit_in_sequence


@dataclass(frozen=True, eq=False)
class Pipeline:
    """The candidates without a refit get the sequential test, as in `run_family`."""

    candidates: Sequence[Candidate]
    folds: Folds
    refits: dict[Candidate, Refit]

    @property
    def order(self) -> list[Candidate]:
        """The refitted candidates first. Every (policies, ...) array here follows it."""
        return [*self.refits, *(each for each in self.candidates if each not in self.refits)]

    def _outcomes(self, deltas: Floats) -> jax.Array:
        spread = deltas.std(axis=1, keepdims=True)
        standard = (deltas - deltas.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
        return jnp.asarray(self.folds.arrange(np.ascontiguousarray(standard.T, dtype=np.float32)))

    def statistics(self, deltas: Floats) -> Floats:
        """From (sets, n): the refitted policies' statistics (refitted, sets)."""
        outcomes = self._outcomes(deltas)
        values = [tester(refit, self.folds)(outcomes) for refit in self.refits.values()]
        return np.array(values, dtype=np.float64).reshape(len(values), len(deltas))

    def refit(self, deltas: Floats) -> tuple[Floats, list[Floats]]:
        """The same, and their scores as `Refit` has them."""
        outcomes = self._outcomes(deltas)
        statistic, scores = statistic_for(self.folds), [refit(outcomes) for refit in self.refits.values()]
        values = np.array([statistic(each, outcomes) for each in scores], dtype=np.float64)
        return values.reshape(len(scores), len(deltas)), [np.asarray(each) for each in scores]

    def sequential(self, deltas: Floats) -> Floats:
        """(the other policies, sets) p-values."""
        rest = self.order[len(self.refits) :]
        tests = [[fit_in_sequence(c.policy, c.view.matrix, d, self.folds).test()[1] for d in deltas] for c in rest]
        return np.reshape(tests, (len(rest), len(deltas)))

    def held_out(self, policy: int, number: int, delta: Floats, scores: Sequence[Floats]) -> Floats:
        """(n,) one policy's out-of-fold scores for set `number`, whose effects are `delta`."""
        if policy < len(scores):
            return np.asarray(scores[policy][..., number].ravel()[self.folds.slots])
        return out_of_fold(self.order[policy].policy, self.order[policy].view.matrix, delta, self.folds)


def adjusted_p_values(statistics: Floats, null: Floats, sequential: Floats) -> Floats:
    """(policies, sets), from the refitted policies' `statistics` and `null` (refitted, draws), and the others'."""
    policies = len(statistics) + len(sequential)
    if not len(statistics):
        return np.minimum(sequential * policies, 1)
    largest = np.sort(standardised(null, null).max(axis=0))
    beyond = len(largest) - np.searchsorted(largest, standardised(statistics, null))
    shared = (1 + beyond) / (1 + len(largest)) * policies / len(statistics)
    return np.minimum(np.vstack([shared, sequential * policies]), 1)


def calls_within_folds(scores: Floats, folds: Folds, budget: float) -> Floats:
    """(sets, n) the chance of a call when each fold spends `budget` on its best `scores` (sets, n). Ties share."""
    calls = np.empty(scores.shape)
    for fold in range(folds.count):
        held = folds.labels == fold
        own, wanted = scores[:, held], budget * held.sum()
        threshold = np.sort(own, axis=1)[:, [-int(np.ceil(wanted))]]
        above, tied = own > threshold, own == threshold
        calls[:, held] = above + tied * ((wanted - above.sum(axis=1)) / tied.sum(axis=1))[:, None]
    return calls
