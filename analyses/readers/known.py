"""What is known of each query and document before any reader is called."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints, Labels
from ...core.readers import UtilityTensor
from ...serving.columns import Column, encode
from ..features.encoders import embedded_column, fit_columns

_QUERIES_PER_STRATUM = 20


class Layer(NamedTuple):
    """Codes of the strata (queries,), and of the kinds of document (queries, documents) within them."""

    strata: Ints
    kinds: Ints


@dataclass(frozen=True, eq=False)
class Known:
    """The `layers` of kinds from coarse to fine, and the `features` (queries, documents, d) that `columns` encode."""

    layers: list[Layer]
    columns: tuple[Column, ...]
    features: Floats

    @staticmethod
    def of(tensor: UtilityTensor, embedding_model: str | None = None) -> "Known":
        """Encode the tensor's features, with that model's sentence embeddings of its text if one is named."""
        cells = (len(tensor.queries), len(tensor.documents))
        if tensor.features is None:
            return Known(_layers(tensor), (), np.empty((*cells, 0)))
        columns = fit_columns(tensor.features, tensor.text)
        if embedding_model is not None:
            columns += tuple(embedded_column(tensor.features[name], embedding_model) for name in sorted(tensor.text))
        return Known(_layers(tensor), columns, encode(columns, tensor.features).reshape(*cells, -1))

    @property
    def uses_strata(self) -> bool:
        return len(self.layers) > 1

    def within_queries(self) -> "Known":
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
