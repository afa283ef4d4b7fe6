"""Too few groups, too few changed rows, or too much skew for intervals to be trusted."""

from collections.abc import Iterator

from ...core.cautions import Caution
from ...core.designs import PartialDesign
from ...core.errors import listing
from ...core.scores import ScoreTable
from ..inference.intervals import FEW_GROUPS, few_changed

#: Unequal groups are too few when they weigh like fewer equal ones than this.
_FEW_EQUAL_GROUPS = 15
#: With fewer rows than this for each unit of squared skewness, one or two rows hold most of the variance.
_ROWS_PER_SQUARED_SKEW = 3


def thin_data(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each way in which the table is too thin for the normal approximation."""
    if table.design is not None and not table.design.is_sound:  # the log's own caution says what it lacks
        return
    if isinstance(table.design, PartialDesign):  # the limits of a system with gaps allow for its few scores
        is_full = [at for at, name in enumerate(table.systems) if table.design.scored[name] == table.n]
        table = table.of_systems(is_full) if len(is_full) > 1 else table
    effects = {name: table.summary(table.effect(at)) for at, name in enumerate(table.systems) if at}
    first = effects[table.systems[1]]
    groups = None if first.units == table.n else first.units
    if groups is not None and (groups < FEW_GROUPS or first.equal_groups < _FEW_EQUAL_GROUPS):
        seen = f"There are only {groups:,} groups"
        if round(first.equal_groups) < groups:
            seen = f"The {groups:,} groups are unequal in size, and count for only {first.equal_groups:.0f}"
        yield Caution("few_groups", f"{seen}, so intervals and p-values are rough.")
    changes = {}
    skews = {}
    for system, effect in effects.items():
        changed = few_changed(effect, None)
        if changed is not None:
            changes[system] = changed
        elif table.n < _ROWS_PER_SQUARED_SKEW * effect.skewness**2:
            skews[system] = effect.skewness
    if changes:
        count, unit = min(changes.values()), "row" if groups is None else "group"
        seen = f"Only {count} {unit + ' differs' if count == 1 else unit + 's differ'} from the most common effect"
        yield Caution(
            "few_changes",
            f"{seen if count else f'Every {unit} has the same effect'}{_of(table, list(changes))}, so intervals and "
            "p-values are rough. The verdict uses a wider interval for the mean.",
        )
    if skews:
        yield Caution(
            "skew",
            f"The effects{_of(table, list(skews))} are skewed (skewness {max(skews.values(), key=abs):.1f}) for only "
            f"{table.n:,} rows, so intervals may be too narrow. Look for outliers.",
        )


def _of(table: ScoreTable, systems: list[str]) -> str:
    """Return the words that say whose effects are meant, which two systems do not need."""
    if len(table.systems) == 2:
        return ""
    return f" of {listing(systems, 4)} against {table.systems[0]!r}"
