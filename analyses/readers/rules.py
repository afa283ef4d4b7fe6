"""Pooled and reader-specific predictions of each cell's utility.

A rule predicts from one of two bases:
- profile: the document's position and evidence type and the query's stratum, which are known for any new query;
- peers: also the other readers' utilities on that query, which is what a stable geometry could be used for.

Each takes the utilities (readers, queries, documents), the `layers_of` their tensor, which queries to learn from
(queries,), and whether to shrink what it learns about single readers.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.readers import UtilityTensor
from ..policies.cell_means import fit_cell_means
from ..policies.ridge import Ridge
from .missing import mean_or_zero

_QUERIES_PER_STRATUM = 20
#: These keep the consensus finite where readers share nothing, or where one has no noise of its own.
_LEAST_COMMON_VARIANCE = 1e-12
_LEAST_NOISE_SHARE = 0.01
#: A ridge penalty that only keeps the fit defined.
_NO_SHRINKAGE = 1e-6


class Layer(NamedTuple):
    """Codes of the strata (queries,), and of the kinds of document (queries, documents) within them."""

    strata: Ints
    kinds: Ints


class Predictions(NamedTuple):
    """Each cell's predicted utility (readers, queries, documents) under one rule for all, and under its reader's."""

    pooled: Floats
    specific: Floats


class Predictor(Protocol):
    """A basis's way of predicting."""

    def __call__(self, utility: Floats, layers: Sequence[Layer], train: Bools, *, shrink: bool) -> Predictions: ...


def _crossed(labels: Labels, codes: Ints) -> Ints:
    """Return a code from 0 for each combination of `codes` (queries, documents) and `labels`, which broadcast."""
    label_codes, _ = pd.factorize(labels.ravel())
    joint = label_codes.reshape(labels.shape) * (codes.max() + 1) + codes
    _, crossed = np.unique(joint, return_inverse=True)
    return crossed.reshape(codes.shape)


def layers_of(tensor: UtilityTensor) -> list[Layer]:
    """Return position and evidence type, then those within each stratum if strata are large enough to learn from."""
    queries = len(tensor.queries)
    kinds = np.tile(np.arange(len(tensor.documents)), (queries, 1))
    if tensor.evidence_types is not None:
        kinds = _crossed(tensor.evidence_types, kinds)
    layers = [Layer(strata=np.zeros(queries, dtype=np.int64), kinds=kinds)]
    if tensor.strata is not None and 1 < len(set(tensor.strata)) <= queries / _QUERIES_PER_STRATUM:
        strata, _ = pd.factorize(tensor.strata)
        layers.append(Layer(strata=strata, kinds=_crossed(tensor.strata[:, None], kinds)))
    return layers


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


def profile(utility: Floats, layers: Sequence[Layer], train: Bools, *, shrink: bool) -> Predictions:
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


def peers(utility: Floats, layers: Sequence[Layer], train: Bools, *, shrink: bool) -> Predictions:
    """Predict from the other readers' utilities on the same cell.

    The pooled rule already allows for missing, noisy and biased sources. What is left for the specific rule is only
    who resembles whom, and a reader's own level and scale.
    """
    usual = _usual_utility(utility, layers, train)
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
