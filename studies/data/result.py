"""What the `data` commands find, and a dataset that has been read, with its records as a plain table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ...adapters.rag.prism import chosen_lists
from ...adapters.rag.questions import RagQuestion
from ...core.cautions import Caution
from ...core.records import TRANSIENT, Record, Source
from ...core.windows import PADDING, Windows

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False, kw_only=True)
class DatasetListing(Record):
    """A public dataset: what it is, its terms, its publisher's page, and its files' addresses by name."""

    name: str
    about: str
    terms: str
    home: str
    files: Mapping[str, str]


@dataclass(frozen=True, repr=False, kw_only=True)
class DatasetList(Record):
    """Every public dataset that can be read."""

    schema_version: int = SCHEMA_VERSION
    datasets: tuple[DatasetListing, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class Fetched(Record):
    """A dataset's files in `folder`. `downloaded` says of each path whether it is new, or was kept."""

    schema_version: int = SCHEMA_VERSION
    downloaded: Mapping[str, bool]
    folder: Path = field(metadata=TRANSIENT)
    terms: str = field(metadata=TRANSIENT)


@dataclass(frozen=True, repr=False, kw_only=True)
class DatasetCheck(Record):
    """How many of a dataset's `rows` are `eligible` by its `rule`. `dropped` counts the others by reason."""

    schema_version: int = SCHEMA_VERSION
    dataset: str
    rows: int
    eligible: int
    dropped: Mapping[str, int]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    inputs: tuple[Source, ...]
    rule: str = field(metadata=TRANSIENT)


@dataclass(frozen=True, repr=False, kw_only=True)
class LoadedDataset(DatasetCheck):
    """The records of a dataset that qualify, beside the counts of `snrfloor data check`."""

    items: tuple[Any, ...] = field(metadata=TRANSIENT)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each passage of a question, each document of a list, or each window of a log."""
        if isinstance(self.items[0], RagQuestion):
            return _passages(self.items)
        if isinstance(self.items[0], Windows):
            return _windows(self.items[0])
        return chosen_lists(self.items)


def _passages(questions: Sequence[RagQuestion]) -> pd.DataFrame:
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
