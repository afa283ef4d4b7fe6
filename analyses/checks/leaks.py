"""Columns that could only be known after the call."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ...core.values import to_labels, try_numbers

#: A column that correlates with a reward more than this is a copy of it.
_COPY = 0.98
#: With fewer rows than this in a category, its mean reward says nothing.
_ROWS_PER_LEVEL = 10


def leaks(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each column that is almost a copy of an effect or of a system's scores."""
    outcomes = [("effect", effect) for effect in table.effects.T]
    if not table.relative:
        outcomes += [(f"{name} reward", scores) for name, scores in zip(table.systems, table.scores.T, strict=True)]
    frames = (table.features, table.slices, table.extra)
    columns = {str(name): column for frame in frames for name, column in frame.items() if name not in table.text}
    for name, column in columns.items():
        for role, outcome in outcomes:
            if np.ptp(outcome) > 0 and _likeness(column, outcome) > _COPY:
                yield Caution(
                    "leak",
                    f"The column {name!r} is almost a copy of the {role}. Unless it is truly known before the "
                    "call, leave it out: any router built on it is an illusion.",
                    (name,),
                )
                break


def _likeness(column: "pd.Series[Any]", outcome: Floats) -> float:
    """Return the size of a column's correlation with the outcome. A category counts as its mean outcome."""
    values = try_numbers(column)[0]
    if not np.isfinite(values).all():
        codes, levels = pd.factorize(to_labels(column))
        if len(levels) > len(outcome) / _ROWS_PER_LEVEL:
            return 0.0
        values = (np.bincount(codes, outcome) / np.bincount(codes))[codes]
    if np.ptp(values) == 0:
        return 0.0
    return float(abs(np.corrcoef(values, outcome)[0, 1]))
