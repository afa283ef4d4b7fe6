"""Samples that a tool or `snrfloor collect` could not score, which are left out and counted by reason."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ...core.cautions import Caution
from ...core.errors import InputError
from ...core.values import to_labels, try_numbers
from .log import ReadingLog

#: The column that says how each call went.
STATUS = "status"
_FINE = ("", "ok")


def scored_frames(
    frames: Sequence[pd.DataFrame], score: str, id_column: str, log: ReadingLog, *, from_tool: bool
) -> list[pd.DataFrame]:
    """Return each system's rows without those that lack a score and say why, and without examples left incomplete.

    A tool's sample needs to give no reason. Any other missing score stays, to be refused.
    """
    if not all(STATUS in frame and score in frame for frame in frames):
        return list(frames)
    reasons: Counter[str] = Counter()
    scored = []
    lost: set[str] = set()
    for frame in frames:
        values, is_text = try_numbers(frame[score])
        status = to_labels(frame[STATUS])
        is_fine = np.isin(status, _FINE)
        unscored = np.isnan(values) & ~is_text & (from_tool | ~is_fine)
        reasons.update(np.where(is_fine, "unscored", status)[unscored].tolist())
        ids = to_labels(frame[id_column])
        lost |= set(ids[unscored]) - set(ids[~unscored])
        scored.append(frame[~unscored])
    if reasons:
        scored = [frame[~pd.Index(to_labels(frame[id_column])).isin(lost)] for frame in scored]
    log.unscored += reasons
    log.tally("unscored", partial(_report, score), reasons, len(lost), min(map(len, scored)))
    return scored


def _report(score: str, log: ReadingLog, reasons: Counter[str], lost: int, kept: int) -> None:
    if not reasons:
        return
    counts = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in reasons.most_common())
    if kept == 0:
        raise InputError(f"No example has a score from every system. Samples without one: {counts}. Run them again.")
    message = f"Samples with no score: {counts}. {lost:,} examples thus lack a system, and are left out for all."
    log.caution(Caution("missing", f"{message} If hard ones fail more often, the rest are biased.", (score,)))
