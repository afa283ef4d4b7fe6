"""The t test's power in closed form, with groups."""

import math
from dataclasses import dataclass

from scipy import stats

from ...analyses.effects.floors import f_power, floor_constant, solve_rising
from ...core.errors import InputError, check_number
from .plan import Ask

_MOST_ROWS = 10**12


@dataclass(frozen=True)
class MeanTest:
    """The t test when `inflation` rows are worth one, and `unit` rows give one degree of freedom."""

    alpha: float
    inflation: float = 1.0
    unit: float = 1.0

    def power(self, n: float, snr: float) -> float:
        strength = n * snr**2 / self.inflation
        if n / self.unit > 1e6 or strength > 1e5:  # the two agree here, and the noncentral F is slow
            return self.normal_power(n, snr)
        return f_power(strength, 1, max(n / self.unit - 1, 1), self.alpha)

    def normal_power(self, n: float, snr: float) -> float:
        shift, critical = abs(snr) * math.sqrt(n / self.inflation), stats.norm.isf(self.alpha / 2)
        return float(stats.norm.sf(critical - shift) + stats.norm.sf(critical + shift))

    def normal_rows(self, snr: float, power: float) -> float:
        enough = abs(snr) * _MOST_ROWS**0.5 > (needed := floor_constant(self.alpha, power) * self.inflation**0.5)
        return math.ceil((needed / snr) ** 2 - 1e-9) if enough else math.inf

    def rows(self, snr: float, power: float) -> float:
        if math.isinf(self.normal_rows(snr, power)):
            return math.inf
        return math.ceil(solve_rising(lambda n: self.power(n, snr), power, low=2 * self.unit) - 1e-9)

    def snr(self, n: int, power: float) -> float:
        return solve_rising(lambda shift: self.power(n, shift / n**0.5), power) / math.sqrt(n)

    def answer(self, ask: Ask) -> float:
        if ask.n is None:
            return self.rows(ask.effect or 0.0, ask.power or 0.0)
        return self.snr(ask.n, ask.power or 0.0) if ask.effect is None else self.power(ask.n, ask.effect)

    def closed_form(self, ask: Ask) -> float:
        if ask.n is None:
            return self.normal_rows(ask.effect or 0.0, ask.power or 0.0)
        if ask.effect is None:
            return floor_constant(self.alpha, ask.power or 0.0) * math.sqrt(self.inflation / ask.n)
        return self.normal_power(ask.n, ask.effect)


def grouped_test(
    alpha: float, size: float | None, correlation: float | None, spread: float, given: float | None
) -> MeanTest:
    """Kish's design effect, with the mean size weighted by rows. Sizes are one plus a lognormal, as in a world."""
    if given is not None:
        check_number("design_effect", given, 1)
        if size is not None or correlation is not None:
            raise InputError("Give either --design-effect, or --group-size with --group-correlation.")
        return MeanTest(alpha, given)
    if size is None and correlation is None and not spread:
        return MeanTest(alpha)
    if size is None or correlation is None:
        raise InputError("Groups take both --group-size and --group-correlation. A --pilot with --group measures them.")
    check_number("group_size", size, 1)
    check_number("group_correlation", correlation, 0, 1)
    check_number("group_spread", spread, 0, 3)
    weighted = size + (size - 1) ** 2 * math.expm1(spread**2) / size
    return MeanTest(alpha, 1 + (weighted - 1) * correlation, weighted)
