"""From a run's rows to its examples: each with finite rewards, and each once."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.values import are_distinct_names, place_of, refuse, to_labels, to_names, to_numbers, try_numbers
from ..tables.files import totals_row
from ..tables.hints import hinted
from ..tables.table import Column
from .answers import right_answers, score_answers
from .columns import NEEDS_BOTH, RewardColumns, given
from .layout import columns_to_read
from .log import ReadingLog

REWARDS_ARE_NUMBERS = "Rewards are numbers, or True and False."
_LARGEST_REWARD = 1e100
#: A row of totals is looked for among this many last rows, and needs as many above it.
LAST_ROWS = 8
_TOTALS_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Examples:
    """The `frame` of n rows, and their `rewards` (k, n), with a row for each column of rewards."""

    frame: pd.DataFrame
    rewards: Floats

    def take(self, positions: Ints) -> "Examples":
        return Examples(self.frame.iloc[positions], self.rewards[:, positions])


def to_examples(frame: pd.DataFrame, rewards: Sequence[str], columns: RewardColumns, log: ReadingLog) -> Examples:
    """Return the examples in `frame`, whose columns `rewards` hold numbers, or answers to be scored."""
    if columns.reference is None:
        rows = Examples(frame, np.array([_reward_numbers(frame[name]) for name in rewards]))
    else:
        rows = _scored(frame, rewards, columns.reference, columns.metric or "match", log)
    _check_some_row_has_both(rows, rewards, log)
    rows = _with_finite_rewards(rows, rewards, log)
    if not log.of_part:
        _point_out_totals(rows, rewards, log)
    if columns.id is None or len(rows.frame) == 0:
        return rows
    rows = _without_repeats(rows, columns.id, columns, log)
    if columns.repeat and len(rows.frame) > 0:
        return _averaged(rows, columns.id, columns, log)
    return rows


def _reward_numbers(column: Column) -> Floats:
    """Return the column's numbers (n,), with NaN where one is missing."""
    values, is_text = try_numbers(column)
    refuse(column, is_text, "is not a number", f"{REWARDS_ARE_NUMBERS} To score answers, pass --reference COL.")
    refuse(column, np.isfinite(values) & (np.abs(values) > _LARGEST_REWARD), "is too large", "Rescale it.")
    return values


def _scored(frame: pd.DataFrame, answers: Sequence[str], reference: str, metric: str, log: ReadingLog) -> Examples:
    """Return the rows that have a right answer, with the scores of their `answers` as rewards."""
    lacking = np.array([not own for own in right_answers(frame[reference])], dtype=bool)
    kept = log.drop_or_refuse(
        frame[reference],
        lacking,
        problem="gives no answer",
        remedy="Write an answer, or a list of them.",
        counted_as="no reference",
    )
    frame = frame.iloc[kept]
    return Examples(frame, np.array([score_answers(frame[name], frame[reference], metric, log) for name in answers]))


def _check_some_row_has_both(rows: Examples, names: Sequence[str], log: ReadingLog) -> None:
    if len(names) == 2 and len(rows.frame) > 0:
        present = ~np.isnan(rows.rewards)
        log.tally("rows with both", partial(_require_both, names), present.all(axis=0).sum(), present.sum(axis=1))


def _require_both(names: Sequence[str], log: ReadingLog, with_both: int, counts: Ints) -> None:
    if with_both == 0:
        raise InputError(
            f"No row has both rewards: {names[0]!r} has {counts[0]:,} and {names[1]!r} has {counts[1]:,}. A log "
            "of only the system that ran takes --logged, as a long table. Otherwise run both on the same examples."
        )


def _with_finite_rewards(rows: Examples, names: Sequence[str], log: ReadingLog) -> Examples:
    remedy = NEEDS_BOTH if len(names) == 2 else "Give every row its score."
    for at, name in enumerate(names):
        missing = np.isnan(rows.rewards[at])
        kept = log.drop_or_refuse(
            rows.frame[name], missing, problem="is missing", remedy=remedy, counted_as="an empty reward"
        )
        rows = rows.take(kept)
        infinite = np.isinf(rows.rewards[at])
        kept = log.drop_or_refuse(
            rows.frame[name], infinite, problem="is infinite", remedy="Make it finite.", counted_as="an infinite reward"
        )
        rows = rows.take(kept)
    return rows


def _point_out_totals(rows: Examples, names: Sequence[str], log: ReadingLog) -> None:
    count = len(rows.frame)
    for at in range(max(count - LAST_ROWS, LAST_ROWS), count):
        if _sums_up(rows.rewards[:, at], rows.rewards[:, :at]):
            log.caution(totals_row(place_of(rows.frame.index, at), names))


def _sums_up(row: Floats, above: Floats) -> bool:
    """Return whether rewards (k,) are the sums or the means of those `above` (k, n), and not just values seen there."""
    seen_above = (above == row[:, None]).any(axis=1)
    if seen_above.all():
        return False
    return is_sum_or_mean(row, above.sum(axis=1), above.shape[1])


def is_sum_or_mean(row: Floats, sums: Floats, count: int) -> bool:
    """Return whether rewards (k,) are the `sums` (k,) of so many other rows, or their means."""
    return any(np.allclose(row, summary, rtol=_TOTALS_TOLERANCE, atol=0) for summary in (sums, sums / count))


def _without_repeats(rows: Examples, id_column: str, columns: RewardColumns, log: ReadingLog) -> Examples:
    """Return the rows with each id once, or once for each sample that the column `repeat` numbers."""
    repeat = columns.repeat
    if repeat is None and are_distinct_names(rows.frame[id_column]):
        return rows
    keys = pd.DataFrame({at: to_names(rows.frame[name]) for at, name in enumerate(given(id_column, repeat))})
    faulty = keys.duplicated().to_numpy()
    if not faulty.any():
        return rows
    unusable = _copies_and_conflicts(rows.frame.filter(columns_to_read(columns)), keys)
    remedy = "Remove it." if repeat else _remedy_for_repeated_ids(rows.frame, id_column, columns)
    problem = f"repeats an earlier id with the same {repeat!r}" if repeat else "repeats an earlier id"
    if np.sum(~unusable) < len(keys.drop_duplicates()) / 2:
        not_an_id = f"Most values of {id_column!r} name several different rows, so it is not an id."
        refuse(rows.frame[id_column], faulty, problem, f"{not_an_id} {remedy}")
    if log.may_drop:
        faulty = unusable
    kept = log.drop_or_refuse(rows.frame[id_column], faulty, problem=problem, remedy=remedy, counted_as="a repeated id")
    return rows.take(kept)


def _remedy_for_repeated_ids(frame: pd.DataFrame, id_column: str, columns: RewardColumns) -> str:
    if counter := sample_counter(frame, [id_column]):
        return f"If these are samples of one example, pass --repeat {shlex.quote(counter)}."
    remedy = "If these are samples of one example, number them in a column and pass it as --repeat."
    if not columns.score and all(name in frame for name in columns.rewards):  # no runs are joined on the id
        remedy += f" If they only belong together, pass --group {shlex.quote(id_column)}, and no --id."
    return remedy


def sample_counter(frame: pd.DataFrame, keys: Sequence[str]) -> str | None:
    """Return a column that seems to number the rows which share their `keys`, or None."""
    for name in hinted("repeat", list(map(str, frame))):
        if name not in keys and not frame.duplicated([*keys, name]).any():
            return name
    return None


def _copies_and_conflicts(frame: pd.DataFrame, keys: pd.DataFrame) -> Bools:
    """Return which rows (n,) to drop. Of exact copies one is kept.

    Rows that share their keys and disagree all go, since there is no telling which is right.
    """
    cells = pd.concat([frame.reset_index(drop=True).astype(str), keys], axis="columns")
    is_copy: Bools = cells.duplicated().to_numpy()
    conflicts = np.zeros(len(frame), dtype=bool)
    conflicts[~is_copy] = keys[~is_copy].duplicated(keep=False).to_numpy()
    return is_copy | conflicts


def _averaged(samples: Examples, id_column: str, columns: RewardColumns, log: ReadingLog) -> Examples:
    """Return one row for each id, with the mean of its samples' rewards and costs."""
    example_of, _ = pd.factorize(to_labels(samples.frame[id_column]))
    _, first_sample, sizes = np.unique(example_of, return_index=True, return_counts=True)

    def mean_by_example(values: Floats) -> Floats:
        return np.asarray(np.bincount(example_of, weights=values) / sizes)

    remedy = "What is known before the call is the same for all samples: leave it out, or check --id."
    for name in columns.about:
        if name in samples.frame and name != columns.cost_col:
            labels = to_labels(samples.frame[name])
            differs = labels != labels[first_sample][example_of]
            refuse(samples.frame[name], differs, "differs from the example's first sample", remedy)
    frame = samples.frame.iloc[first_sample]
    if columns.cost_col is not None and columns.cost_col in frame:
        frame = frame.assign(**{columns.cost_col: mean_by_example(to_numbers(samples.frame[columns.cost_col]))})
    log.note(f"{len(samples.frame):,} samples were averaged into {len(frame):,} examples.")
    return Examples(frame, np.array([mean_by_example(rewards) for rewards in samples.rewards]))
