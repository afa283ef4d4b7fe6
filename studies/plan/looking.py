"""The audit to repeat while a planned study is collected."""

from dataclasses import replace
from typing import Any, TypeVar

from ...adapters.rewards.columns import RewardColumns
from ...analyses.inference.repeated_looks import final_size
from ...core.commands import command_line, typed_files
from ...core.rewards import LEAST_ROWS
from ..audit.settings import AuditSettings
from ..usual_columns import reward_columns
from .result import StudyPlan
from .settings import RewardPlanSettings

SomePlan = TypeVar("SomePlan", bound=StudyPlan)

#: What a command calls the file of a study that has no pilot.
_FILE_TO_COME = "results.csv"
_COLUMNS_TO_COME = RewardColumns(base="base", costly="costly")


def with_command(plan: SomePlan, settings: RewardPlanSettings, **options: Any) -> SomePlan:
    """Return the plan with the size to name in advance, and an audit with that size and these further `options`."""
    if plan.n is None:
        return plan
    up_to = max(final_size(plan.n), LEAST_ROWS)
    files = typed_files(settings.pilot) or [_FILE_TO_COME]
    columns = _COLUMNS_TO_COME if settings.pilot is None else reward_columns(settings.pilot, settings)
    audit = columns.part(AuditSettings, up_to=up_to, alpha=settings.alpha, **options)
    sentence = (
        f"To stop as soon as you know, allow for {up_to:,} examples, and run this audit as often as you like while "
        "they come in."
    )
    return replace(plan, up_to=up_to, command=command_line("audit", files, audit), details=(*plan.details, sentence))
