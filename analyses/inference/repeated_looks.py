"""Looking at a growing sample as often as you like, up to a size that was named in advance.

With no effect, the running sum of the effects moves like Brownian motion, which by the end passes c standard
deviations on one side with chance 2 (1 - Phi(c)): the reflection principle. One flat boundary on the sum therefore
holds for any number of looks, and keeps no state. It is the continuous form of O'Brien and Fleming's (1979) test.

`share_seen` is the sample's size so far over that final size. None stands for a single look.
"""

import math

#: A final size this many times that of a single look has about the same power.
_SIZE_FACTOR = 1.1


def final_size(single_look: float) -> int:
    """Return the size to name in advance, for the power that one look has at `single_look` rows."""
    return math.ceil(round(_SIZE_FACTOR * single_look, 6))


def tail_and_widening(alpha: float, share_seen: float | None) -> tuple[float, float]:
    """Return the chance in each tail of a two-sided interval, and the factor by which its standard error grows."""
    if share_seen is None:
        return alpha / 2, 1.0
    return alpha / 4, 1 / math.sqrt(share_seen)
