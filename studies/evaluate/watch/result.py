"""What `evaluate` returns for a served plan's log."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ....analyses.watching.shifts import Shift
from ....core.records import TRANSIENT, Estimate, Record
from ..result import CallShare, Judgement


@dataclass(frozen=True, repr=False)
class Period(Record):
    """A run of `n` requests, up to the time `end`. Its figures only describe it, and its interval is a plain one.

    Attributes:
        quality: the figure of the watch's `quality_name`, if any request was scored.
        dollars_saved: so far, net of shadow calls.
    """

    middle: str
    end: str
    n: int
    quality: Estimate | None
    saving: float | None
    dollars_saved: float | None


@dataclass(frozen=True, repr=False)
class Part(Record):
    """A system or a segment: its share of the plan's answers, and their mean score or agreement on `scored` of them."""

    of: str
    name: str
    share: float
    scored: int
    score: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Watch(Judgement):
    """How a served plan has done on the `n` requests of its log, from `start` to `end`.

    Its estimates are of the requests since the last change in each, and their intervals hold at every look.

    Attributes:
        holds: also False if the quality is shown to have fallen, and now seems to be short of the promise.
        evidence: what the quality is judged by: "scores", "judge", "explored", "agreement" or "none".
        comparisons: how many values of it the log gives in all.
        changed: when the change that raised an alarm seems to have begun.
        dollars_spent, dollars_shadowing: on all calls, and on the shadow calls among them.
        dollars_saved: what the reference alone would have cost, less all that was spent.
        fallbacks: the number of requests that fell back, by reason.
        shifts: what is shown to have changed, from the clearest on.
        shadow: the share of requests that were lately shadowed.
        shadow_to_settle: the share that would likely settle what is open, in the time that the verdict states.
        refit_columns: the features in the log, if it has enough explored requests to fit a new plan on.
    """

    start: str
    end: str
    reference: str
    evidence: str
    comparisons: int
    score: Estimate | None
    kept: Estimate | None
    agreement: Estimate | None
    saving: Estimate | None
    changed: str | None
    dollars_spent: float | None
    dollars_shadowing: float | None
    dollars_saved: Estimate | None
    calls: tuple[CallShare, ...]
    fallbacks: Mapping[str, int]
    shifts: tuple[Shift, ...]
    parts: tuple[Part, ...]
    shadow: float
    shadow_to_settle: float | None
    quality_name: str
    quality_line: float | None
    periods: tuple[Period, ...]
    dropped: Mapping[str, int]
    quality_is_share: bool = field(metadata=TRANSIENT)
    saving_line: float | None = field(metadata=TRANSIENT)
    refit_columns: tuple[str, ...] | None = field(metadata=TRANSIENT)

    def __repr__(self) -> str:
        return f"Watch(n={self.n}, holds={self.holds}, verdict={self.verdict.summary!r})"
