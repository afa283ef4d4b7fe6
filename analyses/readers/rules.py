"""Pooled and reader-specific predictions of each cell's utility.

A rule predicts from one of two bases:
- profile: the document's position, evidence type and features and the query's stratum, known for any new query;
- peers: also the other readers' utilities on that query, which is what a stable geometry could be used for.

Each takes the utilities (readers, queries, documents), what is `Known` of them, which queries to learn from
(queries,), and whether to shrink what it learns about single readers.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ..policies.cell_means import fit_cell_means
from ..policies.ridge import Ridge
from .content import feature_weights
from .known import Known, Layer
from .missing import mean_or_zero

#: These keep the consensus finite where readers share nothing, or where one has no noise of its own.
_LEAST_COMMON_VARIANCE = 1e-12
_LEAST_NOISE_SHARE = 0.01
#: A ridge penalty that only keeps the fit defined.
_NO_SHRINKAGE = 1e-6


class Predictions(NamedTuple):
    """Each cell's predicted utility (readers, queries, documents) under one rule for all, and under its reader's."""

    pooled: Floats
    specific: Floats


class Predictor(Protocol):
    """A basis's way of predicting."""

    def __call__(self, utility: Floats, known: Known, train: Bools, *, shrink: bool) -> Predictions: ...


def _group_means(values: Floats, groups: Ints, train: Bools, *, shrink: bool) -> Floats:
    """Return, at every place of `values` (readers, queries, any), its group's mean over the training queries."""
    groups = np.broadcast_to(groups, values.shape)
    group_count = int(groups.max()) + 1
    used = ~np.isnan(values) & train[None, :, None]
    if shrink and used.any():
        return fit_cell_means(groups[used], values[used], group_count)[groups]
    totals = np.bincount(groups[used], values[used], group_count)
    sizes = np.bincount(groups[used], minlength=group_count)
    return np.asarray(totals / np.maximum(sizes, 1))[groups]


def _usual_utility(utility: Floats, layers: Sequence[Layer], train: Bools) -> Floats:
    """Return each cell's mean over all readers for its kind of document, in the finest layer."""
    return _group_means(utility, layers[-1].kinds[None], train, shrink=False)


def _by_kind(utility: Floats, layers: Sequence[Layer], train: Bools, *, shrink: bool) -> Predictions:
    """Predict from a reader's level in each stratum, and its taste for each kind of document.

    Each layer explains what the coarser ones left.
    """
    pooled = _usual_utility(utility, layers, train)
    reader = np.arange(len(utility))[:, None, None]
    own = utility - mean_or_zero(utility, axis=0)
    unscored_query = np.isnan(own).all(axis=2, keepdims=True)
    level = np.where(unscored_query, np.nan, mean_or_zero(own, axis=2))
    taste = own - level
    specific = pooled
    for strata, kinds in layers:
        reader_and_stratum = reader * (strata.max() + 1) + strata[:, None]
        reader_and_kind = reader * (kinds.max() + 1) + kinds
        by_level = _group_means(level, reader_and_stratum, train, shrink=shrink)
        by_taste = _group_means(taste, reader_and_kind, train, shrink=shrink)
        level = level - by_level
        taste = taste - by_taste
        specific = specific + by_level + by_taste
    return Predictions(pooled, specific)


class Profile(NamedTuple):
    """What the kinds of document predict, and the features' pooled `weights` (1, d) and `own_weights` (readers, d)."""

    by_kind: Predictions
    weights: Floats
    own_weights: Floats


def fit_profile(utility: Floats, known: Known, train: Bools, *, shrink: bool) -> Profile:
    """Fit the kinds, and then the features to what the kinds leave: of the readers' mean, and of each reader."""
    by_kind = _by_kind(utility, known.layers, train, shrink=shrink)
    if not known.columns:
        return Profile(by_kind, np.empty((1, 0)), np.empty((len(utility), 0)))
    features = known.features[train]
    shared = mean_or_zero((utility - by_kind.pooled)[:, train], axis=0)
    own = (utility - by_kind.specific)[:, train] - shared
    return Profile(
        by_kind, feature_weights(features, shared, shrink=True), feature_weights(features, own, shrink=shrink)
    )


def profile(utility: Floats, known: Known, train: Bools, *, shrink: bool) -> Predictions:
    """Predict from what is known before any call. Where readers are alike, their own parts shrink to nothing."""
    by_kind, weights, own_weights = fit_profile(utility, known, train, shrink=shrink)
    shared = np.inner(weights, known.features)
    return Predictions(by_kind.pooled + shared, by_kind.specific + shared + np.inner(own_weights, known.features))


def consensus(excess: Floats, train: Bools) -> Floats:
    """Return each cell's best guess from the other readers that are present, shaped like `excess`.

    It is the normal conditional mean, if all readers measure one thing and each adds noise of its own variance.
    """
    readers = len(excess)
    seen = ~np.isnan(excess)
    values = np.nan_to_num(excess)
    training_values = values[:, train].reshape(readers, -1)
    training_seen = seen[:, train].reshape(readers, -1).astype(np.float64)
    products = training_values @ training_values.T
    counts = training_seen @ training_seen.T

    different = ~np.eye(readers, dtype=bool)
    common_variance = max(products[different].sum() / max(counts[different].sum(), 1), _LEAST_COMMON_VARIANCE)
    own_counts = np.diag(counts)
    variance = np.where(own_counts > 0, np.diag(products) / np.maximum(own_counts, 1), np.inf)
    noise = np.maximum(variance - common_variance, _LEAST_NOISE_SHARE * common_variance)
    precision = seen / noise[:, None, None]

    weighted = precision * values
    others_weighted = weighted.sum(axis=0) - weighted
    others_precision = precision.sum(axis=0) - precision
    return np.asarray(others_weighted / (1 / common_variance + others_precision))


def _pooled_from_peers(excess: Floats, train: Bools) -> Floats:
    """Return each cell's predicted excess, by one regression for all readers.

    Its inputs are each other reader's excess, their consensus and a constant.
    """
    readers = len(excess)
    agreed = consensus(excess, train)
    used = ~np.isnan(excess) & train[None, :, None]
    sources = np.moveaxis(np.nan_to_num(excess), 0, -1)
    template = np.dstack([sources, np.ones((*sources.shape[:2], 2))])
    consensus_column = readers

    def design_for(reader: int) -> Floats:
        design = template.copy()
        design[..., reader] = 0
        design[..., consensus_column] = agreed[reader]
        return design

    gram = np.zeros((readers + 2, readers + 2))
    moments = np.zeros(readers + 2)
    for reader in range(readers):
        rows = design_for(reader)[used[reader]]
        gram += rows.T @ rows
        moments += rows.T @ excess[reader][used[reader]]
    weights = np.linalg.lstsq(gram, moments, rcond=1e-10)[0]
    return np.array([design_for(reader) @ weights for reader in range(readers)])


def peers(utility: Floats, known: Known, train: Bools, *, shrink: bool) -> Predictions:
    """Predict from the other readers' utilities on the same cell.

    The pooled rule already allows for missing, noisy and biased sources. What is left for the specific rule is only
    who resembles whom, and a reader's own level and scale.
    """
    usual = _usual_utility(utility, known.layers, train)
    excess = utility - usual
    pooled = usual + _pooled_from_peers(excess, train)
    specific = pooled.copy()
    sources = np.moveaxis(np.nan_to_num(excess), 0, -1)
    for reader in range(len(utility)):
        used = ~np.isnan(utility[reader]) & train[:, None]
        if used.sum() <= len(utility):  # too few cells to fit a weight for each source
            continue
        others = np.delete(sources, reader, axis=2)
        spread = others[used].std()
        if spread > 0:
            others /= spread
        unexplained = utility[reader] - pooled[reader]
        model = Ridge(None if shrink else _NO_SHRINKAGE).fit(others[used], unexplained[used])
        specific[reader] += others @ model.weights + model.intercept
    return Predictions(pooled, specific)


BASES: dict[str, Predictor] = {"profile": profile, "peers": peers}
