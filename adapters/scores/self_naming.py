"""Columns that play the part they are called for, without being named. They are the ones that snrfloor writes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.answers import SHORT_ANSWERS
from ...core.arrays import Floats
from ...core.cells import matches, spellings
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.rewards import LEAST_ROWS
from ...core.values import to_labels, try_numbers
from ..costs.amounts import try_amounts
from ..tables.files import FILE_COLUMN, Sheet
from ..tables.table import Column
from .layout import Layout, Needs, given
from .runs import STATUS

_PROPENSITIES = ("propensity", "propensity_score")
SELF_NAMING = (
    "id",
    "system",
    "score",
    "base",
    "costly",
    "delta",
    "group",
    "cost",
    "confidence",
    "label",
    *_PROPENSITIES,
    *SHORT_ANSWERS,
)
#: By option, the names under which a reply's column is read unasked. The first that a table has is taken.
_USUAL = {
    "tokens_out": ("tokens_out", "output_tokens", "completion_tokens"),
    "latency": ("latency", "latency_ms", "latency_s", "latency_seconds", "duration_ms", "seconds"),
}
#: A column called label holds trusted scores only if it is this empty. A full one may be a right answer or a class.
_LEAST_UNLABELLED = 0.5


def with_self_named(layout: Layout, sheets: Sequence[Sheet], needs: Needs, notes: Notes) -> Layout:
    """Return the options, with those that were left out filled in from the names of the sheets' columns."""
    about = [name for name in needs.about(layout) if not (layout.logged and name in _PROPENSITIES)]
    free = {name for name in SELF_NAMING if name not in about and all(name in sheet.frame for sheet in sheets)}
    free -= set(layout.named_systems) - {"base", "costly"}

    def cells(name: str) -> Column:
        stacked: Column = pd.concat([sheet.frame[name] for sheet in sheets])
        return stacked

    layout = _with_scores(layout, sheets, free)
    is_ours = layout.score == "score" or layout.named_systems == ["base", "costly"] or layout.delta == "delta"
    if layout.group is None and "group" in free and is_ours:
        labels = set(to_labels(cells("group")))
        if len(labels) >= LEAST_ROWS and "" not in labels:
            layout = _taking(layout, "group", "Examples that share it are not taken as independent.", notes)

    joins_rows = layout.score or layout.repeat or layout.examples is not None
    joins_rows = joins_rows or not all(name in sheet.frame for name in layout.named_systems for sheet in sheets)
    has_id = all("id" in sheet.frame for sheet in sheets)
    if (
        layout.id is None
        and has_id
        and (joins_rows or ("id" in free and not _may_repeat(layout, cells("id"), len(sheets))))
    ):
        layout = replace(layout, id="id")

    if layout.propensity is None and layout.logged:
        layout = _with_propensity(layout, sheets, notes)
    elif (
        layout.propensity is None and "propensity" in free and not (layout.label or layout.repeat or layout.confidence)
    ):
        has_one_row_each = layout.score and not (
            layout.id and layout.id in free and cells(layout.id).duplicated().any()
        )
        if has_one_row_each and layout.id in (None, "id"):
            layout = _taking(replace(layout, logged=True), "propensity", "The table is read as a log.", notes)
    if layout.label is None and "label" in free and layout.score == "score" and not layout.logged:
        labels_seen = _plain_numbers(cells("label"))
        if labels_seen is not None and np.isnan(labels_seen).mean() >= _LEAST_UNLABELLED:
            layout = _taking(layout, "label", "The score is read as a judge's, and corrected by it.", notes)

    def per_call(part: str) -> list[Column]:
        in_every_sheet = all(part in sheet.frame for sheet in sheets)
        if layout.score or (layout.logged and in_every_sheet):  # a row has only one call
            return [cells(part)] if in_every_sheet else []
        names = [name for system in layout.named_systems for name in spellings(part, system)]
        return [sheet.frame[name] for name in names for sheet in sheets if name in sheet.frame]

    may_cascade = not (needs.pair or layout.logged or layout.repeat)
    if layout.confidence is None and may_cascade and "confidence" not in about:
        confidences = list(map(_plain_numbers, per_call("confidence")))
        if confidences and all(each is not None for each in confidences):
            # A cascade has to be served step by step, so only `collect`, which tries them itself, gets one unasked.
            if all(STATUS in sheet.frame for sheet in sheets):
                layout = _taking(layout, "confidence", "Cascades are tried.", notes)
            else:
                notes.remark("The table has each answer's confidence. To try cascades, pass --confidence confidence.")
    short_answers = [name for name in SHORT_ANSWERS if all(name in sheet.frame for sheet in sheets)]
    if layout.answer is None and may_cascade and short_answers and all(STATUS in sheet.frame for sheet in sheets):
        layout = replace(layout, answer=short_answers[0])
        notes.remark(f"The column {layout.answer!r} is taken as --answer. To pass over it, give --answer ''.")
    if needs.old_prices and layout.cost_col is None and any(map(_are_amounts, per_call("cost"))):
        layout = replace(layout, price=None, prices=None, tokens_in=None)
    if layout.cost_col is None and not layout.has_costs and needs.costs != "if named":
        costs = per_call("cost")
        if costs and (needs.costs == "required" or all(map(_are_amounts, costs))):
            layout = replace(layout, cost_col="cost")

    def of_some_system(part: str) -> list[Column]:
        names = [part, *(name for system in layout.named_systems for name in spellings(part, system))]
        is_wide = not layout.score and any(
            sum(name in each.frame for name in layout.named_systems) > 1 for each in sheets
        )
        return [sheet.frame[name] for name in names[is_wide:] for sheet in sheets if name in sheet.frame]

    return _with_replies(layout, of_some_system, needs, notes)


def usual_reply_columns(layout: Layout, needs: Needs) -> dict[str, str]:
    """Return the names under which a reply's columns may yet be read unasked, each with its option."""
    if needs.pair or layout.logged or layout.repeat:
        return {}
    unset = [option for option in _USUAL if getattr(layout, option) is None]
    names = {name.replace("_", space): option for option in unset for name in _USUAL[option] for space in "_ "}
    taken = [*needs.about(layout), *layout.named_systems, *(layout.also or ())]
    taken += given(layout.score, layout.label, layout.reference)
    return {name: option for name, option in names.items() if not matches(taken, name)}


def _with_replies(layout: Layout, cells: Callable[[str], list[Column]], needs: Needs, notes: Notes) -> Layout:
    """Return the options without a saved router's columns that the table lacks, and with the usual ones that it has."""
    saved = [reply for reply in needs.replies(layout) if reply.option in needs.may_lack]
    lacking = [reply for reply in saved if not cells(reply.column) and reply.column not in layout.priced_by]
    for reply in lacking:
        if reply.option in ("latency", "also"):
            notes.remark(f"These rows have no {reply.column!r}, so the plan is not judged on it.")
    layout = layout.without([reply for reply in lacking if reply.option != "signal_cost"])

    for name, option in usual_reply_columns(layout, needs).items():
        if getattr(layout, option) is None and _are_measures(cells(name)):
            layout = replace(layout, **{option: name})  # type: ignore[arg-type]
    return layout


def _are_measures(columns: Sequence[Column]) -> bool:
    """Return whether the columns hold nothing but gaps and finite numbers from zero up, of which some are above it."""
    read = [try_amounts(column, whole=False) for column in columns]
    is_faulty = any((is_text | (values < 0) | np.isinf(values)).any() for values, is_text in read)
    return not is_faulty and any((values > 0).any() for values, _ in read)


def _with_scores(layout: Layout, sheets: Sequence[Sheet], free: set[str]) -> Layout:
    """Fill in the options that find the scores, and for a long table, each row's system."""
    if layout.base is not None and layout.base == layout.costly:
        if len(sheets) != 2:
            raise InputError(f"--base and --costly both name {layout.base!r}. Name one column for each.")
        layout = replace(layout, base=None, costly=None, score=layout.base)
    is_wide = layout.delta or any(name in sheet.frame for sheet in sheets for name in layout.named_systems)
    has_answers = layout.answer or "score" not in free or all("answer" in sheet.frame for sheet in sheets)
    if layout.agree_with and layout.compares_answers and has_answers and not (layout.score or is_wide):
        layout = replace(layout, score=layout.answer or "answer", answer=layout.answer or "answer")
    if not layout.score and (layout.system or (not is_wide and "score" in free)):
        layout = replace(layout, score="score")
    if not (layout.score or layout.delta or layout.named_systems):
        if {"base", "costly"} <= free:
            return replace(layout, base="base", costly="costly")
        return replace(layout, delta="delta") if "delta" in free and not layout.is_partial else layout
    if not layout.score or layout.system:
        return layout
    if all("system" in sheet.frame for sheet in sheets):
        is_constant = len({label for sheet in sheets for label in sheet.frame["system"].unique()}) == 1
        if len(sheets) == 1 or not is_constant:
            return replace(layout, system="system")
    return replace(layout, system=FILE_COLUMN) if len(sheets) > 1 else layout


def _with_propensity(layout: Layout, sheets: Sequence[Sheet], notes: Notes) -> Layout:
    """Fill in a log's column of propensities. If only some files have it, the others are refused for lacking it."""
    name = next((name for name in _PROPENSITIES if any(name in sheet.frame for sheet in sheets)), None)
    if name is None:
        return layout
    for sheet in sheets:
        sheet.require(name)
    notes.remark(f"The column {name!r} is taken as --propensity. To pass over it, give --propensity ''.")
    return replace(layout, propensity=name)


def _may_repeat(layout: Layout, ids: Column, files: int) -> bool:
    """Return whether a wide table's column called id repeats as it may: under --group, or restarting in each file."""
    return bool((layout.group or (files > 1 and not layout.drop)) and ids.duplicated().any())


def _taking(layout: Layout, part: str, consequence: str, notes: Notes) -> Layout:
    notes.remark(f"The column {part!r} is taken as --{part}. {consequence} To pass over it, give --{part} ''.")
    return replace(layout, **{part: part})  # type: ignore[arg-type]


def _plain_numbers(column: Column) -> Floats | None:
    """Return a column's numbers (n,), or None if it holds any text or nothing at all."""
    values, is_text = try_numbers(column)
    return None if is_text.any() or np.isnan(values).all() else values


def _are_amounts(column: Column) -> bool:
    values, is_text = try_amounts(column, whole=False)
    return not (is_text.any() or np.isnan(values).all())
