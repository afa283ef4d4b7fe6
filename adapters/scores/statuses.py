"""How each call ended, as the column `status` says."""

import numpy as np
import pandas as pd

from ...core.arrays import Labels
from ...core.statuses import FAILURES, OK, UNANSWERED
from ...core.values import to_labels
from .runs import STATUS

FINE = ("", OK)


def statuses(frame: pd.DataFrame) -> Labels:
    """Return each row's status (n,) in lower case, with ours spelt as we spell them. With no column, all are fine."""
    if STATUS not in frame:
        return np.full(len(frame), "", dtype=object)
    codes, labels = pd.factorize(to_labels(frame[STATUS]))
    ours = {name.replace("_", " "): name for name in (*UNANSWERED, *FAILURES)}
    spelt = [ours.get(label.lower().replace("-", " "), label.lower()) for label in labels]
    return np.array(spelt, dtype=object)[codes]
