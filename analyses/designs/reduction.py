"""The one formula that fills in unseen scores, and the predictions that it takes.

A filled cell is unbiased whenever its chance of being seen is right, however bad the prediction. These are doubly
robust scores (Robins, Rotnitzky and Zhao, 1994), and for a judge, prediction-powered inference (arXiv 2311.01453).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.scores import PartialScores, ScoreTable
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
        if table.features.columns.empty:
            return np.empty((len(table), 0))
        return fit_and_encode(table.features, table.text)[1]

    @cached_property
    def rows(self) -> Ints:
        """The rows that have a seen cell, or whose group has. Only these have a fold."""
        has_seen = self.partial.has_any_seen
        groups = self.partial.table.group_codes()
        return np.flatnonzero(has_seen if groups is None else np.bincount(groups, has_seen)[groups])

    @cached_property
    def folds(self) -> Ints:
        """Each of those rows' fold, whatever order they came in. Groups stay whole."""
        table, rows = self.partial.table, self.rows
        seen = self.partial.seen[rows]
        content = np.hstack([np.zeros((len(rows), 1)), table.scores[rows], np.nan_to_num(seen), ~np.isnan(seen)])
        names = tuple(map(str, range(content.shape[1])))
        features = pd.DataFrame() if table.features.columns.empty else table.features.iloc[rows]
        order = ScoreTable(systems=names, scores=content, features=features, arrival=rows).order()
        groups = table.group_codes()
        units = None if groups is None else np.unique(groups[rows][order], return_inverse=True)[1]
        labels = np.empty(len(rows), dtype=np.int64)
        labels[order] = make_folds(len(rows), units).labels
        return labels

    def training_sums(self, inputs: Floats, seen: Floats) -> Floats:
        """Return (folds, d + 2, d + 2) the other folds' sums of products of a one, the `inputs` and what was `seen`.

        `inputs` (rows, d) and `seen` (rows,) are those of its `rows`. A row with nothing seen adds nothing.
        """
        known = np.flatnonzero(~np.isnan(seen))
        known = known[np.argsort(self.folds[known].astype(np.int8), kind="stable")]
        columns = np.column_stack([np.ones(len(known)), inputs[known], seen[known]])
        ends = np.bincount(self.folds[known], minlength=self.folds.max() + 1).cumsum()
        return np.asarray(other_folds(np.array([part.T @ part for part in np.split(columns, ends[:-1])])))

    def predictions(self, inputs: Floats, weights: Floats, intercepts: Floats) -> Floats:
        """Return (n, k) what each fold's `weights` (folds, d, k) and `intercepts` (folds, k) make of `inputs` (n, d).

        A row with no fold gets the mean of the folds' predictions (Zrnic and Candes, arXiv 2309.16598).
        """
        shares = np.bincount(self.folds) / len(self.folds)
        predicted: Floats = inputs @ np.tensordot(shares, weights, 1)
        for column, intercept in zip(predicted.T, shares @ intercepts, strict=True):
            column += intercept
        for fold, (own, intercept) in enumerate(zip(weights, intercepts, strict=True)):
            rows = self.rows[self.folds == fold]
            predicted[rows] = inputs.take(rows, axis=0) @ own + intercept
        return predicted

    def from_features(self, seen: Floats, features: Floats | None = None) -> Floats:
        """Return (n, k) each column of `seen` as ridge regression predicts it, from these `features` or its own."""
        if seen.size == 0:
            return seen
        features = self.features if features is None else features
        features = features - features.mean(axis=0)
        inputs, seen = features[self.rows], seen[self.rows]
        level = np.nanmean(seen, axis=0)  # taking it out keeps the sums exact, and each fit finds its own again
        sums = np.stack([self.training_sums(inputs, own) for own in (seen - level).T], axis=1)
        rows, means, products = centred(sums)
        weights = np.zeros(means[..., :-1].shape)
        if features.size:
            weights = ridge_weights(products, rows) * (rows >= _LEAST_ROWS)[..., None]
        intercepts = np.where(rows > 0, level + means[..., -1] - np.vecdot(means[..., :-1], weights), 0)
        return self.predictions(features, weights.mT, intercepts)


def centred(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the rows (...), the means (..., d + 1) and the centred products that some `training_sums` hold."""
    rows = sums[..., 0, 0]
    means = sums[..., 0, 1:] / np.maximum(rows, 1)[..., None]
    return rows, means, sums[..., 1:, 1:] - sums[..., 1:, :1] * means[..., None, :]


def ridge_weights(products: Floats, rows: Floats) -> Floats:
    """Return the weights (..., d) with which the inputs predict what was seen, from their `centred` products."""
    gram, moments, squares = products[..., :-1, :-1], products[..., :-1, -1:], products[..., -1, -1:]
    return Ridge().weights(gram, moments, squares, np.maximum(rows, 1))[..., 0]
