"""Where a promise stands now, from its margins in the order that they came. Looking again costs nothing.

The series is cut wherever it is shown to rise or fall, and the promise is judged on what has come since the last cut.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.records import Estimate
from ..inference.betting import Detector, below_zero, confidence_sequence, falling, start_weights

#: The share of alpha that finds a change against the series' own past. The rest finds a mean under the line.
_FOR_CHANGES = 0.7
#: Rises get this much of that share. A lucky run that is taken for a rise ends in what looks like a fall.
_FOR_RISES = 0.07
#: A change has at least so many values before it.
_LEAST_PAST = 30
#: Of that rest, this share is on the mean having been under the line from the start.
_FROM_THE_START = 0.25


@dataclass(frozen=True, eq=False)
class Margins:
    """A series of m values from `low` to `high`, whose mean is at least zero for as long as a promise holds.

    Attributes:
        requests: (m,) the place in the log of the request at which each value became known. They rise.
        years: (m,) the times of those requests.
        base: (m,) what the plan is compared with, such as the reference's score.
    """

    values: Floats
    low: float
    high: float
    requests: Ints
    years: Floats
    base: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Bools) -> Self:
        parts = {name: getattr(self, name)[rows] for name in ("values", "requests", "years", "base")}
        return replace(self, **parts)

    @property
    def residuals(self) -> Floats:
        """(m,) the values less their regression on the base. A change in the plan shows sooner without that noise."""
        base = self.base - self.base.mean()
        spread = float(base @ base)
        is_constant = spread <= 1e-18 * float(self.base @ self.base)
        return self.values if is_constant else np.asarray(self.values - base * float(base @ self.values) / spread)

    def mean(self, alpha: float) -> Estimate:
        return confidence_sequence(self.values, self.low, self.high, alpha)


class Cut(NamedTuple):
    """A change that seems to `start` at one value, and was `found` at a later one."""

    start: int
    found: int
    is_fall: bool


@dataclass(frozen=True)
class Standing:
    """A promise is "kept", "broken" or "open" on the values from `since` on, which have this `margin`.

    Attributes:
        cuts: every change that was found, in turn.
        earlier: the first of the values that came before `since` and were still alike.
    """

    status: str
    margin: Estimate
    since: int
    earlier: int
    cuts: tuple[Cut, ...]

    @property
    def has_fallen(self) -> bool:
        return bool(self.cuts) and self.cuts[-1].is_fall

    @property
    def is_alarm(self) -> bool:
        """Whether it is broken, or is shown to have fallen and seems to be under its line."""
        return self.status == "broken" or (self.has_fallen and self.margin.estimate < 0)


def cuts_in(margins: Margins, alpha: float) -> tuple[Cut, ...]:
    """Return the changes. A steady series has one in at most `alpha` of years."""
    cuts: list[Cut] = []
    start, found = 0, -1
    while True:
        own = margins[start:]
        values, weights = own.residuals, start_weights(own.years)
        firsts = []
        for is_fall in (True, False):
            detector = falling(values if is_fall else -values, weights)
            is_expected = is_fall or (bool(cuts) and cuts[-1].is_fall)  # a recovery is looked for as keenly
            alarms = detector.alarms(alpha * (1 - _FOR_RISES if is_expected else _FOR_RISES))
            for alarm in alarms[alarms > max(found - start, _LEAST_PAST)][:1].tolist():
                firsts.append(Cut(start + max(detector.likeliest_start(alarm), _LEAST_PAST), start + alarm, is_fall))
        if not firsts:
            return tuple(cuts)
        cuts.append(min(firsts, key=lambda each: each.found))
        start, found, _ = cuts[-1]


def shortfall(margins: Margins) -> Detector:
    """Return the detector of a mean under the line, from the start or from any later value."""
    weights = (1 - _FROM_THE_START) * start_weights(margins.years)
    weights[0] += _FROM_THE_START
    return below_zero(margins.values, margins.high, weights)


def standing(margins: Margins, alpha: float, alarm_rate: float) -> Standing:
    """Return where the promise stands, with an interval at the level `alpha`.

    A steady series that keeps it raises an alarm in at most `alarm_rate` of years. After a real fall that stops on the
    line, it is called broken with a chance of about that much again.
    """
    cuts = cuts_in(margins, _FOR_CHANGES * alarm_rate)
    earlier, since = [0, 0, *(each.start for each in cuts)][-2:]
    detector = shortfall(margins[since:])
    has_fallen = bool(cuts) and cuts[-1].is_fall
    alarms = detector.alarms(alarm_rate if has_fallen else (1 - _FOR_CHANGES) * alarm_rate)
    # An alarm stands until the bets have lost all that they won, so that it does not come and go.
    last_calm = max(np.flatnonzero(detector.evidence < 0)[-1:].tolist(), default=-1)
    standing_alarms = alarms[alarms > last_calm]
    if len(standing_alarms):
        start = since + detector.likeliest_start(int(standing_alarms[0]))
        if margins.values[since:start].sum() > 0 and not has_fallen:
            earlier, since = since, start
        margin = margins[since:].mean(alpha)
        return Standing("broken" if margin.estimate < 0 else "open", margin, since, earlier, cuts)
    margin = margins[since:].mean(alpha)
    is_kept = margin.ci[0] >= 0 and detector.evidence[-1] < 0
    return Standing("kept" if is_kept else "open", margin, since, earlier, cuts)
