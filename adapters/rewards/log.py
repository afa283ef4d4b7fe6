"""What there is to tell the user about reading their rewards."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.cautions import Caution
from ...core.notes import Notes
from ...core.values import refuse
from ..tables.table import Column


@dataclass(frozen=True)
class Tally:
    """`counts` that add up over the parts of an input. `conclude` takes the whole's log and their totals."""

    conclude: Callable[..., None]
    counts: tuple[Any, ...]

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.conclude, tuple(own + theirs for own, theirs in zip(self.counts, other.counts, strict=True)))


class ReadingLog(Notes):
    """Collects the warnings, cautions and counts of dropped rows. Each sentence is kept once, in order.

    `may_drop` says whether a faulty row is dropped and counted, as --drop asks, or is refused. `of_part` says that
    the rows are one part of a streamed input, so that nothing may be concluded about all rows.
    """

    def __init__(self, *, may_drop: bool, of_part: bool = False) -> None:
        super().__init__()
        self.of_part = of_part
        self.tallies: dict[str, Tally] = {}
        self.may_drop = may_drop
        self.warnings: list[str] = []
        self.cautions: list[Caution] = []
        self.dropped: Counter[str] = Counter()
        self.unscored: Counter[str] = Counter()

    @property
    def left_out(self) -> dict[str, int]:
        """The rows that were dropped or that had no score, by reason."""
        return dict(self.dropped + self.unscored)

    def note(self, *sentences: str) -> None:
        """Add remarks on what was done."""
        self.warnings = list(dict.fromkeys([*self.warnings, *sentences]))

    def caution(self, *cautions: Caution) -> None:  # type: ignore[override]
        """Add signs that the answer may not hold."""
        for caution in cautions:
            if all(caution.message != earlier.message for earlier in self.cautions):
                self.cautions.append(caution)
            self.note(caution.message)

    def tally(self, topic: str, conclude: Callable[..., None], *counts: Any) -> None:
        """Call `conclude` with this log and the `counts`. Those of a part wait to be added up with the others'."""
        if not self.of_part:
            conclude(self, *counts)
            return
        tally = Tally(conclude, counts)
        self.tallies[topic] = self.tallies[topic] + tally if topic in self.tallies else tally

    def count_other_systems(self, rows: int) -> None:
        """Remark on the rows that belong to none of the systems that are compared."""
        self.tally("other systems", _note_other_systems, rows)

    def drop_or_refuse(self, column: Column, faulty: Bools, *, problem: str, remedy: str, counted_as: str) -> Ints:
        """Return the positions of the rows that are not `faulty` (n,), or refuse the first that is, with its place."""
        if not self.may_drop:
            refuse(column, faulty, problem, f"{remedy} Or pass --drop to leave such rows out.")
        if faulty.any():
            self.dropped[counted_as] += int(faulty.sum())
        return np.flatnonzero(~faulty)

    def sum_up_dropped(self) -> None:
        """Add a caution that counts the dropped rows, if there are any."""
        if self.dropped and not self.of_part:
            reasons = "; ".join(f"{count:,} with {reason}" for reason, count in self.dropped.items())
            message = f"Rows dropped on request: {reasons}. If they failed for a reason, the rest are biased."
            self.caution(Caution("dropped", message))


def _note_other_systems(log: ReadingLog, rows: int) -> None:
    if rows:
        log.note(f"{rows:,} rows are of other systems, and take no part.")
