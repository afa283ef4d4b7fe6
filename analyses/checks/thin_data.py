"""Too few groups, too few changed rows, or too much skew for intervals to be trusted."""

from collections.abc import Iterator

from scipy import stats

from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ..inference.intervals import FEW_GROUPS, effective_groups, few_changed

#: Cochran's rule: the normal approximation needs this many rows for each unit of squared skewness.
_ROWS_PER_SQUARED_SKEW = 25


def thin_data(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each way in which the table is too thin for the normal approximation."""
    groups = table.group_codes()
    if groups is not None and effective_groups(groups) < FEW_GROUPS:
        yield Caution(
            "few_groups",
            f"The {groups.max() + 1:,} groups weigh like {effective_groups(groups):.0f} equal ones. With so few, "
            "intervals and p-values are rough.",
        )
    for effect in table.effects.T:
        changed = few_changed(effect, groups)
        if changed is not None:
            yield Caution(
                "few_changes",
                f"Only {changed} {'rows' if groups is None else 'groups'} differ from the most common effect, so "
                "intervals and p-values are rough. The verdict uses a wider interval for the mean.",
            )
            continue
        skew = float(stats.skew(effect - effect.mean()))
        if len(table) < _ROWS_PER_SQUARED_SKEW * skew**2:
            yield Caution(
                "skew",
                f"The effects are skewed (skewness {skew:.1f}) for only {len(table):,} rows, so intervals may be too "
                "narrow. Look for outliers.",
            )
