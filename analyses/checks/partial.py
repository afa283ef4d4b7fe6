"""The checks that need real scores, for data in which most scores are estimated."""

from dataclasses import replace

import numpy as np

from ...core.cautions import Caution
from ...core.scores import PartialScores, ScoreTable, two_columns
from .leaks import leaks
from .scales import mixed_scales, scales
from .vectors import with_vectors_as_numbers


def check_seen_scores(partial: PartialScores) -> list[Caution]:
    """Return the cautions on leaks and scales, from a judge's scores or from those that were seen."""
    table = replace(partial.table.without_call_columns(), costs=None)
    of_systems = {name: own[~np.isnan(own)] for name, own in zip(table.systems, partial.seen.T, strict=True)}
    if partial.kind == "partial":
        table = _with_typical_gaps(partial).without_call_columns()
    if partial.is_log:  # a table of the one score that each request has
        ran = np.flatnonzero(partial.has_any_seen)
        scores = two_columns(0, np.nansum(partial.seen, axis=1))
        table = replace(table, systems=("nothing", "the score"), scores=scores, relative=True).take(ran)
    table, _ = with_vectors_as_numbers(table)
    on_scales = scales(_with_typical_gaps(partial) if partial.is_log else table)
    return list(dict.fromkeys([*leaks(table), *on_scales, *mixed_scales(of_systems)]))


def _with_typical_gaps(log: PartialScores) -> ScoreTable:
    """Return the table with each system's median score wherever it did not run, so that failure codes stand out."""
    medians = [
        np.quantile(own[seen], 0.5, method="lower") if seen.any() else 0.0
        for own, seen in zip(log.seen.T, log.is_seen.T, strict=True)
    ]
    return replace(log.table, scores=np.where(log.is_seen, log.seen, medians), costs=None)
