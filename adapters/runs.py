"""The folder of a finished run: a user's own, or one whose numbers ship with the package."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.records import Source
from ..core.storage import check_version, read_bytes
from ..core.values import refuse, to_labels, to_numbers
from .tables.files import FILE_COLUMN, read_each

SCHEMA_VERSION = 1
#: A run writes the first, and packaging keeps part of it as the second.
RECORDS = ("result.json", "provenance.json")
_LABELS = {"reader", "source", "target", "query", "condition", "documents", "evidence_type", "stratum", "status"}
_LABELS |= {"asks", "method", "world", "broken"}


@dataclass(frozen=True, eq=False)
class RunFolder:
    """`record` is its JSON file. `sources` gains each table as it is read."""

    path: Path
    record: dict[str, Any]
    sources: dict[str, Source]

    def has(self, name: str) -> bool:
        return (self.path / f"{name}.csv").is_file()

    def table(
        self, name: str, *needed: str, optional: Sequence[str] | None = None, whole: bool = False
    ) -> pd.DataFrame:
        """Columns of NAME.csv, as labels or numbers: by default, all. If `whole`, no number may be missing."""
        (sheet,) = read_each(self.path / f"{name}.csv", needed, optional)
        self.sources[name] = Source(f"{self.path.name}/{name}.csv", len(sheet.frame), sheet.sources[0].sha256)
        columns: dict[str, Any] = {}
        for label, column in sheet.frame.drop(columns=FILE_COLUMN, errors="ignore").items():
            columns[str(label)] = values = to_labels(column) if label in _LABELS else to_numbers(column)
            if whole and label not in _LABELS:
                refuse(column, np.isnan(values), "is empty", "Run the study again to restore the table.")
        return pd.DataFrame(columns)


def read_run(path: Path) -> RunFolder:
    remedy = "Name the folder that `snrfloor run` wrote, such as snrfloor-runs/mind-hosted."
    folder = path.parent if path.name in RECORDS else path
    file = next((folder / name for name in RECORDS if (folder / name).is_file()), None)
    if file is None:
        raise InputError(f"There is no {RECORDS[0]} in {path}. {remedy}")
    try:
        record = json.loads(read_bytes(file).decode("utf-8-sig"))
    except (UnicodeDecodeError, json.JSONDecodeError, RecursionError):
        raise InputError(f"{file} is not JSON, or is cut short. Run the study again to restore it.") from None
    if not isinstance(record, dict):
        raise InputError(f"{file} is not the result of a run. {remedy}")
    check_version(record.get("schema_version"), SCHEMA_VERSION, file)
    return RunFolder(folder, record, {})


def packaged(run: str) -> RunFolder:
    """Such as "ramdocs" or "mind-local"."""
    return read_run(Path(str(resources.files(f"{__name__.partition('.')[0]}.results") / run)))
