"""Sequential folds: train on the folds before k and score fold k (Wager, arXiv 2405.05534).

No fold then helps train a policy that is scored on an earlier one, so the usual standard errors hold.
Ordinary cross-fitting lacks that, and its intervals are too narrow.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.plans import Plan, costly_where
from ...core.records import Estimate
from ...core.scores import ScoreTable, two_columns
from ...serving.cutoff import cutoff, cutoff_of_sorted
from ...serving.models import EffectModel
from ..effects.comparisons import over_random_calls
from ..inference.folds import Folds
from ..inference.intervals import mean_interval
from ..policies.base import Policy

#: One fold in this many, from the first, only trains.
_TRAINING_ONLY = 5


@dataclass(frozen=True, eq=False)
class FoldFit:
    """One fold policy, its scores on all rows it has not seen, and which of those it is judged on."""

    model: EffectModel
    unseen_scores: Floats
    judged: Bools


@dataclass(frozen=True, eq=False)
class FoldPolicies:
    """A policy refitted as folds accumulate. Estimates describe the mean over these fits, weighted by rows.

    A router fitted on all rows has more data than any of them, and usually gains a little more.

    Attributes:
        rows: (judged,) the rows that the steps are judged on, step by step.
        delta, groups: (judged,) those rows' effects, net of cost, and their groups.
        share_seen: the judged rows' share of all that will be judged, if the sample may still grow.
    """

    steps: tuple[FoldFit, ...]
    rows: Ints
    delta: Floats
    groups: Ints | None
    share_seen: float | None = None

    def table(self) -> ScoreTable:
        """Return the judged rows as a score table, for comparing plans on."""
        return ScoreTable(
            systems=("base", "costly"),
            scores=two_columns(0, self.delta),
            relative=True,
            groups=self.groups,
            arrival=self.rows,
        )

    def plans(self, budget: float, *, only_helpful: bool = False) -> tuple[Plan, Plan]:
        """Return the plan that the fold policies make for the judged rows, and one with as many calls at random.

        With `only_helpful` the budget is a cap, and a row whose predicted effect is not positive is never called.
        """
        chosen = []
        at_random = []
        for step in self.steps:
            chance = cutoff(step.unseen_scores, budget, only_helpful=only_helpful).calls(step.unseen_scores)
            chosen.append(chance[step.judged])
            at_random.append(np.full(step.judged.sum(), chance.mean()))
        return costly_where(np.concatenate(chosen)), costly_where(np.concatenate(at_random))

    def gains(self, budgets: tuple[float, ...], alpha: float) -> tuple[Estimate, ...]:
        """Return, for each budget, the gain per example over spending the same number of calls at random."""
        by_step = [(np.sort(step.unseen_scores), step.unseen_scores[step.judged]) for step in self.steps]
        centred = self.delta - self.delta.mean()
        gains = []
        for budget in budgets:
            chance = np.concatenate([cutoff_of_sorted(ordered, budget).calls(judged) for ordered, judged in by_step])
            gains.append(over_random_calls(chance - budget, centred, self.groups, alpha, self.share_seen))
        return tuple(gains)

    def gain(self, budget: float, alpha: float) -> Estimate:
        """Return the gain over random calls at one budget."""
        return self.gains((budget,), alpha)[0]

    def test(self) -> tuple[float, float]:
        """Return the studentised covariance of the effects with standardised scores, and its one-sided p-value."""
        scores = np.concatenate([_standardised(step.unseen_scores)[step.judged] for step in self.steps])
        centred = self.delta - self.delta.mean()
        # As for gains, the variance is at least what equal noise on all rows would give.
        equal_noise = float(np.mean(scores**2) * centred.var(ddof=1) / len(centred))
        if not scores.any():
            return 0.0, 1.0
        share_seen = self.share_seen
        if share_seen is not None:  # a fold whose scores are constant adds nothing to the sum's variance
            share_seen = min(share_seen * float(np.mean(scores**2)), 1.0)
        terms = scores * centred
        covariance = mean_interval(terms, self.groups, alpha=0.05, least_variance=equal_noise, share_seen=share_seen)
        if covariance.se == 0:
            return 0.0, 1.0
        tail = max(covariance.p_value / 2, float(np.finfo(np.float64).tiny))
        p_value = tail if covariance.estimate > 0 else 1 - tail
        return covariance.estimate / covariance.se, p_value


def _standardised(scores: Floats) -> Floats:
    if np.ptp(scores) == 0:
        return np.zeros(len(scores))
    return np.asarray((scores - scores.mean()) / scores.std())


def fit_in_sequence(policy: Policy, features: Floats, delta: Floats, folds: Folds) -> FoldPolicies:
    """Fit `policy` to `features` (n, d) and effects (n,) before each fold.

    The first fifth of the folds only train. Of a sample that may grow, only the first fold does.
    """
    first_judged = max(1, folds.count // _TRAINING_ONLY) if folds.final_rows is None else 1
    steps = []
    judged = []
    fits = policy.fit_before_each(features, delta, folds, first_judged)
    for fold, (model, unseen_scores) in enumerate(fits, first_judged):
        steps.append(FoldFit(model, unseen_scores, judged=folds.labels[folds.labels >= fold] == fold))
        judged.append(np.flatnonzero(folds.labels == fold))
    rows = np.concatenate(judged)
    groups = None if folds.groups is None else folds.groups[rows]
    share_seen = None
    if folds.final_rows is not None:
        share_seen = len(rows) / (len(rows) + folds.final_rows - len(delta))
    return FoldPolicies(tuple(steps), rows, delta[rows], groups, share_seen)
