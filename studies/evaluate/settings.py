"""The options of `evaluate`."""

from dataclasses import dataclass
from typing import Annotated, Any

from ...core.errors import InputError, check_number
from ...core.settings import Alpha, Encoding, Option, Settings


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    """What to compare with, and how to read the new rows. The router itself knows their layout."""

    against: Annotated[
        Any, Option("Another router, to compare with at equal spend.", "ROUTER", typed_as=str | None, recorded=False)
    ] = None
    against_col: Annotated[
        str | None, Option("A column of someone else's choices of system, or of their routing scores.", "COL")
    ] = None
    examples: Annotated[
        Any, Option("A table with a row per example, joined on the id.", "FILE", typed_as=str | None, recorded=False)
    ] = None
    logged: Annotated[bool | None, Option("Whether the new rows are a log. Default: as the old ones were.")] = None
    propensity: Annotated[str | None, Option("In a log, the chance of the system that ran.", "COL")] = None
    label: Annotated[str | None, Option("Trusted scores of a random few of the new rows.", "COL")] = None
    drop: Annotated[bool, Option("Drop and count examples that lack a system, and repeated rows.")] = False
    alpha: Alpha = 0.05
    encoding: Encoding = None

    def check(self) -> None:
        super().check()
        check_number("alpha", self.alpha, 0, 0.5, strict=True)
        if self.against is not None and self.against_col is not None:
            raise InputError("Compare with one thing at a time: --against or --against-col.")

    @property
    def design(self) -> dict[str, Any]:
        """The options of the new rows' design, or none if it is that of the rows that the router was fitted on."""
        if self.logged is None and self.propensity is None and self.label is None:
            return {}
        logged = self.propensity is not None if self.logged is None else self.logged
        return {"logged": logged, "propensity": self.propensity, "label": self.label}
