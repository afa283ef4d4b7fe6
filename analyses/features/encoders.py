"""Fitting an encoder to each feature column. Nothing here sees a reward, so it is fitted once on all rows.

The fitted encoders are in `serving.columns`, so an audit and a saved router encode with the same code.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from ...core.errors import InputError
from ...core.examples import by_name
from ...core.values import to_labels, to_numbers
from ...serving.columns import CategoryColumn, CodeColumn, Column, NumberColumn, TextColumn
from ...serving.text import TOKEN

MOST_LEVELS = 200
TEXT_DIMENSIONS = 64
TEXT_VOCABULARY = 5000
#: A singular value (beside the largest) or a spread that is smaller than this is only rounding.
_NEGLIGIBLE = 1e-8
#: Text components are rounded to this many decimals, which keeps router files small.
_STORED_DECIMALS = 5


def number_column(values: "pd.Series[Any]") -> NumberColumn:
    """Return the encoder that standardises these numbers."""
    numbers = to_numbers(values)
    present = numbers[~np.isnan(numbers)]
    if len(present) == 0:
        raise InputError(f"The column {values.name!r} is empty. Leave it out.")
    return NumberColumn(
        name=str(values.name),
        centre=float(present.mean()),
        scale=float(present.std()) if np.ptp(present) > 0 else 1.0,
        flag_missing=len(present) < len(numbers),
    )


def code_column(values: "pd.Series[Any]") -> CodeColumn:
    """Return the encoder that numbers every level, in sorted order."""
    return CodeColumn(name=str(values.name), levels=tuple(sorted(set(to_labels(values)))))


def category_column(values: "pd.Series[Any]") -> CategoryColumn:
    """Return the encoder with an indicator for each of the `MOST_LEVELS` most common levels."""
    levels, counts = np.unique(to_labels(values), return_counts=True)
    most_common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return CategoryColumn(name=str(values.name), levels=tuple(levels[np.sort(most_common)]))


def text_column(values: "pd.Series[Any]") -> TextColumn:
    """Return the encoder that projects TF-IDF on its leading singular vectors, each scaled to unit spread."""
    vectoriser = TfidfVectorizer(token_pattern=TOKEN.pattern, sublinear_tf=True, min_df=2, max_features=TEXT_VOCABULARY)
    try:
        weights = vectoriser.fit_transform(to_labels(values))
    except ValueError as error:
        raise InputError(
            f"No word of the text column {values.name!r} appears in two rows, so nothing can be learned "
            "from it. Name the column that holds the prompts."
        ) from error
    _, singular_values, axes = randomized_svd(weights, min(TEXT_DIMENSIONS, *weights.shape), random_state=0)
    components = axes[singular_values > _NEGLIGIBLE * singular_values[0]].T
    spread = (weights @ components).std(axis=0)
    components = (components / np.where(spread > _NEGLIGIBLE, spread, 1)).round(_STORED_DECIMALS)
    return TextColumn(
        name=str(values.name),
        terms=tuple(vectoriser.get_feature_names_out()),
        idf=vectoriser.idf_,
        components=np.ascontiguousarray(components),  # encoding fetches one term's row at a time
        centre=(weights @ components).mean(axis=0),
    )


def fit_columns(features: pd.DataFrame, text: Collection[str] = ()) -> tuple[Column, ...]:
    """Return an encoder for each column of `RewardTable.features`. `text` names those that hold free text."""
    columns: list[Column] = []
    for name in by_name(features):
        if name in text:
            columns.append(text_column(features[name]))
        elif pd.api.types.is_numeric_dtype(features[name]):
            columns.append(number_column(features[name]))
        else:
            columns.append(category_column(features[name]))
    return tuple(columns)
