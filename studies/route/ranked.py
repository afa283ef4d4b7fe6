"""Ranking candidate documents with a rule that `stability` saved."""

import numpy as np
import pandas as pd

from ...adapters.tables.files import Tabular, read
from ...core.errors import listing
from ...core.notes import Notes
from ...core.readers import BASELINES
from ...core.values import to_labels
from ...serving.ranker import Ranker
from ...serving.rows import as_rows
from .result import RouteResult
from .settings import RouteSettings

_MOST_UNFAMILIAR = 0.05


def route_candidates(ranker: Ranker, data: Tabular, settings: RouteSettings) -> RouteResult:
    """Return each candidate's rank within its reader and query, and whether to include it."""
    query = ranker.names["query"]
    labels = list(dict.fromkeys([ranker.names["reader"], query, *ranker.label_columns, "document"]))
    sheet = read(data, [query, *ranker.needs], optional=labels, encoding=settings.encoding)
    notes = Notes(list(sheet.notes.warnings), list(sheet.notes.cautions))
    frame = sheet.frame
    is_baseline = np.zeros(len(frame), dtype=bool)
    if ranker.label_columns[0] in frame:
        baselines = [*BASELINES.values(), ranker.layout.get("baseline")]
        is_baseline = np.array([label in baselines for label in to_labels(frame[ranker.label_columns[0]])], dtype=bool)
    if is_baseline.any():
        notes.remark(f"{is_baseline.sum():,} rows are baselines, and no candidates. They are left out.")
    frame = frame[~is_baseline]

    ranked = ranker.decide(frame)
    if ranker.ranking.is_specific or ranker.inclusion.is_specific:
        unseen = sorted(set(ranker.readers_of(as_rows(frame), None)) - set(ranker.readers))
        if unseen:
            notes.caution(
                "drift", f"The study did not have the readers {listing(unseen)}, so they get its pooled rule."
            )
    for column in ranker.columns:
        if len(frame) and (share := column.unfamiliar(as_rows(frame)).mean()) > _MOST_UNFAMILIAR:
            message = (
                f"In {share:.0%} of the rows, {column.name!r} is unlike any in the study. Their ranks are guesses."
            )
            notes.caution("drift", message, (column.name,))
    named = {name: to_labels(frame[name]) for name in labels if name in frame}
    decisions = pd.DataFrame({"row": 1 + np.flatnonzero(~is_baseline), **named, **ranked._asdict()})
    return RouteResult(
        n=len(frame),
        calls=int(ranked.include.sum()),
        warnings=tuple(notes.warnings),
        cautions=tuple(notes.cautions),
        decisions=decisions,
    )
