"""Frozen result records, and their strict JSON form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import metadata
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

#: Field metadata for what a record carries in memory but leaves out of `to_dict` and `repr`.
TRANSIENT = {"transient": True}
#: The key in the `attrs` of a DataFrame that is True if its rows are simulated, and a rehearsal's column.
SIMULATED = "simulated"


def plain(value: Any) -> Any:
    """Convert to what strict JSON can hold. An undefined or unbounded number becomes None."""
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def _brief(value: Any) -> str:
    """Return the value as a record's `repr` shows it."""
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})" if len(value) <= 2 else f"<{len(value)} items>"
    return repr(value)


@dataclass(frozen=True, repr=False)
class Record:
    """Base of every result. Subclasses are declared with `frozen=True, repr=False`."""

    def _items(self) -> list[tuple[str, Any]]:
        return [(f.name, getattr(self, f.name)) for f in fields(self) if not f.metadata.get("transient")]

    def to_dict(self) -> dict[str, Any]:
        """Return nested dicts and lists that `json.dumps(..., allow_nan=False)` accepts."""
        return {name: plain(value) for name, value in self._items()}

    def to_frame(self) -> "pd.DataFrame":
        """Return one row, with dotted names for nested fields."""
        import pandas as pd

        return pd.json_normalize(self.to_dict())

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={_brief(value)}" for name, value in self._items())
        return f"{type(self).__name__}({shown})"


@dataclass(frozen=True, repr=False)
class Estimate(Record):
    """A quantity with its interval, standard error and two-sided p-value against zero."""

    estimate: float
    ci: tuple[float, float]
    se: float
    p_value: float

    @property
    def positive(self) -> bool:
        """Whether the whole interval lies above zero."""
        return self.ci[0] > 0

    @property
    def negative(self) -> bool:
        """Whether the whole interval lies below zero."""
        return self.ci[1] < 0

    def within(self, lowest: float, highest: float) -> Self:
        """Return the estimate of a quantity that cannot lie outside these bounds."""
        estimate, low, high = (min(max(each, lowest), highest) for each in (self.estimate, *self.ci))
        return replace(self, estimate=estimate, ci=(low, high))

    def times(self, factor: float) -> "Estimate":
        """Return the estimate of the quantity multiplied by `factor`."""
        low, high = sorted(end * factor for end in self.ci)
        return Estimate(self.estimate * factor, (low, high), self.se * abs(factor), self.p_value)


@dataclass(frozen=True, repr=False)
class Source(Record):
    """One input: a file, or data passed in memory. It is `simulated` if it is known to come from `simulate`."""

    name: str
    rows: int
    sha256: str
    simulated: bool = False


@dataclass(frozen=True, repr=False)
class Provenance(Record):
    """What produced a result."""

    version: str
    seed: int
    settings: Mapping[str, Any]
    inputs: tuple[Source, ...]

    @property
    def is_simulated(self) -> bool:
        """Whether an input is known to be simulated."""
        return any(source.simulated for source in self.inputs)


def marked(frame: "pd.DataFrame", *, simulated: bool) -> "pd.DataFrame":
    """Return the frame, which now says so if its rows are simulated."""
    if simulated:
        frame.attrs[SIMULATED] = True
    return frame


def version() -> str:
    """Return the installed release's version."""
    return metadata.version("snrfloor")
