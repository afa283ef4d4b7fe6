"""Rates with their Monte Carlo error."""

from dataclasses import dataclass

import numpy as np

#: Standard errors of slack in every statistical assertion. A true claim fails one in about 2,000 times.
SLACK = 3.5


@dataclass(frozen=True)
class Rate:
    value: float
    trials: int

    @staticmethod
    def of(hits):
        return Rate(float(np.mean(hits)), len(hits))

    def error_at(self, promised):
        return float(np.sqrt(promised * (1 - promised) / self.trials))

    def matches(self, promised):
        return abs(self.value - promised) <= SLACK * self.error_at(promised)

    def below(self, promised):
        return self.value < promised - SLACK * self.error_at(promised)

    def above(self, promised):
        return self.value > promised + SLACK * self.error_at(promised)

    def __str__(self):
        return f"{100 * self.value:.1f} ± {100 * self.error_at(self.value):.1f}"
