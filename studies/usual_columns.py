"""What a table holds, where the user has named no column and it has the usual names."""

from typing import Any

from ..adapters.rewards.columns import RewardColumns, RewardLayout
from ..adapters.tables.files import read
from ..core.rewards import RewardTable


def holds_readers(data: Any, encoding: str | None) -> bool:
    """Return whether a table has the columns reader and query, as readers' scores do."""
    found = read(data, [], ["reader", "query"], encoding=encoding).frame.columns
    return len(found) == 2


def reward_columns(data: Any, layout: RewardLayout) -> RewardColumns:
    """Return the columns to read. If no reward is named, they are those called base and costly, or delta."""
    named = layout.base or layout.costly or layout.delta or layout.score
    if named or isinstance(data, RewardTable):
        return layout.part(RewardColumns)
    found = read(data, [], ["base", "costly", "delta"], encoding=layout.encoding).frame.columns
    if "base" in found and "costly" in found:
        return layout.part(RewardColumns, base="base", costly="costly")
    if "delta" in found:
        return layout.part(RewardColumns, delta="delta")
    return layout.part(RewardColumns)
