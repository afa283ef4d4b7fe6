"""Effects that move with time or with the order of the rows, and features that only tell the time."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Ints
from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ...core.wording import signed
from .columns import GAP, CheckedColumn, columns_of, known_before, some_rows
from .times import as_time, is_counter, is_sorted
from .trends import Trend, trend

#: The false-alarm rate of the test of drift, shared among the orders that are tried.
_LEVEL = 0.01
#: A time or a counter among the features is minor if the effect's trend in it has a p-value above this.
_HARMLESS = 0.2
#: A longer table is judged on a sample of this many scores.
_MOST_CELLS = 400_000


def drift(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each feature that is a time or a counter, and one if the effect moves in any other order."""
    most_rows = _MOST_CELLS // min(len(table.systems), 8)
    if len(table) > most_rows:
        table = table.take(np.sort(some_rows(len(table), most_rows)))
    plain_features = []
    told = False
    for column in known_before(table):
        caution = None if column.name in table.text else _about_feature(table, column)
        if caution is None:
            plain_features.append(column)
        else:
            told = told or not caution.minor
            yield caution
    if not told:
        yield from _moving_effect(table, plain_features)


def _about_feature(table: ScoreTable, column: CheckedColumn) -> Caution | None:
    """Return a caution if the column is a time or a counter."""
    times = as_time(column, table.arrival)
    kind = "a time"
    if times is None:
        if not is_counter(column, table.arrival):
            return None
        times = column.numbers
        kind = "an id or a counter"
    found = trend(table, times)
    message = (
        f"The feature {column.name!r} looks like {kind}. New rows will lie beyond these, so a pattern in it will not "
        "hold on them: leave it out."
    )
    if found is not None and found.p_value < _LEVEL:
        message += f" In its order, {_movement(table, found)}."
    return Caution("drift", message, (column.name,), minor=found is not None and found.p_value > _HARMLESS)


def _moving_effect(table: ScoreTable, features: list[CheckedColumn]) -> Iterator[Caution]:
    """Yield a caution if the effect moves with a time column or, failing that, down the rows."""
    unnamed = columns_of(table.unnamed)
    trends: dict[str | None, Trend | None] = {}
    for column in unnamed:
        times = as_time(column, table.arrival)
        if times is not None:
            trends[column.name] = trend(table, times)
    order = np.argsort(table.arrival)
    if not _was_sorted(table, features, order):
        categories = features + [column for column in unnamed if column.named_like_category]
        trends[None] = trend(table, table.arrival.astype(np.float64), _blocks(categories, order))

    for name, found in trends.items():
        if found is None or found.p_value >= _LEVEL / len(trends):
            continue
        where = "Down the rows" if name is None else f"In the order of {name!r}"
        remedy = "Find out what changed, and use only rows that are like those to come."
        if name is None:
            remedy += " If the rows are only sorted by a category, pass that as a feature."
        columns = () if name is None else (name,)
        yield Caution("drift", f"{where}, {_movement(table, found)}. {remedy}", columns, minor=not found.could_reverse)
        return


def _was_sorted(table: ScoreTable, features: list[CheckedColumn], order: Ints) -> bool:
    """Return whether the rows came sorted by a score, an effect or a fine feature, so that their order is no time."""
    numbers = [column.numbers for column in features if column.holds_numbers and column.glimpse.nunique() > 20]
    return any(is_sorted(values[order]) for values in (*table.scores.T, *table.effects.T, *numbers))


def _blocks(categories: list[CheckedColumn], order: Ints) -> Ints | None:
    """Return the codes (n,) of the finest category whose levels came one after another, as files by subject do."""
    finest = None
    most_levels = 1
    for column in categories:
        codes = column.codes
        levels = int(np.count_nonzero(np.bincount(codes - GAP)))
        runs = 1 + np.count_nonzero(np.diff(codes[order]))
        if most_levels < levels <= len(codes) / 5 and runs <= 1.5 * levels:
            finest = codes
            most_levels = levels
    return finest


def _movement(table: ScoreTable, found: Trend) -> str:
    what = "the effect" if len(table.systems) == 2 else f"the lead of {table.systems[found.system]!r} over the others"
    return (
        f"{what} moves from {signed(found.before)} in the first {found.share_before:.0%} of the examples to "
        f"{signed(found.after)} in the rest"
    )
