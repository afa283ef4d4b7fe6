"""The warnings and cautions that are gathered while readers' data are read and analysed."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...core.cautions import Caution


@dataclass
class Notes:
    """`warnings` holds every sentence in the order that it arose, the messages of the `cautions` included."""

    warnings: list[str] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)

    def remark(self, message: str) -> None:
        """Add a sentence about what was run."""
        self.warnings.append(message)

    def caution(self, code: str, message: str, *columns: str) -> None:
        """Add a sign that the answer may not hold."""
        self.extend([Caution(code, message, columns)])

    def extend(self, cautions: Iterable[Caution]) -> None:
        """Add cautions that were found elsewhere."""
        for caution in cautions:
            self.warnings.append(caution.message)
            self.cautions.append(caution)
