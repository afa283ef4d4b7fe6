"""Routers and gates that can be applied to new rows, and their JSON file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from ..analyses.features.encoders import COLUMNS, Column, encode
from ..analyses.policies import MODELS
from ..analyses.policies.base import Model, Stored
from ..core.arrays import Bools, Floats, Ints
from ..core.errors import InputError, check_number
from ..core.records import plain
from ..core.storage import PathLike, check_version, read_bytes, to_json, write_whole
from ..core.values import pick, to_labels
from .cutoff import Cutoff
from .gates import Gate

SCHEMA_VERSION = 1
_FORMAT = "snrfloor-router"
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, repr=False, eq=False)
class Router:
    """Decides, from cheap columns alone, where to make the costly call.

    Attributes:
        about: the verdict and provenance of the audit that justified it.
        id_column: the column that names rows, if the audit had one.
    """

    about: Mapping[str, Any]
    id_column: str | None

    def __repr__(self) -> str:
        return f"Router(policy={self.about.get('policy')!r})"

    @property
    def needs(self) -> tuple[str, ...]:
        """The columns it reads."""
        raise NotImplementedError

    def score(self, frame: pd.DataFrame) -> Floats:
        """(n,) the predicted effect of the call, net of its cost. For a gate, 1 or 0."""
        raise NotImplementedError

    def probability(self, frame: pd.DataFrame) -> Floats:
        """(n,) the chance of a call: 0 or 1, except on rows that tie at the cutoff."""
        raise NotImplementedError

    def decide(self, frame: pd.DataFrame) -> Bools:
        """(n,) True where the call should be made.

        Rows that tie at the cutoff share what is left of the budget, and the same frame always gets the same
        answer. To route one row at a time, include the id column or draw against `probability`: identical
        lone rows are otherwise all decided alike.
        """
        chance = self.probability(frame)
        calls, tied = chance >= 1, (chance > 0) & (chance < 1)
        if tied.any():
            calls[tied] = self._lots(frame[tied]) < chance[tied]
        return calls

    def _lots(self, frame: pd.DataFrame) -> Floats:
        """(n,) evenly spread in [0, 1): a hash of each row, stepped on for each repeat of the same row."""
        parts = [self.ids(frame), *(pick(frame, name) for name in self.needs)]
        labels = pd.DataFrame({at: to_labels(part) for at, part in enumerate(parts) if part is not None})
        hashes = pd.util.hash_pandas_object(labels, index=False)
        repeats = hashes.groupby(hashes.to_numpy()).cumcount().to_numpy()
        return np.asarray((hashes.to_numpy() / 2.0**64 + repeats * _GOLDEN) % 1)

    def unfamiliar(self, frame: pd.DataFrame) -> Bools:
        """(n,) the rows with a new category, a new gap, or text with no known word. The audit says nothing of them."""
        return np.zeros(len(_checked(frame)), dtype=bool)

    def ids(self, frame: pd.DataFrame) -> "pd.Series[Any] | None":
        """The id column, if the audit had one and `frame` has it too."""
        try:
            return None if self.id_column is None else pick(frame, self.id_column)
        except InputError:
            return None

    def _rule(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        head = {"format": _FORMAT, "schema_version": SCHEMA_VERSION, "about": plain(self.about)}
        return head | {"id_column": self.id_column} | self._rule()

    def save(self, path: PathLike) -> None:
        """Write it as JSON, for `load_router` and `snrfloor route`."""
        write_whole(path, to_json(self.to_dict(), indent=None))


@dataclass(frozen=True, repr=False, eq=False)
class GateRouter(Router):
    gate: Gate
    kept: float

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(self.gate.columns)

    def score(self, frame: pd.DataFrame) -> Floats:
        return self.gate.holds(_checked(frame)).astype(np.float64)

    def probability(self, frame: pd.DataFrame) -> Floats:
        return self.score(frame) * self.kept

    def _rule(self) -> dict[str, Any]:
        return {"kind": "gate", "expression": self.gate.expression, "kept": self.kept}


@dataclass(frozen=True, repr=False, eq=False)
class LearnedRouter(Router):
    columns: tuple[Column, ...]
    model: Model
    cutoff: Cutoff

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def score(self, frame: pd.DataFrame) -> Floats:
        return self.model.score(encode(self.columns, frame)) if len(_checked(frame)) else np.empty(0)

    def probability(self, frame: pd.DataFrame) -> Floats:
        return self.cutoff.calls(self.score(frame))

    def unfamiliar(self, frame: pd.DataFrame) -> Bools:
        if not len(_checked(frame)):
            return np.zeros(0, dtype=bool)
        return np.asarray(np.any([column.unfamiliar(pick(frame, column.name)) for column in self.columns], axis=0))

    def _rule(self) -> dict[str, Any]:
        if not isinstance(self.model, Stored):
            raise InputError(
                "This router uses your own learner, which JSON cannot hold. Use it in this process, or "
                "audit with the built-in policies to get one that can be saved."
            )
        return {
            "kind": "learned",
            "cutoff": vars(self.cutoff),
            "columns": [_dump(column, COLUMNS) for column in self.columns],
            "model": _dump(self.model, MODELS),
        }


def _checked(frame: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A router needs a DataFrame with the audited columns, not a {type(frame).__name__}.")
    return frame


def _dump(part: Any, kinds: Mapping[str, type]) -> dict[str, Any]:
    kind = next(name for name, each in kinds.items() if type(part) is each)
    return {"kind": kind, **plain(vars(part))}


def _restore(stored: Mapping[str, Any], kinds: Mapping[str, Any]) -> Any:
    def convert(kind: Any, value: Any) -> Any:
        if kind in (Floats, Ints, float):
            array = np.array(value, dtype=np.int64 if kind == Ints else np.float64)
            if not np.isfinite(array).all():
                raise ValueError("a number is missing")
            return float(value) if kind is float else array
        return kind(value)

    built = kinds[stored["kind"]]
    return built(**{field.name: convert(field.type, stored[field.name]) for field in fields(built)})


def load_router(path: PathLike) -> Router:
    """Read a router or gate that an audit saved. The file is plain data, and nothing in it is run."""
    remedy = "Use the router.json that `snrfloor audit --out` writes when its verdict is route or gate."
    content = read_bytes(path)
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON, or is cut short. {remedy}") from None
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
        raise InputError(f"{path} is not a router file. {remedy}")
    check_version(stored.get("schema_version"), SCHEMA_VERSION, path)
    try:
        if stored["kind"] == "gate":
            check_number("kept", stored["kept"], 0, 1)
            return GateRouter(dict(stored["about"]), stored["id_column"], Gate(stored["expression"]), stored["kept"])
        router = LearnedRouter(
            dict(stored["about"]),
            stored["id_column"],
            tuple(_restore(column, COLUMNS) for column in stored["columns"]),
            _restore(stored["model"], MODELS),
            Cutoff(float(stored["cutoff"]["threshold"]), float(stored["cutoff"]["tie_share"])),
        )
        check_number("threshold", router.cutoff.threshold)
        check_number("tie_share", router.cutoff.tie_share, 0, 1)
        router.score(pd.DataFrame({name: [""] for name in router.needs}))  # the parts must fit
    except (KeyError, TypeError, ValueError, IndexError, FloatingPointError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). {remedy}") from error
    return router
