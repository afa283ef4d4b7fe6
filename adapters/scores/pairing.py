"""Signs that an id joins the rows of different examples, and the column to join on instead."""

import shlex
from collections.abc import Collection

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Ints, Labels
from ...core.cautions import Caution
from ...core.cells import normalised
from ...core.errors import listing
from ...core.values import to_labels, try_numbers
from ..tables.hints import hinted
from ..tables.table import Column

#: A column names examples if this share of its values are different.
_NEARLY_UNIQUE = 0.8
#: Numbers that take this many values are the same in two runs only if they describe the examples.
_MANY_VALUES = 10
#: Under this share of the rows, a disagreement is too slight to reverse a verdict.
_SLIGHT = 0.01


def pairing_caution(
    base: pd.DataFrame, costly: pd.DataFrame, partners: Ints, id_column: str, passed_over: Collection[str]
) -> Caution | None:
    """Return a caution if joined rows disagree in columns that describe the example.

    `base` and `costly` are the runs in their own order. `partners` (n,) has the place in `costly` of each row of
    `base`, or -1 if it has none.
    """
    counts = {}
    for name in _shared_columns(base, costly, [id_column, *passed_over]):
        if hinted("question", [id_column]) and hinted("id", [name]):
            continue  # the question itself is better evidence than any number that was given to it
        if count := _count_mismatched(base[name], costly[name], partners):
            counts[name] = count
    if not counts:
        return None
    joined = int(np.sum(partners >= 0))
    most = max(counts.values())
    remedy = better_id(base, costly, counts) or "Check that both runs are of the same examples, under the same ids."
    message = (
        f"Rows joined on {id_column!r} seem to be different examples: {most:,} of {joined:,} disagree about "
        f"{listing(counts, 3)}. {remedy}"
    )
    return Caution("pairing", message, tuple(counts), minor=most < _SLIGHT * joined)


def better_id(base: pd.DataFrame, costly: pd.DataFrame, candidates: Collection[str]) -> str | None:
    """Return a sentence with the --id that joins the runs, or None if none of the `candidates` would."""
    shared = {}
    for name in candidates:
        ids = [pd.Index(to_labels(run[name])) for run in (base, costly)]
        if all(each.is_unique and "" not in each for each in ids):
            shared[name] = int(ids[0].isin(ids[1]).sum())
    best = max(shared, key=lambda name: (shared[name], bool(hinted("question", [name]))), default=None)
    if best is None or shared[best] < min(len(base), len(costly)) / 2:
        return None
    drop = "" if shared[best] == len(base) == len(costly) else " --drop"
    return f"To join on {best!r}, pass --id {shlex.quote(best)}{drop}."


def describing_columns(base: pd.DataFrame, costly: pd.DataFrame, passed_over: Collection[str]) -> list[str]:
    """Return the columns of both runs whose names suggest that they describe the example."""
    return hinted("example", _shared_columns(base, costly, passed_over))


def _shared_columns(base: pd.DataFrame, costly: pd.DataFrame, passed_over: Collection[str]) -> list[str]:
    """Return the columns of both runs, but not those whose names say that they are about a call."""
    shared = [name for name in base.columns if name in costly and name not in passed_over]
    about_the_call = hinted("call", shared)
    return [name for name in shared if name not in about_the_call or hinted("question", [name])]


def _count_mismatched(base: Column, costly: Column, partners: Ints) -> int:
    """Return the number of joined rows that this column shows to be different examples."""
    name = str(base.name)
    joined = partners >= 0
    if base[joined].reset_index(drop=True).equals(costly.iloc[partners[joined]].reset_index(drop=True)):
        return 0
    in_base = to_labels(base)
    in_costly = to_labels(costly)
    ours = in_base[joined]
    theirs = in_costly[partners[joined]]
    differs = (ours != theirs) & (ours != "") & (theirs != "")
    if not differs.any():
        return 0
    moved: Bools = differs & pd.Index(ours).isin(in_costly)
    if hinted("question", [name]):
        return int(moved.sum()) + _count_unrelated(ours[differs & ~moved], theirs[differs & ~moved])
    mostly_moved = moved.sum() >= differs.sum() / 2
    return int(differs.sum()) if mostly_moved and _describes_examples(base, in_base, in_costly) else 0


def _count_unrelated(ours: Labels, theirs: Labels) -> int:
    """Return in how many pairs neither text holds the other, as a question within a longer prompt would."""
    pairs = zip(map(_letters, ours), map(_letters, theirs), strict=True)
    return sum(1 for one, other in pairs if one not in other and other not in one)


def _letters(text: str) -> str:
    """Return only the letters and digits, since two exports may space and quote one question differently."""
    return "".join(filter(str.isalnum, normalised(text)))


def _describes_examples(column: Column, in_base: Labels, in_costly: Labels) -> bool:
    """Return whether a column whose values sit on other rows in the other run is about the example, and not the run."""
    name = str(column.name)
    shortest = min(len(in_base), len(in_costly))
    same_order = np.array_equal(in_base[:shortest], in_costly[:shortest])
    distinct = len(set(in_base))
    nearly_unique = distinct >= _NEARLY_UNIQUE * len(in_base)
    values, is_text = try_numbers(column)
    if hinted("id", [name]):
        return nearly_unique and not same_order  # in the same order, it only counts each file's rows
    same_values = sorted(in_base) == sorted(in_costly)
    if is_text.any():
        return nearly_unique or (same_values and bool(hinted("example", [name]) or distinct >= _MANY_VALUES))
    is_an_order = nearly_unique and np.nanmax(values) - np.nanmin(values) == distinct - 1
    return same_values and distinct >= _MANY_VALUES and not is_an_order
