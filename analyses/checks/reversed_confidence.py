"""A confidence that runs the wrong way, as an entropy or a perplexity does."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from ...core.cautions import Caution
from ...core.errors import listing
from ...core.scores import ScoreTable
from .columns import some_rows

_MOST_ROWS = 20_000
_LEAST_ROWS = 20
_LEVEL = 0.005


def reversed_confidence(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution if some systems' answers are clearly worse where their confidence is higher."""
    if table.confidences is None:
        return
    rows = some_rows(len(table), _MOST_ROWS)
    backwards = []
    for name, scores, confidence in zip(table.systems, table.scores[rows].T, table.confidences[rows].T, strict=True):
        known = ~np.isnan(confidence)
        if known.sum() < _LEAST_ROWS or np.ptp(scores[known]) == 0 or len(np.unique(confidence[known])) == 1:
            continue
        correlation = float(np.corrcoef(pd.Series(confidence[known]).rank(), pd.Series(scores[known]).rank())[0, 1])
        p_value = special.betainc((known.sum() - 2) / 2, 0.5, 1 - correlation**2) / 2  # of Spearman's t, on one side
        if correlation < -0.1 and p_value < _LEVEL / len(table.systems):
            backwards.append(name)
    if backwards:
        yield Caution(
            "direction",
            f"The answers of {listing(backwards, 4)} are worse where the confidence is higher. A cascade keeps the "
            "answers with a high confidence, so if it measures doubt, change its sign.",
        )
