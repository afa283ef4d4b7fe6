"""Features that are vectors. The other checks read them as columns of numbers."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ...core.values import refuse, to_labels
from ...core.vectors import to_vectors, vector_length

#: Of a long vector only this many numbers at each end are checked, which is where people append their own.
_AT_EACH_END = 32


def with_vectors_as_numbers(table: ScoreTable) -> tuple[ScoreTable, list[Caution]]:
    """Return the table with columns such as e[0] in place of a vector e, and a caution for each vector with gaps."""
    parts = []
    cautions = []
    for name, column in table.features.items():
        holds_labels = name not in table.text and not pd.api.types.is_numeric_dtype(column)
        length = vector_length(to_labels(column)) if holds_labels else None
        if length is None:
            parts.append(column.to_frame())
            continue
        vectors = to_vectors(column.tolist(), length, partial(refuse, column))
        if missing := int(np.isnan(vectors[:, 0]).sum()):
            message = f"The feature {name!r} is missing in {missing:,} rows, which get its mean."
            cautions.append(Caution("missing", message, (str(name),)))
        checked = [at for at in range(length) if at < _AT_EACH_END or at >= length - _AT_EACH_END]
        numbers = pd.DataFrame({f"{name}[{at}]": vectors[:, at] for at in checked}, index=column.index)
        parts.append(numbers.fillna(numbers.mean()))
    if not parts:
        return table, cautions
    return replace(table, features=pd.concat(parts, axis="columns")), cautions
