"""Parsing JSON text: one value, or several in a row as in JSON lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ...core.errors import InputError
from ...core.limits import limit, over_limit

#: A value's line or position, and the value.
Numbered = tuple[int, Any]
#: Comments or a Markdown fence may come first. They are then refused as bad JSON, and not as bad CSV.
_OPENS_RECORDS = re.compile(r'\s*(?:(?:```|#|//).*\n\s*)*+(\{\s*["\'}]|\[\s*[\[{\]])')
_NOT_WHITESPACE = re.compile(r"[^ \t\n\r]")


class _RepeatedKey(Exception):
    """An object has this key twice."""


def looks_like_json(text: str) -> bool:
    """Return whether the text opens as an object does, or as a list of objects or lists."""
    return _OPENS_RECORDS.match(text) is not None


def json_values(text: str, name: str) -> Iterator[Numbered]:
    """Yield each JSON value of the text, with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    deepest = limit("nesting")
    line = 1
    end = 0
    try:
        while opening := _NOT_WHITESPACE.search(text, end):
            start = opening.start()
            line += text.count("\n", end, start)
            value, end = decoder.raw_decode(text, start)
            brackets = text.count("[", start, end) + text.count("{", start, end)
            if brackets > deepest and _deeper_than(value, deepest):
                raise RecursionError
            yield line, value
            line += text.count("\n", start, end)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: not valid JSON ({error.msg}). Correct it, or write or download it again."
        ) from error
    except RecursionError:
        raise over_limit("nesting", f"{name}, line {line}: the JSON is too deeply nested", "Flatten it") from None
    except _RepeatedKey as key:
        raise InputError(f"{name}, from line {line}: an object has the key {str(key)!r} twice. Remove one.") from None
    except ValueError as error:
        raise InputError(f"{name}, line {line}: a number has thousands of digits. Check the file.") from error


def as_text(value: Any) -> str:
    """Return a JSON value as a cell's text. Half of a surrogate pair, which JSON allows, becomes a question mark."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if text.isascii() else text.encode(errors="replace").decode()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return the pairs as a dict, refusing a repeated key, whose first value would silently be lost."""
    merged = dict(pairs)
    if len(merged) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise _RepeatedKey(key)
            seen.add(key)
    return merged


def _deeper_than(value: Any, depth: int) -> bool:
    """Return whether lists and objects are nested more than `depth` deep."""
    level = [value]
    for _ in range(depth + 1):
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not nested:
            return False
        level = [part for each in nested for part in each]
    return True
