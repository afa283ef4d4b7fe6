"""Data in which only some scores were seen: a log of the system that ran, or a judge's scores with a few labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Bools, Floats
from .records import Estimate, Record
from .scores import ScoreTable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PartialScores:
    """Examples by systems, where the score that counts is known only in some cells.

    Attributes:
        table: the examples. Its scores are the judge's, or in a log, zeros. A log's costs are NaN where unseen.
        seen: (n, k) the scores that count, with NaN where there is none.
        propensity: (n,) in a log, the chance that each request had of the system that it got, if that is known.
    """

    table: ScoreTable
    seen: Floats
    is_log: bool
    propensity: Floats | None = None

    def __len__(self) -> int:
        return len(self.seen)

    def __repr__(self) -> str:
        return f"PartialScores(n={len(self):,}, systems={list(self.table.systems)}, is_log={self.is_log})"

    @property
    def is_seen(self) -> Bools:
        return np.asarray(~np.isnan(self.seen))

    @property
    def options(self) -> dict[str, Any]:
        """The options that read it back from `to_frame`."""
        table = self.table
        return {
            "logged": self.is_log,
            "propensity": None if self.propensity is None else "propensity",
            "label": None if self.is_log else "label",
            "features": [name for name in table.features if name not in table.text],
            "text": table.text,
            "group": None if table.groups is None else "group",
        }

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each request of a log, or else for each example and system, with a column of labels."""
        frame = self.table.to_frame()
        if not self.is_log:
            return frame.assign(label=self.seen.ravel())
        frame = frame.assign(score=self.seen.ravel()).drop(columns="confidence", errors="ignore")
        if self.propensity is not None:
            frame["propensity"] = self.propensity.repeat(len(self.table.systems))
        return frame[self.is_seen.ravel()].reset_index(drop=True)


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
class Design(Record):
    """How a table of scores was estimated.

    Attributes:
        is_sound: whether the data can bear a firm verdict.
        alpha: the rate to test at, so that the rate which was asked for holds with so few independent cells.
    """

    kind: str
    is_sound: bool
    alpha: float


@dataclass(frozen=True, repr=False, kw_only=True)
class LoggedDesign(Design):
    """`uniform` is the mean score of picking among the systems at random, and `effective_rows` what it rests on."""

    systems: tuple[LoggedSystem, ...]
    effective_rows: float
    uniform: Estimate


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
