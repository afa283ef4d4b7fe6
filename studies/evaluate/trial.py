"""What is the same about judging any router, whichever command saved it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...analyses.choosing.goals import Goal
from ...analyses.choosing.market import Market
from ...analyses.choosing.values import PlanValue
from ...core.cautions import Caution
from ...core.designs import Design
from ...core.plans import Plan
from ...core.records import Estimate, Source
from ...serving.chooser import Chooser
from ...serving.columns import CodeColumn, EmbeddedColumn, TextColumn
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
    design: Design | None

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


def features_of(router: Router | Chooser) -> dict[str, Any]:
    """Return the options that read the router's columns as features, which estimating unseen scores takes."""
    columns = getattr(router, "columns", ())
    texts = [each.reads for each in columns if isinstance(each, TextColumn | EmbeddedColumn)]
    categories = [each.reads for each in columns if isinstance(each, CodeColumn)]
    others = [name for name in router.needs if name not in (*texts, *categories)]
    return {"features": others, "categorical": categories, "text": texts}
