"""Working out where the rewards are: in one wide table, in a long one, or in the files of two runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ...core.errors import InputError, listing
from ..designs import LOG_HINT
from ..tables.files import FILE_COLUMN, Sheet, stack
from .columns import RewardColumns, given
from .log import ReadingLog
from .systems import RewardsNotNamed, check_enough_examples, split_by_system

#: Columns that play the part they are called for, without being named.
SELF_NAMING = ("id", "score", "system")


@dataclass(frozen=True, eq=False)
class Run:
    """Rows that were scored together, the names of their columns of rewards, and the files that they came from."""

    frame: pd.DataFrame
    rewards: Sequence[str]
    sheets: Sequence[Sheet]


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """Where the rewards are.

    Attributes:
        runs: one wide table, or the base run and the costly one, which are still to be joined.
        columns: the user's options, with the self-naming columns filled in.
        whole: all the rows, stacked.
    """

    runs: list[Run]
    columns: RewardColumns
    whole: Sheet


def columns_to_read(columns: RewardColumns) -> list[str]:
    """Return the names of the columns that any layout could use."""
    return list(dict.fromkeys([*columns.names, *SELF_NAMING, FILE_COLUMN]))


def find_layout(sheets: Sequence[Sheet], columns: RewardColumns, log: ReadingLog) -> Layout:
    """Return the layout of the sheets, or raise `RewardsNotNamed` if the options leave it open."""
    columns = _with_id(_with_score(columns, sheets), sheets)
    whole = stack(sheets)
    if not _rewards_are_named(sheets, columns):
        check_enough_examples(whole, "id")
        raise RewardsNotNamed(columns)
    by_reward = _sheets_by_reward(sheets, columns)
    is_wide = not columns.score and by_reward is None
    for sheet in sheets:
        if by_reward is None:
            sheet.require(*columns.rewards)
        if is_wide:
            sheet.require(*columns.about)
        sheet.require(*given(columns.id, columns.system, columns.reference, columns.repeat))
    if columns.id is None and (columns.repeat or not is_wide):
        if columns.base is None and len(sheets) == 1 and not columns.repeat:
            raise RewardsNotNamed(columns)
        raise InputError(
            f"Name the column that says which rows are one example, with --id. It is one of {listing(whole.others)}."
            + (f" {LOG_HINT}" if columns.system else "")
        )
    if is_wide:
        return Layout(runs=[Run(whole.frame, columns.rewards, sheets)], columns=columns, whole=whole)

    if by_reward is None:
        runs = [Run(stack(own).frame, columns.rewards, own) for own in split_by_system(sheets, whole, columns, log)]
    else:
        runs = [Run(stack(own).frame, [reward], own) for reward, own in by_reward.items()]
    in_neither_run = [name for name in columns.about if not any(name in run.frame for run in runs)]
    for sheet in sheets:
        sheet.require(*in_neither_run)
    return Layout(runs=runs, columns=columns, whole=whole)


def _in_all(name: str, sheets: Sequence[Sheet]) -> bool:
    return all(name in sheet.frame for sheet in sheets)


def _with_score(columns: RewardColumns, sheets: Sequence[Sheet]) -> RewardColumns:
    """Fill in `score`, where one column holds the rewards of both systems."""
    if columns.base is not None and columns.base == columns.costly:
        if len(sheets) != 2:
            raise InputError(f"--base and --costly both name {columns.base!r}. Name one column for each.")
        return replace(columns, base=None, costly=None, score=columns.base)
    is_wide = columns.delta or any(name in sheet.frame for sheet in sheets for name in columns.rewards)
    if columns.score is None and (columns.system or (not is_wide and _in_all("score", sheets))):
        return replace(columns, score="score")
    return columns


def _with_id(columns: RewardColumns, sheets: Sequence[Sheet]) -> RewardColumns:
    """Fill in `id`, where rows are to be joined on it, or where it has repeats that must be refused."""
    if columns.id is not None or not _in_all("id", sheets):
        return columns
    joins_rows = columns.score or columns.repeat or not all(_in_all(name, sheets) for name in columns.rewards)
    may_repeat = columns.group is not None or "id" in columns.about
    if joins_rows or (not may_repeat and any(sheet.frame["id"].duplicated().any() for sheet in sheets)):
        return replace(columns, id="id")
    return columns


def _rewards_are_named(sheets: Sequence[Sheet], columns: RewardColumns) -> bool:
    """Return False if no reward is named, or if --base and --costly name runs and nothing names their score."""
    if not columns.rewards:
        return False
    if columns.score or columns.rewards[0] in sheets[0].frame:
        return True
    names_runs = sheets[0].tool is not None or columns.base in [sheet.name for sheet in sheets]
    return not names_runs


def _sheets_by_reward(sheets: Sequence[Sheet], columns: RewardColumns) -> dict[str, list[Sheet]] | None:
    """Return the files that hold each of the two rewards, if every file has exactly one, and otherwise None."""
    if len(columns.rewards) != 2:
        return None
    base, costly = columns.rewards
    if any((base in sheet.frame) == (costly in sheet.frame) for sheet in sheets):
        return None
    holding = {reward: [sheet for sheet in sheets if reward in sheet.frame] for reward in (base, costly)}
    return holding if all(holding.values()) else None
