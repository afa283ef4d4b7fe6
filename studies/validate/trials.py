"""What a method gave in each trial, and the figures that follow from that."""

import base64
import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ...analyses.inference.monte_carlo import Simulated
from ...core.arrays import Floats
from ...core.readers import UtilityTensor
from .method import Case, Method, Outcome
from .result import FIGURES, RATES, Cell

#: A larger number counts as undefined, since the sum of its fourth powers could overflow.
_LARGEST = 1e70
_MOST_FAILURE_CHARACTERS = 300
#: What double precision's rounding comes to over long sums, as a share of the numbers.
_ROUNDING = 1e-11
#: The columns that a table of trials always has, and those that it has where a method gives them.
_ALWAYS = ("truth", "estimate", "low", "high", "p_value")
_WHERE_GIVEN = ("true_gain", "regret", "kept", "saving", "promised", "missed")


@dataclass(frozen=True, eq=False)
class TrialValues:
    """The `columns` (trials,) of some trials, with NaN where one has no value, and the `failures` by their place.

    Beside the parts of an `Outcome`, they are `n`, the size of the data, and `null`: whether a significant result is a
    false alarm. `unit` is what `n` counts.
    """

    count: int
    columns: Mapping[str, Floats]
    failures: Mapping[int, str]
    unit: str

    @staticmethod
    def of(outcomes: Sequence[Outcome | Exception], cases: Sequence[Case], method: Method) -> "TrialValues":
        """Return the values of these outcomes. A failed trial is counted, and takes no part in any other figure."""
        rows = []
        failures = {}
        for at, (outcome, case) in enumerate(zip(outcomes, cases, strict=True)):
            row = {"n": _size(case.data)}
            failure = outcome if isinstance(outcome, Exception) else _fault(outcome)
            if failure is not None:
                failures[at] = f"{type(failure).__name__}: {failure}"[:_MOST_FAILURE_CHARACTERS]
            elif not isinstance(outcome, Exception):
                is_tested = "p_value" in outcome or "ci" in outcome
                row |= _numbers({**outcome, "null": method.null(case) if is_tested else None})
            rows.append(row)
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: np.array([row.get(name, math.nan) for row in rows]) for name in names}
        unit = "queries" if isinstance(cases[0].data, UtilityTensor) else "examples"
        return TrialValues(len(rows), columns, failures, unit)

    @staticmethod
    def joined(parts: Sequence["TrialValues"]) -> "TrialValues":
        """Return the trials of the `parts`, in their order."""
        names = dict.fromkeys(name for part in parts for name in part.columns)
        starts = np.cumsum([0, *(part.count for part in parts)]).tolist()
        return TrialValues(
            starts[-1],
            {name: np.concatenate([part[name] for part in parts]) for name in names},
            {
                start + at: text
                for start, part in zip(starts, parts, strict=False)
                for at, text in part.failures.items()
            },
            parts[0].unit,
        )

    def stored(self) -> dict[str, Any]:
        """Return what JSON can hold, with every digit, and infinity too."""
        columns = {name: base64.b64encode(each.astype("<f8").tobytes()).decode() for name, each in self.columns.items()}
        return vars(self) | {"columns": columns}

    @staticmethod
    def from_stored(stored: Mapping[str, Any]) -> "TrialValues":
        columns = {name: np.frombuffer(base64.b64decode(text), "<f8") for name, text in stored["columns"].items()}
        failures = {int(at): text for at, text in stored["failures"].items()}
        return TrialValues(stored["count"], columns, failures, stored["unit"])

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else np.full(self.count, math.nan)

    def terms(self, alpha: float) -> dict[str, Floats]:
        """Return what each trial adds to each of `FIGURES`, or NaN if nothing. The RMSE's is the squared error."""
        truth, null = self["truth"], self["null"]
        size = np.nansum(np.abs([self[name] for name in ("truth", "true_gain", "regret", "kept")]), axis=0)
        error = _unless_rounding(self["estimate"] - truth, size)
        significant = self._significant(alpha)
        covered = _where(~np.isnan(self["low"]) & ~np.isnan(truth), (self["low"] <= truth) & (truth <= self["high"]))
        has_sign = (significant == 1) & (null == 0) & (truth != 0) & ~np.isnan(error)
        failed = np.zeros(self.count)
        failed[list(self.failures)] = 1
        return {name: _unless_rounding(self[name], size) for name in _WHERE_GIVEN} | {
            "bias": error,
            "rmse": error**2,
            "coverage": self.columns.get("coverage", covered),
            "false_alarms": _where(null == 1, significant),
            "power": _where(null == 0, significant),
            "sign_errors": _where(has_sign, self["estimate"] * truth < 0),
            "failures": failed,
        }

    def _significant(self, alpha: float) -> Floats:
        """Return whether the p-value rejects, or without one whether the interval leaves out zero."""
        by_interval = _where(~np.isnan(self["low"]), (self["low"] > 0) | (self["high"] < 0))
        return np.where(np.isnan(self["p_value"]), by_interval, self["p_value"] <= alpha + 1e-9)

    def to_frame(self, alpha: float) -> pd.DataFrame:
        """Return a row for each trial."""
        terms = self.terms(alpha)
        columns: dict[str, Any] = {"n": pd.Series(self["n"]).astype("Int64"), **{name: self[name] for name in _ALWAYS}}
        columns |= {name: terms[name] for name in _WHERE_GIVEN if name in self.columns}
        columns |= {"error": terms["bias"], "covered": terms["coverage"], "significant": self._significant(alpha)}
        return pd.DataFrame(
            columns | {"failure": pd.Series(list(map(self.failures.get, range(self.count))), dtype=object)}
        )

    def cell(self, method: str, world: str, settings: Mapping[str, Any], alpha: float) -> Cell:
        """Return the figures of these trials."""
        terms = self.terms(alpha)
        figures = {name: figure_of(name, terms[name]) for name in FIGURES}
        truth, truth_se, size = (figure_of(name, self[name]) for name in ("truth", "truth_se", "n"))
        if (bias := figures["bias"]) is not None and truth_se is not None:  # the truth is itself simulated
            figures["bias"] = replace(bias, se=math.hypot(bias.se, truth_se.value))
        return Cell(
            method=method,
            world=world,
            settings=settings,
            n=None if size is None else round(size.value) if size.se == 0 else size.value,
            trials=self.count,
            truth=None if truth is None else truth.value,
            first_failure=self.failures[min(self.failures)] if self.failures else None,
            broken=(),
            **figures,
        )


def figure_of(name: str, terms: Floats) -> Simulated | None:
    """Return the figure called `name` from its `terms` (trials,). The RMSE's standard error is by the delta method."""
    terms = terms[~np.isnan(terms)]
    if name in RATES:
        return Simulated.rate(terms == 1) if len(terms) else None
    if len(terms) < 2:
        return None
    varies = np.ptp(terms) > _ROUNDING * np.abs(terms).max()
    mean = Simulated.mean(terms) if varies else Simulated(float(terms[0]), 0.0, len(terms))
    if name != "rmse" or mean.value == 0:
        return mean
    root = math.sqrt(mean.value)
    return replace(mean, value=root, se=mean.se / (2 * root))


def _unless_rounding(values: Floats, size: Floats) -> Floats:
    """Return the values, with zero for those that are only the rounding of numbers of this `size`."""
    return np.where(np.abs(values) <= _ROUNDING * size, 0.0, values)


def _where(is_defined: Any, values: Any) -> Floats:
    return np.where(is_defined, values, math.nan)


def _size(data: Any) -> float:
    """Return the number of examples or queries, or NaN for data of a user's own form that do not show it."""
    if isinstance(data, UtilityTensor):
        return float(len(data.queries))
    is_table = isinstance(data, Sized) and not isinstance(data, Mapping | tuple) and getattr(data, "ndim", 1) > 0
    return float(len(data)) if is_table else math.nan


def _numbers(outcome: Outcome) -> dict[str, float]:
    parts = {**outcome, **dict(zip(("low", "high"), outcome.get("ci", ()), strict=False))}
    names = (*_ALWAYS, *_WHERE_GIVEN, "truth_se", "coverage", "null")
    return {name: float(parts[name]) for name in names if parts.get(name) is not None}


def _fault(outcome: Outcome) -> ValueError | None:
    """Return what makes an outcome undefined or impossible, if anything does."""
    for name in ("estimate", "ci", "p_value", "truth"):
        if name not in outcome:
            continue
        value = outcome[name]
        may_be_infinite = name == "ci"
        if value is None or np.isnan(value).any() or (not may_be_infinite and np.abs(value) >= _LARGEST):
            return ValueError(f"{name} is undefined")
    if "ci" in outcome and outcome["ci"][0] > outcome["ci"][1]:
        return ValueError("ci runs from high to low")
    if "p_value" in outcome and not 0 <= outcome["p_value"] <= 1:
        return ValueError("p_value is outside 0 to 1")
    return None
