"""Which input is streamed, and its rows a batch at a time."""

import hashlib
import os
from collections.abc import Collection, Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.cells import matches
from ...core.limits import check_limit, limit
from ...core.records import Source
from ...core.storage import opened
from ..tables.files import check_distinct, file_labels, no_rows
from ..tables.parquet import MAGIC, bulky_columns, flattened, refusing_damage, unpacked_size
from ..tables.table import check_columns

#: The column of a batch that numbers its rows from 0, through all the files.
ROW = "row"
_READ_BUFFER_BYTES = 1 << 18


class CannotStream(Exception):
    """An option or a layout needs all rows at once. The `cause` says which, and the `remedy` what to do.

    `refusal` is the message that some of the rows were refused with, if they were.
    """

    def __init__(self, cause: str, remedy: str, refusal: str | None = None) -> None:
        super().__init__(cause, remedy, refusal)
        self.refusal = refusal
        self.cause = cause
        self.remedy = remedy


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

    def batches(self, places: Collection[int], rows: int) -> Generator[Any, None, None]:
        """Yield Arrow tables of up to so many `rows`. They have `ROW`, and a column named for each of the `places`."""
        stored = list(dict.fromkeys(self.stored_in[at] for at in places))
        start = self.start
        with (
            refusing_damage(self.name),
            pq.ParquetFile(self.name, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False) as file,
        ):
            for batch in file.iter_batches(rows, columns=stored, use_threads=False):
                table = flattened(pa.Table.from_batches([batch]))
                columns = {str(at): _decoded(table[self.header[at]]) for at in places}
                yield pa.table({ROW: np.arange(start, start + batch.num_rows, dtype=np.uint64), **columns})
                start += batch.num_rows
            if start != self.start + self.rows:
                raise ValueError(f"it has {start - self.start:,} rows, and its footer says {self.rows:,}")


@dataclass(frozen=True, eq=False)
class LargeInput:
    """Parquet files that together are too long to hold."""

    files: Sequence[LargeFile]

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def fits_limits(self) -> bool:
        """Whether the limits allow reading it whole all the same."""
        return self.rows <= limit("rows") and all(file.size <= limit("bytes") for file in self.files)

    def has(self, column: str) -> bool:
        """Return whether every file has the column, once."""
        return all(len(matches(file.header, column)) == 1 for file in self.files)

    def place(self, row: int) -> str:
        """Return what messages call the row with this number."""
        file = next(each for each in self.files if row < each.start + each.rows)
        return f"{file.name}, row {row - file.start + 1}"

    def check_rows(self) -> None:
        """Refuse more rows than may be streamed."""
        check_limit("streamed_rows", self.rows, f"The input has {self.rows:,} rows", "Use a random sample")

    def read_sources(self) -> tuple[Source, ...]:
        """Return the files' entries in a result's provenance, refusing a file that is given twice."""
        sources = []
        name_by_checksum: dict[str, str] = {}
        for file in self.files:
            with refusing_damage(file.name), Path(file.name).open("rb") as content:
                checksum = hashlib.file_digest(content, "sha256").hexdigest()
            check_distinct(file.name, checksum, name_by_checksum)
            sources.append(Source(file.name, file.rows, checksum))
        return tuple(sources)


def large_input(data: object) -> LargeInput | None:
    """Return the data as files to stream, if they are Parquet files that are too long to hold. Otherwise None."""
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
    if not isinstance(path, str | os.PathLike) or not Path(path).is_file():
        return False
    with opened(path) as file:
        return file.read(len(MAGIC)) == MAGIC


def _large_file(path: str, label: str, start: int) -> LargeFile:
    with refusing_damage(path), pq.ParquetFile(path) as file:
        check_columns(file.metadata.num_columns, path)
        schema = file.schema_arrow
        by_field = [(field.name, flattened(pa.schema([field]).empty_table()).schema) for field in schema]
        return LargeFile(
            name=path,
            label=label,
            start=start,
            rows=file.metadata.num_rows,
            size=max(unpacked_size(file.metadata), os.path.getsize(path)),
            header=[name for _, flat in by_field for name in flat.names],
            stored_in=[stored for stored, flat in by_field for _ in flat.names],
            bulky=[name for _, flat in by_field for name in bulky_columns(flat)],
        )


def _decoded(cells: Any) -> Any:
    """Return the column without a dictionary, which every piece of it would otherwise carry in full."""
    cells.validate(full=True)
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
