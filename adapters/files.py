"""Reading the named columns of CSV files, Parquet files or a DataFrame, and writing a table back."""

import hashlib
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..core.errors import InputError, listing
from ..core.progress import track
from ..core.records import Source
from ..core.storage import PathLike, read_bytes, write_whole
from ..core.values import LOCATED, matches, position
from . import delimited

#: The column that holds each row's file name, without folder or ending, unless the file has its own.
FILE_COLUMN = "file"
_TOTALS = re.compile(r"\s*((grand |sub)?totals?|sum|mean|average|overall)\s*:?\s*", re.IGNORECASE)
_UNREAD = {b"PK\x03\x04": "a spreadsheet or zip archive", b"\x1f\x8b": "compressed", b"\xd0\xcf": "a spreadsheet"}

Tabular = pd.DataFrame | PathLike | Sequence[PathLike]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The wanted columns under the names they were asked by, the names of the rest, and where they came from."""

    frame: pd.DataFrame
    others: tuple[str, ...]
    sources: tuple[Source, ...]
    warnings: tuple[str, ...] = ()


def _locate(header: Sequence[str], wanted: Sequence[str], optional: Sequence[str]) -> dict[str, int]:
    present = [*wanted, *(name for name in optional if matches(header, name))]
    return {name: position(header, name) for name in present}


def _others(header: Sequence[str], found: dict[str, int]) -> tuple[str, ...]:
    return tuple(name for at, name in enumerate(header) if name and at not in found.values())


def checksum(frame: pd.DataFrame) -> str:
    numeric = frame.select_dtypes(["number", "bool"]).columns
    hashable = frame.astype({name: str for name in frame.columns if name not in numeric})
    return hashlib.sha256(pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes()).hexdigest()


def _read_file(path: str, wanted: Sequence[str], optional: Sequence[str]) -> Sheet:
    content, warnings = read_bytes(path), []
    for magic, kind in _UNREAD.items():
        if content.startswith(magic):
            raise InputError(f"{path} is {kind}. Save it as plain CSV or as Parquet.")

    def locate(header: list[str]) -> dict[str, int]:
        try:
            return _locate(header if matches(header, FILE_COLUMN) else [*header, FILE_COLUMN], wanted, optional)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    if content.startswith(b"PAR1") or path.lower().endswith(".parquet"):
        try:
            stored = pq.ParquetFile(io.BytesIO(content)).read()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} is not a readable Parquet file ({error}). Write it again.") from error
        header, found = stored.column_names, locate(stored.column_names)
        columns = {
            name: stored.column(at).to_pandas(integer_object_nulls=True)
            for name, at in found.items()
            if at < len(header)
        }
        place, numbers = f"{path}, row", list(range(1, stored.num_rows + 1))
    else:
        text = delimited.decode(content, path)
        if text.lstrip().startswith(("{", "[{", "[\n")):
            raise InputError(f"{path} looks like JSON. Save it as CSV or as Parquet.")
        layout = delimited.find_layout(text, wanted, path)
        header, found = layout.header, locate(layout.header)
        cells: dict[str, list[str]] = {name: [] for name, at in found.items() if at < len(header)}
        place, numbers = f"{path}, line", []
        last: list[str] = []
        for line, last in delimited.body(text, layout, path):
            numbers.append(line)
            for name, column in cells.items():
                column.append(last[found[name]])
        if any(map(_TOTALS.fullmatch, last)):
            warnings.append(f"{place} {numbers[-1]} looks like a totals row. If it is one, remove it.")
        cells = delimited.with_decimal_points(cells, layout.separator, path)
        columns = {name: pd.Series(column, dtype="string") for name, column in cells.items()}
    if not numbers:
        raise InputError(f"{path} has a header but no rows. It needs one row per example.")
    frame = pd.DataFrame(
        {name: columns.get(name, Path(path).stem) for name in found}, index=pd.RangeIndex(len(numbers))
    )
    frame.index = pd.MultiIndex.from_product([[place], numbers], names=LOCATED)
    source = Source(path, len(frame), hashlib.sha256(content).hexdigest())
    return Sheet(frame, _others(header, found), (source,), tuple(warnings))


def read(data: Tabular, wanted: Sequence[str], optional: Sequence[str] = ()) -> Sheet:
    """Read the `wanted` columns, and the `optional` ones where present. Several files are stacked."""
    wanted = list(dict.fromkeys(wanted))
    if isinstance(data, pd.DataFrame):
        header = [str(name) for name in data.columns]
        found = _locate(header, wanted, optional)
        frame = data.iloc[:, list(found.values())].set_axis(list(found), axis="columns")
        return Sheet(frame, _others(header, found), (Source("DataFrame", len(frame), checksum(frame)),))
    paths = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(paths, Sequence) or not paths or not all(isinstance(p, str | os.PathLike) for p in paths):
        raise InputError(f"Cannot read a {type(data).__name__}. Pass a DataFrame, a path or a list of paths.")
    sheets = [_read_file(str(path), wanted, optional) for path in track(paths, "Reading files")]
    sources = tuple(sheet.sources[0] for sheet in sheets)
    seen: dict[str, str] = {}
    for source in sources:
        if source.sha256 in seen:
            raise InputError(
                f"{listing([seen[source.sha256]])} and {listing([source.name])} hold the same rows, which "
                "would count twice. Name only one."
            )
        seen[source.sha256] = source.name
    frame = pd.concat([sheet.frame for sheet in sheets], join="inner")
    return Sheet(frame, sheets[0].others, sources, sum((sheet.warnings for sheet in sheets), ()))


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and re.match(r"[=@\t\r]|[+-](?![\d.]+$)", cell)
        return f"'{cell}" if risky else cell

    text = frame.select_dtypes(exclude=["number", "bool"]).columns
    safe = frame.assign(**{name: frame[name].map(inert) for name in text})
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")


def check_writable_type(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"Cannot tell which format to write to {path}. End the name in .csv or .parquet.")


def write(frame: pd.DataFrame, path: Path) -> None:
    check_writable_type(path)
    write_whole(path, frame.to_parquet(index=False) if path.suffix.lower() == ".parquet" else to_csv(frame))
