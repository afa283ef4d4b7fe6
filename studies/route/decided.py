"""What deciding some rows gives, before anything is concluded about all of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from ...adapters.rewards.log import ReadingLog
from ...adapters.tables.files import Part, Tabular
from ...core.arrays import Bools, Ints
from ...core.cautions import Caution
from .result import RouteResult


@dataclass(frozen=True, eq=False, kw_only=True)
class Decided:
    """The decisions on n examples.

    Attributes:
        lines: the n lines to write.
        rows: (n,) each one's row in the input, from 0.
        frame: the n rows of the columns that the router read.
        unfamiliar: for each of those columns, which of its n cells are unlike any that the router was fitted on.
        counts: totals that add up over the parts of an input. A sample keeps those of all the rows.
    """

    lines: pd.DataFrame
    rows: Ints
    frame: pd.DataFrame
    unfamiliar: pd.DataFrame = field(default_factory=pd.DataFrame)
    counts: Counter[object]

    def sample(self, chosen: Bools) -> "Decided":
        """Return the `chosen` examples (n,)."""
        return Decided(
            lines=self.lines[chosen],
            rows=self.rows[chosen],
            frame=self.frame[chosen].reset_index(drop=True),
            unfamiliar=self.unfamiliar if self.unfamiliar.empty else self.unfamiliar[chosen],
            counts=self.counts,
        )

    @staticmethod
    def joined(parts: Sequence["Decided"]) -> "Decided":
        return Decided(
            lines=pd.concat([part.lines for part in parts], ignore_index=True),
            rows=np.concatenate([part.rows for part in parts]),
            frame=pd.concat([part.frame for part in parts], ignore_index=True),
            unfamiliar=pd.concat([part.unfamiliar for part in parts], ignore_index=True),
            counts=sum((part.counts for part in parts), Counter()),
        )


class Routing(Protocol):
    """How one kind of router decides rows, which may be all of an input or one part of it."""

    def decide(self, data: Tabular | Part, log: ReadingLog) -> Decided: ...

    def drift(self, decided: Decided) -> list[Caution]:
        """Return the signs that the rows are unlike those that the router was fitted on."""

    def result(self, decided: Decided, drift: Sequence[Caution], log: ReadingLog) -> RouteResult: ...
