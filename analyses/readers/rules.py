"""Pooled and reader-specific predictions of each cell's utility.

A rule predicts from one of two bases:
- profile: the document's position, evidence type and features and the query's stratum, known for any new query;
- peers: also the other readers' utilities on that query, which is what a stable geometry could be used for.

Each takes the utilities (readers, queries, documents), what is `DocumentFeatures` of them, which queries to learn from
(queries,), and whether to shrink what it learns about single readers.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ..policies.cell_means import fit_cell_means
from ..policies.ridge import Ridge
from .document_features import DocumentFeatures, Layer, feature_weights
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


class UtilityPredictor(Protocol):
    """A basis's way of predicting."""

    def __call__(self, utility: Floats, known: DocumentFeatures, train: Bools, *, shrink: bool) -> Predictions: ...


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


def fit_profile(utility: Floats, known: DocumentFeatures, train: Bools, *, shrink: bool) -> Profile:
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


def profile(utility: Floats, known: DocumentFeatures, train: Bools, *, shrink: bool) -> Predictions:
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


class _Sources(NamedTuple):
    """All readers' excess as the inputs of a regression for each reader.

    Attributes:
        design: (cells, readers + 1) each reader's excess, zero where it is missing, and then a constant.
        used: (readers, cells) the cells that each reader's regression learns from.
        grams: (readers, readers + 1, readers + 1) X'X on those cells.
    """

    design: Floats
    used: Bools
    grams: Floats

    @staticmethod
    def of(excess: Floats, train: Bools) -> "_Sources":
        readers = len(excess)
        by_reader = excess.reshape(readers, -1)
        seen = ~np.isnan(by_reader)
        design = np.vstack([np.where(seen, by_reader, 0), np.ones(by_reader.shape[1])]).T
        used = seen & np.repeat(train, excess.shape[2])
        gram_of_cells: dict[bytes, Floats] = {}  # readers mostly have the same cells
        for cells in used:
            if cells.tobytes() not in gram_of_cells:
                rows = design[cells]
                gram_of_cells[cells.tobytes()] = rows.T @ rows
        return _Sources(design, used, np.array([gram_of_cells[cells.tobytes()] for cells in used]))

    def on_used(self, values: Floats) -> Floats:
        """Return `values` (readers, queries, documents) as (readers, cells), and zero where they are not used."""
        return np.where(self.used, values.reshape(self.used.shape), 0)


def _pooled_from_peers(excess: Floats, sources: _Sources, train: Bools) -> Floats:
    """Return each cell's predicted excess, by one regression for all readers.

    Its inputs are each other reader's excess, a constant and their consensus.
    """
    readers = len(excess)
    agreed = consensus(excess, train)
    used_agreed = sources.on_used(agreed)
    target = sources.on_used(excess)
    is_input = 1 - np.eye(readers, readers + 1)  # for each reader, every column of the design but its own

    among_sources = np.einsum("ri,rij,rj->ij", is_input, sources.grams, is_input)
    with_consensus = (is_input * (used_agreed @ sources.design)).sum(axis=0, keepdims=True)
    gram = np.block([[among_sources, with_consensus.T], [with_consensus, np.vdot(used_agreed, used_agreed)]])
    moments = np.append((is_input * (target @ sources.design)).sum(axis=0), np.vdot(used_agreed, target))
    weights = np.linalg.lstsq(gram, moments, rcond=1e-10)[0]
    from_sources = (is_input * weights[:-1]) @ sources.design.T
    return np.asarray(from_sources.reshape(excess.shape) + weights[-1] * agreed)


def _own_from_peers(unexplained: Floats, sources: _Sources, ridge: Ridge) -> Floats:
    """Return each reader's ridge prediction of its `unexplained` (readers, queries, documents) from the others."""
    readers = len(unexplained)
    target = sources.on_used(unexplained)
    all_moments = target @ sources.design
    weights = np.zeros((readers, readers + 1))
    for reader, (gram, moments) in enumerate(zip(sources.grams, all_moments, strict=True)):
        cells = round(gram[-1, -1])
        if cells <= readers:  # too few cells to fit a weight for each source
            continue
        others = np.delete(np.arange(readers), reader)
        centre = gram[-1, others] / cells
        mean = moments[-1] / cells
        variance = gram[others, others].mean() / cells - centre.mean() ** 2  # of all the others' values together
        if variance < _LEAST_COMMON_VARIANCE:
            variance = 1
        scaled_weights = ridge.weights(
            gram=(gram[np.ix_(others, others)] - cells * np.outer(centre, centre)) / variance,
            moments=(moments[others] - cells * centre * mean) / variance**0.5,
            sum_of_squares=target[reader] @ target[reader] - cells * mean**2,
            rows=cells,
        )
        weights[reader, others] = scaled_weights / variance**0.5
        weights[reader, -1] = mean - centre @ weights[reader, others]
    return np.asarray(weights @ sources.design.T).reshape(unexplained.shape)


def peers(utility: Floats, known: DocumentFeatures, train: Bools, *, shrink: bool) -> Predictions:
    """Predict from the other readers' utilities on the same cell.

    The pooled rule already allows for missing, noisy and biased sources. What is left for the specific rule is only
    who resembles whom, and a reader's own level and scale.
    """
    usual = _usual_utility(utility, known.layers, train)
    excess = utility - usual
    sources = _Sources.of(excess, train)
    pooled = usual + _pooled_from_peers(excess, sources, train)
    own = _own_from_peers(utility - pooled, sources, Ridge(None if shrink else _NO_SHRINKAGE))
    return Predictions(pooled, pooled + own)


BASES: dict[str, UtilityPredictor] = {"profile": profile, "peers": peers}
