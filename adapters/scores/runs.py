"""Finding each system's rows and columns: in a wide table, in a long one, or in a file each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Ints
from ...core.cautions import lookalike_labels
from ...core.cells import SYSTEM, matches, spellings, to_label
from ...core.errors import InputError, listing, unknown
from ...core.notes import Notes
from ...core.rewards import LEAST_ROWS, too_small
from ...core.values import to_names, try_numbers
from ..tables.files import Sheet, stack
from ..tables.table import EvalTool
from .layout import LOG_HINT, Layout, Needs, ReplyColumn, given

MOST_SYSTEMS = 50
#: The column that says how each call went.
STATUS = "status"
#: The name of a table's one system of known scores, where only its difference from the base is known.
COSTLY = "costly"
#: Where `Notes.counted` has the rows of systems that were not asked for.
OTHER_SYSTEMS = "other systems"


class ScoresNotNamed(Exception):
    """The options do not say which scores are whose. `layout` has what was given, or could be filled in."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout


@dataclass(frozen=True)
class CallColumns:
    """The names of the columns that describe one system's calls.

    `priced_by` is empty if no column prices them, and `replies` lacks any that the system has no column for.
    """

    score: str
    priced_by: tuple[str, ...] = ()
    replies: Mapping[ReplyColumn, str] = field(default_factory=dict)
    label: str | None = None

    @property
    def names(self) -> list[str]:
        return [self.score, *self.priced_by, *self.replies.values(), *given(self.label)]

    @property
    def confidence(self) -> str | None:
        return next((name for reply, name in self.replies.items() if reply.option == "confidence"), None)


@dataclass(frozen=True, eq=False)
class Run:
    """Rows with one example each, and the `columns` of each system that they hold. A wide table is one run.

    So is a log in long form, where `ran` (rows,) has the place of each row's system, or -1 if it is not wanted.
    """

    frame: pd.DataFrame
    columns: dict[str, CallColumns]
    sheets: Sequence[Sheet]
    ran: Ints | None = None

    @property
    def scores(self) -> list[str]:
        """The names of its columns of scores."""
        return list(dict.fromkeys(each.score for each in self.columns.values()))

    def take(self, rows: Ints | Bools) -> "Run":
        return replace(self, frame=self.frame.iloc[rows], ran=None if self.ran is None else self.ran[rows])


def find_runs(sheets: Sequence[Sheet], layout: Layout, needs: Needs, notes: Notes) -> list[Run]:
    """Return the runs in the order of their systems, or raise `ScoresNotNamed` if the options leave them open."""
    for sheet in sheets:
        sheet.require(*given(layout.id, layout.repeat, layout.propensity))
    if layout.score:
        runs = _long_runs(sheets, layout, needs, notes)
    elif layout.delta:
        for sheet in sheets:
            sheet.require(layout.delta, *layout.priced_by)
        runs = [Run(stack(sheets).frame, {COSTLY: CallColumns(layout.delta, tuple(layout.priced_by))}, sheets)]
    else:
        runs = _runs_by_column(sheets, layout, needs, notes)
    if not layout.id and (len(runs) > 1 or layout.repeat or layout.examples is not None):
        if not layout.named_systems and not layout.delta and len(sheets) == 1 and not layout.repeat:
            raise ScoresNotNamed(layout)
        raise InputError(
            "Name the column that says which rows are one example, with --id. It is one of "
            f"{listing(sheets[0].others)}." + (f" {LOG_HINT}" if layout.system and len(runs) > 1 else "")
        )
    return runs


def _check_count(systems: Sequence[str], needs: Needs) -> None:
    if needs.pair and len(systems) > 2:
        raise InputError(
            f"This compares two systems, and there are {listing(systems)}. Name two, with --base and --costly."
        )
    if len(systems) < 2 and not needs.some_systems:
        raise InputError(f"There is only one system, {listing(systems)}. Check --system, or name more with --systems.")
    if len(systems) > MOST_SYSTEMS:
        raise InputError(
            f"There are {len(systems):,} systems, such as {listing(systems, 3)}. Check --system, or name at most "
            f"{MOST_SYSTEMS} with --systems."
        )


def _runs_by_column(sheets: Sequence[Sheet], layout: Layout, needs: Needs, notes: Notes) -> list[Run]:
    """Return the one run of a wide table, or a run for each system if every file has the scores of just one."""
    systems = layout.named_systems
    present = [name for name in systems if any(name in sheet.frame for sheet in sheets)]
    names_runs = sheets[0].tool is not None or any(sheet.name in systems for sheet in sheets)
    if not systems or (not present and (names_runs or not needs.pair)):
        _check_enough_examples(stack(sheets), "id")
        raise ScoresNotNamed(layout)
    systems = present if needs.some_systems and present else systems
    _check_count(systems, needs)

    holding = {name: [sheet for sheet in sheets if name in sheet.frame] for name in systems}
    held = [sum(name in sheet.frame for name in systems) for sheet in sheets]
    # One system alone may stand in a wide table, whose other columns then have its name.
    parts = [*layout.priced_by, *given(layout.label)] if len(systems) == 1 else []
    is_wide = any(name in sheets[0].frame for part in parts for name in spellings(part, systems[0]))
    if all(holding.values()) and set(held) <= ({0, 1} if needs.some_systems else {1}) and not is_wide:
        notes.counted[OTHER_SYSTEMS] = sum(len(sheet.frame) for sheet, own in zip(sheets, held, strict=True) if not own)
        note_other_systems(notes)
        _require_replies(sheets, layout, needs)
        frames = {name: stack(own).frame for name, own in holding.items()}
        return [
            Run(frame, {name: _own_columns(name, frame, holding[name], layout, needs, at)}, holding[name])
            for at, (name, frame) in enumerate(frames.items())
        ]
    for sheet in sheets:
        sheet.require(*systems)
    frame = stack(sheets).frame
    return [Run(frame, _wide_columns(frame, systems, layout, needs), sheets)]


def _wide_columns(frame: pd.DataFrame, systems: Sequence[str], layout: Layout, needs: Needs) -> dict[str, CallColumns]:
    def own(part: str | None, system: str) -> str | None:
        return next((name for name in spellings(part, system) if name in frame), None) if part else None

    def required(part: str, system: str) -> str:
        if name := own(part, system):
            return name
        if part == layout.tokens_in and part in frame:  # every system reads the same prompt
            return part
        raise InputError(
            f"There is no column of {part!r} for {system!r}. A wide table needs one for each system, with a name such "
            f"as {spellings(part, system)[0]!r}. For other names, give a pattern such as 'usd_{SYSTEM}'."
        )

    def priced_by(system: str) -> tuple[str, ...]:
        if layout.logged and all(part in frame for part in layout.priced_by):  # a row has only one call
            return tuple(layout.priced_by)
        has_base = needs.pair or layout.base is not None
        if has_base and layout.cost_col in frame and not own(layout.cost_col, systems[-1]):
            return () if system == systems[0] else (str(layout.cost_col),)  # it is what the costly call adds
        return tuple(required(part, system) for part in layout.priced_by)

    replies: dict[str, dict[ReplyColumn, str]] = {system: {} for system in systems}
    for reply in needs.replies(layout):
        found = {system: name for system in systems if (name := own(reply.column, system))}
        if not found and reply.column in frame and (needs.pair or reply.option == "signal_cost"):
            found = dict.fromkeys(systems[:1] if needs.pair else systems, reply.column)
        if reply.option == "also" or not found:
            found = {system: required(reply.column, system) for system in systems}
        for system, name in found.items():
            replies[system][reply] = name
    return {
        system: CallColumns(system, priced_by(system), replies[system], layout.label and required(layout.label, system))
        for system in systems
    }


def _require_replies(sheets: Sequence[Sheet], layout: Layout, needs: Needs) -> None:
    """Refuse a reply's column that no sheet has. One system may lack it, as a cascade's last step needs no signal."""
    for reply in needs.replies(layout):
        if not any(reply.column in sheet.frame for sheet in sheets):
            sheets[0].require(reply.column)


def _own_columns(
    score: str, frame: pd.DataFrame, sheets: Sequence[Sheet], layout: Layout, needs: Needs, place: int
) -> CallColumns:
    """Return the columns of the system at this `place`, which has rows of its own. A base with no cost is free."""
    priced_by = tuple(layout.priced_by)
    is_free = needs.pair and place == 0 and STATUS not in frame  # in a log of calls, an empty cost is an unknown one
    if is_free and layout.cost_col and (layout.cost_col not in frame or _is_blank(frame[layout.cost_col])):
        priced_by = ()
    for sheet in sheets:
        sheet.require(score, *priced_by, *given(layout.label), *(layout.also or ()))
    replies = {reply: reply.column for reply in needs.replies(layout) if reply.column in frame}
    return CallColumns(score, priced_by, replies, layout.label)


def _is_blank(column: "pd.Series[str]") -> bool:
    values, is_text = try_numbers(column)
    return bool(np.isnan(values).all() and not is_text.any())


def _long_runs(sheets: Sequence[Sheet], layout: Layout, needs: Needs, notes: Notes) -> list[Run]:
    score = str(layout.score)
    for sheet in sheets:
        sheet.require(score, *given(layout.system))
    _require_replies(sheets, layout, needs)
    whole = stack(sheets)
    rows_of = _rows_by_system(sheets, whole, layout, needs, notes)
    _check_count(list(rows_of), needs)
    times_chosen = np.sum(list(rows_of.values()), axis=0)
    if times_chosen.max() > 1:
        raise InputError(f"{listing(rows_of)} name the same rows. Name each system once.")

    runs = []
    for at, (system, rows) in enumerate(rows_of.items()):
        own = _sheets_with(sheets, rows)
        frame = stack(own).frame
        runs.append(Run(frame, {system: _own_columns(score, frame, own, layout, needs, at)}, own))
    if layout.logged:  # requests that went to other systems stay, since they are part of the traffic
        ran = np.where(times_chosen > 0, np.argmax(list(rows_of.values()), axis=0), -1)
        frame = pd.concat([sheet.frame for sheet in sheets])
        return [Run(frame, {name: own for run in runs for name, own in run.columns.items()}, sheets, ran)]
    notes.counted[OTHER_SYSTEMS] = int(np.sum(times_chosen == 0))
    note_other_systems(notes)
    return runs


def note_other_systems(notes: Notes) -> None:
    """Remark on the rows of systems that were not asked for, once those of the whole input are counted."""
    if notes.counted[OTHER_SYSTEMS] and not notes.of_part:
        notes.remark(f"{notes.counted[OTHER_SYSTEMS]:,} rows are of other systems, and take no part.")


def _rows_by_system(
    sheets: Sequence[Sheet], whole: Sheet, layout: Layout, needs: Needs, notes: Notes
) -> dict[str, Bools]:
    """Return which of the stacked rows (n,) are each wanted system's."""
    if not layout.system:
        raise ScoresNotNamed(layout)
    # A log's systems come in the order of chance, unless it is an audit's two files.
    by_name = layout.logged and not (needs.pair and len(sheets) > 1)
    codes, known = pd.factorize(to_names(whole.frame[layout.system]), sort=by_name)
    labels = list(known)
    misspelt = lookalike_labels(layout.system, labels[: MOST_SYSTEMS + 1])
    if misspelt and layout.logged:  # no join would show that a system has lost rows
        raise InputError(misspelt[0].message)
    notes.add(misspelt)
    files = np.array([str(Path(sheet.name)) for sheet in sheets], dtype=object)
    file_of_row = np.arange(len(sheets)).repeat([len(sheet.frame) for sheet in sheets])

    if not layout.named_systems:
        if needs.systems and {*needs.systems} <= {*labels}:
            labels = list(needs.systems)
        elif needs.pair:
            labels = _base_first(labels, codes, file_of_row, whole, layout, notes)
        _check_count(labels, needs)
        return {label: codes == list(known).index(label) for label in labels}

    rows_of = {}
    for name in layout.named_systems:
        spelt, meant = _labels_called(name, labels, whole.tool)
        if str(Path(name)) in files:
            rows_of[name] = files[file_of_row] == str(Path(name))
        elif meant:
            rows_of[spelt if spelt not in rows_of else name] = np.isin(codes, meant)
        elif not needs.some_systems:
            raise unknown("system", name, labels)
    if not rows_of:
        raise InputError(
            f"The new rows have the systems {listing(labels)}, and need {listing(layout.named_systems)}. "
            "Spell their names as the plan does, or check --system."
        )
    return rows_of


def _labels_called(name: str, labels: list[str], tool: EvalTool | None) -> tuple[str, list[int]]:
    """Return a system's name as the table spells it, and the places of the `labels` that mean it."""
    if found := matches(labels, to_label(name)):
        return (labels[found[0]] if len(found) == 1 else name), found
    return name, [] if tool is None else [labels.index(each) for each in tool.runs_called(labels, name)]


def _base_first(
    labels: list[str], codes: Ints, file_of_row: Ints, whole: Sheet, layout: Layout, notes: Notes
) -> list[str]:
    """Return the base system and the costly one, where the order of two files or a table of our own shows them."""
    frame = whole.frame
    if len(labels) == 2 and np.array_equal(codes, file_of_row):
        notes.remark(f"The first file ({labels[0]}) is taken as the base, and the second ({labels[1]}) as costly.")
        return labels
    if len(labels) == 2 and layout.system == "system" and STATUS in frame and not layout.logged:
        notes.remark(f"The first system ({labels[0]}) is taken as the base, and {labels[1]} as costly.")
        return labels
    if len(labels) == 2 and layout.system == "system" and "cost" in frame:
        costs = pd.Series(try_numbers(frame["cost"])[0]).groupby(codes).mean()
        if costs.notna().all() and costs[0] != costs[1]:
            base, costly = labels if costs[0] < costs[1] else labels[::-1]
            notes.remark(f"The cheaper system ({base}) is taken as the base, and {costly} as costly.")
            return [base, costly]
    _check_enough_examples(whole, str(layout.id))
    raise ScoresNotNamed(layout)


def _check_enough_examples(whole: Sheet, id_column: str) -> None:
    """Refuse an evaluation tool's trial run as too small, before the user is asked to name its columns."""
    if whole.tool is not None and (examples := int(whole.frame[id_column].nunique())) < LEAST_ROWS:
        raise too_small(examples)


def _sheets_with(sheets: Sequence[Sheet], chosen: Bools) -> list[Sheet]:
    """Return each sheet that has any of the `chosen` rows (n,) of the stacked sheets, with only those rows."""
    starts = np.cumsum([len(sheet.frame) for sheet in sheets])[:-1]
    by_sheet = zip(sheets, np.split(chosen, starts), strict=True)
    return [replace(sheet, frame=sheet.frame.take(np.flatnonzero(own))) for sheet, own in by_sheet if own.any()]
