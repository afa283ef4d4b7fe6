"""The features of each query and document, from the rows that score them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.errors import InputError
from ...core.values import refuse
from ..scores.features import to_feature


def feature_key(name: str) -> str:
    """Return what a user's feature is called among the named rows, where it must not clash with a part."""
    return f"feature: {name}"


def cell_features(
    rows: pd.DataFrame, cells: Ints, cell_count: int, names: Sequence[str], text: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each of `cell_count` cells, given each row's cell (rows,). Some rows may be blank."""
    features = {}
    for name in names:
        if feature_key(name) not in rows:
            raise InputError(f"There is no column {name!r}. Check --features and --text.")
        column = rows[feature_key(name)].fillna("").rename(name)
        is_given = (column != "").to_numpy()
        if not is_given.any():
            raise InputError(f"The column {name!r} is empty for every document. Leave it out.")
        given = column[is_given]
        given_cells, first_rows, cell_of_row = np.unique(cells[is_given], return_index=True, return_inverse=True)
        differs = given.to_numpy() != given.to_numpy()[first_rows][cell_of_row]
        remedy = "A feature must be known before any reader is called, and so be the same for all."
        refuse(given, differs, "differs from an earlier row of the same query and document", remedy)

        firsts = given.iloc[first_rows]
        values = pd.Series(firsts.to_numpy() if name in text else to_feature(firsts), index=given_cells)
        gap = np.nan if pd.api.types.is_float_dtype(values) else ""
        features[name] = values.reindex(range(cell_count), fill_value=gap)
    return pd.DataFrame(features)
