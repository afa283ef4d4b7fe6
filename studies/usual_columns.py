"""Reading users' rewards for plans and worlds, where columns with the usual names need no naming."""

from collections import Counter
from typing import Any, NamedTuple

from ..adapters.rewards.columns import RewardColumns, RewardLayout
from ..adapters.rewards.load import load_rewards
from ..adapters.tables.files import read
from ..core.designs import Design
from ..core.notes import Notes
from ..core.rewards import RewardTable
from ..core.scores import ScoreTable
from .designs.loading import rewards_of


class UserRewards(NamedTuple):
    """Two systems' scores, what reading them showed, and the `design` if they were estimated from a log or labels."""

    table: ScoreTable
    notes: Notes
    design: Design | None


def read_user_rewards(data: Any, columns: RewardColumns, command: str, alpha: float | None = None) -> UserRewards:
    """Read two systems' scores. `command` starts any command that a message suggests.

    With `alpha`, the error rate of the intervals to come, a log or a judged table is accepted too.
    """
    loaded = load_rewards(data, columns, command) if alpha is None else rewards_of(data, columns, alpha, command)
    notes = Notes(list(loaded.warnings), list(loaded.cautions), list(loaded.sources), Counter(loaded.dropped))
    return UserRewards(loaded.scores(), notes, loaded.design)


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
