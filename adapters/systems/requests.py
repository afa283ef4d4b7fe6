"""Reading files in the layout that a plan was chosen on, though some systems or scores may be absent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Ints, Labels
from ...core.cells import matches
from ...core.errors import InputError
from ...core.settings import Names, Option
from ...core.values import refuse, to_names, to_numbers
from ..rewards.columns import given
from ..rewards.log import ReadingLog
from ..tables.files import Part, Sheet, Tabular, read, row_numbers
from .columns import SystemColumns
from .join import examples_rows
from .layout import spellings


@dataclass(frozen=True, kw_only=True)
class SavedColumns(SystemColumns):
    """A saved layout. Its `wanted` columns are read as they are, for a router's own encoders."""

    wanted: Annotated[Names, Option("Further columns, with one value for each example.")] = ()

    @property
    def extra(self) -> Sequence[str]:
        return self.wanted

    @staticmethod
    def of(layout: Mapping[str, Any], name: object, **changes: Any) -> "SavedColumns":
        """Return the layout of the router file `name`, without its features, and with these changes."""
        try:
            saved = SavedColumns(**{**layout, "features": (), "categorical": (), "text": ()})
        except (TypeError, InputError) as error:
            raise InputError(f"{name} is damaged (its 'layout': {error}). Run choose again.") from error
        return saved.part(SavedColumns, **changes)


@dataclass(frozen=True, eq=False)
class Requests:
    """New examples: their `ids` (n,), the wanted columns, and each system's confidence (n,) with NaN for none.

    `rows` (n,) has each one's first row in the input, from 0.
    """

    ids: Labels
    rows: Ints
    frame: pd.DataFrame
    confidences: Mapping[str, Floats]


def present_systems(data: Tabular | Part, columns: SystemColumns) -> list[str]:
    """Return those of the layout's systems that the data have scores for."""
    if columns.system is None:
        found = list(read(data, [], columns.systems, encoding=columns.encoding).frame.columns)
    else:
        found = list(set(to_names(read(data, [columns.system], encoding=columns.encoding).frame[columns.system])))
    return [system for system in columns.systems if matches(found, system)]


def load_requests(data: Tabular | Part, columns: SavedColumns, confident: Sequence[str], log: ReadingLog) -> Requests:
    """Read each example once, with the confidence of the `confident` systems. No score or cost is needed."""
    confidence = str(columns.confidence)
    names = [*given(columns.id, columns.system), *columns.wanted]
    if confident:
        names += [confidence, *(name for system in confident for name in spellings(confidence, system))]
    sheet = read(data, [], list(dict.fromkeys(names)), encoding=columns.encoding)
    log.note(*sheet.notes.warnings)
    log.caution(*sheet.notes.cautions)

    frame = sheet.frame
    is_long = columns.system is not None and columns.system in frame and columns.id in frame
    rows = row_numbers(data, frame.index)
    ids = to_names(frame[columns.id] if columns.id in frame else pd.Series(rows + 1))
    if is_long:
        is_first = ~pd.Index(ids).duplicated()
        frame = frame[is_first]
        confidences = _long_confidences(sheet, columns, confident, ids, log)
        ids = ids[is_first]
        rows = rows[is_first]
    else:
        confidences = {system: _wide_confidence(sheet, confidence, system) for system in confident}
    return Requests(ids, rows, _with_examples(frame, sheet, columns, log), confidences)


def _long_confidences(
    sheet: Sheet, columns: SavedColumns, confident: Sequence[str], ids: Labels, log: ReadingLog
) -> dict[str, Floats]:
    if not confident:
        return {}
    frame = sheet.frame
    sheet.require(str(columns.confidence))
    systems = to_names(frame[columns.system])
    values = to_numbers(frame[columns.confidence])
    repeated = pd.MultiIndex.from_arrays([ids, systems]).duplicated()
    refuse(frame[columns.id], repeated, "repeats an earlier id of the same system", "Keep one row for each.")
    labels = list(set(systems))
    confidences: dict[str, Floats] = {}
    for system in confident:
        own = np.isin(systems, [labels[at] for at in matches(labels, system)])
        log.tally(f"rows of {system}", partial(_require_rows, system), int(own.sum()))
        by_id = pd.Series(values[own], index=ids[own])
        confidences[system] = np.asarray(by_id.reindex(pd.unique(ids)), dtype=np.float64)
    return confidences


def _require_rows(system: str, log: ReadingLog, rows: int) -> None:
    if rows == 0:
        raise InputError(f"The cascade needs the confidence of {system!r}, and no row is that system's. Add them.")


def _wide_confidence(sheet: Sheet, confidence: str, system: str) -> Floats:
    for name in spellings(confidence, system):
        if name in sheet.frame:
            return to_numbers(sheet.frame[name])
    raise InputError(
        f"The cascade goes on by the {confidence!r} of {system!r}, which {sheet.name} lacks. Add it as in the file "
        "that the plan was chosen on. To step through a cascade as the calls are made, use load_router in Python."
    )


def _with_examples(frame: pd.DataFrame, sheet: Sheet, columns: SavedColumns, log: ReadingLog) -> pd.DataFrame:
    """Return the wanted columns, from the examples' file where it has them."""
    joined = pd.DataFrame()
    if columns.examples is not None and columns.wanted:
        if columns.id is None:
            raise InputError("--examples is joined on the id, and this plan was chosen without one. Use one file.")
        sheet.require(columns.id)
        examples = read(columns.examples, [columns.id], columns.wanted, encoding=columns.encoding)
        joined, _ = examples_rows(examples, frame[columns.id], log)
    sheet.require(*(name for name in columns.wanted if name not in joined))
    source = joined if len(joined) else frame
    wanted = {name: (joined if name in joined else frame)[name].array for name in columns.wanted}
    return pd.DataFrame(wanted, index=source.index)
