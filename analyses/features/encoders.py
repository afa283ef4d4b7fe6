"""Fitting an encoder to each feature column. Nothing here sees a reward, so it is fitted once on all rows.

The fitted encoders are in `serving.columns`, so an audit and a saved router encode with the same code.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats
from ...core.errors import InputError
from ...core.examples import by_name
from ...core.values import refuse, to_feature_numbers, to_labels
from ...core.vectors import to_vectors, vector_length
from ...serving.columns import (
    CategoryColumn,
    CodeColumn,
    Column,
    LongVectorColumn,
    PinnedEmbeddedColumn,
    RangedNumberColumn,
    VectorColumn,
    encode,
)
from ...serving.embedding import current_revision, embed
from .axes import leading_axes, scaled_axes, spreads
from .text import TEXT_DIMENSIONS, encoded_text

MOST_LEVELS = 200
#: Longer vectors are projected on this many axes, since the policies' time grows with the square of the width.
VECTOR_DIMENSIONS = 256
_EMBEDDING_DIMENSIONS = 128
#: A number is far out once it passes the largest by this many lengths of the tail, or more if the tail is heavy.
_TAILS_TO_FAR = 2.5
_MOST_HEAVINESS = 100


def number_column(values: "pd.Series[Any]") -> RangedNumberColumn:
    """Return the encoder that standardises these numbers, and knows their range."""
    numbers = to_feature_numbers(values)
    present = numbers[~np.isnan(numbers)]
    if len(present) == 0:
        raise InputError(f"The column {values.name!r} is empty. Leave it out.")
    ordered = np.sort(present)
    span = float(ordered[-1] - ordered[0])
    return RangedNumberColumn(
        name=str(values.name),
        centre=float(present.mean()),
        scale=float(present.std()) if span > 0 else 1.0,
        flag_missing=len(present) < len(numbers),
        far_below=-_far_above(-ordered[::-1], least_margin=span),
        low=float(ordered[0]),
        high=float(ordered[-1]),
        far_above=_far_above(ordered, least_margin=span),
    )


def _far_above(ordered: Floats, *, least_margin: float) -> float:
    """Return a limit that further draws from the population of the `ordered` values (n,) hardly ever pass.

    For normal values it is about 13 standard deviations above the mean.
    """
    places = np.arange(len(ordered), dtype=np.float64)
    median, shoulder, largest = np.interp(np.array([0.5, 0.9, 1]) * places[-1], places, ordered)
    heaviness = _MOST_HEAVINESS
    if shoulder > median:
        heaviness = min((largest - median) / (shoulder - median), _MOST_HEAVINESS)
    return float(largest + max(_TAILS_TO_FAR * heaviness * (largest - shoulder), least_margin))


def code_column(values: "pd.Series[Any]") -> CodeColumn:
    """Return the encoder that numbers every level, in sorted order."""
    return CodeColumn(name=str(values.name), levels=tuple(sorted(set(to_labels(values)))))


def category_column(values: "pd.Series[Any]") -> CategoryColumn:
    """Return the encoder with an indicator for each of the `MOST_LEVELS` most common levels."""
    levels, counts = np.unique(to_labels(values), return_counts=True)
    most_common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return CategoryColumn(name=str(values.name), levels=tuple(levels[np.sort(most_common)]))


def vector_column(values: "pd.Series[Any]", length: int) -> VectorColumn:
    """Return the encoder that standardises vectors of this length, and projects long ones on their leading axes."""
    vectors = to_vectors(values.tolist(), length, partial(refuse, values))
    vectors = vectors[~np.isnan(vectors[:, 0])]
    centre = vectors.mean(axis=0)
    scale = spreads(vectors)
    standard = (vectors - centre) / scale
    far = _far_above(np.linalg.norm(standard, axis=1), least_margin=math.sqrt(length))
    if length <= VECTOR_DIMENSIONS:
        return VectorColumn(name=str(values.name), centre=centre, scale=scale, far=far)
    axes = leading_axes(standard, VECTOR_DIMENSIONS)
    axes = scaled_axes(axes, standard @ axes.T)
    return LongVectorColumn(name=str(values.name), centre=centre, scale=scale, far=far, axes=axes)


def embedded_column(values: "pd.Series[Any]", model: str) -> PinnedEmbeddedColumn:
    """Return the encoder that projects the texts' sentence embeddings on their leading axes."""
    revision = current_revision(model)
    vectors = embed(model, tuple(to_labels(values)), revision)
    centre = vectors.mean(axis=0)
    scale = spreads(vectors)
    standard = (vectors - centre) / scale
    axes = leading_axes(standard, _EMBEDDING_DIMENSIONS)
    return PinnedEmbeddedColumn(
        name=f"{values.name} embedding",
        centre=centre,
        scale=scale,
        far=_far_above(np.linalg.norm(standard, axis=1), least_margin=math.sqrt(len(centre))),
        axes=scaled_axes(axes, standard @ axes.T),
        source=str(values.name),
        model=model,
        revision=revision,
    )


def _cell_column(values: "pd.Series[Any]") -> Column:
    """Return the encoder of a column that is no free text."""
    if pd.api.types.is_numeric_dtype(values):
        return number_column(values)
    if length := vector_length(to_labels(values)):
        return vector_column(values, length)
    return category_column(values)


def fit_and_encode(
    features: pd.DataFrame,
    text: Collection[str] = (),
    *,
    fitted_on: Bools | None = None,
    dimensions: int = TEXT_DIMENSIONS,
    embedding_model: str | None = None,
) -> tuple[tuple[Column, ...], Floats]:
    """Return an encoder for each column of a table's `features`, by name, and the matrix (n, d) that they make.

    `text` names the columns that hold free text, which is projected on this number of `dimensions`. The encoders see
    all the rows, or only those that they are `fitted_on` (n,). An `embedding_model` adds its sentence embeddings of
    each text as the last columns, and their encoders always see all the rows.
    """
    columns: list[Column] = []
    texts = {}
    for name in by_name(features):
        if name in text:
            column, texts[str(name)] = encoded_text(features[name], dimensions, fitted_on)
            columns.append(column)
        else:
            columns.append(_cell_column(features[name] if fitted_on is None else features[name][fitted_on]))
    matrix = encode(columns, features, known=texts)
    if embedding_model is None:
        return tuple(columns), matrix
    embedded = [embedded_column(features[name], embedding_model) for name in sorted(text)]
    return (*columns, *embedded), np.hstack([matrix, encode(embedded, features)])


def in_named_order(
    columns: Sequence[Column], matrix: Floats, names: Iterable[Any]
) -> tuple[tuple[Column, ...], Floats]:
    """Return the encoders and their matrix (n, d) in the order of these `names`."""
    parts = np.split(matrix, np.cumsum([column.width for column in columns])[:-1], axis=1)
    place = {column.name: at for at, column in enumerate(columns)}
    order = [place[str(name)] for name in names]
    return tuple(columns[at] for at in order), np.hstack([matrix[:, :0], *(parts[at] for at in order)])


def encoded(features: pd.DataFrame, text: Collection[str] = ()) -> Floats:
    """Return the matrix (n, d) of a table's `features`, in their own order."""
    if all(dtype == np.float64 for dtype in features.dtypes) and np.isfinite(numbers := features.to_numpy()).all():
        return np.asarray((numbers - numbers.mean(axis=0)) / spreads(numbers))  # as their encoders do, but at once
    return in_named_order(*fit_and_encode(features, text), features)[1]
