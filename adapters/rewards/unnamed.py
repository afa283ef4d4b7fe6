"""The columns that the user gave no part, which only the checks read."""

from collections.abc import Collection

import pandas as pd

from ..tables.files import FILE_COLUMN

#: These tell one system's rows from another's, and say nothing about an example.
ABOUT_THE_RUN = (FILE_COLUMN, "system", "score", "filter", "metric", "status")


def unnamed_columns(frame: pd.DataFrame, named: Collection[str]) -> pd.DataFrame:
    """Return the columns of `frame` that are not `named`, as they were read, with the rows numbered from 0.

    From a text file every column is text. `core.values` turns one into numbers or labels.
    """
    names = [name for name in frame.columns if name not in named and name not in ABOUT_THE_RUN]
    return frame[names].reset_index(drop=True)
