"""Reading new requests in the layout that a router was fitted on. They need no score and no cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.cells import matches, spellings
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.scores import ANSWER
from ...core.values import refuse, to_labels, to_names
from ..tables.files import Part, Sheet, Tabular, read
from ..tables.table import Column
from .join import examples_rows
from .layout import SIGNAL_OPTIONS, Layout, ReplyColumn, given
from .replies import reply_values
from .runs import STATUS


@dataclass(frozen=True, eq=False)
class Requests:
    """New examples: any `ids` (n,), the wanted columns, and by name, the systems' `signals` (n, k), NaN for none.

    `rows` (n,) has each one's first row in the input, from 0. Ids that are whole numbers may be left as numbers.
    """

    ids: Labels | Ints | None
    rows: Ints
    frame: pd.DataFrame
    signals: Mapping[str, Floats]

    def labels(self, chosen: Bools | slice) -> Labels | None:
        """Return the ids of the `chosen` examples as text."""
        if self.ids is None:
            return None
        ids = self.ids[chosen]
        return np.asarray(ids if ids.dtype == object else ids.astype(str), dtype=object)


def names_in(column: Column, labels: Callable[[Column], Labels] = to_labels) -> Labels | Ints:
    """Return a column's `labels` (n,), but leave whole numbers as they are, since spelling them out is slow."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu" else labels(column)


def load_requests(
    data: Tabular,
    layout: Layout,
    wanted: Sequence[str],
    signals: Sequence[str],
    systems: Sequence[str | None],
    notes: Notes,
    *,
    rows_of: str | None = None,
) -> Requests:
    """Read each example once, with its `wanted` columns and these `signals` of each of the k `systems`.

    A system whose reply is never read is None. In a long table, an example's columns are those of its first row, or
    of its row for the system `rows_of`.
    """
    named = {reply.name: reply for reply in layout.reply_columns if reply.option in SIGNAL_OPTIONS}
    replies = [named.get(name, ReplyColumn(name if name in SIGNAL_OPTIONS else "signals", name)) for name in signals]
    names = [*given(layout.id, layout.system, layout.group), *wanted, *([STATUS] if ANSWER in signals else [])]
    for reply in replies:
        names += [reply.column, *(name for system in given(*systems) for name in spellings(reply.column, system))]
    sheet = read(data, [], list(dict.fromkeys(names)), encoding=layout.encoding)
    notes.extend(sheet.notes)

    frame = sheet.frame
    is_long = layout.system is not None and layout.system in frame and layout.id in frame
    rows = data.rows_of(frame.index) if isinstance(data, Part) else np.arange(len(frame))
    ids = names_in(frame[layout.id], to_names if is_long else to_labels) if layout.id in frame else None
    if is_long and ids is not None:
        is_first = ~pd.Index(ids).duplicated() if rows_of is None else _rows_of(frame, layout, ids, rows_of)
        frame = frame[is_first]
        found = _long_signals(sheet, layout, replies, systems, ids)
        ids = ids[is_first]
        rows = rows[is_first]
    else:
        found = _wide_signals(sheet, replies, systems)
    return Requests(ids, rows, _with_examples(frame, sheet, layout, wanted, notes), found)


def _rows_of(frame: pd.DataFrame, layout: Layout, ids: Labels | Ints, system: str) -> Bools:
    """Return which rows (n,) are this system's. Every example needs one, unless all rows are of one system."""
    systems = to_names(frame[layout.system])
    labels = list(set(systems))
    own = np.isin(systems, [labels[at] for at in matches(labels, system)] or (labels if len(labels) == 1 else []))
    remedy = f"The router reads the confidence of {system!r}. Add its row."
    refuse(frame[layout.id], ~pd.Index(ids).isin(ids[own]), f"has no row for {system!r}", remedy)
    return own


def _long_signals(
    sheet: Sheet, layout: Layout, replies: Sequence[ReplyColumn], systems: Sequence[str | None], ids: Labels | Ints
) -> dict[str, Floats]:
    if not replies:
        return {}
    frame = sheet.frame
    sheet.require(*(reply.column for reply in replies))
    of_rows = to_names(frame[layout.system])
    repeated = pd.MultiIndex.from_arrays([ids, of_rows]).duplicated()
    refuse(frame[layout.id], repeated, "repeats an earlier id of the same system", "Keep one row for each.")
    labels = list(set(of_rows))
    examples, distinct = pd.factorize(ids)
    signals = {reply.name: np.full((len(distinct), len(systems)), np.nan) for reply in replies}
    for at, system in enumerate(systems):
        if system is None:
            continue
        own = np.isin(of_rows, [labels[place] for place in matches(labels, system)])
        if not own.any():
            raise InputError(f"The cascade needs the reply of {system!r}, and no row is that system's. Add them.")
        for reply in replies:
            signals[reply.name][examples[own], at] = reply_values(frame[own], reply, reply.column)
    return signals


def _wide_signals(sheet: Sheet, replies: Sequence[ReplyColumn], systems: Sequence[str | None]) -> dict[str, Floats]:
    """Every system that is read needs one of the signals, and every signal one of those systems."""
    frame = sheet.frame

    def column(reply: ReplyColumn, system: str | None) -> str | None:
        return next((name for name in spellings(reply.column, system) if name in frame), None) if system else None

    for reply, system in product(replies, given(*systems)):
        if not (any(column(each, system) for each in replies) and any(column(reply, each) for each in systems)):
            raise InputError(
                f"The cascade goes on by the {reply.column!r} of {system!r}, which {sheet.name} lacks. Add it as in "
                "the file that the plan was chosen on. To step through a cascade as the calls are made, use "
                "load_router in Python."
            )
    return {
        reply.name: np.column_stack([reply_values(frame, reply, column(reply, system)) for system in systems])
        for reply in replies
    }


def _with_examples(
    frame: pd.DataFrame, sheet: Sheet, layout: Layout, wanted: Sequence[str], notes: Notes
) -> pd.DataFrame:
    """Return the wanted columns, and any column of groups, from the examples' file where it has them."""
    joined = pd.DataFrame()
    if layout.examples is not None and (wanted or (layout.group and layout.id)):
        if layout.id is None:
            raise InputError("--examples is joined on the id, and this router was fitted without one. Use one file.")
        sheet.require(layout.id)
        examples = read(layout.examples, [layout.id], [*wanted, *given(layout.group)], encoding=layout.encoding)
        joined, _ = examples_rows(examples, frame[layout.id], notes)
    sheet.require(*(name for name in wanted if name not in joined))
    wanted = [*wanted, *(name for name in given(layout.group) if name in joined or name in frame)]
    source = joined if len(joined) else frame
    cells = {name: (joined if name in joined else frame)[name].array for name in wanted}
    return pd.DataFrame(cells, index=source.index, copy=False)
