"""Looking at a growing sample as often as you like, up to a size that was named in advance.

With no effect, the running sum of the effects moves like Brownian motion, which by the end passes c standard
deviations on one side with chance 2 (1 - Phi(c)): the reflection principle. One flat boundary on the sum therefore
holds for any number of looks, and keeps no state. It is the continuous form of O'Brien and Fleming's (1979) test.

`share_seen` is the sample's size so far over that final size. None stands for a single look.
"""

import math

from ...core.summary import Summary

#: A final size this many times that of a single look has about the same power.
_SIZE_FACTOR = 1.1
#: A sample that lacks the rare large values also shows too little skew, by about this factor.
_UNSEEN_SKEW = 1.5


def final_size(single_look: float) -> int:
    """Return the size to name in advance, for the power that one look has at `single_look` rows."""
    return math.ceil(round(_SIZE_FACTOR * single_look, 6))


def tail_and_widening(alpha: float, share_seen: float | None) -> tuple[float, float]:
    """Return the chance in each tail of a two-sided interval, and the factor by which its standard error grows."""
    if share_seen is None:
        return alpha / 2, 1.0
    return alpha / 4, 1 / math.sqrt(share_seen)


def skew_allowance(summary: Summary, independent_rows: float, errors: float) -> float:
    """Return the share by which an interval of so many standard `errors` grows on the side of the long tail.

    Until a rare large value has come, both the mean and its error are too small, and many looks find that moment.
    This is the Cornish-Fisher term of the t statistic, for the skewness beyond what normal values (n,) show by chance.
    It is negative for a long left tail.
    """
    skewness = summary.skewness
    beyond_chance = math.copysign(max(abs(skewness) - 2 * math.sqrt(6 / summary.n), 0), skewness)
    return _UNSEEN_SKEW * beyond_chance * (2 * errors**2 + 1) / (6 * errors * math.sqrt(independent_rows))
