"""The router that `audit` and `choose` save, which says which system to call for each request."""

import copy
import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Bools, Floats, Ints, Labels
from ..core.cells import fits_pattern, spellings
from ..core.errors import InputError, listing, unknown
from ..core.plans import Plan, Route
from ..core.served import SHADOW_CAP
from ..core.storage import PathLike
from .columns import COLUMNS, Column, EmbeddedColumn, TextColumn, encode
from .lots import Explored, draw_by_id, explore
from .profile import RowSketch, TrainingProfile
from .rows import DictRows, ManyRows, OneRow, Rows, as_rows
from .rules import CutoffRule, GateRule, Mix, Rule, Threshold
from .signals import signal_named
from .steps import Steps
from .stored import OPTIONAL, Saved, require, require_shape, write_fields, write_part

#: Why a router is not `storable`, and what to do about it.
NOT_STORABLE = (
    "This router uses your own learner, or another model that JSON cannot hold. Use it in this process, or fit it "
    "with other policies, such as ridge, to get one that can be saved."
)
GOALS = ("keep", "quality", "spend", "worth")
#: Rules by the name that router files know them under.
RULES: dict[str, type[Rule]] = {"gate": GateRule, "cutoff": CutoffRule, "mix": Mix, "steps": Steps}

Client = TypeVar("Client")
#: The signals of each reply so far, by the name of its system, in the order of the calls.
Replies = Mapping[str, Mapping[str, Any]]


class Step(NamedTuple):
    """The `system` to call next, or None to use the last answer, and the `chance` that this step had.

    `reads` names the signals that the plan needs of that call's reply. With none, the reply is final.
    """

    system: str | None
    chance: float
    reads: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _EncodedRows(DictRows):
    features: Floats


@dataclass(frozen=True)
class Promise:
    """What a plan was chosen for, and what it was found to do. The fields are a stored format.

    Attributes:
        goal, target: one of `GOALS`, and its value as the user gave it.
        reference: the system that quality and saving are measured against.
        score, cost: (3,) each an estimate and the two ends of its interval, per request.
        saving: (3,) the same, as a share of the reference's cost.
        calls: (k,) the share of requests on which each system is called.
        p95: the time that at most one request in twenty may exceed, if that was limited.
        segments, segment_keep: a column, if each of its labels is to keep that share of the reference's score.
            The limits on further metrics are the option `also` of the router's layout.
    """

    goal: str
    target: float
    reference: str
    score: Floats
    cost: Floats
    saving: Floats
    calls: Floats
    p95: float | None = field(default=None, metadata=OPTIONAL)
    segments: str = field(default="", metadata=OPTIONAL)
    segment_keep: float = field(default=0.0, metadata=OPTIONAL)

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
        require(not self.segments or 0 < self.segment_keep <= 1, "its 'segment_keep' is not a share")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Router(Saved):
    """Says which system to call, from what is known before the call.

    Its methods take one dict and return one value, or take a list of dicts or a DataFrame and return an array (n,).

    Attributes:
        systems: their names. An audit's are the base system and the costly one.
        columns: the encoders of the features that the rule reads.
        id_column, group_column: the columns that name requests and their groups, if there were any.
        layout: the options that read files like the one that it was fitted on.
        promise: what `choose` chose it for. An audit's router has none: it is to beat random calls and never calling.
        profile: what to expect of new rows that are like those that it was fitted on.
        fitted_rows: what recognises those rows themselves, unless its file lacks that.
    """

    systems: tuple[str, ...]
    rule: Rule
    columns: tuple[Column, ...] = ()
    id_column: str | None = None
    group_column: str | None = None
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
        return self.rule.storable

    @property
    def expected_calls(self) -> list[float | None]:
        """Each system's share of calls on rows like those that it was fitted on, where that is known."""
        if self.promise is not None:
            return list(self.promise.calls.tolist())
        share = self.profile.call_share
        return [None, None] if share is None else [1 - share, share]

    @property
    def reference(self) -> str:
        """The system that it is measured against, and falls back on. An audit's is the costly one."""
        return self.systems[-1] if self.promise is None else self.promise.reference

    @cached_property
    def allowed(self) -> tuple[str, ...]:
        """The systems that may answer a request, which are all but those that `choose` was told to exclude."""
        try:
            patterns = list(map(str, self.about["provenance"]["settings"]["exclude"] or ()))
        except (KeyError, TypeError):  # users may edit what a router says about itself
            patterns = []
        kept = tuple(name for name in self.systems if not any(fits_pattern(name, each) for each in patterns))
        return kept or self.systems

    @cached_property
    def concerned(self) -> tuple[str, ...]:
        """The systems that it is expected to call, and its reference."""
        return self.systems if self.promise is None else tuple(self.promise.concerns(self.systems))

    @cached_property
    def contenders(self) -> tuple[str, ...]:
        """The allowed systems that are worth exploring: those `concerned`, and any that could replace one."""
        could_matter = dict(zip(self.systems, self.profile.could_matter(len(self.systems)), strict=True))
        return tuple(name for name in self.allowed if could_matter[name] or name in self.concerned)

    @cached_property
    def text_columns(self) -> tuple[str, ...]:
        """The columns of free text in the rows that it was fitted on, with those that it reads first."""
        read = [each.reads for each in self.columns if isinstance(each, TextColumn | EmbeddedColumn)]
        return tuple(dict.fromkeys([*read, *(self.layout.get("text") or ())]))

    @cached_property
    def confidence_column(self) -> str | None:
        """The column in which an audit's router reads its base's confidence, if it reads one."""
        confidence = self.layout.get("confidence")
        if self.promise is not None or not confidence:
            return None
        names = (confidence, *spellings(confidence, self.systems[0]))
        return next((name for name in self.needs if name in names), None)

    @cached_property
    def fingerprint(self) -> str:
        """Tells its lines in a log from another plan's. It is made of what saving and migrating leave as it is."""
        profile, promise = self.profile, self.promise
        numbers = [profile.rows, profile.budget, profile.call_share or 0, *profile.score_cuts]
        if promise is not None:
            numbers = [promise.target, *promise.score, *promise.cost, *promise.calls]
        return hashlib.sha256(repr([*self.systems, *(f"{each:.5e}" for each in numbers)]).encode()).hexdigest()[:12]

    def pick(self, request: "OneRow | ManyRows") -> Any:
        """Return the name of the system to call. For a cascade that is its first step: see `step`.

        Where the rule leaves something to chance, a group always gets the same answer, and so does a request's id.
        """
        rows = as_rows(request)
        return _shaped_like(request, self._names(self.drawn(self.chances(rows), rows)))

    def decide(self, frame: "OneRow | ManyRows") -> Any:
        """Return what `pick` does, or for a router from `audit`, whether to make the costly call."""
        rows = as_rows(frame)
        return _shaped_like(frame, self._decisions(self.drawn(self.chances(rows), rows)))

    def step(self, request: "OneRow | Rows", replies: Replies) -> Step:
        """Return what to do next. Every kind of plan can be stepped through like this.

        `replies` has a dict of signals for each system that was called so far, in turn, with None for an unknown one.
        """
        rows = as_rows(request)
        route = tuple(map(self._place, replies))
        chances = self._chances_after(route, rows, list(replies.values()))
        (at,) = self._drawn_after(route, chances, rows, None).tolist()
        reads = self.rule.signals_read if (*route, at) in self.rule.open_routes else ()
        return Step((*self.systems, None)[at], float(chances[0, at]), reads)

    def wrap(
        self,
        client: Client,
        *,
        log: PathLike | None = None,
        shadow: float = 0.0,
        explore: float = 0.0,
        shadow_cap: int = SHADOW_CAP,
        systems: Mapping[str, Any] | None = None,
        signals: Mapping[str, Callable[..., Any]] | None = None,
        prices: Mapping[str, Any] | None = None,
        keep_text: bool = False,
        seed: int | None = None,
    ) -> Client:
        """Return a copy of an `openai` client, sync or async, on which the model "plan" runs this plan.

        Args:
            log: a file that gets a line for each call, for `evaluate` and `choose` to read.
            shadow: the share of requests that also go to the reference, off the request's path.
            explore: the share that get a random one of the `contenders`, with shadow calls to the others.
            shadow_cap: the most requests that get shadow calls in a day, over all processes that share the log.
            systems: for a system that is not a model of that name on `client`, its model's name, its own client, or a
                dict of its `client` and of any arguments for its calls.
            signals: for each signal of your own, a function of a reply's JSON and the request's messages. It returns
                the signal, or the signal and what it cost in dollars.
            prices: by system, dollars a call, or (input, output) dollars a million tokens. Default: the fitted ones.
            keep_text: whether the log also holds prompts and answers.
            seed: for tests, makes the draws of shadowed and explored requests repeat.
        """
        served = import_module(".client", __package__)  # it needs `openai`, and this module
        options = (log, shadow, explore, shadow_cap, signals or {}, prices or {}, keep_text, seed)
        return cast(Client, served.wrap(client, served.Service(self, *options), systems or {}))

    def step_chances(self, request: OneRow, replies: Replies) -> dict[str | None, float]:
        """Return the chance of each system that `step` may give."""
        (chances,) = self._chances_after(tuple(map(self._place, replies)), as_rows(request), list(replies.values()))
        return {name: chance for name, chance in zip((*self.systems, None), chances.tolist(), strict=True) if chance}

    def next_system(self, request: OneRow, confidences: Sequence[float | None] = ()) -> str | None:
        """Return the system to call next, given the confidence of each answer so far, or None to use the last answer.

        Pass None for an answer that has no confidence. A plan that reads other signals needs `step`.
        """
        if others := set(self.rule.signals_read) - {"confidence"}:
            raise InputError(f"This plan also reads {listing(sorted(others))} of each reply. Use step, or wrap.")
        rows = as_rows(request)
        is_repeatable = (ids := self.ids(rows)) is not None and bool(ids[0])
        route: Route = ()
        while not route or route in self.rule.open_routes:
            chances = self._chances_after(route, rows, [{"confidence": each} for each in confidences[: len(route)]])
            if not is_repeatable:
                chances = self._with_one_way_on(route, chances, went_on=len(route) < len(confidences))
            (at,) = self._drawn_after(route, chances, rows, ids).tolist()
            if len(route) == len(confidences) or at == len(self.systems):
                return self.systems[at] if at < len(self.systems) else None
            route = (*route, at)
        return None

    def _with_one_way_on(self, route: Route, chances: Floats, *, went_on: bool) -> Floats:
        """Return the chances (1, k + 1) of a request whose draw cannot be repeated, so that its route can be retraced.

        Of several systems, it goes to the one that is safer for the promise.
        """
        ways = np.flatnonzero(chances[0, :-1]).tolist()
        if not any((*route, at) in self.rule.open_routes for at in ways):
            return chances
        if len(ways) > 1 and self.profile.mean_costs.size:
            is_budget = self.promise is not None and self.promise.goal == "spend"
            ways.sort(key=lambda at: self.profile.mean_costs[at], reverse=not is_budget)
        one_way = np.zeros(chances.shape)
        one_way[0, -1] = 0 if went_on else chances[0, -1]
        one_way[0, ways[0]] = 1 - one_way[0, -1]
        return one_way

    def _chances_after(self, route: Route, rows: Rows, replies: Sequence[Mapping[str, Any]]) -> Floats:
        """Return (1, k + 1) the chance of calling each system after the route's replies, and last, of stopping."""
        systems = len(self.systems)
        if not route:
            return np.append(self.chances(rows), [[0.0]], axis=1)
        if route not in self.rule.open_routes:
            return np.eye(1, systems + 1, systems)
        signals = {name: np.full((1, systems), np.nan) for name in self.rule.signals_read}
        for name, values in signals.items():
            if not all(isinstance(reply, Mapping) and name in reply for reply in replies):
                raise InputError(f"The plan reads each reply's {name!r}. Add that key, with None if it is unknown.")
            values[0, route] = signal_named(name).numbers([reply[name] for reply in replies])
        return self.rule.next_call(route, self._features(rows), signals, systems)

    def _drawn_after(self, route: Route, chances: Floats, rows: Rows, ids: Labels | None) -> Ints:
        """Return (n,) the place of each row's next system, or k to stop, from their `chances` (n, k + 1)."""
        if not route:
            return self.drawn(chances[:, :-1], rows, ids)
        if ((chances == 0) | (chances == 1)).all():
            return np.asarray(chances.argmax(axis=1))
        return draw_by_id(chances, self.ids(rows) if ids is None else ids, f"step {len(route) - 1}")

    def routes(self, first: Ints, rows: Rows, signals: Mapping[str, Floats], ids: Labels) -> dict[Route, Ints]:
        """Return the rows that take each route, from their `first` systems (n,) and every system's `signals` (n, k)."""
        systems = len(self.systems)
        taken: dict[Route, Ints] = {(at,): np.flatnonzero(first == at) for at in range(systems)}
        features = self._features(rows) if self.rule.open_routes else np.empty(0)
        for route in sorted(self.rule.open_routes, key=len):
            own = taken.pop(route, np.empty(0, dtype=np.int64))
            chances = self.rule.next_call(route, features[own], {name: signals[name][own] for name in signals}, systems)
            picks = self._drawn_after(route, chances, rows, ids[own])
            taken |= {(*route, at): own[picks == at] for at in range(systems)} | {route: own[picks == systems]}
        return {route: own for route, own in taken.items() if len(own)}

    def _place(self, system: str) -> int:
        if system not in self.systems:
            raise unknown("system", system, self.systems)
        return self.systems.index(system)

    def encoded(self, request: OneRow) -> Rows:
        """Return a request whose features are worked out once, for all of this router's steps."""
        return _EncodedRows([request], self._features(as_rows(request)))

    def _features(self, rows: Rows) -> Floats:
        return rows.features if isinstance(rows, _EncodedRows) else self.rule.summarised(encode(self.columns, rows))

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
        return self.rule.first_call(rows, self._features(rows), len(self.systems))

    def plan(self, rows: Rows, signals: Mapping[str, Floats]) -> Plan:
        """Return what it does on each row. A cascade reads each system's `signals` (n, k)."""
        if lacking := [name for name in self.rule.signals_read if name not in signals]:
            raise InputError(
                f"The cascade reads each reply's {listing(lacking)}, which these rows lack. Name the columns as for "
                "choose, with --confidence, --answer or --signals."
            )
        features = self._features(rows)
        return self.rule.plan(self.rule.first_call(rows, features, len(self.systems)), features, signals)

    def drawn(self, chances: Floats, rows: Rows, ids: Labels | None = None) -> Ints:
        """Return (n,) the place of the system that each row gets first, from its `chances` (n, k) and any `ids`."""
        if ((chances == 0) | (chances == 1)).all():
            return np.asarray(chances.argmax(axis=1))
        ids = self.ids(rows) if ids is None else ids
        if self.group_column is not None and rows.has(self.group_column):
            return draw_by_id(chances, ids, "first")
        return self.rule.draw(chances, rows, ids, self.needs)

    def explored(self, chances: Floats, share: float, ids: Labels | None) -> tuple[Ints, Floats]:
        """Return (n,) the place of each row's system and its chance, when this `share` of them get any at random."""
        if self.rule.open_routes:
            raise InputError(
                "A cascade calls several systems in turn, so one pick cannot explore for it. Serve it with "
                "router.wrap(client, log=..., explore=SHARE), which logs every call."
            )
        return explore(chances, share, ids)

    def ids(self, rows: Rows, own: Labels | None = None) -> Labels | None:
        """Return (n,) what each row's lots are drawn by: its group, or else its id, which may be given as `own`."""
        if own is None and self.id_column is not None:
            own = rows.optional_labels(self.id_column)
        groups = None if self.group_column is None else rows.optional_labels(self.group_column)
        if groups is None or own is None:
            return own if groups is None else groups
        return np.where(groups == "", own, groups)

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
            "group_column": self.group_column,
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
