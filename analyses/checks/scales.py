"""Systems whose scores are on different scales."""

from collections.abc import Iterator

from ...core.cautions import Caution
from ...core.scores import ScoreTable


def scales(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution if one system's scores look like fractions and another's like percentages."""
    if table.relative:
        return
    fractions = any(scores.min() >= 0 and 0 < scores.max() <= 1 for scores in table.scores.T)
    percentages = any(10 < scores.max() <= 100 for scores in table.scores.T)
    if fractions and percentages:
        yield Caution(
            "scale", "One reward stays within 0 to 1 and the other goes past 10. Check that both are on one scale."
        )
