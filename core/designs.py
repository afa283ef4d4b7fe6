"""How scores were estimated from a log of the system that ran, or from a judge's scores with a few labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from .records import Estimate, Record


@dataclass(frozen=True, repr=False)
class LoggedSystem(Record):
    """The `rows` that went to a system, and how many evenly drawn ones they are worth. Weights should average 1."""

    name: str
    rows: int
    effective_rows: float
    mean_weight: float


@dataclass(frozen=True, repr=False)
class JudgedSystem(Record):
    """A system's number of trusted `labels`, its mean by the judge, and that mean less the trusted one."""

    name: str
    labels: int
    judge_score: Estimate
    bias: Estimate


@dataclass(frozen=True, repr=False, kw_only=True)
class Design(Record, ABC):
    """How a table of scores was estimated.

    Attributes:
        is_sound: whether the data can bear a firm verdict.
        alpha: the rate to test at, so that the rate which was asked for holds with so few independent cells.
    """

    kind: str
    is_sound: bool
    alpha: float

    @abstractmethod
    def negated(self) -> "Design":
        """Return it for scores that were losses. An effect stays a gain, as it does everywhere."""


@dataclass(frozen=True, repr=False, kw_only=True)
class LoggedDesign(Design):
    """`uniform` is the mean score of picking among the systems at random, and `effective_rows` what it rests on."""

    systems: tuple[LoggedSystem, ...]
    effective_rows: float
    uniform: Estimate

    def negated(self) -> "LoggedDesign":
        return replace(self, uniform=self.uniform.times(-1))


@dataclass(frozen=True, repr=False, kw_only=True)
class JudgedDesign(Design):
    """Effects are the last system's score less the first's.

    Attributes:
        judge_effect: the effect by the judge's scores alone.
        labels, worth_in_labels: the examples with labels, and how many labels alone would be as precise.
        example_variance, label_variance: the effect's variance is the first over the examples, and the second over
            the labelled ones.
    """

    systems: tuple[JudgedSystem, ...]
    judge_effect: Estimate
    labels: int
    worth_in_labels: float
    example_variance: float
    label_variance: float

    def negated(self) -> "JudgedDesign":
        turned = (replace(one, judge_score=one.judge_score.times(-1), bias=one.bias.times(-1)) for one in self.systems)
        return replace(self, systems=tuple(turned))
