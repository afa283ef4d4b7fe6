"""A dataset that has been read, and its records as a plain table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ...adapters.rag.prism import chosen_lists
from ...adapters.rag.questions import Question
from ...core.records import TRANSIENT
from ...core.windows import PADDING, Windows
from .result import DatasetCheck


@dataclass(frozen=True, repr=False, kw_only=True)
class LoadedDataset(DatasetCheck):
    """The records of a dataset that qualify, beside the counts of `snrfloor data check`."""

    items: tuple[Any, ...] = field(metadata=TRANSIENT)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each passage of a question, each document of a list, or each window of a log."""
        if isinstance(self.items[0], Question):
            return _passages(self.items)
        if isinstance(self.items[0], Windows):
            return _windows(self.items[0])
        return chosen_lists(self.items)


def _passages(questions: Sequence[Question]) -> pd.DataFrame:
    rows = [
        {
            "query": question.id,
            "question": question.text,
            "answers": list(question.gold),
            "stratum": question.stratum,
            "position": position,
            "evidence_type": passage.kind,
            "title": passage.title,
            "text": passage.text,
            "claims": passage.answer,
        }
        for question in questions
        for position, passage in enumerate(question.passages, 1)
    ]
    return pd.DataFrame(rows)


def _windows(windows: Windows) -> pd.DataFrame:
    """Return each window's history as items' texts, oldest first, with its slate and choices or its outcome."""
    texts = windows.items["text"].to_numpy()
    in_history = windows.history != PADDING

    def lists(values: Any, kept: Any) -> list[list[Any]]:
        return [row[own].tolist() for row, own in zip(values, kept, strict=True)]

    columns: dict[str, Any] = {
        "id": windows.ids,
        "user": windows.users,
        "history": lists(texts[windows.history], in_history),
        "actions": lists(windows.actions, in_history),
        "history_length": windows.lengths,
    }
    if windows.ranked:
        columns["slate"] = lists(texts[windows.slate], windows.offered)
        columns["chosen"] = lists(windows.chosen, windows.offered)
    else:
        columns["outcome"] = windows.outcome
    return pd.DataFrame(columns | dict(zip(windows.known_names, windows.known.T, strict=True)))
