"""From the windows that a reader found, one at a time, to the arrays of `Windows`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints
from ...core.windows import PADDING, Windows

UNNAMED = "uncategorised"


class Item(NamedTuple):
    """An article or a product. What is not known of it is empty."""

    text: str = ""
    category: str = ""
    subcategory: str = ""


@dataclass(frozen=True, kw_only=True)
class Window:
    """One row of `Windows`, with its whole history and the `time` at which it ends. Items are catalogue rows."""

    id: int
    user: str
    history: Sequence[int]
    actions: Sequence[str]
    chosen: Sequence[bool]
    slate: Sequence[int] = ()
    time: float = 0.0
    known: Sequence[float] = ()


@dataclass(frozen=True)
class Choices:
    """The item and the time of everything that anyone chose, from which popularity is counted."""

    items: list[int] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    def add(self, item: int, time: float) -> None:
        self.items.append(item)
        self.times.append(time)


def catalogue(items: Sequence[Item]) -> pd.DataFrame:
    """Return the items as a table. A subcategory is written under its category, which stands in where it has none."""
    rows = []
    for item in items:
        category = item.category or UNNAMED
        subcategory = f"{category}/{item.subcategory}" if item.subcategory else category
        rows.append((" ".join(item.text.split()), category, subcategory))
    return pd.DataFrame(rows, columns=["text", "category", "subcategory"], dtype=object)


def _padded(rows: Sequence[Sequence[Any]], fill: Any, dtype: Any) -> Any:
    """Return rows of different lengths as one (rows, longest) array."""
    packed = np.full((len(rows), max(map(len, rows), default=0)), fill, dtype=dtype)
    for at, row in enumerate(rows):
        packed[at, : len(row)] = row
    return packed


def _count_earlier(keys: Ints, times: Floats, wanted: Ints, before: Floats) -> Ints:
    """Return (n, c) how many events with each `wanted` key (n, c) came strictly before its row's time `before` (n,).

    The events have `keys` and `times` (events,). Each becomes one number that sorts by key and then by time, so that
    every count is the distance between two places in one sorted array.
    """
    moments = np.unique(times)
    per_key = len(moments) + 1
    events = np.sort(keys * per_key + np.searchsorted(moments, times))
    starts = wanted * per_key
    ends = starts + np.searchsorted(moments, before)[:, None]
    return np.asarray(np.searchsorted(events, ends) - np.searchsorted(events, starts))


def _popularity(slate: Ints, ends: Floats, items: pd.DataFrame, choices: Choices) -> Floats:
    """Return (n, c, 2) the choices of each candidate, and of its subcategory, before its window `ends` (n,)."""
    chosen = np.asarray(choices.items, dtype=np.int64)
    times = np.asarray(choices.times, dtype=np.float64)
    subcategory, _ = pd.factorize(items["subcategory"])
    of_item = _count_earlier(chosen, times, slate, ends)
    of_subcategory = _count_earlier(subcategory[chosen], times, subcategory[slate], ends)
    counts = np.stack([of_item, of_subcategory], axis=-1).astype(np.float64)
    counts[slate == PADDING] = 0
    return counts


def pack(
    rows: Sequence[Window],
    items: pd.DataFrame,
    choices: Choices,
    *,
    domain: str,
    longest: int,
    known_names: tuple[str, ...] = (),
) -> tuple[Windows, ...]:
    """Return the rows as the items of a `Reading`: one `Windows`, or none if there are no rows.

    Each history keeps its latest `longest` events.
    """
    if not rows:
        return ()
    slate = _padded([row.slate for row in rows], PADDING, np.int64)
    users, _ = pd.factorize(np.array([row.user for row in rows], dtype=object))
    windows = Windows(
        domain=domain,
        items=items,
        ids=np.array([row.id for row in rows], dtype=np.int64),
        users=users.astype(np.int64),
        history=_padded([row.history[-longest:] for row in rows], PADDING, np.int64),
        actions=_padded([row.actions[-longest:] for row in rows], "", object),
        lengths=np.array([len(row.history) for row in rows], dtype=np.int64),
        slate=slate,
        chosen=_padded([row.chosen for row in rows], False, bool),
        popularity=_popularity(slate, np.array([row.time for row in rows]), items, choices),
        known=_padded([row.known for row in rows], 0, np.float64),
        known_names=known_names,
    )
    return (windows,)
