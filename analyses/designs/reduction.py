"""The one formula that fills in unseen scores, and the predictions that it takes.

A filled cell is unbiased whenever its chance of being seen is right, however bad the prediction. These are doubly
robust scores (Robins, Rotnitzky and Zhao, 1994), and for a judge, prediction-powered inference (arXiv 2311.01453).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.scores import PartialScores, ScoreTable
from ...serving.models import LinearModel
from ..features.encoders import fit_and_encode
from ..inference.folds import make_folds, other_folds
from ..policies.ridge import Ridge

#: Features are used only for a system with this many seen rows to learn from.
_LEAST_ROWS = 20


def filled_in(seen: Floats, chance: Floats, predicted: Floats) -> Floats:
    """Return prediction + seen / chance x (score - prediction), where `seen` has NaN for an unseen score."""
    return np.where(np.isnan(seen), predicted, predicted + (seen - predicted) / chance)


def alpha_with(freedom: float, alpha: float, taken_for: float = 1e9, widening: float = 1.0) -> float:
    """Return the rate at which an interval is as wide as it would be with so few degrees of `freedom`, and wider still.

    `taken_for` is the degrees of freedom that the interval itself will assume.
    """
    quantile = special.stdtrit(max(freedom, 1), alpha / 2)
    return float(2 * special.stdtr(taken_for, widening * quantile))


@dataclass(frozen=True, eq=False)
class CrossFitPredictor:
    """Predicts each cell from other folds' rows, so that its own score takes no part."""

    partial: PartialScores

    @cached_property
    def features(self) -> Floats:
        """(n, d) the encoded features. There may be none."""
        table = self.partial.table
        return fit_and_encode(table.features, table.text)[1]

    @cached_property
    def folds(self) -> Ints:
        """(n,) each row's fold, whatever order the rows came in. Groups stay whole."""
        table = self.partial.table
        content = np.hstack(
            [np.zeros((len(table), 1)), table.scores, np.nan_to_num(self.partial.seen), self.partial.is_seen]
        )
        names = tuple(map(str, range(content.shape[1])))
        order = ScoreTable(systems=names, scores=content, features=table.features, arrival=table.arrival).order()
        groups = table.group_codes()
        labels = np.empty(len(table), dtype=np.int64)
        labels[order] = make_folds(len(table), None if groups is None else groups[order]).labels
        return labels

    def from_features(self, seen: Floats, features: Floats | None = None) -> Floats:
        """Return (n, k) each column of `seen` as ridge regression predicts it, from these `features` or its own."""
        predicted = np.zeros(seen.shape)
        rows_by_fold = [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]
        features = self.features if features is None else features
        features = features - features.mean(axis=0)
        by_fold = [features[rows] for rows in rows_by_fold]
        for system, own in enumerate(seen.T):
            level = np.nanmean(own)  # taking it out keeps the sums exact, and each fit finds its own again
            sums = np.array([_sums(part, own[rows] - level) for part, rows in zip(by_fold, rows_by_fold, strict=True)])
            for part, rows, of_others in zip(by_fold, rows_by_fold, other_folds(sums), strict=True):
                if of_others[0, 0] > 0:
                    predicted[rows, system] = level + _fitted(of_others).score(part)
        return predicted


def _sums(features: Floats, seen: Floats) -> Floats:
    """Return the sums of products (d + 2, d + 2) of a one, the `features` (n, d) and `seen` (n,), over seen rows."""
    known = ~np.isnan(seen)
    columns = np.column_stack([np.ones(np.count_nonzero(known)), features[known], seen[known]])
    return np.asarray(columns.T @ columns)


def _fitted(sums: Floats) -> LinearModel:
    """Return the ridge regression of the rows that have those `_sums`, or only their mean if they are few."""
    rows = sums[0, 0]
    means = sums[0, 1:] / rows
    centred = sums[1:, 1:] - rows * np.outer(means, means)
    weights = np.zeros(len(means) - 1)
    if rows >= _LEAST_ROWS and len(weights) > 0:
        weights = Ridge().weights(centred[:-1, :-1], centred[:-1, -1], centred[-1, -1], int(rows))
    return LinearModel(weights=weights, intercept=float(means[-1] - means[:-1] @ weights))
