"""Linear effects of a query's and a document's features, shrunk by as much as the data call for."""

import numpy as np

from ...core.arrays import Floats

#: The ridge penalties that are tried, for each cell that is learned from. Features have about unit variance.
_PENALTIES = np.logspace(-6, 3, 28)
_NO_SHRINKAGE = 1e-9


def feature_weights(features: Floats, targets: Floats, *, shrink: bool) -> Floats:
    """Return the weights (m, d) of `features` (queries, documents, d) for each of m `targets` (m, queries, documents).

    All targets share the penalty under which they are most likely, so weights that are only noise go to zero together.
    A missing target counts as its expected value, which is zero.
    """
    targets = np.nan_to_num(targets)
    common = _common_share(targets)
    x = (features - common * features.mean(axis=1, keepdims=True)).reshape(-1, features.shape[2])
    y = (targets - common * targets.mean(axis=2, keepdims=True)).reshape(len(targets), -1)
    spreads, axes = np.linalg.eigh(x.T @ x)
    spreads = np.maximum(spreads, 0)
    moments = y @ x @ axes
    penalty = _likeliest_penalty(spreads, moments, y) if shrink else _NO_SHRINKAGE * len(x)
    return np.asarray(moments / (spreads + penalty) @ axes.T)


def _common_share(targets: Floats) -> float:
    """Return how much of each query's mean to take out, so that its cells are about independent.

    They share a baseline's noise. This is the usual transform for a random effect (Fuller and Battese, 1973).
    """
    documents = targets.shape[2]
    means = targets.mean(axis=2, keepdims=True)
    between = documents * float(np.mean(means**2))
    if documents == 1 or between == 0:
        return 0.0
    within = float(np.mean((targets - means) ** 2)) * documents / (documents - 1)
    return float(1 - np.sqrt(min(within / between, 1)))


def _likeliest_penalty(spreads: Floats, moments: Floats, y: Floats) -> float:
    """Return the penalty of best marginal likelihood, from the eigenvalues (d,) and moments (m, d) of y (m, n)."""
    targets, cells = y.shape
    penalties = cells * _PENALTIES[:, None]
    explained = (np.sum(moments**2, axis=0) / (spreads + penalties)).sum(axis=1)
    unexplained = np.maximum(np.sum(y**2) - explained, np.finfo(np.float64).tiny)
    misfit = targets * np.log1p(spreads / penalties).sum(axis=1) + y.size * np.log(unexplained)
    return float(penalties[misfit.argmin(), 0])
