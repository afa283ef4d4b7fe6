"""Working out where each system's scores are: in a wide table, in a long one, or in a file each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...core.cautions import lookalike_labels
from ...core.cells import matches
from ...core.errors import InputError, listing, unknown
from ...core.values import to_names
from ..designs import LOG_HINT
from ..rewards.columns import given
from ..rewards.log import ReadingLog
from ..tables.files import FILE_COLUMN, Sheet, stack
from ..tables.hints import hinted
from .columns import SYSTEM, SystemColumns

MOST_SYSTEMS = 50
#: Columns that play the part they are called for, without being named.
_SELF_NAMING = ("id", "system", "score", "cost")
_SEPARATORS = "_|.: -"


@dataclass(frozen=True)
class Calls:
    """The names of the columns that describe one system's calls."""

    score: str
    priced_by: tuple[str, ...]
    confidence: str | None

    @property
    def measures(self) -> list[str]:
        """The columns in which every example needs a number."""
        return [self.score, *self.priced_by]

    @property
    def names(self) -> list[str]:
        return [*self.measures, *given(self.confidence)]


@dataclass(frozen=True, eq=False)
class Run:
    """Rows with one example each, and the columns of each system that they hold. A wide table is one run."""

    frame: pd.DataFrame
    calls: dict[str, Calls]


@dataclass(frozen=True, eq=False)
class Layout:
    """The `runs`, the user's `columns` with all that could be filled in, and the `whole` input, stacked."""

    runs: list[Run]
    columns: SystemColumns
    whole: Sheet


def columns_to_read(columns: SystemColumns) -> list[str]:
    """Return the names of the columns that any layout could use."""
    per_call = [*(columns.priced_by or ["cost"]), *given(columns.confidence)]
    wide = [name for system in columns.systems for part in per_call for name in spellings(part, system)]
    named = given(columns.id, columns.system, columns.score, columns.repeat)
    return list(dict.fromkeys([*named, *columns.systems, *columns.about, *per_call, *wide, *_SELF_NAMING, FILE_COLUMN]))


def find_layout(sheets: Sequence[Sheet], columns: SystemColumns, log: ReadingLog) -> Layout:
    """Return the layout of the sheets, or refuse options that leave it open."""
    whole = stack(sheets)
    is_wide = not (columns.system or columns.score) and any(name in whole.frame for name in columns.systems)
    if columns.id is None and "id" in whole.frame and not (is_wide and "id" in columns.about):
        columns = replace(columns, id="id")
    for sheet in sheets:
        sheet.require(*given(columns.id, columns.repeat))
    layout = _wide(sheets, whole, columns) if is_wide else _long(sheets, whole, columns, log)
    _check_count(layout.columns.systems)
    return layout


def _check_count(systems: Sequence[str]) -> None:
    if len(systems) < 2:
        raise InputError(f"There is only one system, {listing(systems)}. Check --system, or name more with --systems.")
    if len(systems) > MOST_SYSTEMS:
        raise InputError(
            f"There are {len(systems):,} systems, such as {listing(systems, 3)}. Check --system, or name at most "
            f"{MOST_SYSTEMS} with --systems."
        )


def _with_cost(columns: SystemColumns, *, has_cost_column: bool) -> SystemColumns:
    if columns.priced_by or columns.price is not None:
        return columns
    if has_cost_column:
        return replace(columns, cost_col="cost")
    raise InputError(
        "No cost is given. Pass a column of dollars as --cost-col, each system's price a call as --price NAME=USD, or "
        "a price list as --prices with --tokens-in and --tokens-out."
    )


def spellings(part: str, system: str) -> list[str]:
    """Return the names that a wide table could give to a system's column for `part`, such as its cost."""
    if SYSTEM in part:
        return [part.replace(SYSTEM, system)]
    return [separator.join(pair) for pair in ((system, part), (part, system)) for separator in _SEPARATORS]


def _wide(sheets: Sequence[Sheet], whole: Sheet, columns: SystemColumns) -> Layout:
    def own_column(part: str, system: str) -> str | None:
        return next((name for name in spellings(part, system) if name in whole.frame), None)

    def required(part: str, system: str) -> str:
        if name := own_column(part, system):
            return name
        if part == columns.tokens_in and part in whole.frame:  # every system reads the same prompt
            return part
        raise InputError(
            f"There is no column of {part!r} for {system!r}. A wide table needs one for each system, with a name such "
            f"as {spellings(part, system)[0]!r}. For other names, give a pattern such as 'usd_{SYSTEM}'."
        )

    for sheet in sheets:
        sheet.require(*columns.systems)
    columns = _with_cost(columns, has_cost_column=any(own_column("cost", system) for system in columns.systems))
    confidences = {}
    if columns.confidence is not None:  # a system that reports none can still be a cascade's last step
        confidences = {system: own_column(columns.confidence, system) for system in columns.systems}
        if not any(confidences.values()):
            required(columns.confidence, columns.systems[0])
    calls = {
        system: Calls(system, tuple(required(part, system) for part in columns.priced_by), confidences.get(system))
        for system in columns.systems
    }
    columns.check_known_before([name for own in calls.values() for name in own.names if name != columns.tokens_in])
    return Layout([Run(whole.frame, calls)], columns, whole)


def _long(sheets: Sequence[Sheet], whole: Sheet, columns: SystemColumns, log: ReadingLog) -> Layout:
    frame = whole.frame
    score = columns.score or ("score" if "score" in frame else None)
    system = columns.system or _default_system_column(sheets, frame)
    if score is None or system is None or columns.id is None:
        raise _layout_advice(sheets[0], columns)
    columns = _with_cost(replace(columns, score=score, system=system), has_cost_column="cost" in frame)
    calls = Calls(score, tuple(columns.priced_by), columns.confidence)
    for sheet in sheets:
        sheet.require(system, *calls.names)

    codes, labels = pd.factorize(to_names(frame[system]))
    known = list(labels)
    log.caution(*lookalike_labels(system, known[: MOST_SYSTEMS + 1]))
    kept = [_code_of(name, known) for name in columns.systems] or list(range(len(known)))
    _check_count([known[code] for code in kept])
    log.count_other_systems(int(np.sum(~np.isin(codes, kept))))
    runs = [Run(frame[codes == code], {known[code]: calls}) for code in dict.fromkeys(kept)]
    return Layout(runs, replace(columns, systems=[known[code] for code in kept]), whole)


def _default_system_column(sheets: Sequence[Sheet], frame: pd.DataFrame) -> str | None:
    if "system" in frame and (len(sheets) == 1 or frame["system"].nunique() > 1):
        return "system"
    return FILE_COLUMN if len(sheets) > 1 else None


def _code_of(name: str, known: list[str]) -> int:
    found = matches(known, name)
    if len(found) != 1:
        raise unknown("system", name, known)
    return found[0]


def _layout_advice(sheet: Sheet, columns: SystemColumns) -> InputError:
    """Return the error for options that name neither layout, with the likeliest columns."""
    header = list(dict.fromkeys([*map(str, sheet.frame.columns), *sheet.others]))
    header = [name for name in header if name != FILE_COLUMN]
    options = []
    for part, named in {"id": columns.id, "system": columns.system, "score": columns.score}.items():
        likeliest = [*given(named), *hinted(part, header), "COL"]
        options.append(f"--{part} {likeliest[0]}")
    return InputError(
        f"The systems' scores are not named. With a row for each example and system, pass {' '.join(options)}. With a "
        f"column of scores for each system, pass --systems A,B,C. {LOG_HINT} "
        f"The columns are {listing(header, 30)}."
    )
