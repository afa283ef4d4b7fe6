"""Running sums over replicates, and the figures and checks that they give. Sums keep a sweep's memory bounded."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

from ...analyses.inference.monte_carlo import Simulated
from ...core.records import Record
from .method import Outcome

#: The chance that a method which keeps all its promises fails anyway, over all of its checks.
FALSE_FAILURE = 0.01


def _values(outcome: Outcome, null: bool | None, alpha: float) -> dict[str, float]:
    """What one replicate adds to each sum. Raises ValueError for a result that is undefined or impossible."""
    given = {name: outcome[name] for name in ("estimate", "ci", "p_value", "truth") if name in outcome}
    for name, value in given.items():
        if value is None or np.isnan(value).any() or (name != "ci" and not np.abs(value) < 1e70):
            raise ValueError(f"{name} is undefined")
    values = {name: float(outcome[name]) for name in ("truth", "truth_se", "true_gain", "regret") if name in outcome}
    truth, significant = values.get("truth"), None
    if "ci" in given:
        low, high = map(float, given["ci"])
        if low > high:
            raise ValueError("ci runs from high to low")
        significant = not low <= 0 <= high
        values |= {} if truth is None else {"coverage": low <= truth <= high}
    if "p_value" in given:
        if not 0 <= given["p_value"] <= 1:
            raise ValueError("p_value is outside 0 to 1")
        significant = bool(given["p_value"] <= alpha + 1e-9)
    if "estimate" in given and truth is not None:
        error = float(given["estimate"]) - truth
        values |= {"bias": error, "squared": error**2}
        if significant and null is False and truth:
            values["sign_errors"] = float(given["estimate"]) * truth < 0
    if significant is not None and null is not None:
        values["false_alarms" if null else "power"] = significant
    return values


@dataclass
class Tally:
    """`sums` holds each figure's count, sum and sum of squares. The fields are a stored format."""

    sums: dict[str, list[float]] = field(default_factory=dict)
    first_failure: str | None = None

    def _add(self, name: str, more: Sequence[float]) -> None:
        self.sums[name] = [a + b for a, b in zip(self.sums.get(name, [0.0] * 3), more, strict=True)]

    def merge(self, other: "Tally") -> None:
        self.first_failure = self.first_failure or other.first_failure
        for name, sums in other.sums.items():
            self._add(name, sums)

    @staticmethod
    def of(outcomes: Iterable[Outcome | Exception], null: bool | None, alpha: float) -> "Tally":
        """A failed replicate is counted, and takes no part in any other figure."""
        tally = Tally()
        for outcome in outcomes:
            values = {"failures": 1.0}
            if not isinstance(outcome, Exception):
                try:
                    values = _values(outcome, null, alpha) | {"failures": 0.0}
                except ValueError as error:
                    outcome = error
            if isinstance(outcome, Exception):
                tally.first_failure = tally.first_failure or f"{type(outcome).__name__}: {outcome}"[:300]
            for name, value in values.items():
                tally._add(name, [1.0, float(value), float(value) ** 2])
        return tally

    def mean(self, name: str) -> Simulated | None:
        count, total, squares = self.sums.get(name, (0, 0, 0))
        if count < 2:
            return None
        return Simulated(total / count, math.sqrt(max(squares - total**2 / count, 0) / (count - 1) / count), int(count))

    def rate(self, name: str) -> Simulated | None:
        return Simulated.count(self.sums[name][1], int(self.sums[name][0])) if name in self.sums else None


@dataclass(frozen=True, repr=False, kw_only=True)
class Cell(Record):
    """One method in one world. A figure that its results do not give is None.

    Attributes:
        truth: the target's true value; for a policy, the mean gain of its fold policies.
        false_alarms, power: the share of significant results, where there is nothing to find and where there is.
        sign_errors: the share of significant estimates that have the wrong sign.
        true_gain, regret: a policy's gain over random when fitted on all rows, and the best gain less that.
        broken: the promises that it breaks here.
    """

    method: str
    world: str
    settings: Mapping[str, Any]
    trials: int
    truth: float | None
    bias: Simulated | None
    rmse: Simulated | None
    coverage: Simulated | None
    false_alarms: Simulated | None
    power: Simulated | None
    sign_errors: Simulated | None
    true_gain: Simulated | None
    regret: Simulated | None
    failures: Simulated | None
    first_failure: str | None
    broken: tuple[str, ...] = ()


def cell(method: str, world: str, settings: Mapping[str, Any], tally: Tally) -> Cell:
    truth, unsure, bias, squared = (tally.mean(name) for name in ("truth", "truth_se", "bias", "squared"))
    if bias and unsure:
        bias = Simulated(bias.value, math.hypot(bias.se, unsure.value), bias.trials)
    root = math.sqrt(squared.value) if squared else 0.0
    return Cell(
        method=method,
        world=world,
        settings=settings,
        trials=int(tally.sums["failures"][0]),
        truth=truth.value if truth else None,
        bias=bias,
        rmse=squared and Simulated(root, squared.se / (2 * root or 1), squared.trials),
        coverage=tally.rate("coverage"),
        false_alarms=tally.rate("false_alarms"),
        power=tally.rate("power"),
        sign_errors=tally.rate("sign_errors"),
        failures=tally.rate("failures"),
        true_gain=tally.mean("true_gain"),
        regret=tally.mean("regret"),
        first_failure=tally.first_failure,
    )


def evidence_against(found: Cell, promises: Sequence[str], alpha: float) -> dict[str, float]:
    """For each promise that can be checked in this cell, the chance of a miss this large if it were kept."""
    chances = {}
    if "unbiased" in promises and (bias := found.bias):
        rounding = 1e-6 * abs(found.truth or 0) + 1e-300  # single precision's, for an estimator that is exact
        chances["unbiased"] = 2 * stats.t.sf(abs(bias.value) / max(bias.se, rounding), bias.trials - 1)
    for promise, rate in (("coverage", found.coverage), ("level", found.false_alarms)):
        if promise in promises and rate:
            misses = round(rate.trials * (1 - rate.value if promise == "coverage" else rate.value))
            chances[promise] = stats.binom.sf(misses - 1, rate.trials, alpha)
    return chances
