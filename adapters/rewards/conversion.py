"""Converting checked examples to a `RewardTable`, column by column."""

import re
from functools import partial

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Labels
from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.rewards import RewardTable
from ...core.values import refuse, to_labels, to_names, to_numbers, try_numbers
from ...core.vectors import to_vectors, vector_length
from ..tables.table import Column
from .columns import RewardColumns
from .examples import Examples

#: A number as it is shown to people, such as $1,200 or (15%).
_FORMATTED_NUMBER = re.compile(r"[-+($€£\s]*\d[\d.,'\s]*[)$€£%\s-]*")
_LIST_OF_FRACTIONS = re.compile(r"(array\(|tensor\()?\[+\s*-?\d+\.[-+.,e\d\s]*\].{0,50}")
#: So few labels are categories, however short the table is.
_FEW_LABELS = 20


def to_reward_table(examples: Examples, columns: RewardColumns) -> RewardTable:
    """Return the table of examples whose rewards are (2, n), base then costly, or (1, n), their difference."""
    frame = examples.frame
    if len(examples.rewards) == 2:
        base, costly = examples.rewards
        delta = costly - base
    else:
        base = costly = None
        [delta] = examples.rewards
    cost = None if columns.cost_col is None else _costs(frame[columns.cost_col])
    text = tuple(name for name in columns.text if not holds_vectors(frame[name]))
    always_labels = (*columns.categorical, *text)
    features = {
        name: to_labels(frame[name]) if name in always_labels else to_feature(frame[name])
        for name in (*columns.features, *columns.categorical, *columns.text)
    }
    read_extra = numbers_or_labels if columns.keeps_numbers else to_labels
    return RewardTable(
        delta=delta,
        base=base,
        costly=costly,
        cost=cost,
        ids=None if columns.id is None else to_names(frame[columns.id]),
        groups=None if columns.group is None else to_names(frame[columns.group]),
        features=pd.DataFrame(features),
        text=text,
        slices=pd.DataFrame({name: _slice_labels(frame[name]) for name in columns.slices}),
        extra=pd.DataFrame({name: read_extra(frame[name]) for name in columns.extra}, index=frame.index),
    )


def numbers_or_labels(column: Column) -> Floats | Labels:
    """Return the column (n,) as it is if its type is one of plain numbers, and otherwise as labels."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column.to_numpy()
    return to_labels(column)


def complete_numbers(column: Column, remedy: str) -> Floats:
    """Return the column's numbers (n,), of which none may be missing. `remedy` is for a cell of text."""
    values = to_numbers(column, remedy)
    refuse(column, np.isnan(values), "is missing", "Fill it in, or remove these rows.")
    return values


def to_feature(column: Column) -> Floats | Labels:
    """Return numbers (n,) if the column is mostly numbers, vectors as text (n,), or otherwise categories (n,)."""
    if _is_meant_as_numbers(column):
        return to_numbers(column, "Write it as a plain number, or pass the column as --categorical.")
    labels = to_labels(column)
    if length := vector_length(labels):
        return _printed_alike(to_vectors(labels.tolist(), length, partial(refuse, column)))
    distinct = len(set(labels))
    if distinct > max(len(labels) / 2, _FEW_LABELS):
        if holds_vectors(column):
            raise InputError(
                f"The lists in {column.name!r} differ in length, or were cut short when they were printed. A vector "
                "needs all its numbers: save each with tolist(), or leave the column out."
            )
        raise InputError(
            f"The feature {column.name!r} has {distinct:,} different values in {len(labels):,} rows, so it is "
            "not a category. If it is free text, pass it as --text; if it is an id, leave it out."
        )
    return labels


def _printed_alike(vectors: Floats) -> Labels:
    """Return each of the vectors (n, d) as a JSON list, so that the form in which they came changes no result."""
    return np.array(["" if np.isnan(vector[0]) else str(vector.tolist()) for vector in vectors], dtype=object)


def holds_vectors(column: Column) -> bool:
    """Return whether the column holds vectors, or lists of fractions that were meant as vectors."""
    labels = to_labels(column)
    if vector_length(labels):
        return True
    return sum(_LIST_OF_FRACTIONS.fullmatch(label) is not None for label in labels) > len(labels) / 2


def _is_meant_as_numbers(column: Column) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    values, is_text = try_numbers(column)
    texts = to_labels(column[is_text])
    return bool(len(texts) <= np.sum(~np.isnan(values))) or all(map(_FORMATTED_NUMBER.fullmatch, texts))


def _costs(column: Column) -> Floats:
    costs = complete_numbers(column, "Costs are plain numbers, in the reward's units.")
    refuse(column, costs < 0, "is negative", "A cost is what the call takes from the reward.")
    return costs


def _slice_labels(column: Column) -> Labels:
    labels = to_labels(column)
    distinct = len(set(labels))
    check_limit("slice_levels", distinct, f"The slice {column.name!r} has {distinct:,} different values", "Bin it")
    return labels
