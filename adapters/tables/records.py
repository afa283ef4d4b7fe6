"""JSON and JSON lines. A nested object's keys become dotted names, and a list stays as its JSON text."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...core.cells import matches
from ...core.errors import InputError
from ...core.limits import limit, over_limit
from .table import Table, check_columns, check_rows, gather

#: A record's line or number, and its content.
Numbered = tuple[int, Any]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise KeyError(next(key for key, first in zip(keys, [*found, None], strict=False) if key != first))
    return found


def _too_deep(value: Any, most: int) -> bool:
    level = [value]
    for _ in range(most + 1):
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not nested:
            return False
        level = [part for each in nested for part in each]
    return True


def values(text: str, name: str) -> Iterator[Numbered]:
    """Each JSON value of the text, with the line that it starts on."""
    decoder, at, line, most = json.JSONDecoder(object_pairs_hook=_unique), 0, 1, limit("nesting")
    try:
        while (start := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            line += text.count("\n", at, start)
            value, at = decoder.raw_decode(text, start)
            if text.count("[", start, at) + text.count("{", start, at) > most and _too_deep(value, most):
                raise RecursionError
            yield line, value
            line += text.count("\n", start, at)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Correct it, or write or download it again."
        ) from error
    except RecursionError:
        raise over_limit("nesting", f"{name}, line {line}: the JSON is too deeply nested", "Flatten it") from None
    except KeyError as error:
        raise InputError(f"{name}, from line {line}: an object has the key {error} twice. Remove one.") from None
    except ValueError as error:
        raise InputError(f"{name}, line {line}: a number has thousands of digits. Check the file.") from error


def _unwrapped(whole: dict[str, Any], wanted: Sequence[str], name: str) -> list[Any]:
    """The records of a file that is one object: in pandas' layouts, by id, or as a list under some key."""
    parts = list(whole.values())
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        if not all(isinstance(row, list) and len(row) == len(whole["columns"]) for row in whole["data"]):
            raise InputError(f"{name}: a row of 'data' is not as long as 'columns'. Write the file again.")
        return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]
    lists = [key for key, part in whole.items() if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) > 1:
        raise InputError(f"{name} holds several lists of records: {', '.join(map(repr, lists[:9]))}. Save one alone.")
    if lists:
        return list(whole[lists[0]])
    if parts and all(isinstance(part, list) for part in parts):
        if len(set(map(len, parts))) > 1:
            raise InputError(f"{name}: its lists differ in length, so they are not columns. Give each one per row.")
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    if not (parts and all(isinstance(part, dict) for part in parts)):
        return [whole]
    inner = list(dict.fromkeys(key for part in parts for key in part))
    outside, inside = (sum(bool(matches(keys, each)) for each in wanted) for keys in (list(whole), inner))
    if (outside, len(inner)) > (inside, len(whole)):
        whole = {row: {key: part[row] for key, part in whole.items() if row in part} for row in inner}
    # Keys that only count the rows are no ids to pair two files on.
    called = "index" if all(key == str(at) for at, key in enumerate(whole)) else "id"
    return [{called: key} | part for key, part in whole.items()]


def records(text: str, wanted: Sequence[str], name: str) -> tuple[str, list[Numbered]]:
    """Whether the numbers count lines or records, and the records."""
    unit, found = "line", list[Numbered]()
    for each in values(text, name):
        found.append(each)
        if not len(found) % 1000:
            check_rows(len(found), name)
    if len(found) == 1 and isinstance(whole := found[0][1], list | dict):
        rows = whole if isinstance(whole, list) or "doc_id" in whole else _unwrapped(whole, wanted, name)
        unit, found = ("record", list(enumerate(rows, 1))) if isinstance(rows, list) else (unit, found)
    for number, record in found:
        if not isinstance(record, dict):
            raise InputError(f"{name}, {unit} {number}: not an object. Write one object with named values per row.")
    return unit, found


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def as_text(value: Any) -> str:
    """Half of a surrogate pair, which JSON allows, becomes a question mark."""
    text = (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    )
    return text if text.isascii() else text.encode(errors="replace").decode()


def record_table(unit: str, rows: list[Numbered], name: str, tool: str = "") -> Table:
    flat, names = [(number, dict(_flat(record))) for number, record in rows], dict[str, Any]()
    for _, record in flat:
        names |= record
    header = list(names)
    check_columns(len(header), name)

    def body(found: dict[str, int]) -> Any:
        lines = ((number, [as_text(record.get(header[at])) for at in found.values()]) for number, record in flat)
        return replace(gather(lines, {column: at for at, column in enumerate(found)}, name), totals=None)

    return Table(list(map(as_text, header)), unit, body, tool)
