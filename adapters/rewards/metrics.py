"""Scores of different metrics, which must not be subtracted from one another or averaged."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.cautions import Caution
from ...core.errors import InputError, listing
from ...core.score_names import looks_higher_is_better, looks_lower_is_better, metric_in
from ...core.values import refuse, to_labels, try_numbers
from .columns import RewardColumns
from .log import ReadingLog

#: Where one column holds the scores, a column of this name says which metric each is of.
METRIC_COLUMN = "metric"


def metrics_of(frame: pd.DataFrame, columns: RewardColumns) -> list[str]:
    """Return the metrics that the rows say their scores are of, or nothing if they do not say."""
    if METRIC_COLUMN not in frame or columns.reference or METRIC_COLUMN in (*columns.rewards, columns.system):
        return []
    _, is_text = try_numbers(frame[METRIC_COLUMN])
    return list(dict.fromkeys(to_labels(frame[METRIC_COLUMN][is_text])))


def check_one_metric_an_example(frame: pd.DataFrame, columns: RewardColumns) -> None:
    """Refuse a run in which an example has a row for each of several metrics."""
    metrics = metrics_of(frame, columns)
    if len(metrics) < 2 or columns.id is None:
        return
    labels = pd.DataFrame({"id": to_labels(frame[columns.id]), "metric": to_labels(frame[METRIC_COLUMN])})
    is_second = (labels.duplicated("id") & ~labels.duplicated()).to_numpy()
    remedy = f"Keep only the rows of one of {listing(metrics)}."
    refuse(frame[METRIC_COLUMN], is_second, "is a second metric for the same example", remedy)


def check_same_metric(base: pd.DataFrame, costly: pd.DataFrame, columns: RewardColumns) -> None:
    """Refuse runs, row for row, that score an example by different metrics.

    A user who names a different column for each run has chosen to compare them, and `note_mixed_metrics` cautions.
    """
    if len(columns.rewards) > 1 or not (metrics_of(base, columns) and metrics_of(costly, columns)):
        return
    in_base = np.char.lower(to_labels(base[METRIC_COLUMN]).astype(str))
    differs = in_base != np.char.lower(to_labels(costly[METRIC_COLUMN]).astype(str))
    if differs.any():
        problem = f"is not the base run's metric, {listing(in_base[differs][:1])}"
        refuse(costly[METRIC_COLUMN], differs, problem, "Score both runs by the same metric.")


def note_mixed_metrics(columns: Sequence[str], metrics: Sequence[str], log: ReadingLog, *, are_shares: bool) -> None:
    """Caution if the `columns` of rewards are named for different metrics, or the rows have several.

    Rows whose `metrics` run in opposite directions are refused. A mix is minor if all rewards `are_shares`.
    """
    named_for = {metric_in(name) for name in columns} - {None}
    if len(named_for) > 1:
        message = f"By their names, {listing(columns)} are different metrics. Compare both systems on the same one."
        log.caution(Caution("scale", message, tuple(columns)))
    elif len(metrics) > 1:
        if any(map(looks_lower_is_better, metrics)) and any(map(looks_higher_is_better, metrics)):
            raise InputError(
                f"The rows mix the metrics {listing(metrics)}, and lower is better for only some of them. Keep only "
                "the rows or files of one metric."
            )
        message = f"The rows mix the metrics {listing(metrics)}, which are averaged as if they were one."
        log.caution(Caution("scale", message, (METRIC_COLUMN,), minor=are_shares))
