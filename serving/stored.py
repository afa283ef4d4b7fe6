"""A router's parts as JSON, and the checks on reading them back.

A part is a frozen dataclass. It is stored as its `kind` and its fields, which are read back by their declared types.
"""

import base64
import copy
import sys
import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats, Ints
from ..core.errors import listing
from ..core.storage import PathLike, to_json, write_whole

FORMAT = "snrfloor-router"
SCHEMA_VERSION = 4

Part = TypeVar("Part")
#: A large table of numbers that single precision holds exactly. It is stored as bytes, which load far faster.
Packed = Annotated[Floats, "packed"]
#: Numbers that are only compared with others, and so may be of any size.
Thresholds = Annotated[Floats, "thresholds"]

#: The metadata of a field that a file may lack. It then has its default.
OPTIONAL = {"optional": True}

#: No audit stores another number beyond this, or a scale below its inverse. Within them, scores cannot overflow.
LARGEST = 1e150

_JSON_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "an object"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Saved(ABC):
    """What a router's file holds. `about` has the verdict and provenance of the study that justified it."""

    about: Mapping[str, Any] = field(default_factory=dict)
    kind: ClassVar[str]

    @property
    def storable(self) -> bool:
        """Whether a file can hold it. If not, `to_dict` and `save` raise `InputError`."""
        return True

    @abstractmethod
    def _content(self) -> dict[str, Any]:
        """Return the keys of its file that depend on its kind."""

    def to_dict(self) -> dict[str, Any]:
        """Return the content of its file."""
        envelope = {"format": FORMAT, "schema_version": SCHEMA_VERSION, "about": copy.deepcopy(dict(self.about))}
        return envelope | {"kind": self.kind} | self._content()

    def save(self, path: PathLike) -> None:
        """Write it as JSON, for `load_router`, `snrfloor route` and `snrfloor evaluate`."""
        write_whole(path, to_json(self.to_dict(), indent=None))


class DamagedError(ValueError):
    """Something in a router file that no study would have written. The message says what."""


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
    """Return the field as the type `wanted`: a kind of array, float, tuple[str, ...], str, bool, list or dict."""
    require(name in stored, f"{name!r} is missing")
    value = stored[name]
    if wanted == float | None:
        return read_optional(stored, name, float)
    if wanted == Packed:
        return _unpacked(name, read_field(stored, name, dict))
    if wanted == Thresholds:
        return _array(name, value, {int, float}, np.float64, largest=sys.float_info.max)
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


def read_optional(stored: Mapping[str, Any], name: str, wanted: Any) -> Any:
    """Return the field as `read_field` does, or None if it is null."""
    require(name in stored, f"{name!r} is missing")
    return None if stored[name] is None else read_field(stored, name, wanted)


def _array(name: str, value: Any, allowed: set[type], dtype: type, largest: float = LARGEST) -> NDArray[Any]:
    cells = np.array(value, dtype=object)  # rows of unequal length stay lists here, and so are refused
    require(set(map(type, cells.reshape(-1))) <= allowed, f"{name!r} has a gap, or something of the wrong type")
    try:
        array: NDArray[Any] = cells.astype(dtype)
    except OverflowError:
        raise DamagedError(f"{name!r} has a number that is too large") from None
    require((np.abs(array) <= largest).all(), f"{name!r} has a number that is too large")
    return array


def _packed(table: Floats) -> dict[str, Any]:
    content = table.astype("<f4").tobytes()
    return {"shape": list(table.shape), "crc32": zlib.crc32(content), "float32": base64.b64encode(content).decode()}


def _unpacked(name: str, stored: Mapping[str, Any]) -> Floats:
    shape = read_field(stored, "shape", Ints)
    require(shape.shape == (2,) and (shape > 0).all(), f"{name!r} is not a table of numbers")
    encoded = read_field(stored, "float32", str)
    try:
        content = base64.b64decode(encoded, validate=True)
        table = np.frombuffer(content, dtype="<f4").reshape(shape)
    except ValueError:
        raise DamagedError(f"the bytes of {name!r} do not fit its shape") from None
    require(zlib.crc32(content) == read_field(stored, "crc32", float), f"the bytes of {name!r} have changed")
    require(np.isfinite(table).all(), f"{name!r} has a number that is too large")
    return table.astype(np.float64)


def read_fields(stored: Mapping[str, Any], part_type: Any) -> dict[str, Any]:
    """Return the stored value of each field of the dataclass `part_type`."""
    declared = [each for each in fields(part_type) if each.name in stored or "optional" not in each.metadata]
    return {each.name: _read_declared(stored, each) for each in declared}


def _read_declared(stored: Mapping[str, Any], declared: Field[Any]) -> Any:
    """A field that is a part has the `kinds` that it may be among its metadata, and a list of parts has `each`."""
    if "kinds" in declared.metadata:
        return read_part(read_field(stored, declared.name, dict), declared.metadata["kinds"])
    if "each" in declared.metadata:
        return tuple(read_part(part, declared.metadata["each"]) for part in read_field(stored, declared.name, list))
    return read_field(stored, declared.name, declared.type)


def read_part(stored: Any, kinds: Mapping[str, type[Part]] | type[Part]) -> Part:
    """Return the part that `stored` describes, which is of this class or of one of these `kinds`."""
    require(isinstance(stored, dict), "a column, rule or model is not an object")
    if isinstance(kinds, Mapping):
        kind = read_field(stored, "kind", str)
        require(kind in kinds, f"the kind {listing([kind])} is not one of {listing(kinds)}")
        kinds = kinds[kind]
    return kinds(**read_fields(stored, kinds))


def write_fields(part: Any) -> dict[str, Any]:
    """Return the fields of a dataclass as JSON can hold them."""
    return {each.name: _plain(getattr(part, each.name), each) for each in fields(part)}


def write_part(part: Any, kinds: Mapping[str, type] | type) -> dict[str, Any]:
    """Return the part's fields, and its kind if it may be of several, for `read_part`."""
    if not isinstance(kinds, Mapping):
        return write_fields(part)
    kind_of = {part_type: kind for kind, part_type in kinds.items()}
    return {"kind": kind_of[type(part)], **write_fields(part)}


def _plain(value: Any, declared: Field[Any]) -> Any:
    if "kinds" in declared.metadata:
        return write_part(value, declared.metadata["kinds"])
    if "each" in declared.metadata:
        return [write_part(part, declared.metadata["each"]) for part in value]
    if declared.type == Packed:
        return _packed(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value
