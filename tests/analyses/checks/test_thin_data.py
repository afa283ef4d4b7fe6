"""The cautions on thin data say what was seen in plain words."""

import numpy as np
import pytest

from snrfloor.analyses.checks.thin_data import thin_data
from snrfloor.core.scores import ScoreTable, two_columns


@pytest.mark.parametrize(
    ("changed", "groups", "words"),
    [
        (0, None, "Every row has the same effect, so"),
        (1, None, "Only 1 row differs from"),
        (2, None, "Only 2 rows differ from"),
        (50, np.arange(100) % 20, "There are only 20 groups, so"),
        (50, np.minimum(np.arange(100), 50), "The 51 groups are unequal in size, and count for only 4, so"),
    ],
)
def test_the_wording_fits_the_count(changed, groups, words):
    scores = two_columns(0.0, 1.0 * (np.arange(100) < changed))
    table = ScoreTable(systems=("a", "b"), scores=scores, groups=groups, arrival=np.arange(100))
    assert next(thin_data(table)).message.startswith(words)
