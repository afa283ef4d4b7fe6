"""Features that will not be read as their owner expects: gaps, look-alike labels and very many levels."""

from collections.abc import Iterator

import pandas as pd

from ...core.cautions import Caution, lookalike_labels
from ...core.scores import ScoreTable
from ..features.encoders import MOST_LEVELS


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
