"""Can you learn when to ask for hypotheses? From rewards.csv to the audit."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ...analyses.she.cheap import Slices
from ...core.errors import InputError
from ...core.rewards import RewardTable
from ...serving.gates import Gate
from ..audit.entry import audit
from ..audit.result import AuditResult

#: The columns of rewards.csv that are not known before the call.
OUTCOMES = ("id", "group", "base", "costly", "delta")
SLICES = tuple(field.name for field in fields(Slices))
_REGIMES = ("sparse", "multi_intent", "determinate", "diverse")
_LEAST_GATE_USERS = 5


def reward_table(windows: pd.DataFrame) -> RewardTable:
    """The margin depends on the slate, which was drawn around its choices. So no learned policy sees it."""
    cheap = windows.drop(columns=list(OUTCOMES))
    varied = cheap.loc[:, cheap.nunique() > 1]
    return RewardTable(
        delta=(windows["costly"] - windows["base"]).to_numpy(),
        base=windows["base"].to_numpy(),
        costly=windows["costly"].to_numpy(),
        features=varied.drop(columns=[*SLICES, "margin"], errors="ignore"),
        slices=varied.filter(_REGIMES).astype(int).astype(str).astype(object),
        extra=cheap,
        groups=windows["group"].to_numpy(object),
        ids=windows["id"].to_numpy(object),
    )


def audit_windows(table: RewardTable, gate: str, notes: list[str], **options: Any) -> AuditResult | None:
    """The heuristics call first where the base is least sure of its best candidate, or the history is shortest."""
    if gate:
        inside = Gate(gate).holds(table.extra)
        if min(len(set(np.asarray(table.groups)[side])) for side in (inside, ~inside)) < _LEAST_GATE_USERS:
            notes.append(f"The gate {gate!r} takes {inside.sum():,} of {len(table):,} windows, so it was not judged.")
            gate = ""
    lowest = [name for name in ("margin", "log_history") if name in table.extra and table.extra[name].nunique() > 1]
    try:
        return audit(table, gate=gate or None, lowest=lowest, **options)
    except InputError as error:
        notes.append(f"The rewards could not be audited. {error}")
        return None
