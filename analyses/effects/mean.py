"""Does the call help on average?"""

import math
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.parts import Values
from ...core.records import Estimate
from ..inference.intervals import cautious_interval, few_changed, mean_interval
from .floors import floor_constant

#: An SNR or a design effect below this is zero.
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True, repr=False)
class MeanEffect(Estimate):
    """The mean effect and where it stands against the mean floor.

    Attributes:
        snr: mean / sd, with its sign. Compare its size with `floor`.
        n_min: rows needed to detect an effect of this SNR. Its interval has no upper end when the SNR's
            interval holds zero.
        mde: the smallest mean effect these rows detect with the chosen power, in reward units.
        design_effect: rows per independent row (1 without groups). `floor`, `n_min` and `mde` include it.
        helped, harmed: the rows whose effect is above zero, and below it.
    """

    sd: float
    snr: float
    snr_ci: tuple[float, float]
    floor: float
    n_min: float
    n_min_ci: tuple[float, float]
    mde: float
    design_effect: float
    helped: int
    harmed: int


def mean_effect(
    delta: Floats | Values,
    groups: Ints | None = None,
    *,
    alpha: float = 0.05,
    power: float = 0.8,
    constant: float | None = None,
    share_seen: float | None = None,
) -> MeanEffect:
    """Summarise the effects `delta` (n,), which must vary. `constant` replaces the floor's exact one."""
    delta = Values.of(delta, groups)
    n = len(delta)
    sd = delta.sd
    mean = mean_interval(delta, None, alpha, share_seen=share_seen)
    snr = mean.estimate / sd
    low, high = _snr_interval(delta, alpha, share_seen)
    design_effect = max(mean.se**2 * n / sd**2, _NEGLIGIBLE) if delta.parts.grouped else 1.0
    if constant is None:
        constant = floor_constant(alpha, power)
    floor = constant * math.sqrt(design_effect / n)

    def rows_needed(size: float) -> float:
        return math.ceil(design_effect * (constant / size) ** 2) if size > _NEGLIGIBLE else math.inf

    largest = max(abs(low), abs(high))
    smallest = 0.0 if low <= 0 <= high else min(abs(low), abs(high))
    return MeanEffect(
        **vars(mean),
        sd=sd,
        snr=snr,
        snr_ci=(low, high),
        floor=floor,
        n_min=rows_needed(abs(snr)),
        n_min_ci=(rows_needed(largest), rows_needed(smallest)),
        mde=floor * sd,
        design_effect=design_effect,
        helped=int(delta.total(lambda part: np.count_nonzero(part > 0))),
        harmed=int(delta.total(lambda part: np.count_nonzero(part < 0))),
    )


def _snr_interval(delta: Values, alpha: float, share_seen: float | None) -> tuple[float, float]:
    """Return the delta-method interval for mean / sd.

    The SNR's influence function carries the skew and tails, which the noncentral t would assume away.
    """
    sd = delta.sd
    snr = delta.mean / sd
    mean_square = (len(delta) - 1) / len(delta)
    influence = ((delta - delta.mean) / sd).map(lambda standard: standard - snr / 2 * (standard**2 - mean_square))
    low, high = mean_interval(influence + snr, None, alpha, share_seen=share_seen).ci
    if few_changed(delta, None) is None:
        return low, high
    cautious = cautious_interval(delta, None, alpha, span=delta.span, share_seen=share_seen).times(1 / sd)
    return min(low, cautious.ci[0]), max(high, cautious.ci[1])
