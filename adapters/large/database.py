"""The one DuckDB database of a streamed input, and the threads that feed it.

It is given only Arrow tables whose columns we have named. It never sees a user's path or a user's name for a column.
"""

import os
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.errors import InputError

T = TypeVar("T")
U = TypeVar("U")

#: Each thread holds a part of the input, so more threads would take more memory.
THREADS = min(os.cpu_count() or 1, 4)
#: Grouping more rows than this at once is likely to spill to disk, which is slower than scanning them again.
_ROWS_IN_SLICE = 30_000_000
_MOST_SLICES = 32
_SETTINGS: dict[str, Any] = {
    "memory_limit": "800MB",
    "threads": THREADS,
    "preserve_insertion_order": False,
    "force_compression": "uncompressed",  # compressing a table takes longer than all the scans of it
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


class Database:
    """Tables in a temporary folder, which is removed once nothing refers to the database."""

    def __init__(self) -> None:
        import duckdb

        self._failures = (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.TransactionException)
        self._folder = tempfile.mkdtemp(prefix="snrfloor-")
        self._connection = duckdb.connect(Path(self._folder) / "tables.duckdb", config=_SETTINGS)
        self._connection.execute("SET enable_external_access = false")
        self._numbers = count()
        weakref.finalize(self, _remove, self._connection, self._folder)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        try:
            with self._connection.cursor() as cursor:
                yield cursor.execute("SET enable_progress_bar = false")
        except self._failures as error:
            raise InputError(
                f"The temporary tables do not fit in {Path(self._folder).parent} ({str(error).splitlines()[0]}). Free "
                "some space there, or name another folder in the environment variable TMPDIR."
            ) from error

    def store(self, tables: Iterable[Any]) -> str:
        """Return the name of a new table with the rows of one or more Arrow tables.

        A column that comes `compact` is widened once a table has it as floats.
        """
        name = f"table_{next(self._numbers)}"
        batch = _Batch()
        narrow: set[str] = set()
        with self._cursor() as cursor:
            for at, batch.table in enumerate(tables):
                if at == 0:
                    narrow = {field.name for field in batch.table.schema if field.type == pa.int32()}
                    cursor.register("batch", batch).execute(f"CREATE TABLE {name} AS FROM batch LIMIT 0")
                    cursor.begin()  # a long transaction writes its rows once, with no log
                for column in sorted(narrow & {each.name for each in batch.table.schema if each.type != pa.int32()}):
                    cursor.commit().execute(f"ALTER TABLE {name} ALTER {column} TYPE DOUBLE").begin()
                    narrow.remove(column)
                cursor.execute(f"INSERT INTO {name} FROM batch")
            cursor.commit()
        return name

    def create(self, *queries: str) -> str:
        """Return the name of a new table with the rows of one or more queries."""
        name = f"table_{next(self._numbers)}"
        for at, query in enumerate(queries):
            self.row(f"INSERT INTO {name} {query}" if at else f"CREATE TABLE {name} AS {query}")
        return name

    def drop(self, name: str) -> None:
        self.row(f"DROP TABLE {name}")

    def row(self, query: str) -> Any:
        """Return the first row of a query, or None if it has none."""
        with self._cursor() as cursor:
            return cursor.execute(query).fetchone()

    def frame(self, query: str) -> Any:
        """Return the few rows of a query as a DataFrame."""
        with self._cursor() as cursor:
            return cursor.execute(query).df()

    def batches(self, query: str, rows: int) -> Iterator[Any]:
        """Yield the rows of a query as Arrow tables of up to `rows` rows."""
        with self._cursor() as cursor:
            for batch in pa.RecordBatchReader.from_stream(cursor.sql(query).arrow(rows)):
                yield pa.Table.from_batches([batch])


class _Batch:
    """The Arrow table that is being stored. A transaction would keep every table that was itself registered in it."""

    table: Any

    def __arrow_c_stream__(self, requested_schema: object = None) -> Any:
        return self.table.__arrow_c_stream__(requested_schema)


def compact(numbers: Floats) -> Any:
    """Return the numbers (n,) as 32-bit integers if that loses nothing. They are the quickest type to store."""
    with np.errstate(invalid="ignore"):
        small = numbers.astype(np.int32)
    return pa.array(small if (small == numbers).all() else numbers)


def slices(column: str, rows: int) -> list[str]:
    """Return conditions that split a table by a column of hashes, so that each slice can be grouped in memory."""
    count = min(2 ** (rows // _ROWS_IN_SLICE).bit_length(), _MOST_SLICES)
    return [f"{column} & {count - 1} = {at}" for at in range(count)]


def _remove(connection: Any, folder: str) -> None:
    try:
        connection.execute("PRAGMA disable_checkpoint_on_shutdown").close()
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def in_parallel(work: Callable[[T], U], inputs: Iterable[T]) -> Iterator[U]:
    """Yield the `work` on each of the inputs, in their order. Threads run a few inputs ahead."""
    running: deque[Future[U]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for each in inputs:
            running.append(pool.submit(work, each))
            if len(running) > THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def read_ahead(inputs: Iterator[T]) -> Iterator[T]:
    """Yield the inputs, while a thread makes the next one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: list(islice(inputs, 1)))
        while ready := coming.result():
            coming = pool.submit(lambda: list(islice(inputs, 1)))
            yield ready.pop()
