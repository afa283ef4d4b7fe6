"""What `choose` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...analyses.choosing.breakdown import Segment
from ...analyses.choosing.gap_recovered import GapRecovered
from ...analyses.choosing.standings import Standing
from ...analyses.choosing.values import PlanValue
from ...core.cautions import Caution
from ...core.designs import Design
from ...core.records import TRANSIENT, Estimate, Provenance, Record
from ...core.verdict import Verdict
from ...core.wording import short_names
from ...serving.router import Router
from ..result import Result

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False)
class GoalAsked(Record):
    """The goal's `name` (keep, quality, spend or worth), its `target`, and the `reference` system.

    Unless the user named the reference, the goal is also held against the `rivals`, which may truly be better than it.
    With `agreement`, a score says only how far a reply agrees with the reference's.
    """

    name: str
    target: float
    reference: str
    lower_is_better: bool
    rivals: tuple[str, ...] = ()
    agreement: bool = False


@dataclass(frozen=True, repr=False)
class LimitCost(Record):
    """What a limit costs. The plan that would be chosen without it has this mean `score` and `cost`.

    Attributes:
        options: the option that sets it. With several limits, a last record has all their options.
        words: the limit, as words that follow "to".
        meets_goal: whether a plan is shown to meet the goal without it.
        binds: whether that plan is clearly better than the chosen one.
    """

    options: tuple[str, ...]
    words: str
    meets_goal: bool
    score: float
    cost: float
    binds: bool


@dataclass(frozen=True, repr=False)
class LearnerTried(Record):
    """A way of learning plans, whether it `learned` anything real, and its best plan that meets the goal, if any."""

    name: str
    learned: bool
    chosen: bool
    score: float | None
    cost: float | None


@dataclass(frozen=True, repr=False)
class FrontierPoint(Record):
    """A plan of one `kind`: "mix", "router" or "cascade". A learned one has its `gain` over a mix of equal spend.

    `calls` has the share of requests on which each system is called, from the cheapest system to the dearest.
    """

    kind: str
    score: Estimate
    cost: Estimate
    gain: Estimate | None
    calls: Mapping[str, float]


@dataclass(frozen=True, repr=False, kw_only=True)
class Choice(PlanValue):
    """A plan and its value. The intervals allow for having picked its systems.

    Attributes:
        kind: "single", "mix", "router" or "cascade".
        meets_goal: whether it is shown to.
        calls: the share of requests on which each system is called. A cascade's are in the order of its steps.
        first_calls: the share that each system is called first on.
        gain: what a learned plan scores over the best fixed mix of equal spend.
        segments: how each label of the named categories fares, from the worst on. Only the chosen plan has them.
        p95: the time that one request in twenty exceeds, in the unit of the table's latencies.
    """

    kind: str
    meets_goal: bool
    calls: Mapping[str, float]
    first_calls: Mapping[str, float] = field(default_factory=dict)
    gain: Estimate | None
    segments: tuple[Segment, ...] = ()
    p95: Estimate | None = None


@dataclass(frozen=True, repr=False)
class Outlook(Record):
    """The plan that `more_rows` more examples would justify, if every estimate stayed as it is."""

    more_rows: int
    kind: str
    meets_goal: bool
    score: float
    saving: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class ChoiceResult(Result):
    """The systems, the frontier of cost and quality, and the plan to use. Costs are dollars a request.

    Attributes:
        volume: the number of requests that the verdict gives dollars for.
        choice: the simplest plan that is shown to meet the goal, or if there is none, the system to use meanwhile.
        unproven: where nothing is shown to improve on the reference, a plan that would if its estimates were true.
        alternatives: the best plan of each kind that is shown to meet it, the chosen one included.
        limits: what each limit costs.
        learners: how each way of learning did, where several competed.
        latency_unit: "ms" or "s", if the name of the column of latencies says so.
        more_data: what larger samples would justify.
        gap_recovered: APGR and CPT of each learned kind, if there are two systems.
        design: how scores were estimated from a log or a judge, if they were.
        router: the chosen plan, ready to serve. A log that can bear no verdict gives none.
    """

    schema_version: int = SCHEMA_VERSION
    n: int
    groups: int | None
    dropped: Mapping[str, int] = field(default_factory=dict)
    goal: GoalAsked
    volume: float
    verdict: Verdict
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...] = ()
    choice: Choice
    unproven: Choice | None = None
    alternatives: tuple[Choice, ...]
    systems: tuple[Standing, ...]
    frontier: tuple[FrontierPoint, ...]
    limits: tuple[LimitCost, ...] = ()
    learners: tuple[LearnerTried, ...] = ()
    latency_unit: str = ""
    more_data: tuple[Outlook, ...]
    gap_recovered: tuple[GapRecovered, ...]
    provenance: Provenance
    design: Design | None = None
    router: Router | None = field(metadata=TRANSIENT, compare=False)

    @property
    def reference(self) -> Standing:
        """The system that the kept quality and the saving refer to."""
        return next(each for each in self.systems if each.name == self.goal.reference)

    @property
    def reference_cost(self) -> float:
        """What the reference alone costs a request."""
        return self.choice.cost.estimate + self.choice.dollars_saved.estimate

    @property
    def short_names(self) -> dict[str, str]:
        """What sentences and figures call each system."""
        return short_names([each.name for each in self.systems])

    def to_frame(self) -> pd.DataFrame:
        """Return the frontier: one row per point."""
        rows = [(each.kind, each.cost.estimate, each.score.estimate, *each.score.ci) for each in self.frontier]
        return pd.DataFrame(rows, columns=["kind", "cost", "score", "low", "high"])

    def __repr__(self) -> str:
        return f"ChoiceResult(n={self.n}, systems={len(self.systems)}, verdict={self.verdict.summary!r})"
