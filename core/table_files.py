"""Writing a table as CSV or Parquet."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .errors import InputError
from .progress import track

#: How text begins that a spreadsheet would run as a formula. A plain signed number is safe. Text that already has
#: apostrophes before such a start gets one more, so that reading can always take one off.
_FORMULA_START = re.compile(r"'*([\t\r\n]|\s*([=@]|[+-](?![\d.]+$)))")
_LINES_AT_ONCE = 100_000


def to_csv(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Return the frame as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    parts = []
    for start in track(range(0, max(len(frame), 1), _LINES_AT_ONCE), "Writing rows"):
        rows = frame.iloc[start : start + _LINES_AT_ONCE]
        cells = pd.DataFrame(dict(enumerate(_as_written(column) for _, column in rows.items())))
        names = [str(_not_a_formula(name)) for name in frame.columns] if header and start == 0 else False
        parts.append(cells.to_csv(index=False, header=names, lineterminator="\n"))
    return "".join(parts)


def _as_written(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return the cells ready for pandas to write. Arrow spells out a number's digits several times sooner."""
    column = column.reset_index(drop=True)
    if column.dtype == np.float64:
        digits = pa.array(column, from_pandas=True).cast(pa.string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(digits, "-"))
        written = pc.if_else(is_whole, pc.binary_join_element_wise(digits, ".0", ""), digits)
        cells = written.fill_null("").to_numpy(zero_copy_only=False)
        sizes = column.abs().to_numpy()
        with_exponent = (sizes >= 1e10) | ((sizes > 0) & (sizes < 1e-4))  # Arrow spells these in another way
        cells[with_exponent] = list(map(repr, column[with_exponent].tolist()))
        return pd.Series(cells, dtype=object)
    return column if pd.api.types.is_numeric_dtype(column) else column.map(_not_a_formula)


def _not_a_formula(cell: object) -> object:
    if isinstance(cell, str) and _FORMULA_START.match(cell):
        return f"'{cell}"
    return cell


def unguarded(cell: str) -> str:
    """Return a cell of CSV without any apostrophe that `to_csv` put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell, 1) else cell


def check_writable_type(path: Path) -> None:
    """Refuse a name whose ending is not that of a format that can be written."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell which format to write to {path}. End the name in .csv or .parquet.")


def table_file(frame: pd.DataFrame, path: Path) -> str | bytes:
    """Return the content of a file that holds the frame, in the format that the name's ending asks for."""
    check_writable_type(path)
    return frame.to_parquet(index=False) if path.suffix.lower() == ".parquet" else to_csv(frame)


def write_tables(tables: Iterator[Any], file: IO[bytes], *, as_parquet: bool) -> None:
    """Write one or more Arrow tables with the same columns as Parquet or CSV, holding only one of them at a time."""
    import pyarrow.parquet as pq

    first = next(tables)
    if as_parquet:
        # Row numbers rise by small steps. Dictionaries, statistics and compression of other numbers cost more than the
        # decisions do.
        steps = {field.name: "DELTA_BINARY_PACKED" for field in first.schema if pa.types.is_integer(field.type)}
        options = {"use_dictionary": False, "write_statistics": False, "column_encoding": steps}
        with pq.ParquetWriter(file, first.schema, **options) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
        return
    file.write(to_csv(first[:0].to_pandas()).encode(errors="replace"))
    for table in chain([first], tables):
        for batch in table.to_batches(_LINES_AT_ONCE):
            file.write(to_csv(batch.to_pandas(), header=False).encode(errors="replace"))
