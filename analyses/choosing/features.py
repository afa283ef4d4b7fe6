"""What a router of many systems learns from: the table's features, and any sentence embeddings of its text."""

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.scores import ScoreTable
from ...serving.columns import encode, total_width
from ..features.encoders import TEXT_DIMENSIONS, embedded_column, encoded_text, fit_columns
from ..inference.folds import Folds
from ..policies.views import View
from .predictions import RidgePredictions
from .priced_systems import PricedSystems

#: Above this many rows, a projection of text fits new rows about as well as its own, and a wider one pays.
_SMALL_CORPUS = 5000
_WIDE_TEXT_DIMENSIONS = 256
#: The wider projection is used only while the matrix has no more rows than this.
_MOST_WIDE_ROWS = 200_000


def router_features(table: ScoreTable, embedding_model: str | None) -> View | None:
    """Return the encoders and their matrix, with any embeddings last, or None if the table has no features."""
    if table.features.columns.empty:
        return None
    is_wide = _SMALL_CORPUS < len(table) <= _MOST_WIDE_ROWS
    columns = list(fit_columns(table.features.drop(columns=list(table.text))))
    parts = [encode(columns, table.features)]
    for name in sorted(table.text):
        column, matrix = encoded_text(table.features[name], _WIDE_TEXT_DIMENSIONS if is_wide else TEXT_DIMENSIONS)
        columns.append(column)
        parts.append(matrix)
    for name in sorted(table.text) if embedding_model else ():
        columns.append(embedded_column(table.features[name], str(embedding_model)))
        parts.append(encode(columns[-1:], table.features))
    return View(tuple(columns), parts[0] if len(parts) == 1 else np.hstack(parts))


def spread_of_new_rows(priced: PricedSystems, view: View, folds: Folds) -> Floats | float:
    """Return (2 k,) the spread of each prediction on new rows, as a share of its spread on known ones.

    Rows that an SVD has not seen project with less spread, which would move the router's spend. Refitting the encoders
    on each fold's training rows measures by how much.
    """
    table = priced.table
    if len(table) > _SMALL_CORPUS or not any(column.projects for column in view.columns):
        return 1.0
    own_width = total_width([column for column in view.columns if column.name in table.features])
    embeddings = view.matrix[:, own_width:]
    on_new, on_known = np.zeros((2, 2 * len(table.systems)))
    for fold in range(folds.count):
        held = folds.labels == fold
        try:
            matrix = np.hstack([encode(fit_columns(table.features[~held], table.text), table.features), embeddings])
        except InputError:  # a column that is all but empty cannot be encoded from a part of the rows
            return 1.0
        predictor, _ = RidgePredictions(priced, matrix).fit(np.flatnonzero(held), np.arange(0))
        predicted = predictor.predict(matrix)
        on_new += predicted[held].var(axis=0)
        on_known += predicted[~held].var(axis=0)
    return np.sqrt(np.divide(on_new, on_known, out=np.ones(len(on_new)), where=on_known > 0))
