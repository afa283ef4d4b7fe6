"""Telling the base system's rows from the costly one's, where one column holds the rewards of both."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Labels
from ...core.cells import matches, to_label
from ...core.errors import InputError, listing, unknown
from ...core.rewards import LEAST_ROWS, too_small
from ...core.values import to_names
from ..tables.files import FILE_COLUMN, Sheet
from ..tables.table import EvalTool
from .columns import RewardColumns
from .log import ReadingLog
from .unscored import STATUS


class RewardsNotNamed(Exception):
    """The options do not say which rewards are whose. `columns` has what was given, or could be filled in."""

    def __init__(self, columns: RewardColumns) -> None:
        super().__init__()
        self.columns = columns


def split_by_system(
    sheets: Sequence[Sheet], whole: Sheet, columns: RewardColumns, log: ReadingLog
) -> tuple[list[Sheet], list[Sheet]]:
    """Return the base system's part of each file, and the costly one's. `whole` is the sheets, stacked."""
    labels = _system_labels(sheets, whole, columns)
    file_names = np.array([str(Path(sheet.name)) for sheet in sheets], dtype=object)
    files = file_names.repeat([len(sheet.frame) for sheet in sheets])
    in_first_file = files == file_names[0]
    if columns.base is not None and columns.costly is not None:
        is_base = _rows_called(columns.base, files, labels, whole.tool)
        is_costly = _rows_called(columns.costly, files, labels, whole.tool)
    elif len(sheets) == 2 and len(set(labels)) == 2 and len(set(labels[in_first_file])) == 1:
        is_base = in_first_file
        is_costly = ~in_first_file
        log.note(f"The first file ({labels[0]}) is taken as the base, and the second ({labels[-1]}) as costly.")
    elif len(set(labels)) == 2 and STATUS in whole.frame and "system" in whole.frame:  # as tools and collect write it
        is_base = labels == labels[0]
        is_costly = ~is_base
        log.note(f"The first system ({labels[0]}) is taken as the base, and {labels[is_costly][0]} as costly.")
    else:
        check_enough_examples(whole, str(columns.id))
        raise RewardsNotNamed(columns)
    if (is_base & is_costly).any():
        raise InputError(f"--base and --costly name the same rows. Choose two of {listing(dict.fromkeys(labels))}.")
    log.count_other_systems(int(np.sum(~is_base & ~is_costly)))
    return _rows_of(sheets, is_base), _rows_of(sheets, is_costly)


def check_enough_examples(whole: Sheet, id_column: str) -> None:
    """Refuse an evaluation tool's trial run as too small, before the user is asked to name its columns."""
    if whole.tool is not None:
        examples = int(whole.frame[id_column].nunique())
        if examples < LEAST_ROWS:
            raise too_small(examples)


def _system_labels(sheets: Sequence[Sheet], whole: Sheet, columns: RewardColumns) -> Labels:
    """Return each row's system (n,): from the column that was named, the one called system, or its file's name."""
    frame = whole.frame
    if columns.system is not None:
        column = columns.system
    elif "system" not in frame or (len(sheets) == 2 and frame["system"].nunique() == 1):
        column = FILE_COLUMN
    else:
        column = "system"
    if column not in frame:  # a DataFrame has no file name
        raise RewardsNotNamed(columns)
    labels = to_names(frame[column])
    if column == FILE_COLUMN and len(set(labels)) == 1:
        raise RewardsNotNamed(columns)
    return labels


def _rows_called(name: str, files: Labels, labels: Labels, tool: EvalTool | None) -> Bools:
    """Return which rows (n,) `name` means: those of a file, of a system, or of runs that a tool knows by that name."""
    in_file: Bools = files == str(Path(name))
    if in_file.any():
        return in_file
    known = list(dict.fromkeys(labels))
    meant = [known[at] for at in matches(known, to_label(name))]
    if not meant and tool is not None:
        meant = tool.runs_called(known, name)
    if not meant:
        raise unknown("system", name, known)
    return np.isin(labels, meant)


def _rows_of(sheets: Sequence[Sheet], chosen: Bools) -> list[Sheet]:
    """Return each sheet that has any of the `chosen` rows (n,) of the stacked sheets, with only those rows."""
    starts = np.cumsum([len(sheet.frame) for sheet in sheets])[:-1]
    by_sheet = zip(sheets, np.split(chosen, starts), strict=True)
    return [replace(sheet, frame=sheet.frame[own]) for sheet, own in by_sheet if own.any()]
