"""A router's parts as JSON, and the checks on reading them back.

A part is a frozen dataclass. It is stored as its `kind` and its fields, which are read back by their declared types.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.errors import listing

Part = TypeVar("Part")

_JSON_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "an object"}


class DamagedError(ValueError):
    """Something in a router file that no audit would have written. The message says what."""


def require(holds: object, problem: str) -> None:
    """Raise `DamagedError` with the `problem` unless the condition holds."""
    if not holds:
        raise DamagedError(problem)


def require_shape(name: str, array: NDArray[Any], *shape: int) -> None:
    """Raise `DamagedError` unless the array has this shape."""
    require(array.shape == shape, f"{name!r} has the shape {array.shape}, where the rest needs {shape}")


def require_table(name: str, array: NDArray[Any]) -> None:
    """Raise `DamagedError` unless the array has rows and columns."""
    require(array.ndim == 2 and array.size > 0, f"{name!r} is not a table of numbers")


def require_distinct(name: str, labels: tuple[str, ...]) -> None:
    """Raise `DamagedError` unless there are labels, and none stands twice."""
    require(labels, f"{name!r} is empty")
    require(len(set(labels)) == len(labels), f"{name!r} has a repeat")


def read_field(stored: Mapping[str, Any], name: str, wanted: Any) -> Any:
    """Return the field as the type `wanted`: Floats, Ints, float, tuple[str, ...], str, bool, list or dict."""
    require(name in stored, f"{name!r} is missing")
    value = stored[name]
    if wanted == Floats:
        return _array(name, value, {int, float}, np.float64)
    if wanted == Ints:
        return _array(name, value, {int}, np.int64)
    if wanted is float:
        require(type(value) in (int, float), f"{name!r} is not a number")
        return float(_array(name, value, {int, float}, np.float64))
    if wanted == tuple[str, ...]:
        require(isinstance(value, list) and set(map(type, value)) <= {str}, f"{name!r} is not a list of text")
        return tuple(value)
    require(isinstance(value, wanted), f"{name!r} is not {_JSON_NAMES[wanted]}")
    return value


def _array(name: str, value: Any, allowed: set[type], dtype: type) -> NDArray[Any]:
    cells = np.array(value, dtype=object)  # rows of unequal length stay lists here, and so are refused
    require(set(map(type, cells.ravel())) <= allowed, f"{name!r} has a gap, or something of the wrong type")
    try:
        array: NDArray[Any] = cells.astype(dtype)
    except OverflowError:
        raise DamagedError(f"{name!r} has a number that is too large") from None
    require(np.isfinite(array).all(), f"{name!r} has a number that is too large")
    return array


def read_fields(stored: Mapping[str, Any], part_type: Any) -> dict[str, Any]:
    """Return the stored value of each field of the dataclass `part_type`."""
    return {field.name: read_field(stored, field.name, field.type) for field in fields(part_type)}


def read_part(stored: Any, kinds: Mapping[str, type[Part]]) -> Part:
    """Return the part that `stored` describes, whose class `kinds` gives."""
    require(isinstance(stored, dict), "a column or model is not an object")
    kind = read_field(stored, "kind", str)
    require(kind in kinds, f"the kind {listing([kind])} is not one of {listing(kinds)}")
    return kinds[kind](**read_fields(stored, kinds[kind]))


def write_fields(part: Any) -> dict[str, Any]:
    """Return the fields of a dataclass as JSON can hold them."""
    return {field.name: _plain(getattr(part, field.name)) for field in fields(part)}


def write_part(part: Any, kinds: Mapping[str, type]) -> dict[str, Any]:
    """Return the part's kind and fields, for `read_part`."""
    kind_of = {part_type: kind for kind, part_type in kinds.items()}
    return {"kind": kind_of[type(part)], **write_fields(part)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value
