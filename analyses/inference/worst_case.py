"""Limits for a mean that hold on few examples and on skewed ones, by allowing for an example that was not seen.

The lower limit is a quantile of the sample's mean under Dirichlet weights, once the lowest possible value is added to
the sample (Gaffke, 2005; Learned-Miller and Thomas, arXiv 1905.06208). Here that sample is reduced to the two values
that have its first three moments, for which the quantile is a beta distribution's. So the limits need only a `Summary`,
and on right-or-wrong scores they are Clopper and Pearson's.
"""

import math
from dataclasses import dataclass

from scipy import special

from ...core.arrays import Ints
from ...core.records import Estimate
from ...core.summary import Values, summarise
from .intervals import few_changed, tail_and_widening, variance_of_mean

#: Where no bound is known, an unseen value lies this many times as far from the mean as the furthest that was seen.
_UNSEEN_TAIL = 1.5


@dataclass(frozen=True)
class MeanLimits:
    """The moments of a sample of independent `units`, and how far `below` and `above` its mean an unseen one can lie.

    >>> import numpy as np
    >>> round(MeanLimits.of(np.ones(10), None, lowest=0.0).lower(0.05), 3)
    0.741
    """

    mean: float
    units: float = 2.0
    sd: float = 0.0
    skewness: float = 0.0
    below: float = 0.0
    above: float = 0.0

    @staticmethod
    def of(
        values: Values,
        groups: Ints | None,
        *,
        lowest: float = -math.inf,
        highest: float = math.inf,
        changes: Values | None = None,
    ) -> "MeanLimits":
        """Return the limits for `values` (n,), each of which lies between `lowest` and `highest`.

        With groups, the units are the groups' means, and a whole unseen group may lie at either bound. If few groups
        differ from the most common of the values, or of the `changes` (n,), large groups are not trusted to average.
        """
        summary = summarise(values, groups)
        of_mean, freedom = variance_of_mean(summary)
        if math.isinf(of_mean):  # one group
            of_mean = summary.sd**2
        is_thin = summary.units < summary.n and few_changed(summary if changes is None else changes, groups) is not None
        units = max(summary.equal_groups, 2.0) if is_thin else freedom + 1
        sd = math.sqrt(of_mean * (units - 1))
        narrowing = min(sd / math.sqrt(summary.squares / summary.n), 1.0) if summary.squares else 1.0

        def reach(to_bound: float, to_furthest: float) -> float:
            unseen = to_bound if math.isfinite(to_bound) else _UNSEEN_TAIL * narrowing * to_furthest
            return max(unseen, narrowing * to_furthest, 0.0)

        mean = summary.mean
        low, high = summary.bounds
        below, above = reach(mean - lowest, mean - low), reach(highest - mean, high - mean)
        return MeanLimits(mean, units, sd, summary.skewness * narrowing, below, above)

    def lower(self, tail: float, times_the_rows: float = 1.0) -> float:
        """Return the limit that the true mean is below with a chance of `tail`, or what it would be with more rows."""
        if math.isinf(times_the_rows):
            return self.mean
        low, span, ones, zeros = self._two_values(times_the_rows)
        return min(low + span * float(special.betaincinv(ones, zeros, tail)), self.mean)

    def upper(self, tail: float) -> float:
        """Return the limit that the true mean is above with a chance of `tail`."""
        return -self.negated().lower(tail)

    def interval(self, alpha: float, share_seen: float | None = None) -> Estimate:
        """Return the two-sided interval and test. With `share_seen`, they hold at every look at a growing sample."""
        tail, widening = tail_and_widening(alpha, share_seen)
        turned = self.negated()
        low, high = (each.mean + widening * (each.lower(tail) - each.mean) for each in (self, turned))
        positive = self if self.mean > 0 else turned
        p_value = min(alpha / tail * positive._chance_below(positive.mean * (1 - 1 / widening)), 1.0)
        se = self.sd / math.sqrt(self.units - 1)
        return Estimate(self.mean, (low, 0.0 - high), se, p_value if self.mean else 1.0)

    def negated(self) -> "MeanLimits":
        return MeanLimits(0.0 - self.mean, self.units, self.sd, -self.skewness, self.above, self.below)

    def _chance_below(self, limit: float) -> float:
        low, span, ones, zeros = self._two_values(1.0)
        if span == 0:
            return float(low <= limit)
        return float(special.betainc(ones, zeros, min(max((limit - low) / span, 0.0), 1.0)))

    def _two_values(self, times_the_rows: float) -> tuple[float, float, float, float]:
        """Return the lower of the two values, their distance, and how many units have the higher and the lower."""
        size = max(self.sd, self.below)  # powers of lengths in this unit cannot overflow
        if size == 0:
            return self.mean, 0.0, 1.0, 1.0
        units = self.units * times_the_rows + 1
        unseen = 1 / units
        seen = 1 - unseen
        sd, shift, far = self.sd / size, self.below / size * unseen, self.below / size * seen
        second = seen * (sd**2 + shift**2) + unseen * far**2
        third = seen * (self.skewness * sd**3 + 3 * shift * sd**2 + shift**3) - unseen * far**3
        span = math.sqrt((third / second) ** 2 + 4 * second)
        share_high = (1 - third / second / span) / 2
        low = self.mean - (shift + share_high * span) * size
        return low, span * size, units * share_high, units * (1 - share_high)
