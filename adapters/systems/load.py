"""From users' data to a `ScoreTable` of many systems: tables, layout, examples, joined runs, dollars."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Floats
from ...core.cautions import Caution
from ...core.designs import Design
from ...core.errors import InputError, listing
from ...core.records import Source, plain
from ...core.scores import ScoreTable
from ...core.settings import declared
from ...core.values import to_labels, to_names, to_numbers
from ..costs.prices import MILLION, for_systems, token_prices
from ..rewards.columns import given
from ..rewards.conversion import holds_vectors, numbers_or_labels, to_feature
from ..rewards.direction import negated, settle_direction, stated_direction
from ..rewards.examples import Examples
from ..rewards.log import ReadingLog
from ..rewards.patterns import expanded
from ..rewards.unnamed import unnamed_columns
from ..rewards.unscored import STATUS, scored_frames
from ..tables.files import FILE_COLUMN, OpenTable, Part, Sheet, Tabular, checksum, open_tables, stack, stated_repeat
from ..tables.table import release_memory
from .columns import SystemColumns
from .join import aligned, checked_examples, examples_rows, measures_of, shared_columns
from .layout import Layout, columns_to_read, find_layout

#: These options say how one file is to be read, and not where things are in every file of its kind.
_ABOUT_ONE_FILE = ("examples", "drop", "encoding")


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedSystems:
    """A table of many systems, and what reading it showed.

    Attributes:
        table: the scores, with costs in dollars. If lower scores are better, they have been negated. Its `signals`
            are (n, k, 1) confidences, with NaN where a system gave none. From files, the index of its `extra`
            says where each row came from.
        columns: the user's options, with the systems, any self-naming columns and the price list filled in.
        sources: the files that were read.
        warnings: every remark on them, the cautions' messages included.
        cautions: signs that an answer from this table may not hold.
        dropped: the number of rows that were dropped, by reason.
        design: how the scores were estimated, if they were.
    """

    table: ScoreTable
    columns: SystemColumns
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    cautions: tuple[Caution, ...]
    dropped: Mapping[str, int]
    design: Design | None = None

    @property
    def layout(self) -> dict[str, Any]:
        """The options that read another file of this kind, as JSON can hold them. `SystemColumns` takes them."""
        names = [each.name for each in declared(SystemColumns) if each.name not in _ABOUT_ONE_FILE]
        return {name: plain(getattr(self.columns, name)) for name in names}


def load_systems(data: ScoreTable | Tabular, columns: SystemColumns) -> LoadedSystems:
    """Read the `columns` of users' data. A `ScoreTable` already knows its columns."""
    loaded = read_systems(data, columns, ReadingLog(may_drop=columns.drop))
    release_memory()
    return loaded


def read_systems(data: ScoreTable | Tabular | Part, columns: SystemColumns, log: ReadingLog) -> LoadedSystems:
    """Read any of users' data, or a part of a streamed input, and note what it shows in `log`."""
    if isinstance(data, ScoreTable):
        table, columns, sources = _from_score_table(data, columns)
    else:
        table, columns, sources = _from_tables(data, columns, log)
    if columns.lower_is_better:
        table = replace(table, scores=negated(table.scores))
    log.sum_up_dropped()
    return LoadedSystems(
        table=table,
        columns=columns,
        sources=sources,
        warnings=tuple(log.warnings),
        cautions=tuple(log.cautions),
        dropped=log.left_out,
    )


def _with_patterns_expanded(columns: SystemColumns, tables: Sequence[OpenTable], log: ReadingLog) -> SystemColumns:
    header = list(dict.fromkeys(name for table in tables for name in table.header))
    taken = columns_to_read(columns)
    return replace(
        columns,
        features=expanded(columns.features, header, taken, log),
        categorical=expanded(columns.categorical, header, taken, log),
        text=expanded(columns.text, header, taken, log),
    )


def _with_direction(columns: SystemColumns, layout: Layout, sheets: Sequence[Sheet], log: ReadingLog) -> SystemColumns:
    names = list(dict.fromkeys(calls.score for run in layout.runs for calls in run.calls.values()))
    stated = stated_direction((sheet, name) for sheet in sheets for name in names)
    return replace(columns, lower_is_better=settle_direction(names, stated, log, asked=columns.lower_is_better))


def _selected(tables: Sequence[OpenTable], names: Sequence[str], log: ReadingLog) -> list[Sheet]:
    sheets = []
    for table in tables:
        compared = () if table.tool is None else table.tool.must_agree
        sheet = table.select([], [*names, *compared, STATUS], unnamed=True)
        log.note(*sheet.notes.warnings)
        log.caution(*sheet.notes.cautions)
        sheets.append(sheet)
    return sheets


def _from_tables(
    data: Tabular | Part, columns: SystemColumns, log: ReadingLog
) -> tuple[ScoreTable, SystemColumns, tuple[Source, ...]]:
    tables = list(open_tables(data, columns_to_read(columns), encoding=columns.encoding))
    examples = (
        []
        if columns.examples is None
        else list(open_tables(columns.examples, [*given(columns.id), *columns.about], encoding=columns.encoding))
    )
    columns = _with_patterns_expanded(columns, [*tables, *examples], log)
    columns = replace(columns, repeat=columns.repeat or stated_repeat(tables))
    sheets = _selected(tables, columns_to_read(columns), log)
    del tables  # they hold the files' whole text
    layout = find_layout(sheets, columns, log)
    columns = _with_direction(with_prices(layout.columns), layout, sheets, log)
    layout = _with_scores_only(layout, log)
    examples_file = _examples_file(examples, columns, log)
    joined_in = [] if examples_file is None else [name for name in examples_file.frame.columns if name != FILE_COLUMN]
    about_in_runs = [name for name in columns.about if name not in joined_in]
    for name in about_in_runs:
        if examples_file is not None and name not in layout.whole.frame:
            examples_file.require(name)
        for sheet in sheets:
            sheet.require(name)

    runs = [checked_examples(run, columns, log) for run in layout.runs]
    described = runs[0].frame
    if len(runs) > 1:
        runs = aligned(dict(zip(columns.systems, runs, strict=True)), str(columns.id), log)
        must_agree = {} if layout.whole.tool is None else layout.whole.tool.must_agree
        described = shared_columns(dict(zip(columns.systems, runs, strict=True)), about_in_runs, must_agree)
    about = {str(name): column for name, column in described.items()}
    sources = tuple(layout.whole.notes.sources)
    if examples_file is not None:
        rows, kept = examples_rows(examples_file, about[str(columns.id)], log)
        runs = [run.take(kept) for run in runs]
        about = {name: column.iloc[kept] for name, column in about.items()} | {name: rows[name] for name in joined_in}
        sources += tuple(examples_file.notes.sources)
    return _score_table(layout, runs, about, columns), columns, sources


def _with_scores_only(layout: Layout, log: ReadingLog) -> Layout:
    columns = layout.columns
    if columns.score is None:
        return layout
    frames = [run.frame for run in layout.runs]
    frames = scored_frames(frames, columns.score, str(columns.id), log, from_tool=layout.whole.tool is not None)
    return replace(layout, runs=[replace(run, frame=frame) for run, frame in zip(layout.runs, frames, strict=True)])


def with_prices(columns: SystemColumns) -> SystemColumns:
    """Return the options with a price for each system, and for no other."""
    if columns.price is not None:
        return replace(columns, price=for_systems(columns.price, columns.systems, "Add --price NAME=USD"))
    if columns.prices is not None:
        return replace(columns, prices=token_prices(columns.prices, columns.systems, columns.encoding))
    return columns


def _examples_file(tables: Sequence[OpenTable], columns: SystemColumns, log: ReadingLog) -> Sheet | None:
    if not tables:
        return None
    if columns.id is None:
        raise InputError("--examples is joined on the id. Name the column that both files have, with --id.")
    sheet = stack(_selected(tables, [columns.id, *columns.about], log))
    sheet.require(columns.id)
    return sheet


def _score_table(
    layout: Layout, runs: Sequence[Examples], about: Mapping[str, "pd.Series[Any]"], columns: SystemColumns
) -> ScoreTable:
    n = len(runs[0].frame)
    scores = []
    costs = []
    confidences = []
    for run, examples in zip(layout.runs, runs, strict=True):
        measures = dict(zip(measures_of(run), examples.rewards, strict=True))
        for system, calls in run.calls.items():
            scores.append(measures[calls.score])
            costs.append(dollars_of(system, [measures[name] for name in calls.priced_by], columns, n))
            if calls.confidence is not None:
                confidences.append(to_numbers(examples.frame[calls.confidence]))
            elif columns.confidence is not None:
                confidences.append(np.full(n, np.nan))

    text = tuple(name for name in columns.text if not holds_vectors(about[name]))
    always_labels = (*columns.categorical, *text)
    features = {
        name: to_labels(about[name]) if name in always_labels else to_feature(about[name]) for name in columns.cheap
    }
    named = [*columns.about, columns.id, columns.repeat]
    named += [name for run in layout.runs for calls in run.calls.values() for name in calls.names]
    others = pd.DataFrame({name: column.array for name, column in about.items() if name not in named})
    return ScoreTable(
        systems=tuple(columns.systems),
        scores=np.column_stack(scores),
        costs=np.column_stack(costs),
        signals=np.column_stack(confidences)[..., None] if confidences else None,
        features=pd.DataFrame(features),
        text=text,
        extra=pd.DataFrame({name: numbers_or_labels(about[name]) for name in columns.extra}, runs[0].frame.index),
        ids=None if columns.id is None else to_names(about[columns.id]),
        groups=None if columns.group is None else to_names(about[columns.group]),
        arrival=np.arange(n),
        unnamed=unnamed_columns(others, ()),
    )


def dollars_of(system: str, priced_by: Sequence[Floats], columns: SystemColumns, n: int) -> Floats:
    """Return (n,) what the system's calls cost. `priced_by` holds the column of costs, or both counts of tokens."""
    if columns.price is not None:
        return np.full(n, columns.price[system])
    if columns.prices is None:
        return priced_by[0]
    tokens_in, tokens_out = priced_by
    price = columns.prices[system]
    return np.asarray((tokens_in * price["input"] + tokens_out * price["output"]) / MILLION)


def _from_score_table(
    table: ScoreTable, columns: SystemColumns
) -> tuple[ScoreTable, SystemColumns, tuple[Source, ...]]:
    """Return the table with the options that would read it from `table.to_frame()`."""
    options = [each.name for each in declared(SystemColumns) if each.name != "lower_is_better"]
    if named := [name for name in options if getattr(columns, name) not in (None, False, ())]:
        raise InputError(f"A ScoreTable already knows its columns. Leave out {listing(named)}.")
    if table.costs is None:
        raise InputError("This ScoreTable has no costs. Give it each call's cost in dollars.")
    filled = replace(
        columns,
        id="id",
        system="system",
        score="score",
        cost_col="cost",
        systems=table.systems,
        features=[name for name in table.features.columns if name not in table.text],
        text=table.text,
        confidence=None if table.signals is None else "confidence",
        group=None if table.groups is None else "group",
    )
    return table, filled, (Source("ScoreTable", len(table), checksum(pd.DataFrame(table.scores))),)
