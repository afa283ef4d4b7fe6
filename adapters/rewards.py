"""From named columns to a `RewardTable`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats, Labels
from ..core.errors import InputError, listing
from ..core.records import Source
from ..core.rewards import RewardTable
from ..core.values import matches, pick, refuse, to_labels, to_names, to_numbers, try_numbers
from .files import Tabular, checksum, read

MOST_SLICE_LEVELS = 64
_DRESSED_NUMBER = re.compile(r"[-+($€£\s]*\d[\d.,'\s]*[)$€£%\s-]*")
_REWARD = "Rewards are numbers, or True and False."
_BOTH = "Every example needs both rewards: run both systems on the same examples."


@dataclass(frozen=True, kw_only=True)
class RewardColumns:
    """Which column plays which part. `extra` are those that gates and heuristics read."""

    base: str | None = None
    costly: str | None = None
    delta: str | None = None
    features: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    group: str | None = None
    id: str | None = None
    cost: str | None = None

    def __post_init__(self) -> None:
        pair = [name for name in (self.base, self.costly) if name is not None]
        if self.delta is not None and pair:
            raise InputError("Name either both rewards (--base and --costly) or their difference (--delta).")
        if self.delta is None and len(pair) == 1:
            raise InputError(f"Only one reward is named. {_BOTH} Then pass --base and --costly, or --delta.")
        if self.delta is None and not pair:
            raise InputError("No reward is named. Pass --base COL and --costly COL, or --delta COL.")
        if len(pair) == 2 and pair[0] == pair[1]:
            raise InputError(f"--base and --costly both name {self.base!r}. Name one column for each.")
        check_not_rewards([*self.cheap, *filter(None, [self.group, self.cost])], self.rewards)

    @property
    def rewards(self) -> list[str]:
        return [name for name in (self.base, self.costly, self.delta) if name is not None]

    @property
    def cheap(self) -> list[str]:
        return [*self.features, *self.categorical, *self.text, *self.slices, *self.extra]

    @property
    def names(self) -> list[str]:
        return [*self.rewards, *self.cheap, *filter(None, [self.group, self.id, self.cost])]


def check_not_rewards(names: Sequence[str], rewards: Sequence[str]) -> None:
    for name in names:
        if matches(rewards, name):
            raise InputError(
                f"{name!r} is a reward column, so it cannot also be a feature, slice, gate, group or cost: a "
                "router would be reading the answer. Use only what is known before the call."
            )


def _pair(base: "pd.Series[Any]", costly: "pd.Series[Any]") -> tuple[Floats, Floats]:
    values = to_numbers(base, _REWARD), to_numbers(costly, _REWARD)
    lacking = np.isnan(values[0]), np.isnan(values[1])
    if len(base) and (lacking[0] | lacking[1]).all():
        raise InputError(
            f"No row has both rewards: {base.name!r} has {np.sum(~lacking[0]):,} and {costly.name!r} has "
            f"{np.sum(~lacking[1]):,}. A log of only the system that ran cannot be audited. {_BOTH}"
        )
    for column, missing in zip((base, costly), lacking, strict=True):
        refuse(column, missing, "is missing", f"{_BOTH} Or remove these rows.")
    return values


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
    if (distinct := len(set(labels))) > MOST_SLICE_LEVELS:
        raise InputError(
            f"The slice {column.name!r} has {distinct:,} different values, and a slice may have "
            f"{MOST_SLICE_LEVELS}. Bin it, or use it as a feature."
        )
    return labels


def reward_table(frame: pd.DataFrame, columns: RewardColumns) -> RewardTable:
    """`frame` holds every one of `columns.names`. No row is ever dropped."""
    base = costly = cost = ids = None
    if columns.delta is not None:
        delta = _complete(frame[columns.delta], _REWARD)
    else:
        base, costly = _pair(frame[str(columns.base)], frame[str(columns.costly)])
        delta = costly - base
    if columns.cost is not None:
        cost = _complete(frame[columns.cost], "Costs are plain numbers, in the reward's units.")
        refuse(frame[columns.cost], cost < 0, "is negative", "A cost is what the call takes from the reward.")
    if columns.id is not None:
        ids = to_names(frame[columns.id])
        repeated = pd.Series(ids).duplicated().to_numpy()
        remedy = f"If these rows belong together, pass {listing([columns.id])} as --group instead."
        refuse(frame[columns.id], repeated, "repeats an earlier id", remedy)
    labelled = (*columns.categorical, *columns.text)
    features = {
        name: to_labels(frame[name]) if name in labelled else _feature(frame[name])
        for name in (*columns.features, *labelled)
    }
    return RewardTable(
        delta=delta,
        base=base,
        costly=costly,
        cost=cost,
        ids=ids,
        groups=None if columns.group is None else to_names(frame[columns.group]),
        features=pd.DataFrame(features),
        text=columns.text,
        slices=pd.DataFrame({name: _slice(frame[name]) for name in columns.slices}),
        extra=pd.DataFrame({name: to_labels(frame[name]) for name in columns.extra}, index=frame.index),
    )


def as_names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(map(str, () if given is None else given)))


def load_rewards(
    data: RewardTable | Tabular, roles: Mapping[str, Any], extra: tuple[str, ...] = ()
) -> tuple[RewardTable, tuple[Source, ...], list[str]]:
    """The table, its sources and any warnings. `roles` are the fields of `RewardColumns`, but for `extra`."""
    if not isinstance(data, RewardTable):
        columns = RewardColumns(**roles, extra=extra)
        sheet = read(data, columns.names)
        notes = list(sheet.warnings)
        if "features" in roles and not columns.cheap:
            others = f" Unused columns: {listing(sheet.others)}." if sheet.others else ""
            notes.append(f"To test routing, name what is known before the call with --features or --text.{others}")
        return reward_table(sheet.frame, columns), sheet.sources, notes
    if named := [name + "_col" * (name == "cost") for name, value in roles.items() if value]:
        raise InputError(
            f"A RewardTable already knows its columns. Leave out {listing(named)}, or pass its to_frame() to choose "
            "others."
        )
    check_not_rewards(extra, ["base", "costly", "delta"])
    frame = data.to_frame()
    table = replace(data, extra=pd.DataFrame({name: pick(frame, name) for name in extra}))
    return table, (Source("RewardTable", len(data), checksum(frame)),), []


def array_table(features: Any, delta: Any, groups: Any = None) -> RewardTable:
    """From features (n, d) or a DataFrame, effects (n,), and optional group labels (n,), matched by position."""
    if np.ndim(delta) != 1 or np.ndim(features) not in (1, 2) or (groups is not None and np.ndim(groups) != 1):
        raise InputError("Pass features of shape (n, d), then delta and any groups of shape (n,).")
    frame = pd.DataFrame(features).reset_index(drop=True)
    if frame.shape[1] == 0:
        raise InputError("There are no features to route on. Pass at least one column.")
    return RewardTable(
        delta=_complete(pd.Series(np.asarray(delta), name="delta"), _REWARD),
        features=pd.DataFrame({f"x{at}": _feature(frame.iloc[:, at]) for at in range(frame.shape[1])}),
        groups=None if groups is None else to_names(pd.Series(np.asarray(groups), name="groups")),
    )
