"""Scores with no labels: how far each reply agrees with one system's reply to the same example."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...core.arrays import Floats, Labels
from ...core.cells import matches
from ...core.errors import unknown
from ...core.notes import Notes
from ...core.statuses import FAILURES, UNSCORED
from ...core.values import refuse, to_labels, to_names, try_numbers
from ..answers.metrics import agreement
from .gaps import gaps_in, without_examples
from .layout import Layout
from .runs import Run
from .statuses import FINE, statuses

#: A metric is in doubt if it cannot read this share of the reference's own answers.
_UNREAD_SHARE = 0.05
#: Answers are taken to be free text if no other system has the same one this often.
_SELDOM = 0.1


def with_agreement(runs: Sequence[Run], layout: Layout, notes: Notes) -> list[Run]:
    """Return the runs with each reply's agreement in its column of scores, which held its answer or a judge's word."""
    systems = [system for run in runs for system in run.columns]
    found = matches(systems, str(layout.agree_with))
    if len(found) != 1:
        raise unknown("system", str(layout.agree_with), systems)
    name = systems[found[0]]
    own = next(run for run in runs if name in run.columns)
    is_gap = gaps_in(own, layout)[:, list(own.columns).index(name)]
    if is_gap.any():  # there is nothing to agree with
        runs = without_examples(runs, own, is_gap, layout)
        own = next(run for run in runs if name in run.columns)
        notes.remark(f"{is_gap.sum():,} examples have no reply of {name!r} to agree with, and are left out.")
    if not layout.compares_answers:
        return [_judged(run, name, layout) if run is own else run for run in runs]

    answers = to_labels(own.frame[own.columns[name].score])
    scored = [_compared(run, answers if run is own else _joined(own, answers, run, layout), layout) for run in runs]
    if not notes.of_part and len(answers):
        means = {system: run.frame[each.score].mean() for run in scored for system, each in run.columns.items()}
        _check_metric(name, means.pop(name), max(means.values(), default=1.0), layout, notes)
    return scored


def _joined(own: Run, answers: Labels, run: Run, layout: Layout) -> Labels:
    """Return the reference's answer (n,) to each of the run's examples. Unmatched ids are left for the join to name."""
    by_id = pd.Series(answers, index=to_names(own.frame[layout.id]))
    return by_id[~by_id.index.duplicated()].reindex(to_names(run.frame[layout.id]), fill_value="").to_numpy()


def _compared(run: Run, references: Labels, layout: Layout) -> Run:
    frame = run.frame.copy(deep=False)
    has_failed = np.isin(statuses(frame), (*FAILURES, UNSCORED))
    columns = {}
    for (system, own), is_gap in zip(run.columns.items(), gaps_in(run, layout).T, strict=True):
        text = f"{own.score} as text"
        frame[text] = frame[own.score]
        scores = _agreements(to_labels(frame[text]), references, layout.metric)
        frame[own.score] = np.where(has_failed | is_gap, np.nan, scores)
        replies = {reply: text if name == own.score else name for reply, name in own.replies.items()}
        columns[system] = replace(own, replies=replies)
    return replace(run, frame=frame, columns=columns)


def _agreements(answers: Labels, references: Labels, metric: str | None) -> Floats:
    pairs = list(zip(answers, references, strict=True))
    distinct = {pair: agreement(*pair, metric) for pair in set(pairs)}
    return np.array([distinct[pair] for pair in pairs], dtype=np.float64)


def _judged(run: Run, name: str, layout: Layout) -> Run:
    """Return the reference's run, in which a reply that no judge was asked about agrees with itself."""
    column = run.frame[run.columns[name].score]
    if layout.grades:
        is_blank = to_labels(column) == ""
        best = max(layout.grades, key=layout.grades.get)
        return replace(run, frame=run.frame.assign(**{str(column.name): np.where(is_blank, best, to_labels(column))}))
    scores, is_text = try_numbers(column)
    is_answered = np.isin(statuses(run.frame), FINE)
    remedy = "Name the column of answers with --answer, or give a judge's scores of agreement, from 0 to 1, as --score."
    is_other = is_text | (is_answered & ~np.isnan(scores) & (scores != 1))
    refuse(column, is_other, f"is not 1, though {name!r} agrees with itself", remedy)
    return replace(run, frame=run.frame.assign(**{str(column.name): np.where(is_answered, 1.0, scores)}))


def _check_metric(name: str, with_itself: float, of_nearest: float, layout: Layout, notes: Notes) -> None:
    if with_itself < 1 - _UNREAD_SHARE:
        message = (
            f"{1 - with_itself:.0%} of the answers of {name!r} are empty, or cannot be read by the metric. Nothing "
            "agrees with those, so the promise is only about the rest."
        )
        notes.caution("scoring", message, (str(layout.score or name),))
    if layout.metric is None and of_nearest < _SELDOM:
        notes.remark(
            f"Other systems seldom give the very answer that {name!r} does. If the wording may differ, pass --metric, "
            "or give a judge's scores of agreement as --score."
        )
