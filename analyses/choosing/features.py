"""What a router of many systems learns from: the table's features, and any sentence embeddings of its text."""

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.scores import ScoreTable
from ...serving.columns import total_width
from ..features.encoders import fit_and_encode
from ..features.text import SMALL_CORPUS, TEXT_DIMENSIONS
from ..inference.folds import Folds
from ..policies.views import View
from .predictions import RidgePredictions
from .priced_systems import PricedSystems

#: Beyond a small corpus, a wider projection of text pays.
_WIDE_TEXT_DIMENSIONS = 256
#: The wider projection is used only while the matrix has no more rows than this.
_MOST_WIDE_ROWS = 200_000


def router_features(table: ScoreTable, embedding_model: str | None) -> View | None:
    """Return the encoders and their matrix, with any embeddings last, or None if the table has no features."""
    if table.features.columns.empty:
        return None
    is_wide = SMALL_CORPUS < len(table) <= _MOST_WIDE_ROWS
    dimensions = _WIDE_TEXT_DIMENSIONS if is_wide else TEXT_DIMENSIONS
    model = embedding_model or None  # an empty name is no model
    columns, matrix = fit_and_encode(table.features, table.text, dimensions=dimensions, embedding_model=model)
    return View(columns, matrix)


def spread_of_new_rows(priced: PricedSystems, view: View, folds: Folds) -> Floats | float:
    """Return (2 k,) the spread of each prediction on new rows, as a share of its spread on known ones.

    Rows that an SVD has not seen project with less spread, which would move the router's spend. Refitting the encoders
    on each fold's training rows measures by how much.
    """
    table = priced.table
    if len(table) > SMALL_CORPUS or not any(column.projects for column in view.columns):
        return 1.0
    own_width = total_width([column for column in view.columns if column.name in table.features])
    embeddings = view.matrix[:, own_width:]
    on_new, on_known = np.zeros((2, 2 * len(table.systems)))
    for fold in range(folds.count):
        held = folds.labels == fold
        try:
            matrix = np.hstack([fit_and_encode(table.features, table.text, fitted_on=~held)[1], embeddings])
        except InputError:  # a column that is all but empty cannot be encoded from a part of the rows
            return 1.0
        predictor, _ = RidgePredictions(priced, matrix).fit(np.flatnonzero(held), np.arange(0))
        predicted = predictor.predict(matrix)
        on_new += predicted[held].var(axis=0)
        on_known += predicted[~held].var(axis=0)
    return np.sqrt(np.divide(on_new, on_known, out=np.ones(len(on_new)), where=on_known > 0))
