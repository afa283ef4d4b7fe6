"""Sequential folds: train on the folds before k and score fold k (Wager, arXiv 2405.05534).

No fold then helps train a policy that is scored on an earlier one, so the usual standard errors hold.
Ordinary cross-fitting lacks that, and its intervals are too narrow.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.records import Estimate
from ...serving.cutoff import cutoff
from ..inference.folds import Folds
from ..inference.intervals import weighted_interval
from ..policies.base import Model, Policy


@dataclass(frozen=True, eq=False)
class Step:
    """One fold policy, its scores on all rows it has not seen, and which of those it is judged on."""

    model: Model
    unseen_scores: Floats
    judged: Bools


@dataclass(frozen=True, eq=False)
class FoldPolicies:
    """A policy refitted as folds accumulate. Estimates describe the mean over these fits, weighted by rows.

    A router fitted on all rows has more data than any of them, and usually gains a little more.
    """

    steps: tuple[Step, ...]
    rows: Ints
    delta: Floats
    groups: Ints | None

    @cached_property
    def _centred(self) -> Floats:
        return self.delta - float(self.delta.mean())

    def calls(self, budget: float, *, only_helpful: bool = False) -> tuple[Floats, Floats]:
        """For each of `rows`: the chance of a call, and the share of rows that its fold policy calls on."""
        own, share = [], []
        for step in self.steps:
            calls = cutoff(step.unseen_scores, budget, only_helpful=only_helpful).calls(step.unseen_scores)
            own.append(calls[step.judged])
            share.append(np.full(step.judged.sum(), calls.mean()))
        return np.concatenate(own), np.concatenate(share)

    def value(self, weights: Floats, alpha: float) -> Estimate:
        """The mean of `weights` times the effect, over `rows`."""
        return weighted_interval(weights, self.delta, self.groups, alpha)

    def gain(self, budget: float, alpha: float, *, only_helpful: bool = False) -> Estimate:
        """Gain per example over spending the same number of calls at random."""
        calls, share = self.calls(budget, only_helpful=only_helpful)
        return weighted_interval((calls - share).round(12), self._centred, self.groups, alpha)

    def test(self) -> tuple[float, float]:
        """The studentised covariance of effects with standardised scores, and its one-sided p-value."""
        standard = []
        for step in self.steps:
            scores = step.unseen_scores
            scale = 1 / scores.std() if np.ptp(scores) > 0 else 0.0
            standard.append((scores[step.judged] - scores.mean()) * scale)
        covariance = weighted_interval(np.concatenate(standard), self._centred, self.groups, 0.05)
        if covariance.se == 0:
            return 0.0, 1.0
        half = max(covariance.p_value / 2, float(np.finfo(np.float64).tiny))
        return covariance.estimate / covariance.se, half if covariance.estimate > 0 else 1 - half


def fit_in_sequence(policy: Policy, features: Floats, delta: Floats, folds: Folds) -> FoldPolicies:
    """The first fifth of the folds only train."""
    steps, judged = [], []
    for fold in range(max(1, folds.count // 5), folds.count):
        seen = folds.labels < fold
        model = policy.fit(features[seen], delta[seen])
        steps.append(Step(model, model.score(features[~seen]), folds.labels[~seen] == fold))
        judged.append(np.flatnonzero(folds.labels == fold))
    rows = np.concatenate(judged)
    return FoldPolicies(tuple(steps), rows, delta[rows], None if folds.groups is None else folds.groups[rows])
