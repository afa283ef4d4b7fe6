"""Running sums over replicates, and the figures that they give. Sums keep a sweep's memory bounded."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...analyses.inference.monte_carlo import Simulated
from .method import Outcome
from .result import Cell

#: A larger number counts as undefined, since the sum of its fourth powers could overflow.
_LARGEST = 1e70
_MOST_FAILURE_CHARACTERS = 300


@dataclass
class RunningSums:
    """`sums` holds each figure's count, sum and sum of squares. The fields are a stored format."""

    sums: dict[str, list[float]] = field(default_factory=dict)
    first_failure: str | None = None

    @staticmethod
    def of(outcomes: Iterable[Outcome | Exception], nulls: Iterable[bool | None], alpha: float) -> "RunningSums":
        """Return the sums over outcomes. A failed replicate is counted, and takes no part in any other figure.

        `nulls` say of each whether a significant result is a false alarm, or are None if nothing is tested.
        """
        tally = RunningSums()
        for outcome, null in zip(outcomes, nulls, strict=True):
            if isinstance(outcome, Exception):
                tally._count_failure(outcome)
                continue
            try:
                values = _values(outcome, null, alpha)
            except ValueError as error:
                tally._count_failure(error)
            else:
                tally._count(values | {"failures": 0.0})
        return tally

    def merge(self, other: "RunningSums") -> None:
        """Add the sums of later replicates."""
        if self.first_failure is None:
            self.first_failure = other.first_failure
        for name, sums in other.sums.items():
            self._add(name, sums)

    def cell(self, method: str, world: str, settings: Mapping[str, Any]) -> Cell:
        """Return the figures that the sums give."""
        truth = self._mean("truth")
        return Cell(
            method=method,
            world=world,
            settings=settings,
            trials=int(self.sums["failures"][0]),
            truth=None if truth is None else truth.value,
            bias=self._bias(),
            rmse=self._rmse(),
            coverage=self._rate("coverage"),
            false_alarms=self._rate("false_alarms"),
            power=self._rate("power"),
            sign_errors=self._rate("sign_errors"),
            failures=self._rate("failures"),
            true_gain=self._mean("true_gain"),
            regret=self._mean("regret"),
            first_failure=self.first_failure,
        )

    def _count(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._add(name, [1.0, value, value**2])

    def _count_failure(self, error: Exception) -> None:
        if self.first_failure is None:
            self.first_failure = f"{type(error).__name__}: {error}"[:_MOST_FAILURE_CHARACTERS]
        self._count({"failures": 1.0})

    def _add(self, name: str, more: Sequence[float]) -> None:
        so_far = self.sums.get(name, [0.0, 0.0, 0.0])
        self.sums[name] = [old + new for old, new in zip(so_far, more, strict=True)]

    def _mean(self, name: str) -> Simulated | None:
        count, total, squares = self.sums.get(name, (0, 0, 0))
        if count < 2:
            return None
        variance = max(squares - total**2 / count, 0) / (count - 1)
        return Simulated(value=total / count, se=math.sqrt(variance / count), trials=int(count))

    def _rate(self, name: str) -> Simulated | None:
        if name not in self.sums:
            return None
        count, hits, _ = self.sums[name]
        return Simulated.count(hits, int(count))

    def _bias(self) -> Simulated | None:
        """Return the mean error. If the truth is itself simulated, the standard error allows for that."""
        bias = self._mean("bias")
        truth_se = self._mean("truth_se")
        if bias is None or truth_se is None:
            return bias
        return replace(bias, se=math.hypot(bias.se, truth_se.value))

    def _rmse(self) -> Simulated | None:
        """Return the root of the mean squared error, with its standard error by the delta method."""
        squared = self._mean("squared")
        if squared is None or squared.value == 0:
            return squared
        root = math.sqrt(squared.value)
        return replace(squared, value=root, se=squared.se / (2 * root))


def _values(outcome: Outcome, null: bool | None, alpha: float) -> dict[str, float]:
    """Return what one replicate adds to each sum. Raises ValueError for a result that is undefined or impossible."""
    _check(outcome)
    values = {name: float(outcome[name]) for name in ("truth", "truth_se", "true_gain", "regret") if name in outcome}
    truth = values.get("truth")
    significant = _significant(outcome, alpha)
    if "ci" in outcome and truth is not None:
        low, high = map(float, outcome["ci"])
        values["coverage"] = float(low <= truth <= high)
    if "estimate" in outcome and truth is not None:
        estimate = float(outcome["estimate"])
        values["bias"] = estimate - truth
        values["squared"] = (estimate - truth) ** 2
        if significant and null is False and truth != 0:
            values["sign_errors"] = float(estimate * truth < 0)
    if significant is not None and null is not None:
        values["false_alarms" if null else "power"] = float(significant)
    return values


def _check(outcome: Outcome) -> None:
    for name in ("estimate", "ci", "p_value", "truth"):
        if name not in outcome:
            continue
        value = outcome[name]
        may_be_infinite = name == "ci"
        if value is None or np.isnan(value).any() or (not may_be_infinite and np.abs(value) >= _LARGEST):
            raise ValueError(f"{name} is undefined")
    if "ci" in outcome and outcome["ci"][0] > outcome["ci"][1]:
        raise ValueError("ci runs from high to low")
    if "p_value" in outcome and not 0 <= outcome["p_value"] <= 1:
        raise ValueError("p_value is outside 0 to 1")


def _significant(outcome: Outcome, alpha: float) -> bool | None:
    """Return whether the p-value rejects, or without one whether the interval leaves out zero. None has neither."""
    if "p_value" in outcome:
        return bool(outcome["p_value"] <= alpha + 1e-9)
    if "ci" in outcome:
        low, high = outcome["ci"]
        return not low <= 0 <= high
    return None
