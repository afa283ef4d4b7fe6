"""The one join: from each run's calls to examples that every system has, with what is known about each."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Ints
from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.values import refuse, to_labels, to_names
from ..answers.grading import right_answers
from ..tables.files import FILE_COLUMN, Sheet
from ..tables.hints import hinted
from ..tables.table import Column
from .calls import Calls
from .gaps import partial_hint
from .layout import LOG_HINT, Layout, Needs, given
from .meaning import check_same_metric
from .pairing import better_id, describing_columns, pairing_caution

#: These tell one system's rows from another's, and say nothing about an example.
ABOUT_THE_RUN = (FILE_COLUMN, "system", "score", "filter", "metric", "status")
_NOT_KNOWN_BEFORE = (
    "What depends on the system is not known before a call: leave it out, or give it once for each example with "
    "--examples. If it should be the same, check --id"
)


def joined(runs: Sequence[Calls], layout: Layout, needs: Needs, notes: Notes) -> tuple[list[Calls], dict[str, Column]]:
    """Return each run's calls on the examples that all have, in the first run's order, and those examples' columns."""
    first, *others = runs
    if not others:
        return [first], {str(name): cells for name, cells in first.frame.items()}

    id_column = str(layout.id)
    own_parts = [name for run in runs for own in run.run.columns.values() for name in own.names]
    passed_over = [*own_parts, *given(layout.system, layout.repeat), *ABOUT_THE_RUN]
    partners = _partners(runs, layout, passed_over, needs, notes)
    found = (
        pairing_caution(first.frame, run.frame, own, id_column, passed_over)
        for run, own in zip(others, partners, strict=True)
    )
    mispaired = min(filter(None, found), key=lambda caution: caution.minor, default=None)

    complete = np.flatnonzero(np.all([own >= 0 for own in partners], axis=0))
    first = first.take(complete)
    others = [run.take(own[complete]) for run, own in zip(others, partners, strict=True)]
    try:
        for run in others:
            _check_agreement(first, run, layout, needs)
    except InputError as error:
        if mispaired is None:
            raise
        raise InputError(f"{error} {mispaired.message}") from None
    notes.add(filter(None, [mispaired]))

    columns = _about_examples(first, others, needs.about(layout))
    for name in needs.about(layout):
        for run in others:
            if needs.pair and name in run.frame and name != layout.confidence:
                _compare_known(name, columns, run, () if mispaired is None else mispaired.columns, notes)
    return [first, *others], columns


def _about_examples(first: Calls, others: Sequence[Calls], named: Sequence[str]) -> dict[str, Column]:
    """Return the first run's columns, without those that are about its own calls, such as a confidence or a latency.

    Those are the ones that another run differs in, unless they are `named`, or are called like a prompt or a time.
    """
    columns = {str(name): cells for name, cells in first.frame.items()}
    kept = {*named, *hinted("example", list(columns))}
    return {
        name: cells
        for name, cells in columns.items()
        if name in kept or not any(name in run.frame and _differs(cells, run.frame[name]).any() for run in others)
    }


def _called(runs: Sequence[Calls], needs: Needs) -> list[str]:
    """Return what messages call each run."""
    return (
        ["the base run", "the costly run"] if needs.pair else [f"the run of {listing(run.run.columns)}" for run in runs]
    )


def _partners(
    runs: Sequence[Calls], layout: Layout, passed_over: Sequence[str], needs: Needs, notes: Notes
) -> list[Ints]:
    """Return, for each later run, (n,) its row for each of the first run's, or -1. A lone row is refused or dropped."""
    id_column = str(layout.id)
    first, *others = (run.frame[id_column] for run in runs)
    if all(_is_same(first, other) for other in others):
        return [np.arange(len(first))] * len(others)
    ids = [pd.Index(to_labels(run.frame[id_column])) for run in runs]
    every_id = ids[0].append(ids[1:]).unique()
    has = np.array([every_id.isin(own) for own in ids])
    complete = every_id[np.flatnonzero(has.all(axis=0))]
    called = _called(runs, needs)

    if len(complete) < len(every_id):
        misspelt = [each.message for each in notes.cautions if each.code == "labels"]
        if complete.empty and all(map(len, ids)):
            raise InputError(misspelt[0] if misspelt else _no_shared_id(runs, ids, passed_over))
        counted = f"{len(every_id) - len(complete):,} of {len(every_id):,} examples lack some system"
        remedy = "Run it there." if needs.pair else "Run it there, or leave the system out with --systems."
        remedy = misspelt[0] if misspelt else remedy + partial_hint(layout, needs, notes)
        remedy = remedy if notes.of_part else f"{counted}. {remedy}"
        fewest = int(np.argmin(has.sum(axis=1)))
        for run, own in zip(runs, ids, strict=True):
            # A refusal names a row that the shortest run lacks.
            is_alone = ~own.isin(complete if notes.may_drop else ids[fewest])
            problem = f"is not in {called[fewest]}"
            notes.drop_or_refuse(
                run.frame[id_column], is_alone, problem=problem, remedy=remedy, counted_as="no partner"
            )
    return [own.get_indexer(ids[0]) for own in ids[1:]]


def _no_shared_id(runs: Sequence[Calls], ids: Sequence["pd.Index[str]"], passed_over: Sequence[str]) -> str:
    at = next((at for at, own in enumerate(ids) if not ids[0].isin(own).any()), None)
    if at is None:
        return f"No example has every system. Keep fewer --systems. {LOG_HINT}"
    first, other = runs[0].frame, runs[at].frame
    remedy = better_id(first, other, describing_columns(first, other, passed_over))
    return (
        f"The runs share no id: {listing(runs[0].run.columns)} has {listing(ids[0], 3)}, and "
        f"{listing(runs[at].run.columns)} has {listing(ids[at], 3)}. {LOG_HINT} If not: "
        + (remedy or "Check --id, and that both spell ids alike, leading zeros included.")
    )


def _check_agreement(first: Calls, other: Calls, layout: Layout, needs: Needs) -> None:
    """Refuse runs, row for row, that differ in what has to be the same for every system."""
    whose = "the base run's" if needs.pair else f"the row of {listing(first.run.columns)}"
    differs_from = f"differs from {whose}"
    if first.run.scores == other.run.scores:  # to name a different column for each run is to choose to compare them
        check_same_metric(first.frame, other.frame, layout)
    if layout.reference:
        pairs = zip(*(right_answers(run.frame[layout.reference]) for run in (first, other)), strict=True)
        differs = np.array([set(one) != set(two) for one, two in pairs], dtype=bool)
        refuse(other.frame[layout.reference], differs, differs_from, "Check that --id names the question.")

    tool = first.run.sheets[0].tool
    meanings = {} if needs.pair else dict.fromkeys(needs.known_before(layout), _NOT_KNOWN_BEFORE)
    meanings |= {name: f"{meaning}: check them" for name, meaning in ({} if tool is None else tool.must_agree).items()}
    meanings |= dict.fromkeys(given(layout.group), "An example has one group: check them")
    for name, meaning in meanings.items():
        if name in first.frame and name in other.frame:
            refuse(other.frame[name], _differs(first.frame[name], other.frame[name]), differs_from, f"{meaning}.")


def _is_same(one: Column, other: Column) -> bool:
    return one.reset_index(drop=True).equals(other.reset_index(drop=True))


def _differs(one: Column, other: Column) -> Bools:
    """Return where two columns (n,) differ, row for row."""
    if _is_same(one, other):
        return np.zeros(len(one), dtype=bool)
    if one.dtype == other.dtype == np.float64:  # labels would say the same, slowly
        return np.asarray((one.to_numpy() != other.to_numpy()) & ~(one.isna().to_numpy() & other.isna().to_numpy()))
    return np.asarray(to_labels(one) != to_labels(other))


def _compare_known(name: str, columns: dict[str, Column], run: Calls, mispaired: Sequence[str], notes: Notes) -> None:
    """Add a column that only the costly run has to the examples' `columns`, or caution if it is not the base's."""
    if name not in columns:
        columns[name] = run.frame[name]
        notes.caution("leak", f"Only the costly run has {name!r}. Check that it is known before the call.", (name,))
    elif name not in mispaired and (differing := int(_differs(columns[name], run.frame[name]).sum())):
        message = f"{name!r} differs between the runs in {differing:,} rows. The base run's is used."
        # Each system has a confidence and a latency of its own, so those say nothing against the pairing.
        notes.add([Caution("pairing", message, (name,), minor=bool(hinted("call", [name])))])


def examples_rows(examples: Sheet, ids: Column, notes: Notes) -> tuple[pd.DataFrame, Ints]:
    """Return the row of the examples' file for each of the `ids` that has one, and the positions of those ids."""
    own_ids = examples.frame[str(ids.name)]
    known = pd.Index(to_names(own_ids))
    refuse(own_ids, known.duplicated(), "repeats an earlier id", "The examples' file needs one row for each.")
    places = known.get_indexer(pd.Index(to_labels(ids)))
    if len(places) and (places < 0).all():
        raise InputError(
            f"The examples' file shares no id with the scores: it has {listing(known[:3])}, and they have "
            f"{listing(to_labels(ids[:3]))}. Check --id."
        )
    kept = notes.drop_or_refuse(
        ids, places < 0, problem=f"is not in {examples.name}", remedy="Add it there.", counted_as="no row in --examples"
    )
    return examples.frame.iloc[places[kept]], kept


def unnamed_columns(columns: Mapping[str, Column] | pd.DataFrame, named: Sequence[str]) -> pd.DataFrame:
    """Return the columns that play no part, as they were read, with the rows numbered from 0. Only checks read them."""
    passed_over = {*named, *ABOUT_THE_RUN}
    return pd.DataFrame({name: cells.array for name, cells in columns.items() if name not in passed_over})
