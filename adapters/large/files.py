"""Which input is streamed, and its rows a batch at a time. Arrow reads them, as it reads a file that is held."""

import hashlib
import os
from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.cells import matches
from ...core.errors import InputError
from ...core.limits import check_limit, limit
from ...core.records import Source
from ...core.storage import is_simulated, opened
from ..tables.files import check_distinct, file_labels, no_rows
from ..tables.json_text import as_text
from ..tables.parquet import MAGIC, bulky_columns, flattened, refusing_damage, unpacked_size
from ..tables.table import check_columns

T = TypeVar("T")

#: The column that numbers the rows from 0, through all the files.
ROW = "arrival"
_READ_BUFFER_BYTES = 1 << 20


class CannotStream(Exception):
    """The input has to be held. The message says why, and what to do if it is too large for that."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LargeFile:
    """A Parquet file of which only the footer has been read.

    Attributes:
        start: the number of rows in the files before it.
        size: its bytes, once unpacked.
        header: its columns, with those of a struct flattened.
        stored_in: for each of those, the column of the file that holds it.
        bulky: the columns that are not read unless they are named.
    """

    name: str
    label: str
    start: int
    rows: int
    size: int
    header: list[str]
    stored_in: list[str]
    bulky: list[str]

    def place_of(self, column: str) -> int | None:
        """Return where a column stands in the header, or None unless it stands there once."""
        places = matches(self.header, column)
        return places[0] if len(places) == 1 else None

    def batches(self, places: Collection[int], rows: int) -> Generator[Any, None, None]:
        """Yield Arrow tables of up to `rows` rows. They have `ROW`, and a column named for each of the `places`."""
        stored = list(dict.fromkeys(self.stored_in[at] for at in places))
        start = self.start
        with (
            refusing_damage(self.name),
            pa.OSFile(self.name) as content,
            pq.ParquetFile(content, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            for batch in file.iter_batches(rows, columns=stored, use_threads=False):
                table = flattened(pa.Table.from_batches([batch]))
                columns = {str(at): _simplified(table[self.header[at]]) for at in places}
                yield pa.table({ROW: np.arange(start, start + batch.num_rows), **columns})
                start += batch.num_rows
            if start != self.start + self.rows:
                raise ValueError(f"it has {start - self.start:,} rows, and its footer says {self.rows:,}")


@dataclass(frozen=True, eq=False)
class LargeInput:
    """Parquet files that together are too large to hold."""

    files: Sequence[LargeFile]

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def fits_limits(self) -> bool:
        """Whether the limits allow holding it all the same."""
        return self.rows <= limit("rows") and all(file.size <= limit("bytes") for file in self.files)

    def has(self, column: str) -> bool:
        """Return whether every file has the column, once."""
        return all(file.place_of(column) is not None for file in self.files)

    def place(self, row: int) -> str:
        """Return what messages call the row with this number."""
        file = next(each for each in self.files if row < each.start + each.rows)
        return f"{file.name}, row {row - file.start + 1}"

    def sources(self) -> list[Source]:
        """Return the files' entries in a result's provenance, refusing a file that is given twice."""
        sources = []
        name_by_checksum: dict[str, str] = {}
        for file in self.files:
            with opened(file.name) as content:
                checksum = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
            check_distinct(file.name, checksum, name_by_checksum)
            sources.append(Source(file.name, file.rows, checksum, is_simulated(file.name, checksum)))
        return sources


def stream_if_large(data: object, stream: Callable[[LargeInput], T]) -> T | None:
    """Return what `stream` makes of a large input, or None if the input is to be held in memory.

    A large input is held too if `stream` raises `CannotStream` and the limits allow it.
    """
    large = _large_input(data)
    if large is None:
        return None
    check_limit("streamed_rows", large.rows, f"The input has {large.rows:,} rows", "Use a random sample")
    try:
        return stream(large)
    except CannotStream as obstacle:
        if large.fits_limits:
            return None
        raise InputError(
            f"These {large.rows:,} rows are too large to hold, and cannot be streamed. {obstacle}. With enough memory, "
            "you can instead raise the environment variables SNRFLOOR_MAX_ROWS and SNRFLOOR_MAX_BYTES."
        ) from None


def _large_input(data: object) -> LargeInput | None:
    given = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(given, list | tuple) or not given or not all(map(_is_parquet, given)):
        return None
    paths = [str(path) for path in given]
    files = []
    start = 0
    for path, label in zip(paths, file_labels(paths), strict=True):
        files.append(_large_file(path, label, start))
        start += files[-1].rows
    if start <= limit("held_rows") and all(file.size <= limit("bytes") for file in files):
        return None
    for file in files:
        if file.rows == 0:
            raise no_rows(file.name)
    return LargeInput(files)


def _is_parquet(path: object) -> bool:
    """A pipe is no Parquet file here, since it can be read only once."""
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path):
        return False
    with opened(path) as file:
        return file.read(len(MAGIC)) == MAGIC


def _large_file(path: str, label: str, start: int) -> LargeFile:
    with refusing_damage(path), pa.OSFile(path) as content, pq.ParquetFile(content) as file:
        check_columns(file.metadata.num_columns, path)
        by_field = [(field.name, flattened(pa.schema([field]).empty_table()).schema) for field in file.schema_arrow]
        return LargeFile(
            name=path,
            label=label,
            start=start,
            rows=file.metadata.num_rows,
            size=max(unpacked_size(file.metadata), Path(path).stat().st_size),
            header=[name for _, flat in by_field for name in flat.names],
            stored_in=[stored for stored, flat in by_field for _ in flat.names],
            bulky=[name for _, flat in by_field for name in bulky_columns(flat)],
        )


def _simplified(cells: Any) -> Any:
    """Return the column in a type that the reader reads alike, and that can be filtered, joined and sorted."""
    cells.validate(full=True)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type
    if pa.types.is_nested(kind):
        return pa.array(map(as_text, cells.to_pylist()), pa.large_string())
    tests = (pa.types.is_string, pa.types.is_string_view, pa.types.is_decimal, pa.types.is_null)
    if any(test(kind) for test in tests):
        return cells.cast(pa.large_string())
    if pa.types.is_binary_view(kind):
        return cells.cast(pa.large_binary())
    return cells.cast(pa.float32()) if pa.types.is_float16(kind) else cells
