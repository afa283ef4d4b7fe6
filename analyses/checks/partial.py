"""The checks that need real scores, for data in which most scores are estimated."""

from dataclasses import replace

import numpy as np

from ...core.cautions import Caution
from ...core.scores import PartialScores, two_columns
from .leaks import leaks
from .scales import mixed_scales, scales
from .vectors import with_vectors_as_numbers


def check_seen_scores(partial: PartialScores) -> list[Caution]:
    """Return the cautions on leaks and scales, from a judge's scores or from those that a log has."""
    table = replace(partial.table, costs=None)
    of_systems = {name: own[~np.isnan(own)] for name, own in zip(table.systems, partial.seen.T, strict=True)}
    if partial.is_log:  # a table of the one score that each request has
        ran = np.flatnonzero(partial.is_seen.any(axis=1))
        scores = two_columns(0, np.nansum(partial.seen, axis=1))
        table = replace(table, systems=("nothing", "the score"), scores=scores, relative=True).take(ran)
    table, _ = with_vectors_as_numbers(table)
    return list(dict.fromkeys([*leaks(table), *scales(table), *mixed_scales(of_systems)]))
