"""What a method is to the validator, and the simulated cases that it is run on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..worlds.protocol import World
from .settings import PROMISES

#: One case's result: any of estimate, ci, p_value and truth, `truth_se` for a truth that is itself simulated,
#: for a policy true_gain and regret, and for a router of many systems promised, missed, kept, saving and regret.
Outcome = Mapping[str, Any]
#: The `target` of a method whose user says what is true, so that it may be the same as any other.
OWN_TARGET = "own"


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """One simulated data set. Only the validator, never the method's own analysis, reads `truth` and `world`."""

    data: Any
    truth: Any
    world: Any
    seed: int
    alpha: float
    budget: float
    keep: float

    def draws(self, least: int) -> int:
        """Return a test's number of null draws: `least`, or more if a p-value could not get well under alpha."""
        return max(least, round(2 / self.alpha) - 1)


def attempt(measure: Callable[[Case], Outcome], case: Case) -> Outcome | Exception:
    """Return the outcome, or the exception that was raised: a failure is a finding, to be counted."""
    try:
        return measure(case)
    except Exception as error:
        return error


@dataclass(frozen=True, kw_only=True)
class Method:
    """An estimator, a test or a policy, with what it promises.

    Attributes:
        kind: the kind of world that it runs on.
        measure: runs it on one case, and adds the truth that it is held to.
        null: whether a rejection on a case is a false alarm, or None if the method tests nothing.
        worlds: by label, where it is tried unless others are given.
        target: the name of what it estimates, if other methods may estimate the same.
        estimand: what it estimates in words, unless that is one of `TARGETS`.
        promises: those of `PROMISES` that it makes. Each is checked where its results allow.
        trials: data sets per world, unless the user gives a number.
        measure_chunk: runs it on a whole chunk, in place of `measure` on each case in turn.
        reads: turns a world's data into what it runs on.
        given: returns the data of a case as its user's function gets them.
        takes_target: whether the user says what it estimates.
        source: a digest of a user's code, so that stored results end with it.
    """

    about: str
    kind: str
    measure: Callable[[Case], Outcome]
    null: Callable[[Case], bool | None]
    worlds: Mapping[str, World] = field(default_factory=dict)
    target: str | None = None
    estimand: str | None = None
    promises: tuple[str, ...] = PROMISES
    trials: int = 400
    measure_chunk: Callable[[Sequence[Case]], Sequence[Outcome | Exception]] | None = None
    reads: Callable[[Any], Any] = lambda data: data
    given: Callable[[Case], Any] = lambda case: case.data
    takes_target: bool = False
    source: str = ""

    def outcomes(self, cases: Sequence[Case]) -> Sequence[Outcome | Exception]:
        """Return each case's outcome, or the exception that it raised."""
        if self.measure_chunk is not None:
            return self.measure_chunk(cases)
        return [attempt(self.measure, case) for case in cases]

    def answers_as(self, other: "Method") -> bool:
        """Return whether the two answer one question, so that their figures can be compared."""
        targets = {self.target, other.target} - {None}
        return OWN_TARGET in targets or (self.null is other.null and len(targets) < 2)
