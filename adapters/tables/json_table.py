"""JSON and JSON lines. A nested object's keys become dotted names, and a list stays as its JSON text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...core.cells import matches
from ...core.errors import InputError
from .json_text import Numbered, as_text
from .table import Body, EvalTool, Format, InputFile, Table, check_columns, gather

_MOST_KEYS_SHOWN = 9


def table_of_records(
    records: Iterable[Numbered], name: str, *, unit: str = "record", tool: EvalTool | None = None
) -> Table:
    """Return a table with a row for each (number, dict) in `records`, and a column for every key that any has."""
    rows = [(number, dict(_flattened(record))) for number, record in records]
    seen: dict[str, Any] = {}
    for _, row in rows:
        seen |= row
    keys = list(seen)
    check_columns(len(keys), name)

    def body(places: dict[str, int]) -> Body:
        wanted = [keys[at] for at in places.values()]
        lines = ((number, [as_text(row.get(key)) for key in wanted]) for number, row in rows)
        read = gather(lines, {column: at for at, column in enumerate(places)}, name)
        return replace(read, totals=None)  # people add totals to spreadsheets, not to JSON

    vectors = [as_text(key) for key, value in seen.items() if _is_vector(value)]
    return Table(header=list(map(as_text, keys)), unit=unit, body=body, tool=tool, only_if_named=vectors)


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], int | float)


def json_records(file: InputFile) -> tuple[str, list[Numbered]]:
    """Return what the records' numbers count ("line" or "record"), and the file's records, each of them a dict."""
    unit = "line"
    records = file.json_values
    if len(records) == 1:
        [(_, whole)] = records
        if "doc_id" not in whole:  # an object with this key is one line of a log, whatever lists it holds
            unit = "record"
            listed = whole if isinstance(whole, list) else _records_in_object(whole, file.expected, file.name)
            records = list(enumerate(listed, 1))
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(
                f"{file.name}, {unit} {number}: not an object. Write one object with named values per row."
            )
    return unit, records


def _records_in_object(whole: dict[str, Any], expected: Sequence[str], name: str) -> list[Any]:
    """Return the records of a file that is one object: in pandas' layouts, by id, or as a list under some key."""
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        return _from_pandas_split(whole["columns"], whole["data"], name)
    keys = [key for key, part in whole.items() if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(keys) > 1:
        shown = ", ".join(map(repr, keys[:_MOST_KEYS_SHOWN]))
        raise InputError(f"{name} holds several lists of records: {shown}. Save one alone.")
    if keys:
        return list(whole[keys[0]])
    if whole and all(isinstance(part, list) for part in whole.values()):
        return _from_column_lists(whole, name)
    if whole and all(isinstance(part, dict) for part in whole.values()):
        return _from_nested_objects(whole, expected)
    return [whole]


def _from_pandas_split(columns: list[Any], rows: list[Any], name: str) -> list[dict[str, Any]]:
    if not all(isinstance(row, list) and len(row) == len(columns) for row in rows):
        raise InputError(f"{name}: a row of 'data' is not as long as 'columns'. Write the file again.")
    return [dict(zip(map(str, columns), row, strict=True)) for row in rows]


def _from_column_lists(columns: dict[str, list[Any]], name: str) -> list[dict[str, Any]]:
    if len(set(map(len, columns.values()))) > 1:
        raise InputError(f"{name}: its lists differ in length, so they are not columns. Give each one per row.")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _from_nested_objects(whole: dict[str, dict[str, Any]], expected: Sequence[str]) -> list[dict[str, Any]]:
    """Return the records of {row: {column: cell}} or of {column: {row: cell}}.

    The columns are the level that shows more of the `expected` names, or else the one with fewer keys.
    """
    outer = list(whole)
    inner = list(dict.fromkeys(key for part in whole.values() for key in part))

    def likeness_to_header(keys: list[str]) -> tuple[int, int]:
        return len([name for name in expected if matches(keys, name)]), -len(keys)

    rows = whole
    if likeness_to_header(outer) > likeness_to_header(inner):
        rows = {row: {column: cells[row] for column, cells in whole.items() if row in cells} for row in inner}
    # Keys that only count the rows are no ids to pair two files on.
    key_column = "index" if all(key == str(at) for at, key in enumerate(rows)) else "id"
    return [{key_column: key} | row for key, row in rows.items()]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _read(file: InputFile) -> Table:
    unit, records = json_records(file)
    return table_of_records(records, file.name, unit=unit)


FORMAT = Format(recognises=lambda file: bool(file.json_values), read=_read)
