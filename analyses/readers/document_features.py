"""What is known of each query and document before any reader is called."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints, Labels
from ...core.readers import UtilityTensor
from ...serving.columns import Column
from ..features.encoders import fit_and_encode

_QUERIES_PER_STRATUM = 20
#: The ridge penalties that are tried, for each cell that is learned from. Features have about unit variance.
_PENALTIES = np.logspace(-6, 3, 28)
_NO_SHRINKAGE = 1e-9


class Layer(NamedTuple):
    """Codes of the strata (queries,), and of the kinds of document (queries, documents) within them."""

    strata: Ints
    kinds: Ints


@dataclass(frozen=True, eq=False)
class DocumentFeatures:
    """The `layers` of kinds from coarse to fine, and the `features` (queries, documents, d) that `columns` encode."""

    layers: list[Layer]
    columns: tuple[Column, ...]
    features: Floats

    @staticmethod
    def of(tensor: UtilityTensor, embedding_model: str | None = None) -> "DocumentFeatures":
        """Encode the tensor's features, with that model's sentence embeddings of its text if one is named."""
        cells = (len(tensor.queries), len(tensor.documents))
        if tensor.features is None:
            return DocumentFeatures(_layers(tensor), (), np.empty((*cells, 0)))
        columns, matrix = fit_and_encode(tensor.features, tensor.text, embedding_model=embedding_model)
        return DocumentFeatures(_layers(tensor), columns, matrix.reshape(*cells, -1))

    @property
    def uses_strata(self) -> bool:
        return len(self.layers) > 1

    def within_queries(self) -> "DocumentFeatures":
        """Return the same with each query's mean taken out of the features, which changes no ranking."""
        return replace(self, features=self.features - self.features.mean(axis=1, keepdims=True))


def _crossed(labels: Labels, codes: Ints) -> Ints:
    """Return a code from 0 for each combination of `codes` (queries, documents) and `labels`, which broadcast."""
    label_codes, _ = pd.factorize(labels.ravel())
    joint = label_codes.reshape(labels.shape) * (codes.max() + 1) + codes
    _, crossed = np.unique(joint, return_inverse=True)
    return crossed.reshape(codes.shape)


def _layers(tensor: UtilityTensor) -> list[Layer]:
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
