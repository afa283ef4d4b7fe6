"""The t test's power in closed form, with groups."""

import math
from dataclasses import dataclass

from scipy import stats

from ...analyses.effects.floors import f_power, floor_constant, solve_rising
from .question import Question
from .settings import MOST_EXAMPLES

#: Taken off a size before it is rounded up, so that rounding error cannot add a row.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class MeanTest:
    """The two-sided t test of a mean.

    Attributes:
        design_effect: how many rows are worth one independent row.
        group_size: how many rows give one degree of freedom.
    """

    alpha: float
    design_effect: float = 1.0
    group_size: float = 1.0

    def answer(self, question: Question) -> float:
        """Return the size, SNR or power that the question leaves out. What is out of reach is infinite."""
        if question.solved_for == "n":
            return self._rows(question.given_effect, question.given_power)
        if question.solved_for == "effect":
            return self._snr(question.given_n, question.given_power)
        return self.power(question.given_n, question.given_effect)

    def normal_answer(self, question: Question) -> float:
        """Return `answer` by the normal approximation."""
        if question.solved_for == "n":
            return self._normal_rows(question.given_effect, question.given_power)
        if question.solved_for == "effect":
            return floor_constant(self.alpha, question.given_power) * math.sqrt(self.design_effect / question.given_n)
        return self._normal_power(question.given_n, question.given_effect)

    def power(self, n: float, snr: float) -> float:
        """Return the chance that `n` rows detect a mean of `snr` standard deviations."""
        groups = n / self.group_size
        if groups > 1e6:  # the two agree here, and the noncentral F is slow
            return self._normal_power(n, snr)
        noncentrality = n * snr**2 / self.design_effect
        return f_power(noncentrality, 1, max(groups - 1, 1), self.alpha)

    def _normal_power(self, n: float, snr: float) -> float:
        shift = abs(snr) * math.sqrt(n / self.design_effect)
        critical = stats.norm.isf(self.alpha / 2)
        return float(stats.norm.sf(critical - shift) + stats.norm.sf(critical + shift))

    def _normal_rows(self, snr: float, power: float) -> float:
        shift_needed: float = floor_constant(self.alpha, power) * self.design_effect**0.5
        if abs(snr) * MOST_EXAMPLES**0.5 <= shift_needed:
            return math.inf
        return math.ceil((shift_needed / snr) ** 2 - _ROUNDING)

    def _rows(self, snr: float, power: float) -> float:
        if math.isinf(self._normal_rows(snr, power)):
            return math.inf
        return math.ceil(solve_rising(lambda n: self.power(n, snr), power, low=2 * self.group_size) - _ROUNDING)

    def _snr(self, n: int, power: float) -> float:
        return solve_rising(lambda shift: self.power(n, shift / n**0.5), power) / math.sqrt(n)
