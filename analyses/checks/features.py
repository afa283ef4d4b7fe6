"""Features that will not be read as their owner expects: ids, gaps, look-alike labels and very many levels."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...core.cautions import Caution, lookalike_labels
from ...core.scores import ScoreTable
from ..features.encoders import MOST_LEVELS

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?(q?id|idx|index|row)|unnamed: 0)|.*[a-z]I[dD]")
#: A column that is named like an id but has no more values than this is a category.
_MOST_CODES = 20


def id_features(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each feature that counts the rows, or that is named like an id."""
    for name, column in table.features.select_dtypes("number").items():
        values = column.to_numpy()
        if not (values % 1 == 0).all():
            continue
        counts_rows = np.ptp(values) == len(values) - 1 and column.is_unique
        named_like_id = _ID_NAME.fullmatch(str(name)) and column.nunique() > _MOST_CODES
        if counts_rows or named_like_id:
            yield Caution(
                "drift",
                f"The feature {name!r} looks like an id. A pattern in it comes from the order of the rows, and will "
                "not hold on new ones: leave it out.",
                (str(name),),
            )


def ragged_features(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each feature with look-alike labels, missing numbers or too many levels."""
    for name, column in (dict(table.features.items()) | dict(table.slices.items())).items():
        if name not in table.text and not pd.api.types.is_numeric_dtype(column):
            yield from lookalike_labels(str(name), column)
    for name, column in table.features.items():
        if pd.api.types.is_numeric_dtype(column):
            if missing := int(column.isna().sum()):
                message = f"The feature {name!r} is missing in {missing:,} rows, which get its mean and a flag."
                yield Caution("missing", message, (str(name),))
        elif name not in table.text and column.nunique() > MOST_LEVELS:
            message = (
                f"The feature {name!r} has {column.nunique():,} levels. Those past the {MOST_LEVELS} commonest are "
                "pooled."
            )
            yield Caution("levels", message, (str(name),))
