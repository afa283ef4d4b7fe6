"""What is the same about judging any router, whichever command saved it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...adapters.streaming.scores import StreamedScores
from ...adapters.streaming.spool import stored
from ...analyses.choosing.goals import Goal
from ...analyses.choosing.market import ColumnMarket
from ...analyses.choosing.values import PlanValue
from ...core.cautions import Caution
from ...core.designs import Design
from ...core.plans import Plan
from ...core.records import Estimate, Source
from ...core.score_columns import OutcomeValues, PlanColumns
from ...core.scores import ScoreTable
from ...serving.chooser import Chooser
from ...serving.columns import CodeColumn, EmbeddedColumn, TextColumn
from ...serving.router import Router
from .result import Check
from .streamed import kept_plan


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial(ABC):
    """A router's new scored rows, and what reading them showed.

    Attributes:
        table: the rows, with the columns that the routers read as its `extra`. If they are `streamed`, a random sample.
        market: every row's scores and costs.
    """

    table: ScoreTable
    market: ColumnMarket
    streamed: StreamedScores | None
    goal: Goal
    cost_unit: str
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    dropped: Mapping[str, int]
    design: Design | None

    @abstractmethod
    def plan(self, router: Router | Chooser) -> Plan:
        """Return what this router, or a rival of its kind, does on the table."""

    @abstractmethod
    def checks(
        self, plan: PlanColumns, ours: OutcomeValues, value: PlanValue, gain: Estimate, alpha: float
    ) -> list[Check]:
        """Return each part of the promise, beside what the plan does."""

    @abstractmethod
    def drift(self, plan: PlanColumns) -> list[Caution]:
        """Return the signs that the rows are unlike those that the router was fitted on."""

    def followed(self, router: Router | Chooser, role: str) -> tuple[PlanColumns, OutcomeValues]:
        """Return the plan on every row of the router that has this `role`, and what it scores and costs."""
        columns = self.market.columns
        if self.streamed is None:
            plan = PlanColumns.held(columns.parts, self.plan(router))
        else:
            plan = kept_plan(self.streamed, role)
        found = columns.outcomes(plan.answers, plan.calls)
        return plan, OutcomeValues(stored(found.score), stored(found.cost))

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
