"""The lines of a served plan's log, as a frame with a row for each call. A line that a kill tore is passed over."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.notes import Notes
from ...core.served import FORMAT as NAME
from ...core.served import LINE_START, SCHEMA_VERSION
from ...core.storage import check_version, opened
from ..costs.usage import TOKENS
from .content import GZIP_MAGIC, STDIN, file_bytes
from .table import Format, InputFile

#: The keys that are read, by their type. A nested key's column has a dot, as in "features.length".
_REQUIRED = ("plan", "id", "time", "system", "role", "status")
_TEXTS = (*_REQUIRED, "answered_by", "fallback", "example", "answer_as")
_NUMBERS = ("seconds", "cost", "signal_cost", "shadow", "answer", *TOKENS)
_FLAGS = ("explored", "shadowed", "capped")
_NESTED = ("signals", "features")
_TYPES: Mapping[str, tuple[type, ...]] = {
    **dict.fromkeys(_TEXTS, (str,)),
    **dict.fromkeys(_NUMBERS, (int, float)),
    **dict.fromkeys(_FLAGS, (bool,)),
    **dict.fromkeys(_NESTED, (dict,)),
}
_BYTES_LOOKED_AT = 4096
_LINES_AT_ONCE = 20_000
#: More torn lines than this many, and than this share, are not the work of kills.
_FEW_TORN = 5
_MOST_TORN = 0.02
_AS_WRITTEN = "Give the log as it was written, with one call a line."


def _starts_like_log(start: bytes) -> bool:
    if start.startswith(GZIP_MAGIC):
        with suppress(OSError, EOFError, zlib.error):
            start = gzip.GzipFile(fileobj=io.BytesIO(start)).read1(_BYTES_LOOKED_AT)
    return f'"format":"{NAME}"'.encode() in start[:_BYTES_LOOKED_AT].translate(None, b"\0 ")


def is_served_log(path: str | Path) -> bool:
    """Return whether a file, or standard input, starts like such a log. A pipe cannot be looked at twice."""
    if str(path) == STDIN:
        return _starts_like_log(file_bytes(path))
    if not os.path.isfile(path):
        return False
    with opened(path) as file:
        return _starts_like_log(file.read(_BYTES_LOOKED_AT))


def calls_in(content: bytes, name: str, notes: Notes) -> pd.DataFrame:
    """Return a log's calls, with every key as a column. `name` is its file's."""
    torn: list[int] = []
    lines = _numbered_calls(content, name, torn, notes)
    frames = [_frame([], name)]
    while batch := list(islice(lines, _LINES_AT_ONCE)):
        frames.append(_frame(batch, name))
    calls = pd.concat(frames[1:] or frames, ignore_index=True)
    if len(torn) > max(_FEW_TORN, _MOST_TORN * len(calls)):
        raise InputError(f"{name}, line {torn[0]}: not valid JSON ({len(torn):,} such lines). {_AS_WRITTEN}")
    if torn:
        notes.remark(
            f"{name} has {len(torn):,} torn line{'s' * (len(torn) > 1)}, from line {torn[0]}, as a kill or a full disk "
            "leaves. Those calls are left out."
        )
    return calls


def _numbered_calls(content: bytes, name: str, torn: list[int], notes: Notes) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each call with its line's number, and add the numbers of lines that were cut short to `torn`."""
    start = LINE_START.decode()
    text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), errors="replace")
    for number, line in enumerate(text, 1):
        pieces = [line]
        if (call := _parsed(line)) is None:  # the next process wrote on from where a torn line ended
            first, *rest = line.strip("\0\ufeff \t\n").split(start)
            pieces = [each for each in (first, *(start + each for each in rest)) if each]
        for piece in pieces:
            call = call if piece is line else _parsed(piece)
            if isinstance(call, dict) and call.get("format") == NAME:
                if call.get("schema_version") != SCHEMA_VERSION:
                    check_version(call.get("schema_version"), SCHEMA_VERSION, f"{name}, line {number},")
                yield number, call
            elif _is_cut_short(piece):
                torn.append(number)
            elif notes.may_drop:
                notes.dropped["no call"] += 1
            else:
                raise InputError(
                    f"{name}, line {number}: not a call of a served plan. {_AS_WRITTEN} Or pass --drop to leave such "
                    "lines out."
                )


def _is_cut_short(text: str) -> bool:
    """Return whether the text is only the start of an object, and not a whole one with a fault in it."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        ran_out = error.pos == len(text) or error.msg.startswith("Unterminated") or not text.endswith("}")
        return text.startswith("{") and ran_out
    except (ValueError, RecursionError):
        pass
    return False


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _frame(batch: list[tuple[int, dict[str, Any]]], name: str) -> pd.DataFrame:
    def refuse(at: Any, key: str) -> NoReturn:
        number, call = batch[int(at)]
        problem = f"has no {key!r}" if call.get(key) is None else f"has {str(call[key])[:40]!r} as its {key!r}"
        raise InputError(f"{name}, line {number}: the call {problem}, which no served plan writes. {_AS_WRITTEN}")

    columns: dict[str, Any] = {}
    for key, types in _TYPES.items():
        cells = [call.get(key) for _, call in batch]
        allowed = {*types, *(() if key in _REQUIRED else (type(None),))}
        if not allowed.issuperset(map(type, cells)):
            refuse(next(at for at, cell in enumerate(cells) if type(cell) not in allowed), key)
        if key in _NESTED:
            names = dict.fromkeys(inner for cell in cells if cell for inner in cell)
            for inner in names:
                columns[f"{key}.{inner}"] = pd.Series([cell.get(inner) if cell else None for cell in cells])
        elif key in _NUMBERS:
            columns[key] = np.array([None if abs(cell or 0) > 1e300 else cell for cell in cells], dtype=np.float64)
            if (columns[key] < 0).any():
                refuse(np.argmax(columns[key] < 0), key)
        else:
            columns[key] = pd.Series(cells, dtype=object).astype(bool if key in _FLAGS else object)
    columns["time"] = pd.to_datetime(columns["time"], format="ISO8601", utc=True, errors="coerce")
    if columns["time"].isna().any():
        refuse(columns["time"].isna().argmax(), "time")
    columns["model"] = pd.Series([str(call.get("model") or "") for _, call in batch], dtype=object)
    return pd.DataFrame(columns)


def _refuse(file: InputFile) -> NoReturn:
    raise InputError(
        f"{file.name} is a served plan's log, and no table. Give it to evaluate or choose as a file or as standard "
        "input, with no other kind of file beside it. Its scores go in --scores."
    )


FORMAT = Format(recognises=lambda file: _starts_like_log(file.content), read=_refuse, is_log=is_served_log)
