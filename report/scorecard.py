"""A sweep's cells.csv as tables."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..analyses.inference.monte_carlo import Simulated
from .document import Table
from .validation import COLUMNS, GAINS, figure_text

_CHECKS = ("bias", "rmse", "coverage", "false_alarms", "power", "sign_errors")


def _figure(cell: Any, name: str) -> str:
    found = None if math.isnan(cell[name]) else Simulated(cell[name], cell[f"{name}_se"], cell["trials"])
    return figure_text(found, percent="%" in COLUMNS[name])


def scorecard_tables(cells: pd.DataFrame) -> Iterator[Table]:
    """Every method's checks, and then what the policies gain."""
    records = cells.to_dict("records")
    rows = [
        (
            cell["method"],
            cell["world"],
            f"{cell['trials']:.0f}",
            *(_figure(cell, name) for name in _CHECKS),
            f"breaks {cell['broken']}" if cell["broken"] else "pass",
        )
        for cell in records
    ]
    yield Table(rows, ("Method", "World", "Trials", *(COLUMNS[name] for name in _CHECKS), "Verdict"), page_only=True)
    policies = [cell for cell in records if not math.isnan(cell["regret"] + cell["power"])]
    gains = [(cell["method"], cell["world"], *(_figure(cell, name) for name in GAINS)) for cell in policies]
    yield Table(gains, ("Policy", "World", *(COLUMNS[name] for name in GAINS)), page_only=True)
