"""What the scores mean: which metric they are of, and whether lower is better."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.cautions import Caution
from ...core.cells import matches
from ...core.errors import InputError, listing
from ...core.notes import Notes
from ...core.score_names import direction_cautions, looks_higher_is_better, looks_lower_is_better, metric_in
from ...core.values import refuse, to_labels, try_numbers
from .calls import Calls
from .layout import Layout
from .runs import Run

#: Where one column holds the scores, a column of this name says which metric each is of.
METRIC_COLUMN = "metric"


def _metrics_of(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Return the metrics that the rows say their scores are of, or nothing if they do not say."""
    if (
        METRIC_COLUMN not in frame
        or layout.compares_answers
        or METRIC_COLUMN in (layout.score, layout.system, layout.delta)
    ):
        return []
    _, is_text = try_numbers(frame[METRIC_COLUMN])
    return list(dict.fromkeys(to_labels(frame[METRIC_COLUMN][is_text])))


def check_metrics(run: Run, layout: Layout) -> None:
    """Refuse a run in which an example has several metrics, or in which a log's systems have different ones."""
    metrics = _metrics_of(run.frame, layout)
    if len(metrics) < 2:
        return
    column = run.frame[METRIC_COLUMN]
    labels = to_labels(column)
    if run.ran is not None:
        shared = set.intersection(*(set(labels[run.ran == at]) for at in range(len(run.columns))))
        if not shared:
            differs = (run.ran > 0) & ~np.isin(labels, labels[run.ran == 0])
            refuse(
                column,
                differs,
                f"is not the first system's metric, {listing(labels[run.ran == 0][:1])}",
                "Score every system by the same metric.",
            )
    if layout.id:
        rows = pd.DataFrame({"id": to_labels(run.frame[layout.id]), "metric": labels})
        is_second = (rows.duplicated("id") & ~rows.duplicated()).to_numpy()
        refuse(
            column,
            is_second,
            "is a second metric for the same example",
            f"Keep only the rows of one of {listing(metrics)}.",
        )


def check_same_metric(first: pd.DataFrame, other: pd.DataFrame, layout: Layout) -> None:
    """Refuse runs, row for row, that score an example by different metrics."""
    if not (_metrics_of(first, layout) and _metrics_of(other, layout)):
        return
    in_first, in_other = (np.char.lower(to_labels(run[METRIC_COLUMN]).astype(str)) for run in (first, other))
    differs = in_first != in_other
    if differs.any():
        problem = f"is not the first system's metric, {listing(in_first[differs][:1])}"
        refuse(other[METRIC_COLUMN], differs, problem, "Score every system by the same metric.")


def is_lower_better(runs: Sequence[Calls], layout: Layout, notes: Notes) -> bool:
    """Return whether lower scores are better: if the user asked for that, or the files state it.

    The names of the scores decide nothing, but they may give a caution, as may a mix of metrics.
    """
    asked = layout.lower_is_better
    if layout.reference or layout.agree_with:  # the columns hold answers, and the scores are the package's own
        notes.add(direction_cautions([layout.metric or "exact match"], lower_is_better=asked))
        return asked
    columns = list(dict.fromkeys(name for calls in runs for name in calls.run.scores))
    metrics = _metrics_of(runs[0].frame, layout)
    are_shares = not any(((calls.score < 0) | (calls.score > 1)).any() for calls in runs)
    notes.add(_mixed_metrics(columns, metrics, are_shares=are_shares))

    names = (*columns, *metrics)
    stated = _stated_direction([calls.run for calls in runs])
    if stated is None or layout.higher_is_better:
        notes.add(direction_cautions(names, lower_is_better=asked, higher_is_better=layout.higher_is_better))
    elif stated and not asked:
        notes.remark("The results file says that lower is better, so a gain here is a fall in the score.")
    elif asked and not stated:
        message = (
            f"Lower scores were taken as better, but the tool that wrote {listing(dict.fromkeys(names))} logs scores "
            "of which higher is better. Unless it is wrong, the answer is reversed: leave out --lower-is-better."
        )
        notes.caution("direction", message, tuple(dict.fromkeys(names)))
    return asked or (bool(stated) and not layout.higher_is_better)


def _stated_direction(runs: Sequence[Run]) -> bool | None:
    """Return whether the runs' files say that lower is better, or None if none says."""
    file_saying: dict[bool, str] = {}
    for run in runs:
        for sheet in run.sheets:
            stated = {} if sheet.tool is None else sheet.tool.lower_is_better
            names = list(stated)
            for at in (at for column in run.scores for at in matches(names, column)):
                file_saying.setdefault(stated[names[at]], sheet.name)
    if len(file_saying) > 1:
        raise InputError(
            f"Lower scores are better in {file_saying[True]}, and higher ones in {file_saying[False]}, so they cannot "
            "be compared or added up. Pass only the files of one metric."
        )
    return next(iter(file_saying), None)


def _mixed_metrics(columns: Sequence[str], metrics: Sequence[str], *, are_shares: bool) -> list[Caution]:
    """Caution if the `columns` of scores are named for different metrics, or the rows have several.

    Rows whose `metrics` run in opposite directions are refused. A mix is minor if all scores `are_shares`.
    """
    if len({metric_in(name) for name in columns} - {None}) > 1:
        message = f"By their names, {listing(columns)} are different metrics. Compare the systems on the same one."
        return [Caution("scale", message, tuple(columns))]
    if len(metrics) < 2:
        return []
    if any(map(looks_lower_is_better, metrics)) and any(map(looks_higher_is_better, metrics)):
        raise InputError(
            f"The rows mix the metrics {listing(metrics)}, and lower is better for only some of them. Keep only "
            "the rows or files of one metric."
        )
    message = f"The rows mix the metrics {listing(metrics)}, which are averaged as if they were one."
    return [Caution("scale", message, (METRIC_COLUMN,), minor=are_shares)]
