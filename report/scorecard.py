"""A sweep's cells.csv as tables."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from ..analyses.inference.monte_carlo import Simulated
from .document import TextTable
from .validate_figures import COLUMNS, GAINS, figure_text

_CHECKS = ("bias", "rmse", "coverage", "false_alarms", "power", "sign_errors")


def scorecard_tables(cells: pd.DataFrame) -> Iterator[TextTable]:
    """Yield a table of every method's checks, and then one of what the policies gain where there is a signal."""
    records = cells.to_dict("records")
    headings = ("Method", "World", "Trials", *(COLUMNS[name] for name in _CHECKS), "Verdict")
    yield TextTable([_checks_row(cell) for cell in records], headings, page_only=True)
    policies = [cell for cell in records if not math.isnan(cell["regret"]) and not math.isnan(cell["power"])]
    gains = [(cell["method"], cell["world"], *(_figure(cell, name) for name in GAINS)) for cell in policies]
    yield TextTable(gains, ("Policy", "World", *(COLUMNS[name] for name in GAINS)), page_only=True)


def _checks_row(cell: Any) -> tuple[str, ...]:
    figures = [_figure(cell, name) for name in _CHECKS]
    verdict = f"breaks {cell['broken']}" if cell["broken"] else "pass"
    return cell["method"], cell["world"], f"{cell['trials']:.0f}", *figures, verdict


def _figure(cell: Any, name: str) -> str:
    if math.isnan(cell[name]):
        return ""
    return figure_text(name, Simulated(value=cell[name], se=cell[f"{name}_se"], trials=cell["trials"]))
