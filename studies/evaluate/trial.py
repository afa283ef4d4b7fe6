"""What is the same about judging any router, whichever command saved it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...analyses.choosing.goals import Goal
from ...analyses.choosing.market import Market
from ...analyses.choosing.values import PlanValue
from ...core.cautions import Caution
from ...core.plans import Plan
from ...core.records import Estimate, Source
from ...serving.chooser import Chooser
from ...serving.router import Router
from .result import Check


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(ABC):
    """A router's new scored rows, and what reading them showed. The table's `extra` has the columns it reads."""

    market: Market
    goal: Goal
    cost_unit: str
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    dropped: Mapping[str, int]

    @abstractmethod
    def plan(self, router: Router | Chooser) -> Plan:
        """Return what this router, or a rival of its kind, does on the rows."""

    @abstractmethod
    def checks(self, plan: Plan, value: PlanValue, gain: Estimate, alpha: float) -> list[Check]:
        """Return each part of the promise, beside what the plan does."""

    @abstractmethod
    def drift(self, plan: Plan) -> list[Caution]:
        """Return the signs that the rows are unlike those that the router was fitted on."""

    @property
    @abstractmethod
    def expected_calls(self) -> Sequence[float | None]:
        """Each system's expected share of calls, where that is known."""

    @property
    def promised(self) -> dict[str, tuple[float, ...]]:
        """The figures that were found when it was fitted."""
        return {}


def status(margin: Estimate) -> str:
    """Return "kept" if the margin is shown to be at least zero, "broken" if it is shown not to be, or "open"."""
    if margin.ci[0] >= 0:
        return "kept"
    return "broken" if margin.negative else "open"
