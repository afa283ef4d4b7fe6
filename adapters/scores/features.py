"""Converting the columns that describe each example to features, slices and groups."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Labels
from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.rewards import RewardTable
from ...core.scores import ScoreTable
from ...core.values import refuse, to_feature_numbers, to_labels, to_names, to_numbers, try_numbers
from ...core.vectors import to_vectors, vector_length
from ..tables.table import Column
from .layout import Layout, Needs
from .requests import names_in

#: A number as it is shown to people, such as $1,200 or (15%).
_FORMATTED_NUMBER = re.compile(r"[-+($€£\s]*\d[\d.,'\s]*[)$€£%\s-]*")
_LIST_OF_FRACTIONS = re.compile(r"(array\(|tensor\()?\[+\s*-?\d+\.[-+.,e\d\s]*\].{0,50}")
#: So few labels are categories, however short the table is.
_FEW_LABELS = 20


def described(columns: Mapping[str, Column], layout: Layout, needs: Needs, *, of_part: bool = False) -> dict[str, Any]:
    """Return the fields of an `ExampleTable`, but for its ids. The index of `extra` says where each row came from.

    In a part of a streamed input, groups that are whole numbers stay numbers, since spelling them out is slow.
    """
    text = tuple(name for name in layout.text if not holds_vectors(columns[name]))
    always_labels = (*layout.categorical, *text)
    features = {
        name: to_labels(columns[name]) if name in always_labels else to_feature(columns[name])
        for name in layout.all_features
    }
    places = next(iter(columns[name].index for name in needs.extra), None)
    read_groups = partial(names_in, labels=to_names) if of_part else to_names
    return {
        "features": pd.DataFrame(features),
        "text": text,
        "slices": pd.DataFrame({name: _slice_labels(columns[name]) for name in layout.slices}),
        "extra": pd.DataFrame({name: numbers_or_labels(columns[name]) for name in needs.extra}, index=places),
        "groups": read_groups(columns[layout.group]) if layout.group else None,
    }


def array_table(features: Any, delta: Any, groups: Any = None) -> ScoreTable:
    """Return the table of features (n, d) or a DataFrame, effects (n,) and any group labels (n,), row for row."""
    if np.ndim(delta) != 1 or np.ndim(features) not in (1, 2) or (groups is not None and np.ndim(groups) != 1):
        raise InputError("Pass features of shape (n, d), then delta and any groups of shape (n,).")
    frame = pd.DataFrame(features).reset_index(drop=True)
    if frame.shape[1] == 0:
        raise InputError("There are no features to route on. Pass at least one column.")
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        names = [f"{name} {at}" for at, name in enumerate(names)]
    return RewardTable(
        delta=complete_numbers(pd.Series(np.asarray(delta), name="delta"), "Effects are numbers."),
        features=pd.DataFrame({name: to_feature(frame.iloc[:, at]) for at, name in enumerate(names)}),
        groups=None if groups is None else to_names(pd.Series(np.asarray(groups), name="groups")),
    ).to_scores()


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
        return to_feature_numbers(column, "Write it as a plain number, or pass the column as --categorical.")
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


def _slice_labels(column: Column) -> Labels:
    labels = to_labels(column)
    distinct = len(set(labels))
    check_limit("slice_levels", distinct, f"The slice {column.name!r} has {distinct:,} different values", "Bin it")
    return labels
