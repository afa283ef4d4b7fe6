"""Gathering a result's warnings and cautions while a study runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .cautions import Caution


@dataclass
class Notes:
    """`warnings` holds every sentence in the order that it was noted, the messages of the `cautions` included."""

    warnings: list[str] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)

    def remark(self, message: str) -> None:
        """Note something about what was run, which is no sign against the answer."""
        self.warnings.append(message)

    def caution(self, code: str, message: str, columns: tuple[str, ...] = ()) -> None:
        """Note a sign that the answer may not hold."""
        self.add([Caution(code, message, columns)])

    def add(self, cautions: Iterable[Caution]) -> None:
        """Note cautions that a check gave."""
        for caution in cautions:
            self.warnings.append(caution.message)
            self.cautions.append(caution)

    def extend(self, warnings: Iterable[str], cautions: Iterable[Caution]) -> None:
        """Take over an earlier step's notes, whose `warnings` already hold its cautions' messages."""
        self.warnings += warnings
        self.cautions += cautions

    def reword(self, old: Caution, new: Caution) -> None:
        """Put one caution, and its message among the warnings, in the place of another."""
        self.warnings[self.warnings.index(old.message)] = new.message
        self.cautions[self.cautions.index(old)] = new
