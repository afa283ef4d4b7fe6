"""A user's own tables: interactions (user, item, time) and items (item, title)."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.errors import InputError, check_choice
from ...core.values import refuse, to_labels, to_names, try_numbers
from ...core.windows import Windows
from ..datasets.reading import Reading
from ..tables.files import Sheet, read
from .cohort import Cohort
from .next_item import Event, next_item_windows

#: Each table's columns: those that it needs, and those that it may have.
_TABLES = {
    "interactions": (("user", "item", "time"), ("action",)),
    "items": (("item", "title"), ("category", "subcategory")),
}


def _table(folder: Path, table: str, renamed: dict[str, str]) -> tuple[Sheet, dict[str, "pd.Series[Any]"]]:
    found = sorted(file for file in folder.glob("*") if file.name.lower().startswith(f"{table}."))
    if len(found) != 1:
        raise InputError(
            f"{folder} needs one file named like {table}.csv, and it has {len(found)}. See docs/recommenders.md."
        )
    needed, optional = _TABLES[table]
    needed += tuple(part for part in optional if part in renamed)
    sheet = read(found[0], *([renamed.get(part, part) for part in parts] for parts in (needed, optional)))
    absent = pd.Series("", index=sheet.frame.index)
    return sheet, {part: sheet.frame.get(renamed.get(part, part), absent) for part in (*needed, *optional)}


def _times(column: "pd.Series[Any]") -> Floats:
    """Numbers, or dates with the year first. 01/02/2024 is refused, since it could be either of two days."""
    values, unreadable = try_numbers(column)
    if unreadable.any():
        dates = pd.to_datetime(pd.Series(to_labels(column)), format="ISO8601", utc=True, errors="coerce")
        values = np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=np.float64)
    refuse(column, ~np.isfinite(values), "is not a time", "Write all as numbers, or all like 2024-02-01 13:30:00.")
    return values


def read_interactions(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    for part in cohort.columns:
        check_choice("column role", part, dict.fromkeys(sum((sum(each, ()) for each in _TABLES.values()), ())))
    folder = path if path.is_dir() else path.parent
    (log, seen), (listed, items) = (_table(folder, table, cohort.columns) for table in _TABLES)
    names = to_names(items["item"])
    refuse(items["item"], pd.Series(names).duplicated().to_numpy(), "is listed twice", "Keep one row for each item.")
    about = zip(*(to_labels(items[part]) for part in ("title", "category", "subcategory")), strict=True)
    described = {name: each for name, each in zip(names, about, strict=True) if each[0]}
    actions = [action.lower() or "chose" for action in to_labels(seen["action"])]
    events = list(map(Event, to_names(seen["user"]), _times(seen["time"]).tolist(), to_names(seen["item"]), actions))
    notes = [*log.warnings, *listed.warnings]
    return next_item_windows(events, described, cohort, seed, log.sources + listed.sources, notes)
