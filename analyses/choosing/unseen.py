"""How a router's predictions on new text differ from those on the text that its encoders were fitted to."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...serving.columns import Column, encode, total_width
from ..features.encoders import fit_columns
from ..policies.ridge import Ridge
from .routers import Routers

#: Above this many rows a projection fits new rows about as well as its own.
_SMALL_CORPUS = 5000


def spread_of_new_rows(routers: Routers, columns: Sequence[Column]) -> Floats | float:
    """Return (m,) the spread of each prediction on new rows, as a share of its spread on known ones.

    Rows that an SVD has not seen project with less spread, which would move the router's spend. Refitting the encoders
    on each fold's training rows measures by how much.
    """
    table = routers.market.table
    if len(table) > _SMALL_CORPUS or not any(column.projects for column in columns):
        return 1.0
    embeddings = routers.features[:, total_width([column for column in columns if column.name in table.features]) :]
    folds = routers.split.folds
    targets = routers.targets.values
    on_new = np.zeros(targets.shape[1])
    on_known = np.zeros(targets.shape[1])
    for fold in range(folds.count):
        held = folds.labels == fold
        try:
            matrix = np.hstack([encode(fit_columns(table.features[~held], table.text), table.features), embeddings])
        except InputError:  # a column that is all but empty cannot be encoded from a part of the rows
            return 1.0
        predicted = np.column_stack([Ridge().fit(matrix[~held], each[~held]).score(matrix) for each in targets.T])
        on_new += predicted[held].var(axis=0)
        on_known += predicted[~held].var(axis=0)
    return np.sqrt(np.divide(on_new, on_known, out=np.ones(len(on_new)), where=on_known > 0))
