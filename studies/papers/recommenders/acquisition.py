"""Can you learn when to ask for hypotheses? From rewards.csv to the audit."""

from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ....adapters.own.parts import OwnPartError
from ....analyses.she.cheap import Slices
from ....core.errors import InputError
from ....core.notes import Notes
from ....core.rewards import RewardTable
from ....serving.gates import Gate
from ...audit.entry import audit
from ...audit.result import AuditResult

#: The columns of rewards.csv that are not known before the call.
OUTCOMES = ("id", "group", "base", "costly", "delta")
SLICES = tuple(field.name for field in fields(Slices))
#: The slices whose combinations the audit tries as regimes.
_REGIMES = ("sparse", "multi_intent", "determinate", "diverse")
#: A gate is judged only if it has this many users on each side.
_LEAST_GATE_USERS = 5


def reward_table(windows: pd.DataFrame) -> RewardTable:
    """Return the rows of rewards.csv as the table that the audit takes.

    The margin depends on the slate, which was drawn around its choices. So no learned policy sees it.
    """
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


def _gate_to_judge(table: RewardTable, gate: str, notes: Notes) -> str | None:
    """Return the gate, or None if there is none or it leaves too few users on one side."""
    if not gate:
        return None
    inside = Gate(gate).holds(table.extra)
    users = np.asarray(table.groups)
    if min(len(set(users[inside])), len(set(users[~inside]))) < _LEAST_GATE_USERS:
        notes.remark(f"The gate {gate!r} takes {inside.sum():,} of {len(table):,} windows, so it was not judged.")
        return None
    return gate


def audit_windows(table: RewardTable, gate: str, notes: Notes, **options: Any) -> AuditResult | None:
    """Audit the table with the `options` of `audit`, or add to `notes` why that cannot be done.

    The heuristics call first where the base is least sure of its best candidate, or the history is shortest.
    """
    judged_gate = _gate_to_judge(table, gate, notes)
    lowest = [name for name in ("margin", "log_history") if name in table.extra and table.extra[name].nunique() > 1]
    try:
        return audit(table, gate=judged_gate, lowest=lowest, **options)
    except OwnPartError:
        raise
    except InputError as error:
        notes.remark(f"The rewards could not be audited. {error}")
        return None
