"""Signs in a reward table that an audit's promises may not hold."""

from ...analyses.checks.stage import check_scores
from ...core.cautions import messages
from ...core.rewards import RewardTable


def cautions(table: RewardTable) -> tuple[str, ...]:
    """Return the messages of the table's cautions."""
    return messages(check_scores(table.to_scores()))
