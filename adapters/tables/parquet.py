"""Parquet. Its sizes are checked from its footer, before any column is read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import InputError
from ...core.limits import check_limit
from .records import as_text
from .table import Body, Column, Table, check_columns, check_rows

MAGIC = b"PAR1"


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({error}). Write or download it again.") from error


def _opened(content: bytes, name: str) -> Any:
    file = pq.ParquetFile(io.BytesIO(content))
    check_rows(file.metadata.num_rows, name)
    check_columns(file.metadata.num_columns, name)
    size = sum(file.metadata.row_group(at).total_byte_size for at in range(file.metadata.num_row_groups))
    check_limit("bytes", size, f"{name} unpacks to {size:,} bytes", "Keep only what is needed")
    return file


def parquet_records(content: bytes, name: str) -> list[Any]:
    with _readable(name):
        return list(_opened(content, name).read().to_pylist())


def _column(cells: Any) -> Column:
    cells.validate(full=True)
    if pa.types.is_nested(cells.type):
        return pd.Series(list(map(as_text, cells.to_pylist())), dtype="string")
    return pd.Series(cells.to_pandas(integer_object_nulls=True))


def parquet_table(content: bytes, name: str) -> Table:
    with _readable(name):
        stored = _opened(content, name).read()
        while any(pa.types.is_struct(field.type) for field in stored.schema):
            stored = stored.flatten()
        header = stored.column_names

    def body(found: dict[str, int]) -> Body:
        with _readable(name):
            columns = {column: _column(stored.column(at)) for column, at in found.items()}
        if len({stored.num_rows, *map(len, columns.values())}) > 1:
            raise InputError(f"{name} is damaged: its columns differ in length. Write or download it again.")
        return Body(range(1, stored.num_rows + 1), columns)

    return Table(header, "row", body)
