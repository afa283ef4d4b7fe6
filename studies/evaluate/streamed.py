"""Following the routers' plans while a large input is read, since its rows are not kept."""

from collections.abc import Callable
from typing import Any

from ...adapters.streaming.files import CannotStream
from ...adapters.streaming.scores import StreamedScores, Streaming
from ...core.arrays import Floats
from ...core.plans import Plan
from ...core.score_columns import PlanColumns
from ...core.scores import ScoreTable
from ..streaming.routers import width_of
from .settings import EvaluateSettings

#: The roles of the router that is judged, and of any that it is compared with.
OURS = "ours"
RIVAL = "rival"


def keeping_plans(
    router: Any, rival: Any, plan_on: Callable[[ScoreTable, Any], Plan], settings: EvaluateSettings
) -> Streaming:
    """Return the request to keep each example's chances under the router, and under its `rival` unless that is None."""
    if settings.against_col is not None:
        raise CannotStream("--against-col ranks all rows", "Leave it out, or compare on a random sample")
    routers = {OURS: router} if rival is None else {OURS: router, RIVAL: rival}

    def chances(table: ScoreTable) -> dict[str, Floats]:
        kept = {}
        for role, each in routers.items():
            plan = plan_on(table, each)
            for system in range(len(table.systems)):
                kept[f"{role} answers {system}"] = plan.answers[:, system]
                kept[f"{role} calls {system}"] = plan.calls[:, system]
        return kept

    return Streaming(beside=chances, width=max(map(width_of, routers.values())))


def kept_plan(streamed: StreamedScores, role: str) -> PlanColumns:
    """Return the plan that was kept for the router with this role."""
    systems = range(len(streamed.columns.systems))
    return PlanColumns(
        answers=[streamed.beside[f"{role} answers {system}"] for system in systems],
        calls=[streamed.beside[f"{role} calls {system}"] for system in systems],
    )
