"""The score table, which every design of study reduces to and every comparison of systems starts from."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Literal, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from .arrays import Bools, Floats, Ints
from .designs import Design
from .errors import InputError
from .examples import ExampleTable
from .notes import Notes
from .plans import Outcomes, Plan, outcomes
from .records import Estimate, marked
from .statuses import OK, SKIPPED
from .summary import Summary, Values, summarise

#: The columns of a table of two systems.
BASE = 0
COSTLY = 1
#: The two signals that have a meaning of their own. Any other is called after its column.
CONFIDENCE = "confidence"
ANSWER = "answer"

AnyEstimate = TypeVar("AnyEstimate", bound=Estimate)

#: Ratings and percentages that reach one of these are taken to end there.
_TOPS_OF_SCALES = (5, 10, 100)

#: Makes a plan for a table, or for any part of one.
Planner: TypeAlias = Callable[["ScoreTable"], Plan]


class _NotAPair(InputError, AttributeError):
    """What only a table of two systems has was asked of another. `hasattr` takes this as a no."""


class Scale(NamedTuple):
    """The lowest score that is possible, and the highest. An end that the scores do not show is infinite."""

    low: float
    high: float

    @staticmethod
    def of(lowest: float, highest: float) -> "Scale":
        """Return the scale of scores that were seen to run from `lowest` to `highest`.

        >>> Scale.of(0.2, 0.9), Scale.of(1, 5), Scale.of(3, 47)
        (Scale(low=0.0, high=1.0), Scale(low=0.0, high=5), Scale(low=0.0, high=inf))
        """
        if lowest < 0:
            return Scale(-1.0, 1.0) if max(-lowest, highest) == 1 else Scale(-math.inf, math.inf)
        if highest <= 1:
            return Scale(0.0, 1.0)
        return Scale(0.0, highest if highest in _TOPS_OF_SCALES else math.inf)

    def negated(self) -> "Scale":
        return Scale(0.0 - self.high, 0.0 - self.low)


class SameExample(NamedTuple):
    """A rule for which rows are copies of one example, that can be applied to any part of a streamed input.

    Attributes:
        columns: the user's columns that it reads.
        cells: returns the columns (n,) of a part in which copies agree, and which rows (n,) can have copies at all.
    """

    columns: tuple[str, ...]
    cells: "Callable[[ScoreTable], tuple[Sequence[pd.Series[Any]], Bools]]"


class Regrouping(NamedTuple):
    """Every example, `streamed` with its copies in one group.

    Attributes:
        involved: the number of examples that had a copy outside their own group.
        groups: the groups of the rows that were asked for, as 0, 1, ...
    """

    streamed: "Streamed"
    involved: int
    groups_in_all: int
    groups: Ints


class Streamed(Protocol):
    """Every example of an input that is too large to hold. Most methods are those of `ScoreTable`."""

    @property
    def n(self) -> int: ...

    def alone(self, system: int) -> Outcomes: ...

    def following(self, planner: Planner) -> tuple[Outcomes, list[Values]]:
        """The planner must be one of those that the input was read with."""

    def with_costs(self, rule: Callable[[Sequence[Outcomes]], Sequence[Values]]) -> Self: ...

    @property
    def by_value(self) -> "Mapping[tuple[str, ...], ScoreTable]":
        """For some columns, a sample that has all the examples of a random share of their values."""

    def extremes(self, sampled: Floats) -> Floats:
        """Return (m, k) the scores of an example at each end of a system's range that those `sampled` (n, k) lack."""

    def regrouped(self, same: SameExample, rows: Ints) -> Regrouping:
        """Return the examples with their copies joined to any groups that they have. `rows` (n,) are arrivals."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScoreTable(ExampleTable):
    """Examples by systems, where each cell is an unbiased score. Higher is better.

    It also has the features, groups and ids of `ExampleTable`.

    Attributes:
        systems: the names of the k systems.
        scores: (n, k).
        relative: whether only differences between systems are known. The first system's scores are then zero.
        lower_is_better: whether the user's scores are losses, which `scores` holds with their signs changed.
        costs: (n, k) what each call costs, or None if no cost is known.
        costs_in_dollars: whether they are known to be dollars. An audit takes any others in units of score.
        signals: by name, (n, k) what is known only after a system's call, with NaN for none. A plan may read those
            of the systems that it has paid for. "answer" has codes, which are equal within a row where answers agree.
        signal_costs: (n, k) what it costs to work out a reply's signals, other than its confidence and its answer.
        latency: (n, k) how long each call took, in the unit of the user's column, with NaN where that is not known.
        other_scores: by name, (n, k) the scores on further metrics. Higher is better.
        confidence_columns: what the user's table calls each system's confidence, or None for one that has none.
        arrival: (n,) each example's place in the order that the examples came in.
        unnamed: columns of the user's table that were given no part. Only the checks read them.
        design: how the cells were filled in, if some were not seen. Only their means are then real.
        observed: the log, the judged table or the table with gaps that they were filled in from.
        at_worst: if failed calls were left out, the table that gives them the lowest score instead.
        layout: the options that read another file like the one that the table came from.
        notes: what reading it showed.
        streamed: every example of an input that is too large to hold. The arrays and frames are then a random sample.
    """

    systems: tuple[str, ...]
    scores: Floats
    relative: bool = False
    lower_is_better: bool = False
    costs: Floats | None = None
    costs_in_dollars: bool = True
    signals: Mapping[str, Floats] = field(default_factory=dict)
    signal_costs: Floats | None = None
    latency: Floats | None = None
    other_scores: Mapping[str, Floats] = field(default_factory=dict)
    confidence_columns: tuple[str | None, ...] = ()
    arrival: Ints
    unnamed: pd.DataFrame = field(default_factory=pd.DataFrame)
    design: Design | None = None
    observed: "PartialScores | None" = None
    at_worst: "ScoreTable | None" = None
    layout: Mapping[str, Any] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    streamed: Streamed | None = None

    def __post_init__(self) -> None:
        if self.scores.shape[1:] != (len(self.systems),) or not np.isfinite(self.scores).all():
            raise InputError("Every example needs one finite score for each system. Remove the rows that lack one.")
        if self.costs is not None and self.costs.shape[1:] != self.scores.shape[1:]:
            raise InputError("Every example needs one cost for each system.")
        self._check_lengths("scores")
        for name, values in self.call_columns.items():
            if values.shape != self.scores.shape:
                raise InputError(f"Every example needs one {name!r} for each system.")

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"ScoreTable(n={len(self):,}, systems={list(self.systems)}, features={list(self.features.columns)})"

    @property
    def n(self) -> int:
        """The number of examples, all of them if the input is streamed."""
        return len(self) if self.streamed is None else self.streamed.n

    @property
    def is_sample(self) -> bool:
        """Whether the arrays and frames lack some of the examples."""
        return len(self) < self.n

    @property
    def estimated(self) -> bool:
        return self.design is not None

    @property
    def delta(self) -> Floats:
        """(n,) the costly system's score less the base's, in a table of two systems."""
        return self._of_pair(self.effects)[:, 0]

    @property
    def base(self) -> Floats | None:
        """(n,) the first of two systems' scores, unless only their difference is known."""
        return None if self.relative else self._of_pair(self.scores)[:, BASE]

    @property
    def costly(self) -> Floats | None:
        """(n,) the same for the second."""
        return None if self.relative else self._of_pair(self.scores)[:, COSTLY]

    @property
    def cost(self) -> Floats | None:
        """(n,) what the second of two systems costs beyond the first, if that is known."""
        return None if self.costs is None else np.diff(self._of_pair(self.costs))[:, 0]

    def _of_pair(self, values: Floats) -> Floats:
        if len(self.systems) != 2:
            raise _NotAPair(
                f"This table has {len(self.systems)} systems, and so no base and costly one. Read its scores, or load "
                "two systems with base and costly."
            )
        return values

    @property
    def confidences(self) -> Floats | None:
        """(n, k) how sure each system was of its answer, with NaN where it does not say."""
        return self.signals.get(CONFIDENCE)

    @property
    def call_columns(self) -> dict[str, Floats]:
        """All that is known of each call (n, k) beyond its score and its cost, by its name in `to_frame`."""
        optional = {"signal_cost": self.signal_costs, "latency": self.latency}
        known = {name: values for name, values in optional.items() if values is not None}
        return {**self.signals, **known, **self.other_scores}

    def with_call_columns(self, change: Callable[[Floats], Floats], **others: Any) -> Self:
        """Return the table with a `change` made to each of `call_columns`, and these `others` of its fields."""
        changed: dict[str, Any] = {
            "signals": {name: change(values) for name, values in self.signals.items()},
            "signal_costs": None if self.signal_costs is None else change(self.signal_costs),
            "latency": None if self.latency is None else change(self.latency),
            "other_scores": {name: change(values) for name, values in self.other_scores.items()},
        }
        return replace(self, **others | changed)

    def without_call_columns(self) -> Self:
        return replace(self, signals={}, signal_costs=None, latency=None, other_scores={})

    def take(self, rows: Ints | Bools) -> Self:
        return self.with_call_columns(lambda values: values[rows], **self._parts_at(rows))

    def of_systems(self, places: Sequence[int]) -> Self:
        """Return the table of the systems at these places."""
        places = list(places)
        return self.with_call_columns(
            lambda values: values[:, places],
            systems=tuple(self.systems[at] for at in places),
            scores=self.scores[:, places],
            costs=None if self.costs is None else self.costs[:, places],
            confidence_columns=tuple(self.confidence_columns[at] for at in places if self.confidence_columns),
        )

    @cached_property
    def seen_range(self) -> tuple[float, float]:
        """The lowest score and the highest, in the user's sign. Of a log or a judged table, the real scores count."""
        if self.observed is None:
            ends = np.array([summarise(self.alone(at).score).bounds for at in range(len(self.systems))])
        else:
            ends = self.observed.seen
        ends = self.in_users_sign(ends)
        return float(np.nanmin(ends)), float(np.nanmax(ends))

    @property
    def scale(self) -> Scale:
        """What a score can be, in the user's sign."""
        return Scale.of(*self.seen_range)

    def possible_gain(self, gain: AnyEstimate) -> AnyEstimate:
        """Return a difference between mean scores, net of any costs, within what the scale allows."""
        low, high = self.scale
        most = high - low
        if self.relative:
            most = 1.0 if max(map(abs, self.seen_range)) == 1 else math.inf
        if self.costs is not None and not self.costs_in_dollars:
            most += max(summarise(self.alone(at).cost).size for at in range(len(self.systems)))
        return gain.within(-most, most)

    def each_way(self, change: "Callable[[ScoreTable], ScoreTable]") -> "ScoreTable":
        """Return the table with a `change` made to it, and to its `at_worst`."""
        changed = change(self)
        return changed if self.at_worst is None else replace(changed, at_worst=change(self.at_worst))

    def in_users_sign(self, scores: Values) -> Values:
        """Return scores as the user gave them. A zero stays 0.0, and is never printed as -0.0."""
        return 0.0 - scores if self.lower_is_better else scores

    def alone(self, system: int) -> Outcomes:
        """Return what one system scores and costs on every example. An unknown cost is zero."""
        if self.streamed is not None:
            return self.streamed.alone(system)
        return Outcomes(self.scores[:, system], np.zeros(len(self)) if self.costs is None else self.costs[:, system])

    def effect(self, system: int = COSTLY) -> Values:
        """Return a system's score less the first system's, on every example."""
        return self.alone(system).score - self.alone(BASE).score

    def following(self, planner: Planner) -> tuple[Outcomes, list[Values]]:
        """Return the outcomes on every example of the plan that `planner` makes, and each system's chance of a call."""
        if self.streamed is not None:
            return self.streamed.following(planner)
        plan = planner(self)
        return outcomes(self, plan), list(plan.calls.T)

    def summary(self, values: Values) -> Summary:
        """Return the sums of a number for every example, with the examples' groups."""
        return summarise(values, self.group_codes())

    def with_costs(self, rule: Callable[[Sequence[Outcomes]], Sequence[Values]], *, in_dollars: bool) -> Self:
        """Return the table with the costs that `rule` works out, by arithmetic, from all the systems' outcomes."""
        held = replace(self, streamed=None)
        costs = np.array(rule([held.alone(at) for at in range(len(self.systems))])).T
        streamed = None if self.streamed is None else self.streamed.with_costs(rule)
        return replace(self, costs=costs, costs_in_dollars=in_dollars, streamed=streamed)

    @cached_property
    def effects(self) -> Floats:
        """(n, k - 1) each later system's score less the first system's."""
        return self.scores[:, 1:] - self.scores[:, :1]

    @cached_property
    def net_effects(self) -> Floats:
        """(n, k - 1) the effects, less what each later system costs beyond the first."""
        if self.costs is None:
            return self.effects
        return np.asarray(self.effects - (self.costs[:, 1:] - self.costs[:, :1]))

    def order(self) -> Ints:
        """Return (n,) an order of the rows that is fixed by their content."""
        costs = [] if self.costs is None else list(self.costs.T)
        last = [self.scores[:, BASE], *(own for values in self.call_columns.values() for own in values.T)]
        return self._content_order(costs, list(self.effects.T), last)

    def sorted(self) -> Self:
        """Return the table in that order, so that the order in which rows came changes no result."""
        return self.take(self.order())

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each example and system: id, system, score, cost, `call_columns`, group and features."""
        n, k = self.scores.shape
        ids = np.arange(n) if self.ids is None else self.ids
        scores = self.in_users_sign(self.scores).ravel()
        frame = pd.DataFrame({"id": ids.repeat(k), "system": np.tile(self.systems, n), "score": scores})
        if self.costs is not None:
            frame["cost"] = self.costs.ravel()
        frame = frame.assign(**{name: values.ravel() for name, values in self.call_columns.items()})
        if self.groups is not None:
            frame["group"] = self.groups.repeat(k)
        features = {str(name): column.to_numpy().repeat(k) for name, column in self.features.items()}
        return marked(frame.assign(**features), simulated=self.simulated)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PartialScores:
    """Examples by systems, where the score that counts is known only in some cells.

    Attributes:
        table: the examples. Its scores are the judge's, or else zeros. A call that was not made has NaN for its cost.
        seen: (n, k) the scores that count, with NaN where there is none.
        kind: "logged" if one system ran on each example, "judged" if a few have labels, and "partial" if each system
            ran on a random part of them.
        propensity: (n,) in a log, the chance that each request had of the system that it got, if that is known.
        at_worst: as in `ScoreTable`.
    """

    table: ScoreTable
    seen: Floats
    kind: Literal["logged", "judged", "partial"]
    propensity: Floats | None = None
    at_worst: "PartialScores | None" = None

    def __len__(self) -> int:
        return len(self.seen)

    def __repr__(self) -> str:
        return f"PartialScores(n={len(self):,}, systems={list(self.table.systems)}, kind={self.kind!r})"

    @property
    def is_log(self) -> bool:
        return self.kind == "logged"

    @property
    def as_read(self) -> Floats:
        """(n, k) the user's column of scores: the judge's, or those that were seen."""
        return self.table.scores if self.kind == "judged" else self.seen

    @cached_property
    def is_seen(self) -> Bools:
        return np.asarray(~np.isnan(self.seen))

    @cached_property
    def has_any_seen(self) -> Bools:
        """(n,) whether an example has the score of any system."""
        return np.asarray(reduce(np.logical_or, self.is_seen.T))  # with few systems, faster than `any(axis=1)`

    def take(self, rows: Bools) -> "PartialScores":
        table = self.table.take(rows)
        return replace(self, table=replace(table, arrival=table.arrival.argsort().argsort()), seen=self.seen[rows])

    def of_systems(self, places: Sequence[int]) -> "PartialScores | ScoreTable":
        """Return the systems at these places. Where they have no gap, that is a plain table."""
        table, seen = self.table.of_systems(places), self.seen[:, list(places)]
        is_plain = self.kind == "partial" and not np.isnan(seen).any()
        return replace(table, scores=seen) if is_plain else replace(self, table=table, seen=seen)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each request of a log, or else for each example and system, with its label or status."""
        frame = self.table.to_frame()
        seen = self.table.in_users_sign(self.seen).ravel()
        if self.kind == "judged":
            return frame.assign(label=seen)
        if self.kind == "partial":
            return frame.assign(score=seen, status=np.where(np.isnan(seen), SKIPPED, OK))
        frame = frame.assign(score=seen).drop(columns=list(self.table.signals))
        if self.propensity is not None:
            frame["propensity"] = self.propensity.repeat(len(self.table.systems))
        return frame[self.is_seen.ravel()].reset_index(drop=True)


def two_columns(base: Floats | float, costly: Floats) -> Floats:
    """Return (n, 2) from the base system's values and the costly one's (n,)."""
    columns = np.empty((len(costly), 2), order="F")
    columns[:, BASE] = base
    columns[:, COSTLY] = costly
    return columns
