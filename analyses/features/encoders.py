"""Fitting an encoder to each feature column. Nothing here sees a reward, so it is fitted once on all rows.

The fitted encoders are in `serving.columns`, so an audit and a saved router encode with the same code.
"""

import math
from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.examples import by_name
from ...core.values import refuse, to_feature_numbers, to_labels
from ...core.vectors import to_vectors, vector_length
from ...serving import prompts
from ...serving.columns import (
    CategoryColumn,
    CodeColumn,
    Column,
    LongVectorColumn,
    PinnedEmbeddedColumn,
    PromptColumn,
    RangedNumberColumn,
    VectorColumn,
    encode,
)
from ...serving.embedding import current_revision, embed
from ...serving.text import hashed

MOST_LEVELS = 200
TEXT_DIMENSIONS = 64
TEXT_VOCABULARY = 5000
#: Longer vectors are projected on this many axes, since the policies' time grows with the square of the width.
VECTOR_DIMENSIONS = 256
_EMBEDDING_DIMENSIONS = 128
#: A singular value (beside the largest) or a spread that is smaller than this is only rounding.
_NEGLIGIBLE = 1e-8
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


def text_column(values: "pd.Series[Any]") -> PromptColumn:
    """Return the encoder that projects TF-IDF on its leading singular vectors, and measures each text's shape."""
    return encoded_text(values, TEXT_DIMENSIONS)[0]


def encoded_text(values: "pd.Series[Any]", dimensions: int) -> tuple[PromptColumn, Floats]:
    """Return the text encoder of this number of `dimensions`, and the texts' encoding (n, d) up to rounding.

    The projections share one scale, so that a policy gives most weight to the ways in which texts differ most.
    """
    texts = to_labels(values)
    vectoriser = TfidfVectorizer(analyzer=prompts.terms, sublinear_tf=True, min_df=2, max_features=TEXT_VOCABULARY)
    try:
        weights = vectoriser.fit_transform(texts)
    except ValueError as error:
        raise InputError(
            f"No word of the text column {values.name!r} appears in two rows, so nothing can be learned "
            "from it. Name the column that holds the prompts."
        ) from error
    axes = _leading_axes(weights, dimensions)
    components = _packable(axes.T / _common_spread(weights @ axes.T))
    shapes = np.array([prompts.shape(text) for text in texts])
    projected = weights @ components
    hashes = np.array(list(map(hashed, vectoriser.get_feature_names_out())))
    by_hash = np.argsort(hashes)  # the order of the alphabet would give away how each term begins
    column = PromptColumn(
        name=str(values.name),
        terms=tuple(hashes[by_hash].tolist()),
        idf=vectoriser.idf_[by_hash],
        components=components[by_hash],
        centre=projected.mean(axis=0),
        shape_low=shapes.min(axis=0),
        shape_high=shapes.max(axis=0),
        shape_centre=shapes.mean(axis=0),
        shape_scale=_spreads(shapes),
    )
    matrix = np.hstack([projected - column.centre, (shapes - column.shape_centre) / column.shape_scale])
    matrix[weights.getnnz(axis=1) == 0] = 0
    return column, matrix


def vector_column(values: "pd.Series[Any]", length: int) -> VectorColumn:
    """Return the encoder that standardises vectors of this length, and projects long ones on their leading axes."""
    vectors = to_vectors(values.tolist(), length, partial(refuse, values))
    vectors = vectors[~np.isnan(vectors[:, 0])]
    centre = vectors.mean(axis=0)
    scale = _spreads(vectors)
    standard = (vectors - centre) / scale
    far = _far_above(np.linalg.norm(standard, axis=1), least_margin=math.sqrt(length))
    if length <= VECTOR_DIMENSIONS:
        return VectorColumn(name=str(values.name), centre=centre, scale=scale, far=far)
    axes = _leading_axes(standard, VECTOR_DIMENSIONS)
    axes = _packable(axes / _common_spread(standard @ axes.T))
    return LongVectorColumn(name=str(values.name), centre=centre, scale=scale, far=far, axes=axes)


def embedded_column(values: "pd.Series[Any]", model: str) -> PinnedEmbeddedColumn:
    """Return the encoder that projects the texts' sentence embeddings on their leading axes."""
    revision = current_revision(model)
    vectors = embed(model, tuple(to_labels(values)), revision)
    centre = vectors.mean(axis=0)
    scale = _spreads(vectors)
    standard = (vectors - centre) / scale
    axes = _leading_axes(standard, _EMBEDDING_DIMENSIONS)
    return PinnedEmbeddedColumn(
        name=f"{values.name} embedding",
        centre=centre,
        scale=scale,
        far=_far_above(np.linalg.norm(standard, axis=1), least_margin=math.sqrt(len(centre))),
        axes=_packable(axes / _common_spread(standard @ axes.T)),
        source=str(values.name),
        model=model,
        revision=revision,
    )


def _leading_axes(matrix: Any, most: int) -> Floats:
    """Return up to `most` right singular vectors (axes, d) of a dense or sparse matrix (n, d)."""
    _, singular_values, axes = randomized_svd(matrix, min(most, *matrix.shape), random_state=0)
    return np.asarray(axes[singular_values > _NEGLIGIBLE * singular_values[0]])


def _spreads(matrix: Floats) -> Floats:
    """Return each column's standard deviation (d,), or 1 for a constant column."""
    return np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), 1.0)


def _common_spread(matrix: Floats) -> float:
    """Return the root of the columns' mean variance, or 1 if they are all constant."""
    spread = math.sqrt(matrix.var(axis=0).mean())
    return spread if spread > _NEGLIGIBLE else 1.0


def _packable(table: Floats) -> Floats:
    """Return the table rounded to single precision, as a file holds it, and laid out to be read a row at a time."""
    return np.ascontiguousarray(table.astype(np.float32), dtype=np.float64)


def fit_columns(features: pd.DataFrame, text: Collection[str] = ()) -> tuple[Column, ...]:
    """Return an encoder for each column of a table's `features`. `text` names those that hold free text."""
    columns: list[Column] = []
    for name in by_name(features):
        if name in text:
            columns.append(text_column(features[name]))
        elif pd.api.types.is_numeric_dtype(features[name]):
            columns.append(number_column(features[name]))
        elif length := vector_length(to_labels(features[name])):
            columns.append(vector_column(features[name], length))
        else:
            columns.append(category_column(features[name]))
    return tuple(columns)


def encoded(features: pd.DataFrame, text: Collection[str] = ()) -> Floats:
    """Return the matrix (n, d) of a table's `features`, in their own order."""
    if all(dtype == np.float64 for dtype in features.dtypes) and np.isfinite(numbers := features.to_numpy()).all():
        return np.asarray((numbers - numbers.mean(axis=0)) / _spreads(numbers))  # as their encoders do, but at once
    encoders = {column.name: column for column in fit_columns(features, text)}
    return encode([encoders[str(name)] for name in features], features)
