"""The one door for tables: the named columns of any supported file, of standard input or of a DataFrame."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ...core.cautions import Caution
from ...core.cells import matches, position
from ...core.errors import InputError, listing
from ...core.progress import track
from ...core.records import Source
from ...core.storage import PathLike
from ...core.values import LOCATED
from . import parquet, tools, workbook
from .content import decode, shown_as, stored, unpacked
from .delimited import delimited_table
from .records import record_table, records
from .table import Table, check_columns, check_rows

#: The column that holds each row's file name, without folder or ending, unless the file has its own.
FILE_COLUMN = "file"
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected spreadsheet",
    b"\x1f\x8b": "compressed twice",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\x80\x04\x95": "a pickle, which is never opened because it can run code",
    b"\x80\x05\x95": "a pickle, which is never opened because it can run code",
}
_JSON_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*[\[{\]])')

Tabular = pd.DataFrame | PathLike | Sequence[PathLike]


@dataclass(frozen=True, eq=False)
class Sheet:
    """The wanted columns under the names they were asked by, the names of the rest, and where they came from."""

    frame: pd.DataFrame
    others: tuple[str, ...]
    sources: tuple[Source, ...]
    warnings: tuple[str, ...] = ()
    tool: str = ""
    cautions: tuple[Caution, ...] = ()

    def need(self, *names: str) -> None:
        """Refuse unless these columns, which were read as optional, are there."""
        for name in names:
            if name not in self.frame:
                locate_columns([*self.frame.columns, *self.others], [name], (), self.sources[0].name)


def locate_columns(
    header: Sequence[str], wanted: Sequence[str], optional: Sequence[str] | None, name: str
) -> dict[str, int]:
    if optional is None:
        optional = [each for each, count in Counter(header).items() if each and count == 1]
    try:
        return {each: position(header, each) for each in (*wanted, *(o for o in optional if matches(header, o)))}
    except InputError as error:
        raise InputError(str(error) if name == "DataFrame" else f"{name}: {error}") from None


def _others(header: Sequence[str], found: dict[str, int]) -> tuple[str, ...]:
    taken = set(found.values())
    return tuple(name for at, name in enumerate(header) if name and at not in taken)


def checksum(frame: pd.DataFrame) -> str:
    numeric = frame.select_dtypes(["number", "bool"]).columns
    hashable = frame.astype({name: str for name in frame.columns if name not in numeric})
    return hashlib.sha256(pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes()).hexdigest()


def _parse(content: bytes, names: Sequence[str], name: str, sheet: str | None, encoding: str | None) -> Table:
    """By what the file holds, whatever it is called."""
    for magic, kind in _UNREAD.items():
        if content.startswith(magic):
            raise InputError(f"{name} is {kind}. Save it as CSV, JSON, Parquet or .xlsx, plain or gzipped.")
    if content.startswith(parquet.MAGIC) or name.lower().endswith(".parquet"):
        return parquet.parquet_table(content, name)
    if content.startswith(workbook.MAGIC):
        return workbook.workbook_table(content, names, name, sheet)
    text = decode(content, name, encoding)
    if _JSON_START.match(text):
        unit, rows = records(text, names, name)
        return (tools.lm_eval_table if tools.is_lm_eval(rows) else record_table)(unit, rows, name)
    return tools.trec_eval_table(text, name) if tools.is_trec_eval(text) else delimited_table(text, names, name)


def _read_file(
    path: str, label: str, wanted: Sequence[str], optional: Sequence[str] | None, encoding: str | None
) -> Sheet:
    book = re.fullmatch(r"(.+\.xls[xm])#(.+)", path, re.IGNORECASE)
    content, name, sheet = stored(book[1] if book else path), shown_as(path), book[2] if book else None
    digest = hashlib.sha256(content + sheet.encode(errors="replace") if sheet else content).hexdigest()
    table = _parse(unpacked(content, name), [*wanted, *(optional or ())], name, sheet, encoding)
    del content  # it may be gigabytes
    header, place = table.header, f"{name}, {table.unit}"
    check_columns(len(header), name)
    found = locate_columns(header if matches(header, FILE_COLUMN) else [*header, FILE_COLUMN], wanted, optional, name)
    body = table.body({column: at for column, at in found.items() if at < len(header)})
    if not body.numbers:
        raise InputError(f"{name} has a header but no rows. It needs one row per example.")
    check_rows(len(body.numbers), name)
    frame = pd.DataFrame({each: body.columns.get(each, label) for each in found}, pd.RangeIndex(len(body.numbers)))
    frame.index = pd.MultiIndex.from_product([[place], body.numbers], names=LOCATED)
    warnings = [f"{place} {body.totals} looks like a totals row. If it is one, remove it."] * bool(body.totals)
    return Sheet(frame, _others(header, found), (Source(name, len(frame), digest),), tuple(warnings), table.tool)


def file_labels(paths: Sequence[str]) -> list[str]:
    """Names without folder or ending, or the whole paths if that leaves two alike."""
    stems = [re.sub(r"\.\w+(\.gz)?$|.*\.xls[xm]#", "", Path(shown_as(path)).name) for path in paths]
    return stems if len(set(stems)) == len(stems) else list(paths)


def read_each(
    data: Tabular, wanted: Sequence[str], optional: Sequence[str] | None = (), *, encoding: str | None = None
) -> list[Sheet]:
    """For each file, the `wanted` columns and the `optional` ones that it has. With None, all are optional."""
    wanted = list(dict.fromkeys(wanted))
    if isinstance(data, pd.DataFrame):
        header = [str(name) for name in data.columns]
        found = locate_columns(header, wanted, optional, "DataFrame")
        frame = data.iloc[:, list(found.values())].set_axis(list(found), axis="columns")
        return [Sheet(frame, _others(header, found), (Source("DataFrame", len(frame), checksum(frame)),))]
    given = [data] if isinstance(data, str | os.PathLike) else data
    if not isinstance(given, Sequence) or not given or not all(isinstance(p, str | os.PathLike) for p in given):
        raise InputError(f"Cannot read a {type(data).__name__}. Pass a DataFrame, a path or a list of paths.")
    summaries = tools.lm_eval_summaries(given)
    paths = [str(path) for path in given if Path(path).name not in summaries]
    sheets, seen = [], dict[str, str]()
    for path, label in track(list(zip(paths, file_labels(paths), strict=True)), "Reading files"):
        sheets.append(_read_file(path, label, wanted, optional, encoding))
        if (source := sheets[-1].sources[0]).sha256 in seen:
            raise InputError(
                f"{listing([seen[source.sha256]])} and {listing([source.name])} hold the same rows, which "
                "would count twice. Name only one."
            )
        seen[source.sha256] = source.name
    return sheets


def stack(sheets: Sequence[Sheet]) -> Sheet:
    """The columns that all have."""
    check_rows(sum(len(sheet.frame) for sheet in sheets), "The input")
    frame = pd.concat([sheet.frame for sheet in sheets], join="inner")
    sources, warnings = (sum((getattr(sheet, part) for sheet in sheets), ()) for part in ("sources", "warnings"))
    return replace(sheets[0], frame=frame, sources=sources, warnings=warnings)


def read(data: Tabular, wanted: Sequence[str], optional: Sequence[str] = (), *, encoding: str | None = None) -> Sheet:
    """The `wanted` columns, and the `optional` ones where present. Several files are stacked."""
    return stack(read_each(data, wanted, optional, encoding=encoding))
