"""Columns that could only be known after the call: those that give away a score, an effect or the winner."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from ...core.arrays import Bools, Floats, Ints
from ...core.cautions import Caution
from ...core.scores import ScoreTable
from ...core.values import to_labels
from ..features.text import numbered_terms
from .columns import GAP, CheckedColumn, known_before, some_rows

#: A column that explains this share of an outcome's variance gives it away. A correlation of 0.98 does.
_GIVES_AWAY = 0.96
#: The same, for a column that is named like an outcome.
_GIVES_AWAY_IF_NAMED = 0.6
_OUTCOME_NAME = re.compile(r"\b(winner|wins?|won|better|best|preferred|correct|judged?|verdict|outcome|passed)\b")
_FORECAST_NAME = re.compile(r"\b(pred\w*|expected|est\w*|prior|past|prev\w*|hist\w*|rate|prob\w*|p)\b")
_MOST_ROWS = 4000
#: A match says nothing on fewer rows than this, or if fewer than `_LEAST_VARIED` differ from the usual outcome.
_LEAST_ROWS = 20
_LEAST_VARIED = 5
#: A column with more values than this is no category.
_MOST_LEVELS = 20
#: Numbers that people write in place of a gap.
_FILLERS = (-1, -99, -999, -9999)
#: Words are read from this many texts, and from this many characters at each end of them.
_MOST_TEXTS = 1000
_TEXT_END = 300
#: A word, or one character of a script that may have no spaces.
_TOKEN = re.compile(r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]+|[^\s!-/:-@]")
_LONGEST_PHRASE = 3


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """What is known only after the calls, on n rows.

    Attributes:
        names: what each of the m outcomes is called.
        values: (n, m).
        is_best: (n, k) whether no system scored higher.
    """

    names: list[str]
    values: Floats
    is_best: Bools


def leaks(table: ScoreTable) -> Iterator[Caution]:
    """Yield a caution for each column, of any type, that gives away an effect, a system's score or the winner."""
    rows = some_rows(len(table), _MOST_ROWS)
    if len(rows) < _LEAST_ROWS:
        return
    outcomes = _outcomes(table, rows)
    for column in known_before(table):
        given_away = _given_away(column.take(rows), outcomes, table)
        if given_away is not None:
            yield Caution(
                "leak",
                f"The column {column.name!r} gives away {given_away}. Unless it is truly known before the call, "
                "leave it out: any router built on it is an illusion.",
                (column.name,),
            )
    yield from _leaking_signals(table, rows)


def _leaking_signals(table: ScoreTable, rows: Ints) -> Iterator[Caution]:
    """Yield a caution for each signal that gives away a score. A reply's length is always known, so it cannot."""
    scores = table.scores[rows]
    for name, values in table.signals.items():
        if name == "tokens_out":
            continue
        for own in values[rows].T:
            explained = np.max(list(_explained(CheckedColumn(name, pd.Series(own)), scores, is_text=False)), axis=0)
            if explained.max() > _GIVES_AWAY:
                yield Caution(
                    "leak",
                    f"The signal {name!r} gives away the score of {table.systems[explained.argmax()]!r}. Unless it "
                    "is worked out without the right answer, leave it out: any cascade built on it is an illusion.",
                    (name,),
                )
                break


def _outcomes(table: ScoreTable, rows: Ints) -> _Outcomes:
    scores = table.scores[rows]
    is_best = scores == scores.max(axis=1, keepdims=True)
    named = [("the effect", effect) for effect in table.effects[rows].T]
    if not table.relative:
        named += [(f"the score of {name!r}", own) for name, own in zip(table.systems, scores.T, strict=True)]
    if _has_close_calls(scores):
        is_alone = is_best.sum(axis=1) == 1
        named += [("which system wins", own & is_alone) for own in is_best.T]
    values = np.column_stack([outcome for _, outcome in named]).astype(np.float64)
    return _Outcomes([name for name, _ in named], values, is_best)


def _has_close_calls(scores: Floats) -> bool:
    """Return whether some rows are tied or nearly so. If none is, even an honest feature may tell every winner."""
    runner_up, best = np.sort(scores, axis=1)[:, -2:].T
    margin = best - runner_up
    return bool(np.mean(margin <= margin.mean() / 4) > 0.05)


def _given_away(column: CheckedColumn, outcomes: _Outcomes, table: ScoreTable) -> str | None:
    """Return the name of the outcome that the column gives away, if there is one."""
    is_named = _OUTCOME_NAME.search(column.words) is not None and not _FORECAST_NAME.search(column.words)
    explained = np.max(list(_explained(column, outcomes.values, is_text=column.name in table.text)), axis=0)
    if explained.max() > (_GIVES_AWAY_IF_NAMED if is_named else _GIVES_AWAY):
        return outcomes.names[int(explained.argmax())]
    # Of two systems, an honest category can tell the winner wherever there is one, so that takes a name as well.
    if (is_named or len(table.systems) > 2) and _picks_the_best(column.codes, outcomes.is_best):
        return "which system wins"
    return None


def _explained(column: CheckedColumn, outcomes: Floats, *, is_text: bool) -> Iterator[Floats]:
    """Yield the share (m,) of each outcome's variance that is explained, for each way of reading the column."""
    yield np.zeros(outcomes.shape[1])
    filled = column.codes != GAP
    if not filled.all():
        yield _by_category(filled.astype(np.int64), outcomes)
    levels = len(column.factorised[1])
    if levels <= _MOST_LEVELS:
        yield _by_category(column.codes[filled], outcomes[filled])
        if not filled.all():
            yield _by_category(column.codes, outcomes)
    if is_text or not column.holds_numbers:
        if levels > _MOST_LEVELS:
            yield _by_words(column, outcomes)
        return
    known = ~np.isnan(column.numbers)
    yield _by_number(column.numbers[known], outcomes[known])
    if np.isin(column.numbers, _FILLERS).any():
        known &= ~np.isin(column.numbers, _FILLERS)
        yield _by_number(column.numbers[known], outcomes[known])


def _share_explained(unexplained: Floats, outcomes: Floats) -> Floats:
    """Return 1 - `unexplained` (m,) / variance, or 0 for an outcome (n, m) that varies too little to tell."""
    varied = np.sum(outcomes != np.median(outcomes, axis=0), axis=0) >= _LEAST_VARIED
    variance = outcomes.var(axis=0)
    return np.asarray(1 - np.divide(unexplained, variance, out=np.ones(len(variance)), where=varied & (variance > 0)))


def _by_category(codes: Ints, outcomes: Floats) -> Floats:
    """Return the share (m,) of variance that the levels' means explain, allowing for their number."""
    freedom = len(codes) - len(np.unique(codes))
    if freedom < _LEAST_ROWS:
        return np.zeros(outcomes.shape[1])
    residuals = outcomes - pd.DataFrame(outcomes).groupby(codes).transform("mean").to_numpy()
    return _share_explained(np.sum(residuals**2, axis=0) / freedom, outcomes)


def _by_number(values: Floats, outcomes: Floats) -> Floats:
    """Return the share (m,) of variance that a line explains, or any curve if the values are many."""
    if len(values) < _LEAST_ROWS or np.ptp(values) == 0:
        return np.zeros(outcomes.shape[1])
    centred = (values - values.mean()) / np.ptp(values)
    slopes = centred @ outcomes / (centred @ centred)
    by_line = _share_explained((outcomes - np.outer(centred, slopes)).var(axis=0), outcomes)
    # One row for each value, so that copies of a row do not explain each other.
    _, in_order = np.unique(values, return_index=True)
    if len(in_order) <= _MOST_LEVELS:
        return by_line
    steps = np.diff(outcomes[in_order], axis=0)
    return np.maximum(by_line, _share_explained(np.mean(steps**2, axis=0) / 2, outcomes[in_order]))


def _by_words(column: CheckedColumn, outcomes: Floats) -> Floats:
    """Return the share (m,) of variance that the presence of the most telling phrase explains."""
    texts = to_labels(column.cells.iloc[:_MOST_TEXTS])
    ends = [text if len(text) <= 2 * _TEXT_END else f"{text[:_TEXT_END]} {text[-_TEXT_END:]}" for text in texts]
    outcomes = outcomes[:_MOST_TEXTS]
    present = _common_phrases(ends)
    if present.shape[1] == 0:
        return np.zeros(outcomes.shape[1])
    share = present.mean(axis=0)[:, None]
    covariance = present.T @ (outcomes - outcomes.mean(axis=0)) / len(ends)
    explained = covariance**2 / np.maximum(share * (1 - share), 1 / len(ends))
    return _share_explained(outcomes.var(axis=0) - explained.max(axis=0), outcomes)


def _common_phrases(texts: list[str]) -> Any:
    """Return a sparse matrix (texts, phrases) that is 1 where a text has a phrase that several others have too."""
    words, starts, vocabulary = numbered_terms(map(str.lower, texts), _TOKEN.findall)
    text_of_word = np.arange(len(texts)).repeat(np.diff(starts))
    phrases = words
    by_length = []
    for extra in range(_LONGEST_PHRASE):
        if extra:
            phrases = pd.factorize(phrases[:-1] * len(vocabulary) + words[extra:])[0]
        text = text_of_word[extra:]
        in_one_text = (text == text_of_word[: len(phrases)]).astype(np.float64)
        counts = scipy.sparse.csc_array((in_one_text, (text, phrases)), shape=(len(texts), len(phrases))).sign()
        by_length.append(counts[:, counts.sum(axis=0) >= _LEAST_VARIED])
    return scipy.sparse.hstack(by_length)


def _picks_the_best(codes: Ints, is_best: Bools) -> bool:
    """Return whether each level points to a system that is best on all but a few of its rows, however ties fell."""
    filled = codes != GAP
    misses = pd.DataFrame(~is_best[filled])
    by_level = misses.groupby(codes[filled]).sum()
    if len(by_level) > len(misses) / 10 or len(by_level) < 2:
        return False
    best_single = misses.sum().min()
    return bool(best_single >= _LEAST_ROWS and by_level.min(axis=1).sum() <= 0.02 * best_single)
