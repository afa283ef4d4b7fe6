"""Files of JSON records: one array or one record a line, gzipped or not, or the same records as Parquet."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...core.errors import InputError, listing
from ...core.records import Source
from . import parquet
from .content import decode, stored, unpacked
from .records import values

ENDINGS = (".json", ".jsonl", ".json.gz", ".jsonl.gz", ".parquet")
T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """A record, or a part of one, that can say where it is from. `number` counts records from zero over all files."""

    fields: Any
    place: str
    number: int = 0

    def refuse(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}. Check that the file holds this dataset, as published.")

    def get(self, kind: type[T], *names: str, default: T | None = None) -> T:
        """The first of the `names` that is there. A whole number passes for text."""
        if not isinstance(self.fields, dict):
            raise self.refuse(f"expected an object with {listing(names[:1])}, not a {type(self.fields).__name__}")
        name = next((name for name in names if self.fields.get(name) is not None), None)
        if name is None:
            if default is None:
                if empty := [name for name in names if name in self.fields]:
                    raise self.refuse(f"{empty[0]!r} is null")
                raise self.refuse(f"there is no {listing(names[:1])} among {listing(self.fields)}")
            return default
        value = self.fields[name]
        if (kind is str and type(value) is int) or (kind is bool and value in (0, 1)):
            value = kind(value)  # type: ignore[call-arg]
        if not isinstance(value, kind):
            raise self.refuse(f"{name!r} is a {type(value).__name__}, where a {kind.__name__} belongs")
        return value

    def each(self, *names: str) -> list["Row"]:
        return [Row(part, self.place, self.number) for part in self.get(list, *names)]

    def texts(self, *names: str) -> tuple[str, ...]:
        """A list of texts, without the empty ones."""
        texts = (Row({names[0]: part.fields}, self.place).get(str, names[0]) for part in self.each(*names))
        return tuple(text for text in texts if text.strip())


def find_files(path: Path, wanted: Callable[[Path], bool] | None = None) -> list[Path]:
    """The file itself, or the record files in a folder."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.name.lower().endswith(ENDINGS) and file.name[0] != ".")
    if not (files := list(filter(wanted, files))):
        raise InputError(f"{path} holds no JSON, JSON lines or Parquet file. Name the file, or the folder it is in.")
    return files


def _records(content: bytes, name: str) -> Iterator[tuple[str, Any]]:
    if content.startswith(parquet.MAGIC):
        yield from ((f"row {at}", each) for at, each in enumerate(parquet.parquet_records(content, name), 1))
        return
    for line, value in values(decode(content, name), name):
        if isinstance(value, list):
            yield from ((f"record {number}", each) for number, each in enumerate(value, 1))
        else:
            yield f"line {line}", value


def read_rows(files: Sequence[Path]) -> tuple[list[Row], tuple[Source, ...]]:
    rows: list[Row] = []
    sources = []
    for path in files:
        content, before = stored(path), len(rows)
        found = _records(unpacked(content, path), str(path))
        rows += [Row(each, f"{path}, {place}", before + at) for at, (place, each) in enumerate(found)]
        if len(rows) == before:
            raise InputError(f"{path} holds no records. Download it again.")
        sources.append(Source(path.name, len(rows) - before, hashlib.sha256(content).hexdigest()))
    return rows, tuple(sources)
