"""What `evaluate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...analyses.choosing.values import PlanValue
from ...core.cautions import Caution
from ...core.designs import Design
from ...core.records import TRANSIENT, Estimate, Provenance, Record
from ...core.verdict import Verdict
from ..result import Result

SCHEMA_VERSION = 1


@dataclass(frozen=True, repr=False)
class Check(Record):
    """One part of a promise, in words. It is "kept" or "broken" where that is shown, and otherwise "open".

    A report draws what was `measured` beside the `line` that it has to clear.
    """

    promise: str
    found: str
    status: str
    measured: Estimate = field(metadata=TRANSIENT)
    line: float = field(default=0.0, metadata=TRANSIENT)
    is_share: bool = field(default=False, metadata=TRANSIENT)


@dataclass(frozen=True, repr=False)
class CallShare(Record):
    """The share of requests on which a system is called, beside the share that was `expected`, if that is known."""

    name: str
    share: float
    expected: float | None


@dataclass(frozen=True, repr=False)
class Rivalry(Record):
    """The router less a rival, paired by example.

    Attributes:
        gain: the difference in score at equal spend, which is positive if the router is the better.
        score, cost: the plain differences, each at its own spend.
    """

    name: str
    gain: Estimate
    score: Estimate
    cost: Estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class FixedMix(PlanValue):
    """The fixed plan that `choose` picks for the same goal on the same rows, with the `shares` of its systems.

    Attributes:
        regret: its saving less the router's, where the goal is a score to reach. It is an estimate against this mix,
            and not against the best possible plan, which real rows cannot show. Its interval takes the mix as given.
    """

    shares: Mapping[str, float]
    regret: Estimate | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Judgement(Result):
    """Whether a router keeps its promise on `n` new examples or queries.

    Attributes:
        holds: False if the promise is shown to be broken, or if the rows cannot be judged.
    """

    schema_version: int = SCHEMA_VERSION
    n: int
    holds: bool
    verdict: Verdict
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    checks: tuple[Check, ...]
    provenance: Provenance


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(PlanValue, Judgement):
    """What a router does on new rows, per request.

    Attributes:
        reference: the system that `kept` and `saving` refer to. For an audit's router it is the costly one.
        cost_unit: "dollars"; or for an audit's router, "reward" if it had a cost and otherwise "calls".
        gain: over the best fixed mix of equal spend, among the systems that were judged.
        promised: the score, cost and saving that were found when the plan was chosen, each with its interval's ends.
        fixed_mix: for a user's own router, the best fixed mix that is shown to meet its goal, if any is.
    """

    groups: int | None
    dropped: Mapping[str, int] = field(default_factory=dict)
    reference: str
    cost_unit: str
    gain: Estimate
    promised: Mapping[str, tuple[float, ...]]
    calls: tuple[CallShare, ...]
    against: Rivalry | None
    design: Design | None = None
    fixed_mix: FixedMix | None = None

    def __repr__(self) -> str:
        return f"Evaluation(n={self.n}, holds={self.holds}, verdict={self.verdict.summary!r})"
