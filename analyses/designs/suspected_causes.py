"""The columns that may have decided which system ran, or which rows were labelled, though no option names them."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Ints
from ...core.scores import PartialScores, ScoreTable
from ...core.values import to_labels
from ..checks.columns import GAP, CheckedColumn, columns_of, known_before
from ..checks.times import as_time, is_counter

#: Numbers and times are cut into this many bands, and of a category, this many of the commonest levels are kept.
_BANDS = 5
_MOST_LEVELS = 20
#: Ids count as the units that were randomised if there are at least this many.
_LEAST_UNITS = 30
_INPUT_TOKENS = re.compile(r"\b(tokens? in|(in|input|prompt) tokens?)\b")
_AFTER_THE_CALL = re.compile(
    r"\b(out|cost|price|usd|dollar|spend|spent|bill|latency|duration|elapsed|time$|took|ms|second|ttft|confidence|logprob|finish"
    r"|retry|retries|cached?|written|token|click|clicked|visit|conversion|converted|purchase|revenue|rating|feedback"
    r"|thumb|quality|accuracy|acc|f1|em|match|judge|grade|success|passed|win|outcome|result"
    r"|model|provider|deployment|endpoint|arm|variant|treatment|call|file)s?\b"
)
_BEFORE_THE_CALL = re.compile(
    r"\b(prompt|question|query|input|request|length|len|subject|topic|category|domain|task|intent|lang|language|locale"
    r"|country|region|device|platform|channel|tier|tenant|segment|difficulty|history|prior|past|previous|user|customer)s?\b"
)


@dataclass(frozen=True, eq=False)
class Cause:
    """A column that may have decided which cells were seen.

    Attributes:
        bands: (n,) each row's band of its values, or its level, as 0, 1, ...
        is_of_request: whether its name or its times say that it describes the request. Any other may be an outcome.
    """

    name: str
    bands: Ints
    is_of_request: bool
    is_time: bool = False


def unnamed_causes(partial: PartialScores) -> Iterator[Cause]:
    """Yield the unnamed columns, but for ids, and for those that are named like outcomes or only rename the system."""
    table = partial.table
    for column in columns_of(table.unnamed):
        times = as_time(column, table.arrival)
        if times is not None:
            yield Cause(column.name, in_bands(CheckedColumn(column.name, pd.Series(times))), True, is_time=True)
            continue
        # Retrieval and tokenizers make the input tokens depend on the system.
        counts_input = _INPUT_TOKENS.search(column.words) is not None
        is_after = not counts_input and (column.named_like_outcome or _AFTER_THE_CALL.search(column.words))
        if is_after or column.named_like_id or is_counter(column, table.arrival):
            continue
        is_of_request = not counts_input and _BEFORE_THE_CALL.search(column.words) is not None
        if is_of_request or not _renames_the_system(column, partial):
            yield Cause(column.name, in_bands(column), is_of_request)


def named_causes(table: ScoreTable) -> Iterator[Cause]:
    """Yield the features, and any other column that the user says is known before the call."""
    return (Cause(column.name, in_bands(column), True) for column in known_before(table))


def in_bands(column: CheckedColumn) -> Ints:
    """Return (n,) the band of each cell's number or of its text's length, or else its level. Gaps have their own."""
    codes, values = column.factorised
    if len(values) <= _BANDS or not (column.holds_numbers or column.holds_prose):
        commonest = np.argsort(np.argsort(-np.bincount(codes - GAP), kind="stable"))
        return np.minimum(commonest[codes - GAP], _MOST_LEVELS)
    numbers = column.numbers if column.holds_numbers else pd.Series(to_labels(column.cells)).str.len().to_numpy()
    ordered = np.sort(numbers[~np.isnan(numbers)])
    bands = np.where(np.isnan(numbers), _BANDS, 0)
    for start in np.arange(1, _BANDS) * len(ordered) / _BANDS:
        edge = ordered[min(math.ceil(start), len(ordered) - 1)]
        mean_rank = (np.searchsorted(ordered, edge) + np.searchsorted(ordered, edge, "right") - 1) / 2
        bands += numbers >= edge if mean_rank >= start else numbers > edge  # equal values stay together
    return bands


def units_of_the_draw(table: ScoreTable) -> Ints | None:
    """Return (n,) the groups, or else any unnamed id that repeats, since users are often randomised whole."""
    if table.groups is not None:
        return table.group_codes()
    for column in columns_of(table.unnamed):
        if column.named_like_id and _LEAST_UNITS <= len(column.factorised[1]) < len(table):
            alone = len(table) + np.arange(len(table))
            return np.unique(np.where(column.codes == GAP, alone, column.codes), return_inverse=True)[1]
    return None


def _renames_the_system(column: CheckedColumn, partial: PartialScores) -> bool:
    """Return whether the column has one value for each system, and no two systems share one."""
    ran = partial.has_any_seen
    pairs = pd.DataFrame({"value": column.codes[ran], "system": partial.is_seen[ran].argmax(axis=1)}).drop_duplicates()
    return bool(pairs["value"].is_unique and pairs["system"].is_unique)
