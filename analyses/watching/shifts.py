"""What differs between the requests before a change and those after it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from ...core.arrays import Floats
from ...core.records import Record
from ...core.rewards import LEAST_ROWS


class Measure(NamedTuple):
    """A number for some of the requests (n,), with NaN for the rest. A move of under `slight` is not worth telling.

    Attributes:
        of, name: "system" or a column of segments, and which of them it is about. The whole plan has "plan" and "".
        what: such as "score" or "cost".
        rest: the same for all other segments. The measure has shifted only if it has moved unlike that.
    """

    of: str
    name: str
    what: str
    values: Floats
    slight: float
    rest: Floats | None = None


@dataclass(frozen=True, repr=False)
class Shift(Record):
    """A measure's mean `before` and `after` the time `since`. For the measure "model", they are names."""

    of: str
    name: str
    what: str
    since: str
    before: float | str
    after: float | str


def shifts_at(measures: Sequence[Measure], before: slice, after: slice, since: str, alpha: float) -> list[Shift]:
    """Return the measures that are shown to differ between two runs of requests, allowing for their number."""
    least_errors = -float(special.ndtri(alpha / 2 / max(len(measures), 1)))
    found = []
    for measure in measures:
        then, now, variance = _move(measure.values, before, after)
        moves = [(now - then, variance)]
        if measure.rest is not None:
            rest_then, rest_now, of_rest = _move(measure.rest, before, after)
            moves.append((math.copysign(1, now - then) * ((now - then) - (rest_now - rest_then)), variance + of_rest))
            if not moves[-1][0] > 0:
                continue
        errors = min(abs(move) / math.sqrt(spread + 1e-300) for move, spread in moves)
        if abs(now - then) > measure.slight and errors > least_errors:
            found.append((errors, Shift(measure.of, measure.name, measure.what, since, then, now)))
    return [shift for _, shift in sorted(found, key=lambda each: -each[0])]


def _move(values: Floats, before: slice, after: slice) -> tuple[float, float, float]:
    """Return the two means, or NaN if there are too few values, and the variance of their difference.

    Each run is taken to vary at least as both do together, so that a few equal values prove nothing.
    """
    runs = [own[~np.isnan(own)] for own in (values[before], values[after])]
    if min(map(len, runs)) < LEAST_ROWS:
        return math.nan, math.nan, math.nan
    pooled = np.concatenate(runs).var()
    return float(runs[0].mean()), float(runs[1].mean()), float(sum(max(own.var(), pooled) / len(own) for own in runs))
