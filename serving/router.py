"""The router that `audit` and `choose` save, which says which system to call for each request."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Bools, Floats, Ints, Labels
from ..core.errors import InputError
from ..core.plans import Plan
from .columns import COLUMNS, Column, encode
from .lots import Explored, explore
from .profile import RowSketch, TrainingProfile
from .rows import ManyRows, OneRow, Rows, as_rows
from .rules import RULES, Rule, Threshold
from .stored import Saved, require, require_shape, write_fields, write_part

#: Why a router is not `storable`, and what to do about it.
NOT_STORABLE = (
    "This router uses your own learner, or another model that JSON cannot hold. Use it in this process, or audit "
    "with other policies, such as ridge, to get one that can be saved."
)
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

    def concerns(self, systems: Sequence[str]) -> list[str]:
        """Return those of the k `systems` that it is about: the ones that were called, and the reference."""
        return [name for name, share in zip(systems, self.calls, strict=True) if share > 0 or name == self.reference]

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
class Router(Saved):
    """Says which system to call, from what is known before the call.

    Its methods take one dict and return one value, or take a list of dicts or a DataFrame and return an array (n,).

    Attributes:
        systems: their names. An audit's are the base system and the costly one.
        columns: the encoders of the features that the rule reads.
        id_column: the column that names requests, if there was one.
        layout: the options that read files like the one that it was fitted on.
        promise: what `choose` chose it for. An audit's router has none: it is to beat random calls and never calling.
        profile: what to expect of new rows that are like those that it was fitted on.
        fitted_rows: what recognises those rows themselves, unless its file lacks that.
    """

    systems: tuple[str, ...]
    rule: Rule
    columns: tuple[Column, ...] = ()
    id_column: str | None = None
    layout: Mapping[str, Any] = field(default_factory=dict)
    promise: Promise | None = None
    profile: TrainingProfile
    fitted_rows: RowSketch | None = None

    kind = "router"

    def __repr__(self) -> str:
        return f"Router(policy={self.about.get('policy')!r}, systems={list(self.systems)})"

    @property
    def needs(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(dict.fromkeys([*(column.reads for column in self.columns), *self.rule.reads]))

    @property
    def storable(self) -> bool:
        """Whether a file can hold it. If not, `to_dict` and `save` raise `InputError`."""
        return self.rule.storable

    @property
    def expected_calls(self) -> list[float | None]:
        """Each system's share of calls on rows like those that it was fitted on, where that is known."""
        if self.promise is not None:
            return list(self.promise.calls.tolist())
        share = self.profile.call_share
        return [None, None] if share is None else [1 - share, share]

    def pick(self, request: "OneRow | ManyRows") -> Any:
        """Return the name of the system to call. For a cascade that is its first step: see `next_system`.

        Where the rule leaves something to chance, a request with an id always gets the same answer.
        """
        rows = as_rows(request)
        return _shaped_like(request, self._names(self.drawn(self.chances(rows), rows)))

    def decide(self, frame: "OneRow | ManyRows") -> Any:
        """Return what `pick` does, or for a router from `audit`, whether to make the costly call."""
        rows = as_rows(frame)
        return _shaped_like(frame, self._decisions(self.drawn(self.chances(rows), rows)))

    def next_system(self, request: OneRow, confidences: Sequence[float | None] = ()) -> str | None:
        """Return the system to call next, given the confidence of each answer so far, or None to use the last answer.

        Every kind of plan can be stepped through like this. Pass None for an answer that has no confidence.
        """
        if len(confidences) == 0:
            return str(self.pick(request))
        step = len(confidences) - 1
        if step >= len(self.rule.later_steps):
            return None
        try:
            confidence = math.nan if confidences[step] is None else float(confidences[step] or 0)
        except (TypeError, ValueError):
            raise InputError(f"A confidence is a number or None, not {confidences[step]!r}.") from None
        if self.rule.goes_on(step, np.array([confidence]), self.ids(as_rows(request))).item():
            return self.systems[self.rule.later_steps[step]]
        return None

    def explore(self, frame: "OneRow | ManyRows", share: float) -> Explored:
        """Decide, but pick any system at random for this `share` of requests. Return the chance of each pick too."""
        rows = as_rows(frame)
        places, chances = self.explored(self.chances(rows), share, self.ids(rows))
        return Explored(_shaped_like(frame, self._decisions(places)), _shaped_like(frame, chances))

    def score(self, frame: "OneRow | ManyRows") -> Any:
        """Return the predicted effect of an audit's costly call, net of its cost. For a gate it is 1 or 0."""
        rows = as_rows(frame)
        return _shaped_like(frame, self._threshold.scores(rows, encode(self.columns, rows)))

    def probability(self, frame: "OneRow | ManyRows") -> Any:
        """Return the chance of an audit's costly call: 0 or 1, except on rows that tie at the cutoff."""
        return _shaped_like(frame, self._threshold.chance(self.score(as_rows(frame))))

    def unfamiliar(self, frame: "OneRow | ManyRows") -> Any:
        """Return True for a new category or gap, a number far out of range, or text with no known word.

        The router was fitted on no such row, so its decision is a guess.
        """
        rows = as_rows(frame)
        marked = np.zeros(len(rows), dtype=bool)
        for cells in self.unfamiliar_cells(rows).values():
            marked |= cells
        return _shaped_like(frame, marked)

    def unfamiliar_cells(self, rows: Rows) -> dict[str, Bools]:
        """Return, by column, which cells (n,) are unlike any that it was fitted on."""
        return {column.name: column.unfamiliar(rows) for column in self.columns} if len(rows) else {}

    def chances(self, rows: Rows) -> Floats:
        """Return (n, k) the chance that each system is called first."""
        return self.rule.first_call(rows, encode(self.columns, rows), len(self.systems))

    def plan(self, rows: Rows, confidences: Floats | None) -> Plan:
        """Return what it does on each row. A cascade reads each system's `confidences` (n, k)."""
        return self.rule.plan(self.chances(rows), confidences)

    def drawn(self, chances: Floats, rows: Rows, ids: Labels | None = None) -> Ints:
        """Return (n,) the place of the system that each row gets first, from its `chances` (n, k) and any `ids`."""
        if ((chances == 0) | (chances == 1)).all():
            return np.asarray(chances.argmax(axis=1))
        return self.rule.draw(chances, rows, self.ids(rows) if ids is None else ids, self.needs)

    def explored(self, chances: Floats, share: float, ids: Labels | None) -> tuple[Ints, Floats]:
        """Return (n,) the place of each row's system and its chance, when this `share` of them get any at random."""
        if self.rule.later_steps:
            raise InputError("A cascade calls several systems in turn, and a log can judge only one call a request.")
        return explore(chances, share, ids)

    def ids(self, rows: Rows) -> Labels | None:
        """Return the rows' ids (n,), if it was fitted with an id column and these rows have it too."""
        return None if self.id_column is None else rows.optional_labels(self.id_column)

    @property
    def _threshold(self) -> Threshold:
        if not isinstance(self.rule, Threshold):
            raise InputError("Only a router from audit scores one costly call. Use pick to get a system's name.")
        return self.rule

    def _names(self, places: Ints) -> Labels:
        return np.array(self.systems, dtype=object)[places]

    def _decisions(self, places: Ints) -> NDArray[Any]:
        return places == 1 if isinstance(self.rule, Threshold) else self._names(places)

    def _content(self) -> dict[str, Any]:
        if not self.storable:
            raise InputError(NOT_STORABLE)
        return {
            "id_column": self.id_column,
            "systems": list(self.systems),
            "rule": write_part(self.rule, RULES),
            "promise": None if self.promise is None else write_fields(self.promise),
            "layout": copy.deepcopy(dict(self.layout)),
            "profile": write_fields(self.profile),
            "fitted_rows": None if self.fitted_rows is None else write_fields(self.fitted_rows),
            "columns": [write_part(column, COLUMNS) for column in self.columns],
        }


def _shaped_like(given: object, answers: NDArray[Any]) -> Any:
    """Return a Python bool, float or string if one dict was given, and the array otherwise."""
    return answers.item() if isinstance(given, Mapping) else answers
