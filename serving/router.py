"""Routers and gates that can be applied to new rows, and their JSON file."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Bools, Floats, Labels
from ..core.errors import InputError, listing
from ..core.storage import PathLike, check_version, read_bytes, to_json, write_whole
from .columns import COLUMNS, Column, encode, total_width
from .cutoff import Cutoff
from .gates import Gate
from .models import MODELS, Model
from .rows import ManyRows, OneRow, Rows, as_rows
from .stored import DamagedError, read_field, read_fields, read_part, require, write_fields, write_part
from .ties import lots

SCHEMA_VERSION = 1
_FORMAT = "snrfloor-router"
#: Why a router is not `storable`, and what to do about it.
NOT_STORABLE = (
    "This router uses your own learner, or another model that JSON cannot hold. Use it in this process, or audit "
    "with other policies, such as ridge, to get one that can be saved."
)


class Decisions(NamedTuple):
    """What `Router.score`, `probability` and `decide` give, each (n,)."""

    score: Floats
    probability: Floats
    call: Bools


@dataclass(frozen=True, repr=False, eq=False)
class Router(ABC):
    """Decides, from cheap columns alone, where to make the costly call.

    Its methods take a DataFrame or a list of dicts and return an array (n,), or take one dict and return one value.

    Attributes:
        about: the verdict and provenance of the audit that justified it, as JSON can hold them.
        id_column: the column that names rows, if the audit had one.
    """

    about: Mapping[str, Any]
    id_column: str | None

    def __repr__(self) -> str:
        return f"Router(policy={self.about.get('policy')!r})"

    @property
    @abstractmethod
    def needs(self) -> tuple[str, ...]:
        """The columns it reads."""

    @property
    @abstractmethod
    def storable(self) -> bool:
        """Whether a file can hold it. If not, `to_dict` and `save` raise `InputError`."""

    @abstractmethod
    def _scores(self, rows: Rows) -> Floats:
        """Return each row's score, (n,)."""

    @abstractmethod
    def _chances(self, scores: Floats) -> Floats:
        """Return the chance of a call (n,) at each of the scores (n,)."""

    @abstractmethod
    def unfamiliar_cells(self, frame: ManyRows) -> dict[str, Bools]:
        """Return, by column, which cells (n,) are unlike any audited row's."""

    @abstractmethod
    def _stored_rule(self) -> dict[str, Any]:
        """Return the keys of its file that depend on its kind."""

    @overload
    def score(self, frame: OneRow) -> float: ...
    @overload
    def score(self, frame: ManyRows) -> Floats: ...
    def score(self, frame: "OneRow | ManyRows") -> Any:
        """Return the predicted effect of the call, net of its cost. For a gate it is 1 or 0."""
        return _shaped_like(frame, self._scores(as_rows(frame)))

    @overload
    def probability(self, frame: OneRow) -> float: ...
    @overload
    def probability(self, frame: ManyRows) -> Floats: ...
    def probability(self, frame: "OneRow | ManyRows") -> Any:
        """Return the chance of a call: 0 or 1, except on rows that tie at the cutoff."""
        return _shaped_like(frame, self._chances(self._scores(as_rows(frame))))

    @overload
    def decide(self, frame: OneRow) -> bool: ...
    @overload
    def decide(self, frame: ManyRows) -> Bools: ...
    def decide(self, frame: "OneRow | ManyRows") -> Any:
        """Return True where the call should be made.

        Rows that tie at the cutoff share what is left of the budget, and the same rows always get the same
        answers. To route one row at a time, include the id column or draw against `probability`: identical
        lone rows are otherwise all decided alike.
        """
        return _shaped_like(frame, self.decisions(as_rows(frame)).call)

    @overload
    def unfamiliar(self, frame: OneRow) -> bool: ...
    @overload
    def unfamiliar(self, frame: ManyRows) -> Bools: ...
    def unfamiliar(self, frame: "OneRow | ManyRows") -> Any:
        """Return True for a new category, a new gap, or text with no known word. The audit says nothing of these."""
        rows = as_rows(frame)
        marked = np.zeros(len(rows), dtype=bool)
        for cells in self.unfamiliar_cells(rows).values():
            marked |= cells
        return _shaped_like(frame, marked)

    def decisions(self, frame: ManyRows) -> Decisions:
        """Return the scores, chances and calls together, for the work of one."""
        rows = as_rows(frame)
        scores = self._scores(rows)
        chances = self._chances(scores)
        calls = chances >= 1
        tied = (chances > 0) & ~calls
        if tied.any():
            calls[tied] = self._lots(rows.take(tied)) < chances[tied]
        return Decisions(score=scores, probability=chances, call=calls)

    def _lots(self, rows: Rows) -> Floats:
        columns = [rows.labels(name) for name in self.needs]
        ids = self.ids(rows)
        return lots(columns if ids is None else [ids, *columns])

    def ids(self, frame: ManyRows) -> Labels | None:
        """Return the rows' ids (n,), if the audit had an id column and these rows have it too."""
        if self.id_column is None:
            return None
        return as_rows(frame).optional_labels(self.id_column)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of its file."""
        return {
            "format": _FORMAT,
            "schema_version": SCHEMA_VERSION,
            "about": copy.deepcopy(dict(self.about)),
            "id_column": self.id_column,
            **self._stored_rule(),
        }

    def save(self, path: PathLike) -> None:
        """Write it as JSON, for `load_router` and `snrfloor route`."""
        write_whole(path, to_json(self.to_dict(), indent=None))


def _shaped_like(given: object, answers: NDArray[Any]) -> Any:
    """Return a Python bool or float if one dict was given, and the array otherwise."""
    return answers.item() if isinstance(given, Mapping) else answers


@dataclass(frozen=True, repr=False, eq=False)
class GateRouter(Router):
    """Calls on the share `kept` of the rows that `gate` lets through."""

    gate: Gate
    kept: float

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(self.gate.columns)

    @property
    def storable(self) -> bool:
        return True

    def _scores(self, rows: Rows) -> Floats:
        return np.where(self.gate.holds(rows), 1.0, 0.0)

    def _chances(self, scores: Floats) -> Floats:
        return scores * self.kept

    def unfamiliar_cells(self, frame: ManyRows) -> dict[str, Bools]:
        return {}  # a gate learned nothing from the audited rows

    def _stored_rule(self) -> dict[str, Any]:
        return {"kind": "gate", "expression": self.gate.expression, "kept": self.kept}


@dataclass(frozen=True, repr=False, eq=False)
class LearnedRouter(Router):
    """Encodes its `columns`, scores them with `model`, and calls above `cutoff`."""

    columns: tuple[Column, ...]
    model: Model
    cutoff: Cutoff

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def storable(self) -> bool:
        return type(self.model) in MODELS.values()

    def _scores(self, rows: Rows) -> Floats:
        if len(rows) == 0:
            return np.empty(0)
        return self.model.score(encode(self.columns, rows))

    def _chances(self, scores: Floats) -> Floats:
        return self.cutoff.calls(scores)

    def unfamiliar_cells(self, frame: ManyRows) -> dict[str, Bools]:
        rows = as_rows(frame)
        if len(rows) == 0:
            return {}
        return {column.name: column.unfamiliar(rows) for column in self.columns}

    def _stored_rule(self) -> dict[str, Any]:
        if not self.storable:
            raise InputError(NOT_STORABLE)
        return {
            "kind": "learned",
            "cutoff": write_fields(self.cutoff),
            "columns": [write_part(column, COLUMNS) for column in self.columns],
            "model": write_part(self.model, MODELS),
        }


def load_router(path: PathLike) -> Router:
    """Read a router or gate that an audit saved. The file is plain data, and nothing in it is run.

    Loading and deciding need only NumPy.

    >>> import tempfile, pandas as pd, snrfloor
    >>> length = np.arange(200)
    >>> rows = pd.DataFrame({"length": length, "gain": length / 100 - 1 + np.sin(length)})
    >>> audited = snrfloor.audit(rows, delta="gain", features="length", policies="ridge", n_resamples=99)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     audited.router.save(f"{folder}/router.json")
    ...     router = load_router(f"{folder}/router.json")
    >>> router.decide({"length": 190})
    True
    >>> router.decide([{"length": 20}, {"length": 180}])
    array([False,  True])
    """
    remedy = "Use the router.json that `snrfloor audit --out` writes when its verdict is route or gate."
    content = read_bytes(path)
    try:
        stored = json.loads(content, parse_constant=lambda name: None)  # NaN and Infinity count as gaps
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not JSON, or is cut short. {remedy}") from None
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
        raise InputError(f"{path} is not a router file. {remedy}")
    check_version(stored.get("schema_version"), SCHEMA_VERSION, path)
    try:
        return _read_router(stored)
    except (DamagedError, InputError) as error:  # the second is a gate that cannot be parsed
        raise InputError(f"{path} is damaged ({error}). {remedy}") from error


def _read_router(stored: Mapping[str, Any]) -> Router:
    about = read_field(stored, "about", dict)
    require("id_column" in stored, "'id_column' is missing")
    id_column = None if stored["id_column"] is None else read_field(stored, "id_column", str)
    kind = read_field(stored, "kind", str)
    if kind == "gate":
        kept = read_field(stored, "kept", float)
        require(0 <= kept <= 1, "'kept' is not a share from 0 to 1")
        gate = Gate(read_field(stored, "expression", str))
        return GateRouter(about=about, id_column=id_column, gate=gate, kept=kept)
    require(kind == "learned", f"the kind {listing([kind])} is neither 'learned' nor 'gate'")

    columns = tuple(read_part(column, COLUMNS) for column in read_field(stored, "columns", list))
    require(columns, "it has no columns")
    for column in columns:
        column.check()
    model = read_part(read_field(stored, "model", dict), MODELS)
    model.check(total_width(columns))
    cutoff = Cutoff(**read_fields(read_field(stored, "cutoff", dict), Cutoff))
    require(0 <= cutoff.tie_share <= 1, "'tie_share' is not a share from 0 to 1")
    return LearnedRouter(about=about, id_column=id_column, columns=columns, model=model, cutoff=cutoff)
