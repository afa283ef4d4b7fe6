"""Looking for a row of totals at the end of a large input."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.cautions import Caution
from ..rewards.examples import LAST_ROWS, is_sum_or_mean
from ..tables.files import totals_row
from .files import LargeInput
from .scores import StreamedScores
from .spool import gathered


def totals_rows(large: LargeInput, streamed: StreamedScores, names: Sequence[str]) -> Iterator[Caution]:
    """Yield a caution for each last example whose scores sum up those above, and are not just values seen there."""
    arrival = streamed.arrival
    scores = streamed.columns.scores
    count = min(LAST_ROWS, len(arrival) - LAST_ROWS)
    latest = np.concatenate([np.sort(part)[-count:] for part in arrival])
    cut = np.sort(latest)[-count]
    last = gathered([arrival, *scores], arrival, lambda part: arrival.part(part) >= cut)
    totals = np.array([own.mean * len(own) for own in scores])

    def is_seen_above(row: float, system: int, score: float) -> bool:
        same_above = scores[system].map(lambda own, rows: (own == score) & (rows < row), arrival)
        return any(part.any() for part in same_above)

    for at, (row, *own) in enumerate(last.tolist()):
        sums_above = totals - last[at:, 1:].sum(axis=0)
        if not is_sum_or_mean(np.array(own), sums_above, len(arrival) - count + at):
            continue
        if not all(is_seen_above(row, system, score) for system, score in enumerate(own)):
            yield totals_row(large.place(int(row)), names)
