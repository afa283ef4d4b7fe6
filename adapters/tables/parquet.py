"""Parquet. Its sizes are checked from its footer, before any column is read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import InputError
from .json_text import as_text
from .table import Body, Column, Format, InputFile, Table, check_columns, check_rows, check_unpacked_size

MAGIC = b"PAR1"


def parquet_records(content: bytes, name: str) -> list[Any]:
    """Return the file's rows as dicts, with nested values as they are."""
    with refusing_damage(name):
        return list(_arrow_table(content, name).to_pylist())


def _recognises(file: InputFile) -> bool:
    """The name counts too, so that a damaged file is called damaged Parquet."""
    return file.content.startswith(MAGIC) or file.name.lower().endswith(".parquet")


def _read(file: InputFile) -> Table:
    name = file.name
    with refusing_damage(name):
        stored = flattened(_arrow_table(file.content, name))
        header = stored.column_names

    def body(places: dict[str, int]) -> Body:
        with refusing_damage(name):
            columns = {column: to_pandas(stored.column(at)) for column, at in places.items()}
        if any(len(cells) != stored.num_rows for cells in columns.values()):
            raise InputError(f"{name} is damaged: its columns differ in length. Write or download it again.")
        return Body(range(1, stored.num_rows + 1), columns)

    return Table(header=header, unit="row", body=body, only_if_named=bulky_columns(stored.schema))


def flattened(table: Any) -> Any:
    """Return an Arrow table with each struct's fields as columns, which have dotted names."""
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def bulky_columns(schema: Any) -> list[str]:
    """Return the names of the columns that hold lists or bytes."""
    return [field.name for field in schema if not _is_plain(field.type)]


def unpacked_size(footer: Any) -> int:
    """Return the bytes that a file's footer says it unpacks to."""
    return sum(footer.row_group(at).total_byte_size for at in range(footer.num_row_groups))


def _is_plain(kind: Any) -> bool:
    """Return whether an Arrow type holds numbers, times or text, and not lists or bytes."""
    if pa.types.is_dictionary(kind):
        return _is_plain(kind.value_type)
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    return bool(is_text or pa.types.is_primitive(kind) or pa.types.is_decimal(kind))


def _arrow_table(content: bytes, name: str) -> Any:
    file = pq.ParquetFile(io.BytesIO(content))
    footer = file.metadata
    check_rows(footer.num_rows, name)
    check_columns(footer.num_columns, name)
    check_unpacked_size(unpacked_size(footer), name, "Keep only what is needed")
    return file.read()


def to_pandas(cells: Any) -> Column:
    """Return an Arrow column as a Series. Lists become their JSON text."""
    cells.validate(full=True)
    if pa.types.is_nested(cells.type):
        return pd.Series(list(map(as_text, cells.to_pylist())), dtype="string")
    return pd.Series(cells.to_pandas(integer_object_nulls=True))


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    """Turn Arrow's errors inside the block into the refusal of a damaged file."""
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a readable Parquet file ({error}). Write or download it again.") from error


FORMAT = Format(recognises=_recognises, read=_read)
