"""Tests and intervals for bounded values that arrive one at a time, which hold however often they are looked at.

Each bets against a hypothesis, at a few stakes. While the hypothesis holds, the mean wealth over those stakes cannot be
expected to grow, so it ever reaches 1 / alpha with a chance of at most alpha (Ville's inequality).

The interval is the confidence sequence of Waudby-Smith and Ramdas (arXiv 2010.09686), with fixed stakes. A detector
opens a fresh bet at every value, so that a long good past cannot hide a recent change (Shin, Ramdas and Rinaldo, arXiv
2203.03532). Its chance of a false alarm is at most alpha times the `weights` that it has handed out.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy import special

from ...core.arrays import Floats, Ints
from ...core.records import Estimate

#: The share of its wealth that a bet loses on the worst value that is possible.
_STAKES = np.array([*(2.0 ** -np.arange(7, 0, -1)), 0.8])[:, None]
#: A bet on a change favours the furthest value over the median by e to these powers.
_TILTS = np.array([0.5, 1.0, 2.0])[:, None]
#: The weights that go by position are half spent after three times this many values.
_EARLY_VALUES = 300


def confidence_sequence(values: Floats, low: float, high: float, alpha: float) -> Estimate:
    """Return the mean of `values` (n,) from `low` to `high`, with an interval that holds at every n at once.

    >>> np.round(confidence_sequence(np.tile([0.0, 1.0], 500), 0, 1, 0.05).ci, 2).tolist()
    [0.45, 0.55]
    """
    distinct, counts = np.unique(values, return_counts=True)
    mean = float(values.mean())

    def least_mean(above: Floats) -> float:
        """The lowest mean of values from 0 up that the bets have not ruled out."""

        def excess(share: float) -> float:
            return _log_wealth(above, counts, share * seen) - math.log(2 / alpha)

        seen = float(above @ counts / counts.sum())
        return (
            0.0 if seen <= 0 or excess(1e-9) <= 0 else seen * float(scipy.optimize.brentq(excess, 1e-9, 1, xtol=1e-7))
        )

    ci = (min(low + least_mean(distinct - low), mean), max(high - least_mean(high - distinct), mean))
    against_zero = 0.0
    if not low < 0 < high:
        against_zero = math.inf if mean else 0.0
    elif mean:
        above, limit = (distinct - low, -low) if mean > 0 else (high - distinct, high)
        against_zero = _log_wealth(above, counts, limit)
    p_value = min(2 * math.exp(-max(against_zero, 0)), 1.0)
    return Estimate(mean, ci, float(values.std() / math.sqrt(max(len(values) - 1, 1))), p_value)


def _log_wealth(values: Floats, counts: Ints, mean: float) -> float:
    """Return the log of the wealth from betting that `values` from 0 up, each so many times, have a higher `mean`."""
    by_stake = np.log1p(_STAKES * (values[None] / mean - 1)) @ counts
    return float(special.logsumexp(by_stake)) - math.log(len(_STAKES))


def start_weights(years: Floats) -> Floats:
    """Return (n,) the weight of the bet that opens at each value, from the values' times (n,).

    Half goes by position and adds up to one half for ever, and half goes by time and adds up to one half a year.
    """
    left = 1 / np.sqrt(1 + np.arange(len(years) + 1) / _EARLY_VALUES)
    return np.asarray((np.diff(years, prepend=years[:1]) - np.diff(left)) / 2)


@dataclass(frozen=True, eq=False)
class Detector:
    """Bets whose wealth grows by `gains` (stakes, n) in logs, with one of these `weights` (n,) opened at each value."""

    gains: Floats
    weights: Floats

    @cached_property
    def _before(self) -> Floats:
        return np.asarray(self.gains.cumsum(axis=1) - self.gains)

    @cached_property
    def evidence(self) -> Floats:
        """(n,) the log of the wealth of all the bets that are open, after each value."""
        opened = np.logaddexp.accumulate(np.log(self.weights)[None] - self._before, axis=1)
        by_stake = opened + self._before + self.gains
        most = by_stake.max(axis=0, keepdims=True)
        return np.asarray(most[0] + np.log(np.exp(by_stake - most).mean(axis=0)))

    def alarms(self, alpha: float) -> Ints:
        """Return the places of the values after which the evidence is enough."""
        return np.flatnonzero(self.evidence >= -math.log(alpha))

    def likeliest_start(self, alarm: int) -> int:
        """Return the place of the value at which the bet opened that has won most by the `alarm`, or the latest."""
        before = self._before[:, : alarm + 1]
        won = before[:, -1:] + self.gains[:, alarm : alarm + 1] - before
        return alarm - int(won.max(axis=0)[::-1].round(6).argmax())


def below_zero(values: Floats, high: float, weights: Floats) -> Detector:
    """Return the detector of a mean under zero, for `values` (n,) up to `high`. The mean may move about above zero."""
    unit = max(high, 1e-9 * float(np.abs(values).max()), 1e-300)
    return Detector(np.log1p(-_STAKES * values[None] / unit), weights)


def falling(values: Floats, weights: Floats) -> Detector:
    """Return the detector of `values` (n,) that fall below their own past.

    Each gain is a low value's weight over the mean weight of all values so far, its own included. While nothing
    changes, any of them was as likely to come last, so every run of such gains has a mean of one. That is a little
    less than Ville's inequality needs, so benchmarks/watch.py measures the rate of false alarms.
    """
    centred = values - np.median(values)
    tilted = -_TILTS * centred[None] / (float(np.abs(centred).max()) or 1.0)
    running_mean = np.exp(tilted).cumsum(axis=1) / np.arange(1, len(values) + 1)[None]
    return Detector(tilted - np.log(running_mean), weights)
