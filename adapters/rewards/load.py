"""From named columns to a `RewardTable`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Labels
from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.limits import check_limit
from ...core.records import Source
from ...core.rewards import RewardTable
from ...core.settings import declared
from ...core.values import pick, refuse, to_labels, to_names, to_numbers, try_numbers
from ..tables.files import Tabular, checksum
from ..tables.table import release_memory
from .columns import RewardColumns, check_not_rewards
from .examples import REWARD
from .pairing import Paired, pair

_DRESSED_NUMBER = re.compile(r"[-+($€£\s]*\d[\d.,'\s]*[)$€£%\s-]*")


@dataclass(frozen=True, eq=False)
class Loaded:
    """`dropped` counts rows by reason, and `unused` names the columns that were not read."""

    table: RewardTable
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    dropped: Mapping[str, int]
    unused: tuple[str, ...]
    cautions: tuple[Caution, ...] = ()


def _complete(column: "pd.Series[Any]", remedy: str) -> Floats:
    values = to_numbers(column, remedy)
    refuse(column, np.isnan(values), "is missing", "Fill it in, or remove these rows.")
    return values


def _feature(column: "pd.Series[Any]") -> Floats | Labels:
    """Numbers if the column is mostly numbers, and otherwise categories."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        values, unreadable = try_numbers(column)
        strays = to_labels(column[unreadable])
        if len(strays) <= np.sum(~np.isnan(values)) or all(map(_DRESSED_NUMBER.fullmatch, strays)):
            return to_numbers(column, "Write it as a plain number, or pass the column as --categorical.")
    labels = to_labels(column)
    if (distinct := len(set(labels))) > max(len(labels) / 2, 20):
        raise InputError(
            f"The feature {column.name!r} has {distinct:,} different values in {len(labels):,} rows, so it is "
            "not a category. If it is free text, pass it as --text; if it is an id, leave it out."
        )
    return labels


def _slice(column: "pd.Series[Any]") -> Labels:
    labels = to_labels(column)
    distinct = len(set(labels))
    check_limit("slice_levels", distinct, f"The slice {column.name!r} has {distinct:,} different values", "Bin it")
    return labels


def _reward_table(paired: Paired) -> RewardTable:
    frame, columns, cost = paired.frame, paired.columns, None
    base, costly = paired.rewards if len(paired.rewards) == 2 else (None, None)
    if columns.cost_col is not None:
        cost = _complete(frame[columns.cost_col], "Costs are plain numbers, in the reward's units.")
        refuse(frame[columns.cost_col], cost < 0, "is negative", "A cost is what the call takes from the reward.")
    labelled = (*columns.categorical, *columns.text)
    features = {
        name: to_labels(frame[name]) if name in labelled else _feature(frame[name])
        for name in (*columns.features, *labelled)
    }
    return RewardTable(
        delta=paired.rewards[0] if base is None else costly - base,
        base=base,
        costly=costly,
        cost=cost,
        ids=None if columns.id is None else to_names(frame[columns.id]),
        groups=None if columns.group is None else to_names(frame[columns.group]),
        features=pd.DataFrame(features),
        text=tuple(columns.text),
        slices=pd.DataFrame({name: _slice(frame[name]) for name in columns.slices}),
        extra=pd.DataFrame({name: to_labels(frame[name]) for name in columns.extra}, index=frame.index),
    )


def _loaded(paired: Paired) -> Loaded:
    read, warnings = paired.sheet, dict.fromkeys([*paired.sheet.warnings, *paired.notes])
    return Loaded(_reward_table(paired), read.sources, tuple(warnings), paired.dropped, read.others)


def load_rewards(data: RewardTable | Tabular, columns: RewardColumns, command: str = "snrfloor audit") -> Loaded:
    """Read the `columns` of users' data. `command` starts any command that a message suggests."""
    if not isinstance(data, RewardTable):
        loaded = _loaded(pair(data, columns, command))
        release_memory()
        return loaded
    if named := [each.name for each in declared(RewardColumns) if getattr(columns, each.name)]:
        raise InputError(
            f"A RewardTable already knows its columns. Leave out {listing(named)}, or pass its to_frame() to choose "
            "others."
        )
    check_not_rewards(columns.extra, ["base", "costly", "delta"])
    frame = data.to_frame()
    table = replace(data, extra=pd.DataFrame({name: pick(frame, name) for name in columns.extra}))
    return Loaded(table, (Source("RewardTable", len(data), checksum(frame)),), (), {}, ())


def array_table(features: Any, delta: Any, groups: Any = None) -> RewardTable:
    """From features (n, d) or a DataFrame, effects (n,), and optional group labels (n,), matched by position."""
    if np.ndim(delta) != 1 or np.ndim(features) not in (1, 2) or (groups is not None and np.ndim(groups) != 1):
        raise InputError("Pass features of shape (n, d), then delta and any groups of shape (n,).")
    frame = pd.DataFrame(features).reset_index(drop=True)
    if frame.shape[1] == 0:
        raise InputError("There are no features to route on. Pass at least one column.")
    return RewardTable(
        delta=_complete(pd.Series(np.asarray(delta), name="delta"), REWARD),
        features=pd.DataFrame({f"x{at}": _feature(frame.iloc[:, at]) for at in range(frame.shape[1])}),
        groups=None if groups is None else to_names(pd.Series(np.asarray(groups), name="groups")),
    )
