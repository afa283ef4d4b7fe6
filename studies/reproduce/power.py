"""The chance that a study of the paper's size decides a claim, if the published value is the true one.

A replication's estimate is taken to be normal about that value, with the precision that the paper had. The claim's own
rule then judges each replication.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import stats

from .measured import Z_95, Measured
from .rules import Criterion, Outcome

#: Standard normal errors that are all equally likely. So many give a chance to within a quarter of a percent.
_ERRORS = stats.norm.ppf((np.arange(400) + 0.5) / 400)


class Precision(Protocol):
    """How a figure would vary between studies of the paper's size."""

    @property
    def basis(self) -> str:
        """Where that is known from, as a sentence."""

    def replications(self, published: float) -> Iterator[Measured]:
        """Yield equally likely results of such a study. `published` is NaN if the paper prints no figure."""


@dataclass(frozen=True)
class Interval:
    """A 95% interval that reaches so far `below` and `above` its estimate.

    `truth` stands for the published value, where the paper gives that only in words.
    """

    below: float
    above: float
    basis: str
    truth: float | None = None

    @staticmethod
    def normal(se: float, basis: str, truth: float | None = None) -> "Interval":
        return Interval(Z_95 * se, Z_95 * se, basis, truth)

    def on_share(self, share: float) -> "Interval":
        """Return the interval on this share of the rows."""
        return replace(self, below=self.below / math.sqrt(share), above=self.above / math.sqrt(share))

    def replications(self, published: float) -> Iterator[Measured]:
        truth = published if self.truth is None else self.truth
        se = (self.below + self.above) / (2 * Z_95)
        for estimate in truth + se * _ERRORS:
            yield Measured(estimate, (estimate - self.below, estimate + self.above))


@dataclass(frozen=True)
class OneSidedTest:
    """A statistic that lies `z` of its null's standard deviations from that null, and varies by `spread` of them."""

    z: float
    basis: str
    spread: float = 1.0

    def replications(self, published: float) -> Iterator[Measured]:
        for p_value in stats.norm.sf(self.z + self.spread * _ERRORS):
            yield Measured(published, p_value=p_value)


def chance_of_deciding(rule: Criterion, precision: Precision, published: float) -> float:
    """Return the share of replications in which the claim holds or fails."""
    outcomes = [rule.judge(measured, full_size=True) for measured in precision.replications(published)]
    return 1 - outcomes.count(Outcome.OPEN) / len(outcomes)
