"""Routers and gates that can be applied to new rows, and their JSON file."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Bools, Floats, Labels
from ..core.errors import InputError
from ..core.storage import PathLike, to_json, write_whole
from .audited import Audited
from .columns import COLUMNS, Column, encode
from .cutoff import Cutoff
from .exploring import Explored, explore
from .gates import Gate
from .models import MODELS, Model
from .rows import ManyRows, OneRow, Rows, as_rows
from .stored import FORMAT, SCHEMA_VERSION, write_fields, write_part
from .ties import lots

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
        audited: what to expect of new rows that are like the audited ones. Format version 1 did not record it.
        schema_version: the format version of its file. A router that was loaded keeps the one that it had.
    """

    about: Mapping[str, Any]
    id_column: str | None
    audited: Audited | None = field(default=None, kw_only=True)
    schema_version: int = field(default=SCHEMA_VERSION, kw_only=True)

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
        """Return True for a new category or gap, a number far out of range, or text with no known word.

        The audit says nothing of such rows, so their decisions are guesses.
        """
        rows = as_rows(frame)
        marked = np.zeros(len(rows), dtype=bool)
        for cells in self.unfamiliar_cells(rows).values():
            marked |= cells
        return _shaped_like(frame, marked)

    def explore(self, frame: "OneRow | ManyRows", share: float) -> Explored:
        """Decide, but toss a coin for this `share` of requests. Return the chance of each decision too."""
        rows = as_rows(frame)
        call = self._chances(self._scores(rows))
        places, chances = explore(np.column_stack([1 - call, call]), share, self.ids(rows))
        return Explored(_shaped_like(frame, places == 1), _shaped_like(frame, chances))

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
        stored = {
            "format": FORMAT,
            "schema_version": self.schema_version,
            "about": copy.deepcopy(dict(self.about)),
            "id_column": self.id_column,
            **self._stored_rule(),
        }
        if self.schema_version > 1:
            stored["audited"] = None if self.audited is None else write_fields(self.audited)
        return stored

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
