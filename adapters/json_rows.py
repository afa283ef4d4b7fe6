"""Files of JSON records: one array or one record a line, gzipped or not, or the same records as Parquet."""

import gzip
import hashlib
import io
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.errors import InputError, listing
from ..core.records import Source
from ..core.storage import read_bytes
from .delimited import decode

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


def _records(content: bytes, path: Path) -> Iterator[tuple[str, Any]]:
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.decompress(content)
        if content.startswith(b"PAR1"):
            stored = pq.read_table(io.BytesIO(content)).to_pylist()
            yield from ((f"row {at}", each) for at, each in enumerate(stored, 1))
            return
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Download it again.") from error
    text = decode(content, str(path)).replace("\r\n", "\n").replace("\r", "\n")
    decoder, at, line = json.JSONDecoder(), 0, 1
    try:
        while True:
            start = json.decoder.WHITESPACE.match(text, at).end()  # type: ignore[attr-defined]
            if start == len(text):
                return
            line += text.count("\n", at, start)
            value, at = decoder.raw_decode(text, start)
            if isinstance(value, list):
                yield from ((f"record {number}", each) for number, each in enumerate(value, 1))
            else:
                yield f"line {line}", value
            line += text.count("\n", start, at)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Correct it, or download the file again."
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {line}: too deeply nested or too long a number. Check the file.") from error


def read_rows(files: Sequence[Path]) -> tuple[list[Row], tuple[Source, ...]]:
    rows: list[Row] = []
    sources = []
    for path in files:
        content, before = read_bytes(path), len(rows)
        rows += [Row(each, f"{path}, {place}", before + at) for at, (place, each) in enumerate(_records(content, path))]
        if len(rows) == before:
            raise InputError(f"{path} holds no records. Download it again.")
        sources.append(Source(path.name, len(rows) - before, hashlib.sha256(content).hexdigest()))
    return rows, tuple(sources)
