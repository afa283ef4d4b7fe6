"""The router that `choose` saves, which names one of several systems for each request."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from ..core.arrays import Bools, Floats, Ints, Labels
from ..core.errors import InputError
from ..core.storage import PathLike, to_json, write_whole
from .audited import Audited
from .columns import COLUMNS, Column, encode
from .exploring import Explored, draw_by_id, explore, lots_by_id
from .rows import ManyRows, OneRow, Rows, as_rows
from .rules import RULES, Cascade, Rule
from .stored import FORMAT, SCHEMA_VERSION, require, require_shape, write_fields, write_part

GOALS = ("keep", "quality", "spend", "worth")


@dataclass(frozen=True)
class Promise:
    """What a plan was chosen for, and what it was found to do. The fields are a stored format.

    Attributes:
        goal, target: one of `GOALS`, and its value as the user gave it.
        reference: the system that quality and saving are measured against.
        score, cost: (3,) each an estimate and the two ends of its interval, per request.
        saving: (3,) the same, as a share of the reference's cost.
        calls: (k,) the share of requests on which each system is called.
    """

    goal: str
    target: float
    reference: str
    score: Floats
    cost: Floats
    saving: Floats
    calls: Floats

    def check(self, systems: Sequence[str]) -> None:
        """Raise `DamagedError` if the fields, as read from a file, cannot describe a plan for these systems."""
        require(self.goal in GOALS, "its 'goal' is unknown")
        require(self.goal != "keep" or self.target > 0, "its 'target' is not a share")
        require(self.reference in systems, "its 'reference' is not among the systems")
        for name in ("score", "cost", "saving"):
            require_shape(name, getattr(self, name), 3)
        require_shape("calls", self.calls, len(systems))
        require(((self.calls >= 0) & (self.calls <= 1)).all(), "'calls' are not shares from 0 to 1")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Chooser:
    """Names the system to call. `decide` takes a dict and returns a name, or a list or DataFrame and returns (n,).

    Where the rule leaves something to chance, a request with an id always gets the same answer. One without an id
    gets a fresh random draw.

    Attributes:
        about: the verdict and provenance of the study that chose it, as JSON can hold them.
        id_column: the column that names requests, if there was one.
        columns: the encoders of the features, which only a learned router has.
        layout: the options that read files like the one that it was fitted on.
        audited: what to expect of new rows that are like those.
    """

    about: Mapping[str, Any]
    id_column: str | None
    systems: tuple[str, ...]
    rule: Rule
    columns: tuple[Column, ...]
    layout: Mapping[str, Any]
    promise: Promise
    audited: Audited
    schema_version: int = SCHEMA_VERSION

    def __repr__(self) -> str:
        return f"Chooser(rule={type(self.rule).__name__}, systems={list(self.systems)})"

    @property
    def needs(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(dict.fromkeys(column.reads for column in self.columns))

    def chances(self, frame: "OneRow | ManyRows") -> Floats:
        """Return (n, k) the chance that each system is called first."""
        return self.rule.first_call(encode(self.columns, as_rows(frame)), len(self.systems))

    @overload
    def decide(self, frame: OneRow) -> str: ...
    @overload
    def decide(self, frame: ManyRows) -> Labels: ...
    def decide(self, frame: "OneRow | ManyRows") -> Any:
        """Return the name of the system to call. For a cascade that is its first step: see `next_system`."""
        rows = as_rows(frame)
        names = np.array(self.systems, dtype=object)[self.drawn(self.chances(rows), self._ids(rows))]
        return names.item() if isinstance(frame, Mapping) else names

    def explore(self, frame: "OneRow | ManyRows", share: float) -> Explored:
        """Decide, but pick any system at random for this `share` of requests. Return the chance of each pick too."""
        self.check_can_explore()
        rows = as_rows(frame)
        places, chances = explore(self.chances(rows), share, self._ids(rows))
        names = np.array(self.systems, dtype=object)[places]
        return Explored(names.item(), chances.item()) if isinstance(frame, Mapping) else Explored(names, chances)

    def check_can_explore(self) -> None:
        if isinstance(self.rule, Cascade):
            raise InputError("A cascade calls several systems in turn, and a log can judge only one call a request.")

    def next_system(self, request: OneRow, confidences: Sequence[float | None] = ()) -> str | None:
        """Return the system to call next, given the confidence of each answer so far, or None to use the last answer.

        Every kind of plan can be stepped through like this. Pass None for an answer that has no confidence.
        """
        if len(confidences) == 0:
            return self.decide(request)
        step = len(confidences) - 1
        if not isinstance(self.rule, Cascade) or step >= len(self.rule.thresholds):
            return None
        try:
            confidence = math.nan if confidences[step] is None else float(confidences[step] or 0)
        except (TypeError, ValueError):
            raise InputError(f"A confidence is a number or None, not {confidences[step]!r}.") from None
        if self.goes_on(step, np.array([confidence]), self._ids(as_rows(request))).item():
            return self.systems[int(self.rule.steps[step + 1])]
        return None

    def drawn(self, chances: Floats, ids: Labels | None) -> Ints:
        """Return (n,) the place of the system that each request gets first, from its `chances` (n, k)."""
        if chances.max(axis=1).min(initial=1) >= 1:
            return np.asarray(chances.argmax(axis=1))
        return draw_by_id(chances, ids, "first")

    def goes_on(self, step: int, confidence: Floats, ids: Labels | None) -> Bools:
        """Return (n,) which requests a cascade passes on after this step, given that step's confidence (n,)."""
        assert isinstance(self.rule, Cascade)
        chance = self.rule.passes_on(step, confidence)
        if ((chance == 0) | (chance == 1)).all():
            return np.asarray(chance == 1)
        return lots_by_id(ids, len(chance), f"step {step}") < chance

    def _ids(self, rows: Rows) -> Labels | None:
        return None if self.id_column is None else rows.optional_labels(self.id_column)

    def unfamiliar_cells(self, frame: ManyRows) -> dict[str, Bools]:
        """Return, by column, which cells (n,) are unlike any that it was fitted on."""
        rows = as_rows(frame)
        return {column.name: column.unfamiliar(rows) for column in self.columns}

    def to_dict(self) -> dict[str, Any]:
        """Return the content of its file."""
        return {
            "format": FORMAT,
            "schema_version": self.schema_version,
            "about": copy.deepcopy(dict(self.about)),
            "id_column": self.id_column,
            "kind": "choice",
            "systems": list(self.systems),
            "rule": write_part(self.rule, RULES),
            "promise": write_fields(self.promise),
            "layout": copy.deepcopy(dict(self.layout)),
            "audited": write_fields(self.audited),
            "columns": [write_part(column, COLUMNS) for column in self.columns],
        }

    def save(self, path: PathLike) -> None:
        """Write it as JSON, for `load_router`, `snrfloor route` and `snrfloor evaluate`."""
        write_whole(path, to_json(self.to_dict(), indent=None))
