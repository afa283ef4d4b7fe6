"""From users' data to a table of scores, a stage at a time: sheets, runs, calls, the join, and the table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.cells import matches, spellings
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.records import plain
from ...core.rewards import RewardTable
from ...core.scores import PartialScores, ScoreTable, two_columns
from ...core.values import refuse, to_labels, to_names
from ..answers.grading import is_right_answer
from ..tables.files import FILE_COLUMN, OpenTable, Part, Sheet, Tabular, open_tables, stack, stated_repeat
from ..tables.table import Column, release_memory
from .advice import layout_advice
from .agreement import with_agreement
from .call_costs import further_cost_columns, with_prices, with_token_columns
from .calls import DROPPED_EXAMPLES, FAILED_CALLS, Calls, lowest_score, read_calls, without_unscored
from .features import complete_numbers, described
from .gaps import with_gaps_marked, with_usable_gaps
from .in_memory import from_table
from .join import examples_rows, joined, unnamed_columns
from .layout import SIGNAL_OPTIONS, Layout, Needs, given
from .meaning import METRIC_COLUMN, check_metrics, is_lower_better
from .patterns import with_patterns_expanded
from .replies import reply_fields
from .rounding import without_rounding
from .runs import COSTLY, STATUS, CallColumns, Run, ScoresNotNamed, find_runs
from .self_naming import SELF_NAMING, usual_reply_columns, with_self_named

#: Whatever a command takes as scores.
ScoreData = RewardTable | ScoreTable | PartialScores | Tabular


def read_scores(data: ScoreData, layout: Layout, needs: Needs, notes: Notes) -> ScoreTable | PartialScores:
    """Return the scores in users' data, and add what reading them shows to `notes`.

    A log, a judged table or one with gaps comes back as `PartialScores`, whose unseen scores are still to be estimated.
    """
    if isinstance(data, RewardTable | ScoreTable | PartialScores):
        chosen = from_table(data, layout, needs, notes)
        at_worst = None if chosen.at_worst is None else from_table(chosen.at_worst, layout, needs, Notes())
        at_worst = None if at_worst is None else with_usable_gaps(at_worst, needs, Notes())
        return _with_worst(with_usable_gaps(chosen, needs, notes), at_worst)
    table = _read(data, layout, needs, notes)
    if not notes.of_part:
        release_memory()  # only now has the files' text been let go
    return table


def _read(data: Tabular, layout: Layout, needs: Needs, notes: Notes) -> ScoreTable | PartialScores:
    notes.may_drop = layout.drop or needs.at_worst
    in_dollars = not layout.cost_col
    runs, examples, layout = read_runs(data, layout, needs, notes)
    for run in runs:
        check_metrics(run, layout)
    runs = with_gaps_marked(runs, layout, needs, notes)
    if layout.agree_with:
        runs = with_agreement(runs, layout, notes)
    lowest = lowest_score(runs, layout) if needs.lowest is None else needs.lowest

    def table_with(needs: Needs, notes: Notes) -> ScoreTable | PartialScores:
        scored = _with_reference(without_unscored(runs, layout, needs, notes), examples, layout, notes)
        calls, columns = joined([read_calls(run, layout, needs, notes, lowest) for run in scored], layout, needs, notes)
        if examples is not None:
            rows, kept = examples_rows(examples, columns[str(layout.id)], notes)
            calls = [each.take(kept) for each in calls]
            columns = {name: cells.iloc[kept] for name, cells in columns.items()}
            columns |= {str(name): cells for name, cells in rows.items() if name != FILE_COLUMN}
        if notes.dropped:
            notes.counted[DROPPED_EXAMPLES] = _dropped_examples(scored, len(calls[0]), layout, notes)
        if isinstance(data, Part) and notes.of_part:
            arrival = data.rows_of(calls[0].frame.index)
        else:
            arrival = np.arange(len(calls[0]))
            notes.sum_up_dropped()
        return with_usable_gaps(
            _table(calls, columns, layout, needs, notes, arrival, in_dollars=in_dollars), needs, notes
        )

    table = table_with(needs, notes)
    if isinstance(data, Part) or not notes.counted[FAILED_CALLS]:
        return table
    return _with_worst(table, table_with(replace(needs, at_worst=True), Notes(may_drop=True)))


def _dropped_examples(runs: Sequence[Run], kept: int, layout: Layout, notes: Notes) -> int:
    """Return how many of the runs' examples are not among the `kept` ones. Dropped samples count as parts of one."""
    rows = max(len(run.frame) for run in runs)
    examples = len({name for run in runs for name in to_labels(run.frame[layout.id])}) if layout.id else rows
    of_samples = -(-notes.dropped["an empty reward"] * examples // rows) if layout.repeat else 0
    return max(examples - kept, of_samples)


def _with_worst(table: ScoreTable | PartialScores, at_worst: Any) -> ScoreTable | PartialScores:
    """Return the table with another as its `at_worst`, which is cut to the same systems."""
    if at_worst is not None:
        own, others = ((each if isinstance(each, ScoreTable) else each.table).systems for each in (table, at_worst))
        if own != others and set(own) < set(others):
            at_worst = at_worst.of_systems([others.index(name) for name in own])
    return replace(table, at_worst=at_worst)


def columns_to_read(layout: Layout, needs: Needs) -> list[str]:
    """Return the names of the columns that the options name, in any way that a wide table could spell them."""
    per_call = [*layout.priced_by, "cost", "confidence", *given(layout.label), *usual_reply_columns(layout, needs)]
    per_call += [*further_cost_columns(layout), *(reply.column for reply in layout.reply_columns)]
    wide = [name for system in layout.named_systems for part in per_call for name in spellings(part, system)]
    return list(dict.fromkeys([*_named(layout, needs), *wide]))


def _unasked(layout: Layout, needs: Needs) -> list[str]:
    return [*SELF_NAMING, *usual_reply_columns(layout, needs), *(["answer"] if layout.agree_with else [])]


def _named(layout: Layout, needs: Needs) -> list[str]:
    scores = given(layout.score, layout.delta) or layout.named_systems
    of_calls = given(layout.id, layout.system, layout.reference, layout.repeat, layout.propensity, layout.label)
    return [
        *scores,
        *needs.about(layout),
        *of_calls,
        *layout.priced_by,
        *further_cost_columns(layout),
        *(reply.column for reply in layout.reply_columns),
    ]


def read_runs(data: Tabular, layout: Layout, needs: Needs, notes: Notes) -> tuple[list[Run], Sheet | None, Layout]:
    """Return the runs, any file of examples, and the options with all that the files fill in.

    The files' text is held only until then, in case advice needs all their columns.
    """
    expected = [*columns_to_read(layout, needs), "id", "system", "score", FILE_COLUMN]
    tables = list(open_tables(data, expected, encoding=layout.encoding))
    described_in = []
    if layout.examples is not None:
        described_in = list(
            open_tables(layout.examples, [layout.id or "id", *needs.about(layout)], encoding=layout.encoding)
        )
    layout = _fitted_to_headers(layout, needs, tables, described_in, notes)
    sheets = _selected(tables, [*columns_to_read(layout, needs), FILE_COLUMN], _unasked(layout, needs), notes)
    layout = with_self_named(layout, sheets, needs, notes)
    try:
        runs = find_runs(sheets, layout, needs, notes)
    except ScoresNotNamed as error:
        raise layout_advice([table.select([], None) for table in tables], error.layout, needs) from None

    examples = None
    if described_in:
        examples = stack(
            _selected(described_in, [*given(layout.id, layout.reference), *needs.about(layout)], (), notes)
        )
        examples.require(str(layout.id))
    bases_confidence = next(iter(runs[0].columns.values())).confidence
    if needs.pair and bases_confidence:  # to call the costly system where the base is unsure is a cascade
        layout = replace(layout, features=[*layout.features, bases_confidence])
    _check_known_before(runs, layout, needs)
    _require_about(runs, sheets, examples, layout, needs)
    return runs, examples, with_prices(layout, runs, needs, notes)


def _fitted_to_headers(
    layout: Layout, needs: Needs, tables: Sequence[OpenTable], described_in: Sequence[OpenTable], notes: Notes
) -> Layout:
    """Return the options with what the headers alone fill in."""
    if needs.systems and not (layout.named_systems or layout.delta or layout.score):
        is_wide = all(matches(table.header, name) for table in tables for name in needs.systems)
        layout = replace(layout, systems=tuple(needs.systems)) if is_wide else layout
    layout = with_token_columns(layout, tables[0].header)
    layout = _with_features_found(layout, needs, [*tables, *described_in], notes)
    return replace(layout, repeat=layout.repeat or stated_repeat(tables))


def _require_about(
    runs: Sequence[Run], sheets: Sequence[Sheet], examples: Sheet | None, layout: Layout, needs: Needs
) -> None:
    """Refuse unless each column that describes the examples is in their file, or in the runs."""
    for name in needs.about(layout):
        # Only by comparing the runs can it be told that a column does not depend on the system, unless one is a base.
        is_in_runs = (any if needs.pair else all)(name in run.frame for run in runs)
        if not is_in_runs and (examples is None or name not in examples.frame):
            for sheet in sheets if examples is None else [examples]:
                sheet.require(name)


def _with_features_found(layout: Layout, needs: Needs, tables: Sequence[OpenTable], notes: Notes) -> Layout:
    """A pattern never takes a column that has another part, or that may name itself."""
    header = list(dict.fromkeys(name for table in tables for name in table.header))
    may_be_taken_again = {*needs.extra, *layout.slices}
    taken = [
        name
        for name in (*columns_to_read(layout, needs), *_unasked(layout, needs), STATUS)
        if name not in may_be_taken_again
    ]
    return with_patterns_expanded(layout, header, taken, notes)


def _selected(tables: Sequence[OpenTable], names: Sequence[str], if_alone: Sequence[str], notes: Notes) -> list[Sheet]:
    """Return each table's columns of these `names`, and those of `if_alone` that it has just one of."""
    sheets = []
    for table in tables:
        compared = () if table.tool is None else table.tool.must_agree
        lone = [name for name in if_alone if len(matches(table.header, name)) == 1]
        sheets.append(table.select([], [*names, *lone, *compared, METRIC_COLUMN, STATUS], unnamed=True))
        notes.extend(sheets[-1].notes)
    return sheets


def _check_known_before(runs: Sequence[Run], layout: Layout, needs: Needs) -> None:
    """Refuse a feature, slice, gate or group among the columns that only a call can fill."""
    calls = [own for run in runs for own in run.columns.values()]
    scores = [name for own in calls for name in given(own.score, own.label)]
    after_call = given(layout.propensity, None if layout.system == FILE_COLUMN else layout.system)
    if not needs.pair:  # an audit's base has already run, and its one cost may be a known price
        after_call += [name for own in calls for name in own.names if name != layout.tokens_in]
    for name in (*needs.about(layout), *layout.priced_by):
        if matches(scores, name):
            raise InputError(
                f"{name!r} is a reward column, which is known only after a call. As a feature, slice, gate, group or "
                "cost, a router would be reading the answer. Use only what is known before the call."
            )
    for name in needs.about(layout):
        if matches(after_call, name):
            raise InputError(
                f"{name!r} is known only after a call, so a router cannot read it. Leave it out of --features, --text "
                "and --group. A cascade can read an answer's confidence, with --confidence."
            )
    _check_signals(calls, layout)


def _check_signals(calls: Sequence[CallColumns], layout: Layout) -> None:
    """Refuse a signal that is a score or a right answer, which no reply brings with it."""
    graded = [name for own in calls for reply, name in own.replies.items() if reply.option == "also"]
    graded += given(layout.reference, *(own.label for own in calls))
    scores = [own.score for own in calls]
    for reply, name in (each for own in calls for each in own.replies.items()):
        holds_answers = reply.option == "answer" and layout.compares_answers
        if reply.option in SIGNAL_OPTIONS and matches(graded if holds_answers else [*graded, *scores], name):
            raise InputError(
                f"{name!r} is a reward column or the right answer. As --{reply.option.replace('_', '-')}, a cascade "
                "would be told whether each reply is right. Use only what comes with a reply when it is served."
            )


def _with_reference(runs: Sequence[Run], examples: Sheet | None, layout: Layout, notes: Notes) -> list[Run]:
    """Return the runs with a column of right answers: their own, the examples' file's, or one answer for all rows."""
    reference = layout.reference
    if not reference or all(reference in run.frame for run in runs):
        return list(runs)
    if examples is not None and reference in examples.frame:
        found = [examples_rows(examples, run.frame[layout.id], notes) for run in runs]
        runs = [run.take(kept) for run, (_, kept) in zip(runs, found, strict=True)]
        answers: list[Any] = [rows[reference].array for rows, _ in found]
    else:
        said = {label for run in runs for name in run.scores for label in set(to_labels(run.frame[name]))}
        if any(reference in run.frame for run in runs) or not is_right_answer(reference, said, layout.metric):
            for sheet in (sheet for run in runs for sheet in run.sheets):
                sheet.require(reference)
        notes.remark(f"No column is called {reference!r}, so it is taken as the right answer of every row.")
        answers = [reference] * len(runs)
    return [replace(run, frame=run.frame.assign(**{reference: own})) for run, own in zip(runs, answers, strict=True)]


def _table(
    calls: Sequence[Calls],
    columns: Mapping[str, Column],
    layout: Layout,
    needs: Needs,
    notes: Notes,
    arrival: Ints,
    *,
    in_dollars: bool,
) -> ScoreTable | PartialScores:
    """Return the joined calls side by side, with gains for scores. `columns` describe the examples."""
    runs = [each.run for each in calls]
    systems = tuple(system for run in runs for system in run.columns)
    lower_is_better = is_lower_better(calls, layout, notes)

    def side_by_side(part: str) -> Floats | None:
        if getattr(calls[0], part) is None:
            return None
        values = np.concatenate([getattr(each, part).T for each in calls]).T
        return two_columns(0, values[:, 0]) if layout.delta else values

    def gains(scores: Floats | None) -> Floats:
        assert scores is not None
        return 0.0 - scores if lower_is_better else scores

    scores = gains(side_by_side("score"))
    has_gaps = bool(np.isnan(scores).any())
    if not (layout.delta or has_gaps or notes.of_part):
        scores = without_rounding(scores, systems, notes, must_differ=needs.pair)
    replies = {reply: np.hstack([each.replies[reply] for each in calls]) for reply in calls[0].replies}
    own_parts = [name for run in runs for own in run.columns.values() for name in own.names]
    filled = replace(layout, lower_is_better=lower_is_better, **resolved_systems(layout, systems, needs))
    unnamed = unnamed_columns(columns, [*_named(layout, needs), *own_parts])
    if FILE_COLUMN in columns and FILE_COLUMN not in _named(layout, needs) and columns[FILE_COLUMN].nunique() > 1:
        unnamed[FILE_COLUMN] = columns[FILE_COLUMN].array  # the files may each hold one subject
    table = ScoreTable(
        systems=("base", COSTLY) if layout.delta else systems,
        scores=np.zeros(scores.shape) if layout.logged or has_gaps else scores,
        relative=bool(layout.delta),
        lower_is_better=lower_is_better,
        costs=side_by_side("cost"),
        costs_in_dollars=in_dollars,
        **reply_fields({} if layout.delta else replies, notes),
        confidence_columns=tuple(own.confidence for run in runs for own in run.columns.values()),
        ids=to_names(columns[layout.id]) if layout.id and not notes.of_part else None,
        arrival=arrival,
        unnamed=unnamed,
        layout=plain(filled.for_another_file()),
        **described(columns, layout, needs, of_part=notes.of_part),
    )
    if layout.logged:
        propensity = _propensities(columns[layout.propensity]) if layout.propensity else None
        return PartialScores(table=table, seen=scores, kind="logged", propensity=propensity)
    if layout.label:
        return PartialScores(table=table, seen=gains(side_by_side("label")), kind="judged")
    return PartialScores(table=table, seen=scores, kind="partial") if has_gaps else table


def resolved_systems(layout: Layout, systems: Sequence[str], needs: Needs) -> dict[str, Any]:
    """Return the options that find these systems again. An audit's two files go by their order."""
    if layout.delta or (needs.pair and (layout.base or not layout.systems) and layout.system == FILE_COLUMN):
        return {}
    if needs.pair or layout.base:
        return {"base": systems[0], "costly": systems[1], "systems": ()}
    return {"systems": systems}


def _propensities(column: Column) -> Floats:
    chances = complete_numbers(column, "Write it as a plain number, such as 0.25.")
    remedy = "It is above 0 and at most 1, for the system that ran."
    refuse(column, (chances <= 0) | (chances > 1), "is not a chance", remedy)
    return chances
