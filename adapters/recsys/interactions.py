"""A user's own tables: interactions (user, item, time) and items (item, title)."""

from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.errors import InputError, check_choice
from ...core.notes import Notes
from ...core.values import refuse, to_labels, to_names, try_numbers
from ...core.windows import Windows
from ..datasets.reading import Reading
from ..tables.files import read
from .cohort import Cohort
from .next_item import Event, next_item_windows
from .packing import Item

_DEFAULT_ACTION = "chose"


class _Layout(NamedTuple):
    """What a table's file is called, the columns that it needs, and those that it may have."""

    name: str
    needed: tuple[str, ...]
    optional: tuple[str, ...]


_INTERACTIONS = _Layout("interactions", needed=("user", "item", "time"), optional=("action",))
_ITEMS = _Layout("items", needed=("item", "title"), optional=("category", "subcategory"))
#: A table's columns by role. Each keeps the user's name for it, which messages quote.
_Columns: TypeAlias = "dict[str, pd.Series[Any]]"
_ROLES = tuple(dict.fromkeys([*_INTERACTIONS.needed, *_INTERACTIONS.optional, *_ITEMS.needed, *_ITEMS.optional]))


def _read_table(folder: Path, layout: _Layout, cohort: Cohort, notes: Notes) -> _Columns:
    """Read the one file in `folder` that has the layout's name. An optional column that it lacks comes back empty."""
    files = sorted(file for file in folder.glob("*") if file.name.lower().startswith(f"{layout.name}."))
    if len(files) != 1:
        raise InputError(
            f"{folder} needs one file named like {layout.name}.csv, and it has {len(files)}. "
            "See docs/how-to/recommenders.md."
        )
    names = {role: cohort.columns.get(role, role) for role in (*layout.needed, *layout.optional)}
    # An optional column is needed too once the user has said what it is called.
    needed = [name for role, name in names.items() if role in layout.needed or role in cohort.columns]
    sheet = read(files[0], needed, [names[role] for role in layout.optional], encoding=cohort.encoding)
    notes.extend(sheet.notes)
    empty = pd.Series("", index=sheet.frame.index)
    return {role: sheet.frame.get(name, empty) for role, name in names.items()}


def _times(column: "pd.Series[Any]") -> Floats:
    """Return (rows,) times from numbers, or from dates with the year first.

    01/02/2024 is refused, since it could be either of two days.
    """
    values, unreadable = try_numbers(column)
    if unreadable.any():
        dates = pd.to_datetime(pd.Series(to_labels(column)), format="ISO8601", utc=True, errors="coerce")
        values = np.asarray((dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), dtype=np.float64)
    refuse(column, ~np.isfinite(values), "is not a time", "Write all as numbers, or all like 2024-02-01 13:30:00.")
    return values


def _titled_items(columns: _Columns) -> dict[str, Item]:
    """Return the items that have a title, by name."""
    names = to_names(columns["item"])
    refuse(columns["item"], pd.Series(names).duplicated().to_numpy(), "is listed twice", "Keep one row for each item.")
    items = map(Item, to_labels(columns["title"]), to_labels(columns["category"]), to_labels(columns["subcategory"]))
    return {name: item for name, item in zip(names, items, strict=True) if item.text}


def _events(columns: _Columns) -> list[Event]:
    users = to_names(columns["user"])
    times = _times(columns["time"]).tolist()
    items = to_names(columns["item"])
    actions = [action.lower() or _DEFAULT_ACTION for action in to_labels(columns["action"])]
    return list(map(Event, users, times, items, actions))


def read_interactions(path: Path, cohort: Cohort, seed: int = 0) -> Reading[Windows]:
    """Read a window for each user. `path` is the folder of the two tables, or a file in it."""
    for role in cohort.columns:
        check_choice("column role", role, _ROLES)
    folder = path if path.is_dir() else path.parent
    notes = Notes()
    log = _read_table(folder, _INTERACTIONS, cohort, notes)
    listed = _read_table(folder, _ITEMS, cohort, notes)
    items = _titled_items(listed)
    return next_item_windows(_events(log), items, cohort, seed, notes)
