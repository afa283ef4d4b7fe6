"""`snrfloor draw-labels`: a random sample of examples for people to label."""

import numpy as np
import pandas as pd

from ...adapters.tables.files import Tabular, read_whole
from ...core.cells import matches
from ...core.errors import InputError
from ...core.seeds import stream
from ...core.values import to_names
from .settings import DrawSettings

MARK = "to_label"
LABEL = "label"


def draw_labels(data: Tabular, settings: DrawSettings) -> pd.DataFrame:
    """Return the whole table with the drawn rows marked, and with an empty column for labels unless it has one.

    Every system's rows of an example are drawn together. A larger draw with the same seed holds the smaller one.
    """
    unit = settings.group or settings.id
    frame = read_whole(data, [unit], encoding=settings.encoding).frame
    names, unit_of_row = np.unique(to_names(frame[unit]).astype(str), return_inverse=True)
    if settings.n > len(names):
        raise InputError(f"The table has only {len(names):,} different values of {unit!r}. Lower --n.")
    turn = stream(settings.seed, "labels").permutation(len(names))
    frame = frame.assign(**{MARK: turn[unit_of_row] < settings.n})
    return frame if matches([str(name) for name in frame], LABEL) else frame.assign(**{LABEL: ""})
