"""What a validation returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...analyses.inference.monte_carlo import Simulated
from ...core.cautions import Caution
from ...core.records import Provenance, Record
from ..result import Result

SCHEMA_VERSION = 1
FIGURES = ("bias", "rmse", "coverage", "false_alarms", "power", "sign_errors", "true_gain", "regret", "failures")


@dataclass(frozen=True, repr=False, kw_only=True)
class Cell(Record):
    """One method in one world. A figure that its results do not give is None.

    Attributes:
        truth: the target's true value; for a policy, the mean gain of its fold policies.
        false_alarms, power: the share of significant results, where there is nothing to find and where there is.
        sign_errors: the share of significant estimates that have the wrong sign.
        true_gain, regret: a policy's gain over random when fitted on all rows, and the best gain less that.
        broken: the promises that it breaks here, and "completes" if any run failed.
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


@dataclass(frozen=True, repr=False, kw_only=True)
class Judgement(Record):
    """The verdict on one method. `passed` is None if these worlds and results let none of its promises be checked."""

    method: str
    about: str
    passed: bool | None
    summary: str


@dataclass(frozen=True, repr=False, kw_only=True)
class Validation(Result):
    """Methods' figures in each world, which are all simulated, and the verdict on each method.

    Attributes:
        passed: whether a promise was checked and no method broke one.
        warnings, cautions: what reading the data showed, for a world like real data.
    """

    schema_version: int = SCHEMA_VERSION
    passed: bool
    methods: tuple[Judgement, ...]
    cells: tuple[Cell, ...]
    warnings: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()
    provenance: Provenance

    def to_frame(self) -> pd.DataFrame:
        """Return one row per method and world, with each figure and its Monte Carlo error."""
        rows = []
        for cell in self.cells:
            row = {"method": cell.method, "world": cell.world, **cell.settings}
            row |= {"trials": cell.trials, "truth": cell.truth}
            for name in FIGURES:
                figure = getattr(cell, name)
                row[name] = None if figure is None else figure.value
                row[f"{name}_se"] = None if figure is None else figure.se
            row["broken"] = ", ".join(cell.broken)
            rows.append(row)
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"Validation(passed={self.passed}, cells={len(self.cells)}, summary={str(self)!r})"

    def __str__(self) -> str:
        return "\n".join(each.summary for each in self.methods)
