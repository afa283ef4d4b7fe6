"""Effects that move with time or with the order of the rows, and features that only tell the time."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ...core.wording import signed
from .columns import GAP, CheckedColumn, columns_of, known_before, some_rows
from .times import as_time, is_counter, is_sorted
from .trends import Trend, goes_up_and_down, trend

#: The false-alarm rate of the test of drift, shared among the orders that are tried.
_LEVEL = 0.01
#: A time or a counter among the features is minor if the effect's trend in it has a p-value above this.
_HARMLESS = 0.2
#: A longer table is judged on a sample of this many scores.
_MOST_CELLS = 400_000
#: A subject may come again in each split of a sorted file.
_MOST_RUNS_A_LEVEL = 3
_PERIOD_NAME = re.compile(r"\b(version|release|revision|commit|phase|period|wave|batch|run|day|week|month|quarter)s?\b")
_PERIOD_LABEL = re.compile(
    r"\d|(?<![a-z])(?:old|new|before|after|early|late|[a-z]+day|mon|tue|wed|thu|fri|sat|sun|jan|january|feb|february"
    r"|mar|march|apr|april|may|june?|july?|aug|august|sep|september|oct|october|nov|november|dec|december)(?![a-z])",
    re.IGNORECASE,
)
_REMEDY = "Find out what changed, and use only rows that are like those to come."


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
    times = {}
    others = []
    for column in columns_of(table.unnamed):
        own = as_time(column, table.arrival)
        if own is None:
            others.append(column)
        else:
            times[column.name] = own
    level = _LEVEL / (len(times) + 1)
    for name, own in times.items():
        found = trend(table, own)
        if found is not None and found.p_value < level:
            message = f"In the order of {name!r}, {_movement(table, found)}. {_REMEDY}"
            yield Caution("drift", message, (name,), minor=not found.could_reverse)
            return
    found = _down_the_rows(table, features, others, level)
    if found is not None:
        sorting = "If the rows are only sorted by a category, add it as a column called 'category'."
        message = f"Down the rows, {_movement(table, found)}. {_REMEDY} {sorting}"
        yield Caution("drift", message, minor=not found.could_reverse)


def _down_the_rows(
    table: ScoreTable, features: list[CheckedColumn], unnamed: list[CheckedColumn], level: float
) -> Trend | None:
    """Return the effect's movement down the rows, unless chance or the way that they were sorted explains it."""
    places = table.arrival.astype(np.float64)
    found = trend(table, places)
    order = np.argsort(table.arrival)
    measured = features + [column for column in unnamed if column.named_like_amount]
    if found is None or found.p_value >= level or _was_sorted(table, measured, order):
        return None
    subjects = filter(_may_name_subjects, unnamed + _stems_of_ids(table))
    blocks = _blocks([*features, *subjects, *_what_was_seen(table)], order)
    if blocks is not None:
        found = trend(table, places, blocks)
    return None if found is None or found.p_value >= level or goes_up_and_down(table, found.system) else found


def _was_sorted(table: ScoreTable, measured: list[CheckedColumn], order: Ints) -> bool:
    """Return whether the rows came sorted by a score, an effect or a fine measure, so that their order is no time."""
    numbers = [column.numbers for column in measured if column.holds_numbers and column.glimpse.nunique() > 20]
    return any(is_sorted(values[order]) for values in (*table.scores.T, *table.effects.T, *numbers))


def _what_was_seen(table: ScoreTable) -> list[CheckedColumn]:
    """Return which system ran on each row of a log, or whether the row has a label. Files come sorted by those."""
    if table.observed is None:
        return []
    is_seen = table.observed.is_seen[table.arrival]
    return [CheckedColumn("seen", pd.Series(is_seen.argmax(axis=1) + is_seen.any(axis=1), dtype=str))]


def _stems_of_ids(table: ScoreTable) -> list[CheckedColumn]:
    """Return any ids without their final numbers, since those such as anatomy-12 name a subject."""
    if table.ids is None:
        return []
    return [CheckedColumn("stem", pd.Series(table.ids, dtype=str).str.rstrip("0123456789"))]


def _may_name_subjects(column: CheckedColumn) -> bool:
    """Return whether the column holds kinds of example, and not days, versions or the parts of one log."""
    if _PERIOD_NAME.search(column.words) or column.named_like_outcome:
        return False
    return (column.named_like_category and column.name != "file") or not column.glimpse.str.contains(
        _PERIOD_LABEL
    ).all()


def _blocks(categories: list[CheckedColumn], order: Ints) -> Ints | None:
    """Return (n,) codes that cross the categories whose levels came one after another, as in a file by subject."""
    blocks = None
    for column in categories:
        codes = column.codes - GAP
        levels = int(np.count_nonzero(np.bincount(codes)))
        runs = 1 + np.count_nonzero(np.diff(codes[order]))
        if 1 < levels <= len(codes) / 5 and runs <= min(_MOST_RUNS_A_LEVEL * levels, len(codes) / 5):
            blocks = codes if blocks is None else pd.factorize(blocks * (len(codes) + 1) + codes)[0]
    return blocks


def _movement(table: ScoreTable, found: Trend) -> str:
    what = "the effect" if len(table.systems) == 2 else f"the lead of {table.systems[found.system]!r} over the others"
    return (
        f"{what} moves from {signed(found.before)} in the first {found.share_before:.0%} of the examples to "
        f"{signed(found.after)} in the rest"
    )
