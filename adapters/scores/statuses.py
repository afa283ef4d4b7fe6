"""How each call ended, as the column `status` says."""

import numpy as np
import pandas as pd

from ...core.arrays import Labels
from ...core.values import to_labels
from .runs import STATUS

FINE = ("", "ok")
#: Such requests will recur in production, so they get the lowest score.
UNANSWERED = ("refused", "too_long")
#: Such a call gave no whole answer, whatever text it left.
FAILED = ("cut_off", "failed", "errored", "error", "timeout")
#: These are no fault of the system's. A firm verdict has to survive giving any other unscored call the lowest score.
BLAMELESS = ("unscored", "cancelled", "not run", "invalid", "skipped")


def statuses(frame: pd.DataFrame) -> Labels:
    """Return each row's status (n,) in lower case, with ours spelt as we spell them. With no column, all are fine."""
    if STATUS not in frame:
        return np.full(len(frame), "", dtype=object)
    codes, labels = pd.factorize(to_labels(frame[STATUS]))
    ours = {name.replace("_", " "): name for name in (*UNANSWERED, *FAILED)}
    spelt = [ours.get(label.lower().replace("-", " "), label.lower()) for label in labels]
    return np.array(spelt, dtype=object)[codes]
