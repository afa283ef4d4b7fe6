"""Columns that say when an example came: dates, timestamps and counters."""

import re
import warnings

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from .columns import CheckedColumn

_DATE = re.compile(
    r"\d{4}[-/.]\d\d?([-/.]\d\d?|$)|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|(\d\d? )?[A-Z][a-z]{2,8} (\d\d?, )?\d{4}\b"
)
_TIME_NAME = re.compile(r"(.* )?(timestamp|ts|date|datetime|created|(created|updated|started|logged|sent) at)")
#: These may also name a duration, or a place in a cycle. They count only if they rise down the table.
_RISING_NAME = re.compile(
    r"(.* )?(time|t|day|week|month|year|step|epoch|batch|seq|sequence|counter|order)( (no|num\w*))?"
)
_PERIOD_NAME = re.compile(r"day|week|step")
_ID_NAME = re.compile(r"(.* )?(q?id|idx|index|row)|unnamed 0")
#: A column with no more values than this is a category, such as a day of the week, whatever it is called.
_MOST_CODES = 20
#: Unix time from 2001 to 2039, which may be in seconds, or in thousandths, millionths or billionths of one.
_UNIX_SECONDS = (1e9, 2.2e9)
_UNIX_UNITS = (1, 1e3, 1e6, 1e9)


def as_time(column: CheckedColumn, arrival: Ints) -> Floats | None:
    """Return the column as times (n,), in any unit and with NaN for gaps, or None if it does not hold times."""
    if column.glimpse.empty:
        return None
    if not column.holds_numbers:
        is_dated = np.mean([_DATE.match(cell) is not None for cell in column.glimpse]) > 0.9
        return _dates(column) if is_dated else None
    if _TIME_NAME.fullmatch(column.words) or _is_unix_time(CheckedColumn(column.name, column.glimpse).numbers):
        return column.numbers
    if _PERIOD_NAME.fullmatch(column.words) and column.glimpse.nunique() > _MOST_CODES:
        return column.numbers
    if _RISING_NAME.fullmatch(column.words) and is_sorted(column.numbers[np.argsort(arrival)]):
        return column.numbers
    return None


def is_counter(column: CheckedColumn, arrival: Ints) -> bool:
    """Return whether the column's whole numbers count the rows, or are named like an id."""
    if not column.holds_numbers or np.nansum(CheckedColumn(column.name, column.glimpse).numbers % 1) > 0:
        return False
    values = column.numbers[~np.isnan(column.numbers)]
    distinct = len(np.unique(values))
    if distinct < 3 or (values % 1 != 0).any():
        return False
    if _ID_NAME.fullmatch(column.words) and distinct > _MOST_CODES:
        return True
    if distinct < len(values):
        return False
    return bool(np.ptp(values) == distinct - 1) or is_sorted(column.numbers[np.argsort(arrival)])


def is_sorted(values: Floats) -> bool:
    """Return whether the values (n,) that are not NaN vary, and only ever rise or only ever fall."""
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps > 0).any() != (steps < 0).any())


def _is_unix_time(values: Floats) -> bool:
    known = values[~np.isnan(values)]
    low, high = _UNIX_SECONDS
    return len(known) > 0 and any(low * unit < known.min() and known.max() < high * unit for unit in _UNIX_UNITS)


def _dates(column: CheckedColumn) -> Floats:
    """Return the seconds (n,) since 1970, by whichever way of writing dates fits the most cells."""
    codes, values = column.factorised
    texts = pd.Series(values.astype(str))
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    for day_first in (False, True):
        if dates.notna().all():
            break
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # pandas says which format it has guessed
            other = pd.to_datetime(texts, dayfirst=day_first, errors="coerce", utc=True)
        if other.count() > dates.count():
            dates = other
    seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
    return np.append(seconds, np.nan)[codes]
