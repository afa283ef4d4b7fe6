"""Simulated figures, each with its Monte Carlo error, and reading a threshold off a noisy curve."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from ...core.arrays import Bools, Floats
from ...core.records import Record


@dataclass(frozen=True, repr=False)
class Simulated(Record):
    """A mean over `trials` simulated studies, and its Monte Carlo standard error."""

    value: float
    se: float
    trials: int

    @staticmethod
    def mean(values: Floats) -> "Simulated":
        """Return the mean of one value (trials,) from each study."""
        return Simulated(float(values.mean()), float(values.std(ddof=1) / len(values) ** 0.5), len(values))

    @staticmethod
    def count(hits: float, trials: int) -> "Simulated":
        """Return the rate of hits. Half a hit is added for the error, so that 0 or 1 is never called exact."""
        padded = (hits + 0.5) / (trials + 1)
        return Simulated(float(hits / trials), float((padded * (1 - padded) / trials) ** 0.5), int(trials))

    @staticmethod
    def rate(hits: Bools) -> "Simulated":
        """Return the share of `hits` (trials,) that are true."""
        return Simulated.count(int(hits.sum()), hits.size)

    def percent(self) -> str:
        """Return the value and its error as a percentage."""
        return f"{100 * self.value:.1f}% ± {100 * self.se:.1f}"


def jackknife_se(left_out: Floats) -> float:
    """Return a statistic's standard error, from its values (groups,) with each group left out in turn."""
    return float(np.sqrt((len(left_out) - 1) * left_out.var()))


def pooled_rate(rate: Callable[[Bools], Simulated], groups: int) -> Simulated:
    """Return a rate whose trials share something, such as their null draws.

    `rate` takes which of the `groups` to keep. The error is the larger of the binomial one and the jackknife's.
    """
    whole = rate(np.ones(groups, dtype=bool))
    if groups < 2:
        return whole
    left_out = np.array([rate(np.arange(groups) != at).value for at in range(groups)])
    return replace(whole, se=max(whole.se, jackknife_se(left_out)))


def probit(rate: Floats | float) -> Floats:
    """Return the normal quantile of a rate. On this scale, power is nearly linear in the effect."""
    return np.asarray(special.ndtri(np.clip(rate, 0.002, 0.998)))


def crossing(x: Sequence[float], y: Sequence[float], level: float) -> float | None:
    """Return where a rising curve through the noisy points first reaches `level`, or None if it never does."""
    smooth = _rising(np.asarray(y))
    if smooth[-1] < level:
        return None
    at = int(np.argmax(smooth >= level))
    if at == 0:
        return float(x[0])
    return float(np.interp(level, smooth[at - 1 : at + 1], x[at - 1 : at + 1]))


def _rising(y: Floats) -> Floats:
    """Return the isotonic regression of a few values, by its max-min formula. `scipy.optimize` is slow to load."""
    first, last = np.ogrid[: len(y), : len(y)]
    totals = np.append(0, y.cumsum())
    means = np.where(first <= last, (totals[last + 1] - totals[first]) / np.maximum(last + 1 - first, 1), -np.inf)
    np.fill_diagonal(means, y)  # unrounded, since a value may equal the level exactly
    least_from = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    return np.asarray(least_from.max(axis=0))
