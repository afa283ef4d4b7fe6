"""How scores were estimated: from a log of the system that ran, a judge with a few labels, or a table with gaps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from .records import Estimate, Record
from .wording import rounded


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


class Shortfall(NamedTuple):
    """How many more examples to judge, and how many more to label for every system."""

    rows: int
    labels: int

    def __str__(self) -> str:
        rows = f"{self.rows:,} more judged examples"
        labels = f"{self.labels:,} more labels for every system, on the same examples"
        return f"{rows} and {labels}" if self.rows and self.labels else labels if self.labels else rows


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
class PartialDesign(Design):
    """`scored` has the number of examples on which each system was scored."""

    scored: Mapping[str, int]

    def negated(self) -> "PartialDesign":
        return self


@dataclass(frozen=True, repr=False, kw_only=True)
class JudgedDesign(Design):
    """Effects are the last system's score less the first's.

    Attributes:
        judge_effect: the effect by the judge's scores alone.
        labels, paired_labels: the examples with any label, and with one for both of those systems.
        variance: that of the effect. It and `paired_labels` are 0 in a stored result that does not have them.
        worth_in_labels: how many examples, labelled for both, would be as precise with no judge.
        example_variance, label_variance: where examples are labelled for both, the effect's variance is the first
            over the examples, and the second over the labelled ones.
    """

    systems: tuple[JudgedSystem, ...]
    judge_effect: Estimate
    labels: int
    worth_in_labels: float
    example_variance: float
    label_variance: float
    paired_labels: int = 0
    variance: float = 0.0

    def shortfall(self, n: int, more_rows: int) -> Shortfall:
        """Return what to add to these `n` examples, to be as precise as `more_rows` more of the same kind would be.

        Labels are asked for first. Examples are added only until they make up half of the variance that is left.
        """
        target = self.variance * n / (n + more_rows)
        if target == 0:
            return Shortfall(more_rows, 0)
        examples = max(n, 2 * self.example_variance / target)
        labels = self.label_variance / (target - self.example_variance / examples)
        examples = max(examples, labels)
        lacks = [rounded(lack) if lack > 0 else 0 for lack in (examples - n, labels - self.paired_labels)]
        return Shortfall(*lacks) if any(lacks) else Shortfall(0, rounded(self.paired_labels * more_rows / n))

    def negated(self) -> "JudgedDesign":
        turned = (replace(one, judge_score=one.judge_score.times(-1), bias=one.bias.times(-1)) for one in self.systems)
        return replace(self, systems=tuple(turned))
