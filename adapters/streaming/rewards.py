"""Streaming two systems' rewards."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Floats
from ...core.scores import ScoreTable
from ..rewards.columns import RewardColumns
from ..rewards.load import read_rewards
from ..rewards.log import ReadingLog
from ..rewards.rounding import Rounding
from ..tables.files import Part
from .files import CannotStream, LargeInput
from .keys import drawn
from .samples import SAMPLE_ROWS
from .scores import LoadedPart, StreamedScores, Streaming, check_streams, stream_scores
from .spool import gathered, stored
from .totals import totals_rows


def stream_rewards(large: LargeInput, columns: RewardColumns, asked: Streaming) -> StreamedScores:
    """Read the `columns` of a large input, as `load_rewards` reads those of a smaller one."""
    check_streams(columns)
    if columns.reference is not None:
        raise CannotStream("--reference scores answers", "Score them first, into a column of numbers")
    streamed = stream_scores(
        large,
        partial(_load_part, columns),
        asked,
        by=_id_column(large, columns),
        grouped=columns.group is not None,
        drop=columns.drop,
        lower_is_better=columns.lower_is_better,
    )
    streamed.log.caution(*totals_rows(large, streamed, columns.rewards or ["score"]))
    return streamed if streamed.columns.relative else _without_rounding(streamed, asked.seed)


def _id_column(large: LargeInput, columns: RewardColumns) -> str | None:
    """Return the column that rows are joined on, or that must not repeat."""
    name = columns.id or "id"
    names_columns = columns.delta is not None or columns.base != columns.costly
    is_wide = names_columns and not (columns.score or columns.system) and all(map(large.has, columns.rewards))
    may_repeat = columns.id is None and (columns.group is not None or "id" in columns.about)
    if not large.has(name) or (is_wide and may_repeat):
        return None
    return name


def _load_part(columns: RewardColumns, part: Part) -> LoadedPart:
    log = ReadingLog(may_drop=columns.drop, of_part=True)
    loaded = read_rewards(part, columns, log)
    table = loaded.scores()
    return LoadedPart(replace(table, arrival=part.row_numbers(table.extra.index)), log, loaded.unused)


def _without_rounding(streamed: StreamedScores, seed: int) -> StreamedScores:
    """Return the scores made equal wherever they differ only by rounding, which a sample of the differences shows."""
    columns = streamed.columns
    base, costly = columns.scores
    differs = base.map(np.not_equal, costly)
    differing = differs.total(np.count_nonzero)
    if differing == 0:
        return streamed
    share = SAMPLE_ROWS / differing
    chosen = differs.map(lambda own, rows: own & drawn(rows, share, seed), streamed.arrival)
    rounding = Rounding.shown_by(gathered(columns.scores, streamed.arrival, chosen.part).T, columns.score_range)

    counts = np.zeros(3, dtype=np.int64)
    for pair in zip(base, costly, strict=True):
        rewards = np.array(pair)
        counts += rounding.counts(rewards, rounding.evened(rewards))
    changed, _, _ = counts
    rounding.report(streamed.log, *counts.tolist())
    if changed == 0:
        return streamed

    def evened_side(side: int, *pair: Floats) -> Floats:
        return np.asarray(rounding.evened(np.array(pair))[side])

    def evened_table(table: ScoreTable) -> ScoreTable:
        return replace(table, scores=rounding.evened(table.scores.T).T)

    return replace(
        streamed,
        columns=replace(columns, scores=[stored(base.map(partial(evened_side, side), costly)) for side in (0, 1)]),
        sample=evened_table(streamed.sample),
        by_column={name: evened_table(table) for name, table in streamed.by_column.items()},
    )
