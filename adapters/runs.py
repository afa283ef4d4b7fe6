"""The folder of a finished run: a user's own, or one whose numbers ship with the package."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pydantic

from ..core.errors import InputError
from ..core.records import SIMULATED, Source
from ..core.storage import check_version, read_bytes
from ..core.values import refuse, to_labels, to_numbers
from .tables.files import FILE_COLUMN, read_each
from .tables.text import decode

SCHEMA_VERSION = 1
#: A run writes the first, and packaging keeps part of it as the second.
RECORDS = ("result.json", "provenance.json")
#: The columns of a run's tables that hold text. All others hold numbers.
_LABEL_COLUMNS = {
    *("reader", "source", "target", "query", "condition", "documents", "evidence_type", "stratum", "status"),
    *("asks", "method", "world", "broken"),
}
_NAME_THE_FOLDER = "Name the folder that `snrfloor run` wrote, such as snrfloor-runs/mind-hosted."
_JSON_OBJECT = pydantic.TypeAdapter(dict[str, Any])


@dataclass(frozen=True, eq=False)
class RunFolder:
    """A run's folder. `record` is the content of its JSON file, and `sources` gains each table as it is read."""

    path: Path
    record: dict[str, Any]
    sources: dict[str, Source]

    def has(self, name: str) -> bool:
        """Return whether the run wrote NAME.csv."""
        return (self.path / f"{name}.csv").is_file()

    def table(
        self, name: str, *needed: str, optional: Sequence[str] | None = None, whole: bool = False
    ) -> pd.DataFrame:
        """Return columns of NAME.csv, as labels or numbers: by default, all. If `whole`, no number may be missing."""
        file = self.path / f"{name}.csv"
        [sheet] = read_each(file, needed, None if optional is None else [*optional, SIMULATED])
        if SIMULATED in sheet.frame:
            raise from_rehearsal(file)
        self.sources[name] = Source(f"{self.path.name}/{name}.csv", len(sheet.frame), sheet.notes.sources[0].sha256)
        columns: dict[str, Any] = {}
        for column, cells in sheet.frame.drop(columns=FILE_COLUMN, errors="ignore").items():
            if column in _LABEL_COLUMNS:
                columns[str(column)] = to_labels(cells)
                continue
            numbers = to_numbers(cells)
            if whole:
                refuse(cells, np.isnan(numbers), "is empty", "Run the study again to restore the table.")
            columns[str(column)] = numbers
        return pd.DataFrame(columns)


def from_rehearsal(path: Path) -> InputError:
    """Return the refusal of a rehearsal's folder, or of a table that was copied out of one."""
    return InputError(
        f"{path} is from a rehearsal. Its replies are simulated, so it is evidence for nothing. Run the study "
        "without --rehearse, and name that folder."
    )


def read_run(path: Path) -> RunFolder:
    """Return the run in the folder `path`, which may also name the run's JSON file."""
    folder = path.parent if path.name in RECORDS else path
    for name in RECORDS:
        if (folder / name).is_file():
            return RunFolder(folder, _read_record(folder / name), sources={})
    raise InputError(f"There is no {RECORDS[0]} in {path}. {_NAME_THE_FOLDER}")


def packaged(run: str) -> RunFolder:
    """Return a run that ships with the package, such as "ramdocs" or "mind-local"."""
    package, _, _ = __name__.partition(".")
    return read_run(Path(str(resources.files(f"{package}.results") / run)))


def _read_record(file: Path) -> dict[str, Any]:
    """Return a run's JSON object. Each study that uses it checks the fields that it reads."""
    try:
        record = _JSON_OBJECT.validate_json(decode(read_bytes(file), file))
    except pydantic.ValidationError as error:
        if error.errors()[0]["type"] == "json_invalid":
            raise InputError(f"{file} is not JSON, or is cut short. Run the study again to restore it.") from None
        raise InputError(f"{file} is not the result of a run. {_NAME_THE_FOLDER}") from None
    check_version(record.get("schema_version"), SCHEMA_VERSION, file)
    return record
