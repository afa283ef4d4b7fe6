"""The one collector of what a study has to tell its user: remarks, cautions, dropped rows and sources."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Bools, Ints
from .cautions import Caution, UnstatedDirection
from .records import Source
from .values import refuse

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Notes:
    """What was noticed while a study ran. A sentence that is noted twice is kept once.

    Attributes:
        warnings: every sentence in the order that it was noted, the messages of the `cautions` included.
        sources: the inputs that were read.
        dropped: the rows that were left out at the user's request, by reason.
        unscored: the calls that were left out because the input says that they have no score, by reason.
        may_drop: whether a faulty row is dropped and counted, as --drop asks, or is refused.
        of_part: whether the rows are only a part of a streamed input. What holds only of a whole input, such as a row
            of totals, is then not looked for, and what is `counted` is not yet put into words.
        counted: other rows and examples that a remark counts, by kind. They add up over parts.
    """

    warnings: list[str] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    unscored: Counter[str] = field(default_factory=Counter)
    may_drop: bool = False
    of_part: bool = False
    counted: Counter[str] = field(default_factory=Counter)

    @property
    def left_out(self) -> dict[str, int]:
        """The rows that were dropped or that had no score, by reason."""
        return dict(self.dropped + self.unscored)

    @property
    def in_doubt(self) -> bool:
        """Whether any of the cautions could reverse the verdict."""
        return any(caution.could_reverse for caution in self.cautions)

    @property
    def lacks_direction(self) -> bool:
        """Whether the scores are named like a loss, and nobody has said whether higher or lower is better."""
        return any(isinstance(caution, UnstatedDirection) for caution in self.cautions)

    def settle_direction(self) -> None:
        """Withdraw that doubt, now that the user has said."""
        for caution in [each for each in self.cautions if isinstance(each, UnstatedDirection)]:
            self.cautions.remove(caution)
            self.warnings.remove(caution.message)

    def remark(self, *messages: str) -> None:
        """Note something about what was run, which is no sign against the answer."""
        self.warnings[:] = dict.fromkeys([*self.warnings, *messages])

    def caution(self, code: str, message: str, columns: tuple[str, ...] = ()) -> None:
        """Note a sign that the answer may not hold."""
        self.add([Caution(code, message, columns)])

    def add(self, cautions: Iterable[Caution]) -> None:
        """Note cautions that a check gave."""
        for caution in cautions:
            self.remark(caution.message)
            if caution not in self.cautions:
                self.cautions.append(caution)

    def extend(self, other: "Notes") -> None:
        """Take over all of another step's notes."""
        self.remark(*other.warnings)
        self.add(other.cautions)
        self.sources += other.sources
        self.dropped += other.dropped
        self.unscored += other.unscored
        self.counted += other.counted

    def copy(self) -> "Notes":
        """Return notes that start with these, and that can be added to without changing them."""
        return Notes(**{name: copy.copy(value) for name, value in vars(self).items()})

    def reword(self, old: Caution, new: Caution) -> None:
        """Put one caution, and its message among the warnings, in the place of another."""
        self.warnings[self.warnings.index(old.message)] = new.message
        self.cautions[self.cautions.index(old)] = new

    def drop_or_refuse(
        self, column: "pd.Series[Any]", faulty: Bools, *, problem: str, remedy: str, counted_as: str
    ) -> Ints:
        """Return the positions of the rows that are not `faulty` (n,), or refuse the first that is, with its place."""
        if not self.may_drop:
            refuse(column, faulty, problem, f"{remedy} Or pass --drop to leave such rows out.")
        if faulty.any():
            self.dropped[counted_as] += int(faulty.sum())
        return np.flatnonzero(~faulty)

    def sum_up_dropped(self) -> None:
        """Add a caution that counts the dropped rows, if there are any."""
        if self.dropped:
            reasons = "; ".join(f"{count:,} with {reason}" for reason, count in self.dropped.items())
            self.caution(
                "dropped", f"Rows dropped on request: {reasons}. If they failed for a reason, the rest are biased."
            )
