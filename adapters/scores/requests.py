"""Reading new requests in the layout that a router was fitted on. They need no score and no cost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints, Labels
from ...core.cells import matches
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.values import refuse, to_labels, to_names
from ..tables.files import Part, Sheet, Tabular, read
from ..tables.table import Column
from .calls import confidences_in
from .join import examples_rows
from .layout import Layout, given
from .runs import spellings


@dataclass(frozen=True, eq=False)
class Requests:
    """New examples: any `ids` (n,), the wanted columns, and each system's confidence (n,) with NaN for none.

    `rows` (n,) has each one's first row in the input, from 0. Ids that are whole numbers may be left as numbers.
    """

    ids: Labels | Ints | None
    rows: Ints
    frame: pd.DataFrame
    confidences: Mapping[str, Floats]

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
    confident: Sequence[str],
    notes: Notes,
    *,
    rows_of: str | None = None,
) -> Requests:
    """Read each example once, with its `wanted` columns and the confidence of the `confident` systems.

    In a long table, an example's columns are those of its first row, or of its row for the system `rows_of`.
    """
    confidence = str(layout.confidence)
    names = [*given(layout.id, layout.system), *wanted]
    if confident:
        names += [confidence, *(name for system in confident for name in spellings(confidence, system))]
    sheet = read(data, [], list(dict.fromkeys(names)), encoding=layout.encoding)
    notes.extend(sheet.notes)

    frame = sheet.frame
    is_long = layout.system is not None and layout.system in frame and layout.id in frame
    rows = data.rows_of(frame.index) if isinstance(data, Part) else np.arange(len(frame))
    ids = names_in(frame[layout.id], to_names if is_long else to_labels) if layout.id in frame else None
    if is_long and ids is not None:
        is_first = ~pd.Index(ids).duplicated() if rows_of is None else _rows_of(frame, layout, ids, rows_of)
        frame = frame[is_first]
        confidences = _long_confidences(sheet, layout, confident, ids)
        ids = ids[is_first]
        rows = rows[is_first]
    else:
        confidences = {system: _wide_confidence(sheet, confidence, system) for system in confident}
    return Requests(ids, rows, _with_examples(frame, sheet, layout, wanted, notes), confidences)


def _rows_of(frame: pd.DataFrame, layout: Layout, ids: Labels | Ints, system: str) -> Bools:
    """Return which rows (n,) are this system's. Every example needs one, unless all rows are of one system."""
    systems = to_names(frame[layout.system])
    labels = list(set(systems))
    own = np.isin(systems, [labels[at] for at in matches(labels, system)] or (labels if len(labels) == 1 else []))
    remedy = f"The router reads the confidence of {system!r}. Add its row."
    refuse(frame[layout.id], ~pd.Index(ids).isin(ids[own]), f"has no row for {system!r}", remedy)
    return own


def _long_confidences(sheet: Sheet, layout: Layout, confident: Sequence[str], ids: Labels | Ints) -> dict[str, Floats]:
    if not confident:
        return {}
    frame = sheet.frame
    sheet.require(str(layout.confidence))
    systems = to_names(frame[layout.system])
    values = confidences_in(frame, layout.confidence)
    repeated = pd.MultiIndex.from_arrays([ids, systems]).duplicated()
    refuse(frame[layout.id], repeated, "repeats an earlier id of the same system", "Keep one row for each.")
    labels = list(set(systems))
    confidences: dict[str, Floats] = {}
    for system in confident:
        own = np.isin(systems, [labels[at] for at in matches(labels, system)])
        if not own.any():
            raise InputError(f"The cascade needs the confidence of {system!r}, and no row is that system's. Add them.")
        by_id = pd.Series(values[own], index=ids[own])
        confidences[system] = np.asarray(by_id.reindex(pd.unique(ids)), dtype=np.float64)
    return confidences


def _wide_confidence(sheet: Sheet, confidence: str, system: str) -> Floats:
    for name in spellings(confidence, system):
        if name in sheet.frame:
            return confidences_in(sheet.frame, name)
    raise InputError(
        f"The cascade goes on by the {confidence!r} of {system!r}, which {sheet.name} lacks. Add it as in the file "
        "that the plan was chosen on. To step through a cascade as the calls are made, use load_router in Python."
    )


def _with_examples(
    frame: pd.DataFrame, sheet: Sheet, layout: Layout, wanted: Sequence[str], notes: Notes
) -> pd.DataFrame:
    """Return the wanted columns, from the examples' file where it has them."""
    joined = pd.DataFrame()
    if layout.examples is not None and wanted:
        if layout.id is None:
            raise InputError("--examples is joined on the id, and this router was fitted without one. Use one file.")
        sheet.require(layout.id)
        examples = read(layout.examples, [layout.id], wanted, encoding=layout.encoding)
        joined, _ = examples_rows(examples, frame[layout.id], notes)
    sheet.require(*(name for name in wanted if name not in joined))
    source = joined if len(joined) else frame
    cells = {name: (joined if name in joined else frame)[name].array for name in wanted}
    return pd.DataFrame(cells, index=source.index, copy=False)
