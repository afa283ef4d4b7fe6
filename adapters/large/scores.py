"""From a large input to a `ScoreTable` whose arrays are a sample, and whose every example is in DuckDB."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.notes import Notes
from ...core.rewards import LEAST_ROWS, too_small
from ...core.scores import Planner, SameExample, ScoreTable
from ...core.values import CellError
from ..costs.price_lists import with_unit_stated
from ..scores.calls import FAILED_CALLS, LAST_ROWS, UNANSWERED_REQUESTS, is_sum_or_mean, lowest_score, note_unscored
from ..scores.layout import Layout, Needs, given
from ..scores.meaning import METRIC_COLUMN
from ..scores.read import columns_to_read, read_runs, read_scores, resolved_systems
from ..scores.rounding import Rounding, evened_scores, whose_scores
from ..scores.runs import OTHER_SYSTEMS, note_other_systems
from ..tables.files import Part, totals_row
from ..tables.hints import hinted
from .database import Database
from .examples import CODE, StreamedScores, score_column, stored_columns
from .files import ROW, CannotStream, LargeInput
from .parts import Batch, Parts, mixed
from .samples import SAMPLE_ROWS, Columns, draw_samples, sample_share, streaming_note, value_hashes
from .summary import Examples, literal

#: The options that a column can fill in by its name. Once a sample has settled them, no part may.
_SELF_NAMED = ("id", "group", "propensity", "label", "confidence", "cost_col", "tokens_out", "latency")
_ON_THE_SAMPLE = "the oracle's curve and the checks for repeats, scales and drift"


def stream_scores(
    large: LargeInput, layout: Layout, needs: Needs, seed: int, planners: Mapping[Planner, int]
) -> ScoreTable:
    """Return the table of a large input. Its `notes` are those that reading it whole would give.

    The `planners` run on each part as it is read. Each comes with how many numbers it holds for an example.
    """
    if needs.all_at_once:
        raise CannotStream(needs.all_at_once)
    _check_streams(layout)
    with ThreadPoolExecutor(1) as pool:
        sources = pool.submit(large.sources)
        if len(large.files) > 1:  # a file that is given twice is refused as that, and not for its ids
            sources.result()
        table = _with_lowest_scores(large, layout, needs, seed, planners)
        table.notes.sources[:] = sources.result()
    return table


def _with_lowest_scores(
    large: LargeInput, layout: Layout, needs: Needs, seed: int, planners: Mapping[Planner, int]
) -> ScoreTable:
    """Read the input, and again if it has a lower score than its sample, or failed calls to give the lowest score."""
    table, lowest = _streamed(large, layout, needs, seed, planners)
    counted = table.notes.counted
    if not (counted[UNANSWERED_REQUESTS] or counted[FAILED_CALLS]):
        return table
    least_gain = min(table.summary(table.alone(at).score).bounds[0] for at in range(len(table.systems)))
    of_all = float((max if table.lower_is_better else min)(lowest, table.in_users_sign(least_gain)))
    needs = replace(needs, lowest=of_all)
    if counted[UNANSWERED_REQUESTS] and of_all != lowest:
        table, _ = _streamed(large, layout, needs, seed, planners)
    if not counted[FAILED_CALLS]:
        return table
    at_worst, _ = _streamed(large, layout, replace(needs, at_worst=True), seed, planners)
    return replace(table, at_worst=at_worst)


def _check_streams(layout: Layout) -> None:
    if layout.is_partial or layout.partial:
        raise CannotStream("--logged, --label and --partial fit a model to all rows. Use a random sample")
    if layout.repeat:
        raise CannotStream("--repeat averages samples. Average each example's samples first")
    if layout.agree_with:
        raise CannotStream("--agree-with compares each example's answers in memory. Use a random sample")
    if layout.reference:
        raise CannotStream("--reference scores answers. Score them first, into a column of numbers")
    if layout.examples is not None:
        raise CannotStream("--examples is joined in memory. Add its columns to the rows first")


def _streamed(
    large: LargeInput, asked: Layout, needs: Needs, seed: int, planners: Mapping[Planner, int]
) -> tuple[ScoreTable, float]:
    """Draw the samples, settle the layout on them, store every example, and then look at the scores as a whole.

    Return the table, and the score that its unanswered requests got.
    """
    database = Database()
    parts, asked = _parts(large, asked, needs, database)
    samples = draw_samples(parts, _may_repeat(parts, asked), seed)
    sampled = parts.opened(samples.pop(()))
    of_all = Notes()
    held = read_scores(sampled, asked, needs, of_all) if sample_share(parts) == 1 else None

    notes = Notes(may_drop=asked.drop)
    with parts.refusing_as_whole(lambda part: read_runs(part, asked, needs, Notes(of_part=True)), database):
        layout, lowest = _settled(sampled, asked, needs, notes)
    needs = replace(needs, lowest=lowest)
    _check_streams(layout)
    of_sample = Notes(of_part=True)
    with parts.refusing_as_whole(lambda part: read_scores(part, layout, needs, Notes(of_part=True)), database):
        sample = read_scores(sampled, layout, needs, of_sample)
    assert isinstance(sample, ScoreTable)
    for planner in planners:  # a plan that does not fit the systems is refused as such, and not as a fault of one part
        with suppress(CellError):
            planner(sample.take(np.arange(min(len(sample), parts.size // 100 + LEAST_ROWS))))

    reader = _Reader(
        replace(parts, width=max(planners.values(), default=0)), layout, needs, database, sample, [*planners]
    )
    examples, of_parts = reader.stored()
    if examples.n < LEAST_ROWS:
        raise too_small(examples.n)
    if len(sample) < LEAST_ROWS:
        raise CannotStream(f"Only {examples.n:,} of them are examples to use. Remove the other rows")
    _add_up(notes, of_parts, of_sample, layout)
    if notes.counted[OTHER_SYSTEMS] and not asked.named_systems:
        raise CannotStream("A few rows are of another system. Name the systems, with --base and --costly")
    streamed = StreamedScores(examples, sample, large, reader.planners, reader.with_codes)
    notes.add(_totals_rows(streamed, layout))
    notes.sum_up_dropped()
    if not sample.relative:
        streamed = _without_rounding(streamed, needs, notes, seed)

    if isinstance(held, ScoreTable):  # the sample has every example, so nothing has to be added up
        sample, notes = held, of_all
    else:
        reader = replace(reader, roundings=streamed.roundings)
        sample = reader.evened(sample)
        streamed = replace(streamed, read_again=reader.with_codes, by_value=reader.by_value(samples))
    notes.remark(streaming_note(examples.n, len(sample), _ON_THE_SAMPLE))
    return replace(sample, costs_in_dollars=not asked.cost_col, notes=notes, streamed=streamed), lowest


def _parts(large: LargeInput, layout: Layout, needs: Needs, database: Database) -> tuple[Parts, Layout]:
    """Return the parts, by id if an id stands in several rows, and the options without an id that is none."""
    id_may_repeat = False

    def trial(part: Part) -> None:
        nonlocal id_may_repeat
        runs, _, found = read_runs(part, layout, needs, Notes(of_part=True))
        may_restart = len(large.files) > 1 and not layout.drop
        id_may_repeat = layout.id is None and len(runs) == 1 and bool(found.group or not found.id or may_restart)

    parts = Parts.for_reader(large, trial)
    key = "id" if layout.id is None else layout.id
    if not key or not large.has(key):
        return parts, layout
    if id_may_repeat:  # the column then plays no part, unless it turns out to be a sound id
        return parts, layout if parts.are_distinct(key, database) else replace(layout, id="")
    return parts if parts.are_distinct(key, database) else replace(parts, key=key), layout


def _may_repeat(parts: Parts, layout: Layout) -> list[Columns]:
    """Return the columns whose values may show copies of an example, with those that are named like ids first."""
    file = parts.large.files[0]
    with_a_part = [*layout.named_systems, *layout.priced_by, *given(layout.score, layout.delta, layout.system)]
    with_a_part += [
        *given(layout.group, "id" if layout.id is None else layout.id),
        *(reply.column for reply in layout.reply_columns),
        "score",
        "system",
    ]
    taken = set(map(file.place_of, with_a_part)) | set(map(file.place_of, layout.all_features))
    names = [file.header[at] for at in parts.places[file] if at not in taken] + layout.all_features
    singly: list[Columns] = [(name,) for name in dict.fromkeys([*hinted("id", names), *names])]
    return [*singly, tuple(layout.all_features)] if len(layout.all_features) > 1 else singly


def _settled(sampled: Part, asked: Layout, needs: Needs, notes: Notes) -> tuple[Layout, float]:
    """Return the options with all that the sample fills in, and the lowest score, so that every part is read alike."""
    found = Notes(of_part=True)
    runs, _, layout = read_runs(sampled, asked, needs, found)
    notes.remark(*found.warnings)
    notes.add(found.cautions)
    systems = [system for run in runs for system in run.columns]
    unused: dict[str, Any] = {name: "" for name in _SELF_NAMED if getattr(layout, name) is None}
    if layout.prices is not None:
        unused["prices"] = with_unit_stated(layout.prices)
    lowest = lowest_score(runs, layout) if needs.lowest is None else needs.lowest
    return replace(layout, **unused, **resolved_systems(layout, systems, needs)), lowest


@dataclass(frozen=True, eq=False)
class _Reader:
    """Reads `parts` with a settled `layout`, into tables like the `sample`."""

    parts: Parts
    layout: Layout
    needs: Needs
    database: Database
    sample: ScoreTable
    planners: Sequence[Planner]
    roundings: Sequence[tuple[int, Rounding]] = ()

    def table(self, part: Part, notes: Notes) -> ScoreTable:
        table = read_scores(part, self.layout, self.needs, notes)
        assert isinstance(table, ScoreTable)
        if table.systems != self.sample.systems:
            raise InputError("It lacks a system, or spells one differently.")
        return self.evened(table)

    def evened(self, table: ScoreTable) -> ScoreTable:
        return replace(table, scores=evened_scores(table.scores, self.roundings)) if self.roundings else table

    def by_value(self, samples: Mapping[Columns, Sequence[Batch]]) -> dict[Columns, ScoreTable]:
        """Return the tables of the samples by value, but not of one that is too small or too one-sided to read."""
        tables = {}
        for names, batches in samples.items():
            if {*names} <= {*self.sample.unnamed, *self.sample.features}:
                with suppress(InputError):
                    tables[names] = self.table(self.parts.opened(batches), Notes(of_part=True))
        return {names: table for names, table in tables.items() if len(table) >= LEAST_ROWS}

    def stored(self, same: SameExample | None = None) -> tuple[Examples, list[Notes]]:
        """Return all the examples, and each part's notes. With `same`, the examples have the column `CODE`."""
        reader = self
        if self.parts.key is None:  # any ids are known to be sound, and only a join compares the unnamed columns
            layout = replace(self.layout, id="")
            columns = [*columns_to_read(layout, self.needs), METRIC_COLUMN, *(same.columns if same else ())]
            reader = replace(self, layout=layout, parts=self.parts.only(columns))
        of_parts = []

        def read(part: Part) -> tuple[Any, Notes]:
            notes = Notes(of_part=True)
            table = reader.table(part, notes)
            columns = stored_columns(table, [planner(table) for planner in self.planners], self.parts.large.rows)
            return pa.table(columns if same is None else columns | {CODE: _codes(table, same)}), notes

        def tables() -> Iterator[Any]:
            for table, notes in reader.parts.read(read, lambda: self.database):
                of_parts.append(notes)
                yield table

        return Examples(self.database, self.database.store(tables()), grouped=self.sample.groups is not None), of_parts

    def with_codes(self, same: SameExample) -> Examples:
        return self.stored(same)[0]


def _codes(table: ScoreTable, same: SameExample) -> Any:
    """Return (n,) a hash that the copies of an example share. A row that is in no set has one of its own."""
    codes = mixed(~table.arrival)
    if len(table):
        cells, known = same.cells(table)
        codes[known] = value_hashes([column[known] for column in cells])
    return codes


def _add_up(notes: Notes, of_parts: Sequence[Notes], of_sample: Notes, layout: Layout) -> None:
    """Add what the parts show together. The sample can show what no part does, such as a metric for each file."""
    cautions: defaultdict[tuple[str, tuple[str, ...]], list[Caution]] = defaultdict(list)
    for own in sorted(of_parts, key=lambda own: -len(own.dropped)):  # the fullest gives the reasons their order
        notes.dropped += own.dropped
        notes.unscored += own.unscored
        notes.counted += own.counted
    note_other_systems(notes)
    note_unscored(layout, notes)
    of_cautions = {caution.message for caution in of_sample.cautions}
    notes.remark(*(warning for warning in of_sample.warnings if warning not in of_cautions))
    noted = {(caution.code, caution.columns) for caution in notes.cautions}
    for own in (of_sample, *of_parts):
        for caution in own.cautions:
            if (caution.code, caution.columns) not in noted and not (own is of_sample and caution.code == "pairing"):
                cautions[caution.code, caution.columns].append(caution)
    for found in cautions.values():
        gravest = min(found, key=lambda caution: caution.minor)
        if gravest.code in ("pairing", "cost") and len(of_parts) > 1:
            scope = f"This is from one of the {len(of_parts):,} parts that were read, and {len(found):,} show it."
            gravest = replace(gravest, message=f"{gravest.message} {scope}")
        notes.add([gravest])


def _totals_rows(streamed: StreamedScores, layout: Layout) -> Iterator[Caution]:
    """Yield a caution for each last example whose scores sum up those above, and are not just values seen there."""
    examples = streamed.examples
    systems = range(streamed.sample.relative, len(streamed.sample.systems))
    columns = list(map(score_column, systems))
    count = min(LAST_ROWS, examples.n - LAST_ROWS)
    last = examples.database.frame(f"FROM {examples.table} ORDER BY {ROW} DESC LIMIT {count}")[::-1]
    scores = last[columns].to_numpy(np.float64)
    totals = np.array([streamed.alone(at).score.summary.mean * examples.n for at in systems])
    ranges = np.array([np.ptp(streamed.alone(at).score.summary.bounds) for at in systems])

    def is_seen_above(row: int, column: str, score: float) -> bool:
        return examples.units_where(f"{ROW} < {row} AND {column} = {literal(score)}", among=1) > 0

    for at, row in enumerate(last[ROW].tolist()):
        is_summary = is_sum_or_mean(scores[at], totals - scores[at:].sum(axis=0), examples.n - count + at, ranges)
        if is_summary and not all(is_seen_above(row, *each) for each in zip(columns, scores[at], strict=True)):
            yield totals_row(streamed.large.place(row), given(layout.score, layout.delta) or layout.named_systems)


def _without_rounding(streamed: StreamedScores, needs: Needs, notes: Notes, seed: int) -> StreamedScores:
    """Return the scores made equal wherever they differ only by rounding, which a sample of the differences shows."""
    for at in range(1, len(streamed.sample.systems)):
        examples = streamed.examples
        first, own = streamed.alone(0).score, streamed.alone(at).score
        differing = sum((own - first).summary.signs)
        if differing == 0:
            continue
        pair = f"{score_column(0)}, {score_column(at)}"
        drawn = f"hash(hash({ROW}), {seed}) <= {min(2**64 * SAMPLE_ROWS // differing, 2**64 - 1)}::UBIGINT"
        query = f"SELECT {pair} FROM {examples.table} WHERE {first.sql} <> {own.sql} AND {drawn} ORDER BY {ROW}"
        bounds = [*first.summary.bounds, *own.summary.bounds]
        rounding = Rounding.shown_by(examples.database.frame(query).to_numpy(np.float64).T, float(np.ptp(bounds)))

        counts = np.array([0, differing, 0])
        reach = literal(rounding.reach(bounds))
        (within_reach,) = examples.scan((own - first).sql, f"count_if(abs(v) <= {reach})")
        if within_reach > examples.n - differing:
            streamed, counts = streamed.evened(at, rounding)
        names = whose_scores(streamed.sample.systems, at, must_differ=needs.pair)
        rounding.report(notes, names, *counts.tolist(), must_differ=needs.pair)
    return streamed
