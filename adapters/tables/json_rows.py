"""Datasets' files of JSON records: one array or one record a line, gzipped or not, or the same records as Parquet."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...core.errors import InputError, listing
from ...core.records import Source
from . import parquet
from .content import decompressed, file_bytes
from .json_text import json_values
from .text import decode

ENDINGS = (".json", ".jsonl", ".json.gz", ".jsonl.gz", ".parquet")
T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """A record, or a part of one, that can say where it is from. `number` counts records from zero over all files.

    A method that takes several `names` reads the first that is there, since releases of a dataset name fields apart.
    """

    fields: Any
    place: str
    number: int = 0

    def refuse(self, problem: str) -> InputError:
        """Return the error for a `problem` with this record."""
        return InputError(f"{self.place}: {problem}. Check that the file holds this dataset, as published.")

    def get(self, kind: type[T], *names: str, default: T | None = None) -> T:
        """Return a field, which must be of this `kind`. A whole number passes for text, and 0 or 1 for a bool."""
        if not isinstance(self.fields, dict):
            raise self.refuse(f"expected an object with {listing(names[:1])}, not a {type(self.fields).__name__}")
        for name in names:
            if self.fields.get(name) is not None:
                return self._typed(kind, name)
        if default is not None:
            return default
        for name in names:
            if name in self.fields:
                raise self.refuse(f"{name!r} is null")
        raise self.refuse(f"there is no {listing(names[:1])} among {listing(self.fields)}")

    def each(self, *names: str) -> list["Row"]:
        """Return the parts of a field that is a list."""
        return [Row(part, self.place, self.number) for part in self.get(list, *names)]

    def texts(self, *names: str) -> tuple[str, ...]:
        """Return a field that is a list of texts, without the empty ones."""
        name = names[0]
        texts = [Row({name: part}, self.place).get(str, name) for part in self.get(list, *names)]
        return tuple(text for text in texts if text.strip())

    def _typed(self, kind: type[T], name: str) -> T:
        value = self.fields[name]
        if kind is str and type(value) is int:
            value = str(value)
        elif kind is bool and value in (0, 1):
            value = bool(value)
        if not isinstance(value, kind):
            raise self.refuse(f"{name!r} is a {type(value).__name__}, where a {kind.__name__} belongs")
        return value


def find_files(path: Path, wanted: Callable[[Path], bool] | None = None) -> list[Path]:
    """Return the file itself, or the files of records in a folder that are `wanted`."""
    if not path.is_dir():
        return [path]
    visible = [file for file in sorted(path.iterdir()) if not file.name.startswith(".")]
    files = [file for file in visible if file.name.lower().endswith(ENDINGS) and (wanted is None or wanted(file))]
    if not files:
        raise InputError(f"{path} holds no JSON, JSON lines or Parquet file. Name the file, or the folder it is in.")
    return files


def read_rows(files: Sequence[Path]) -> tuple[list[Row], tuple[Source, ...]]:
    """Return the records of all the files, and each file's name, count and checksum."""
    rows: list[Row] = []
    sources = []
    for path in files:
        content = file_bytes(path)
        records = list(_records(decompressed(content, path), str(path)))
        if not records:
            raise InputError(f"{path} holds no records. Download it again.")
        for place, fields in records:
            rows.append(Row(fields, f"{path}, {place}", number=len(rows)))
        sources.append(Source(path.name, len(records), hashlib.sha256(content).hexdigest()))
    return rows, tuple(sources)


def _records(content: bytes, name: str) -> Iterator[tuple[str, Any]]:
    """Yield each record after its place, such as "line 3"."""
    if content.startswith(parquet.MAGIC):
        for number, record in enumerate(parquet.parquet_records(content, name), 1):
            yield f"row {number}", record
        return
    for line, value in json_values(decode(content, name), name):
        if isinstance(value, list):
            for number, record in enumerate(value, 1):
                yield f"record {number}", record
        else:
            yield f"line {line}", value
