"""The design-time gate: a slice named in advance, judged on pooled means."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ...core.records import Estimate, Record
from ..inference.intervals import weighted_interval
from .mean import net_value

_LEAST_ROWS = 5


@dataclass(frozen=True, repr=False)
class GateResult(Record):
    """Effects are net of any cost. `inside` and `outside` are per row of that side, the rest per example.

    Nothing is fitted, so all rows are used. The intervals hold only if the gate was written before anyone
    looked at these rewards.

    Attributes:
        kept: the share of the gate's rows that the budget pays for. Below 1, they are picked at random.
        share: the share of all examples that are then called on.
    """

    expression: str
    kept: float
    share: float
    calls_saved: float
    inside: Estimate
    outside: Estimate
    gain: Estimate
    vs_never: Estimate
    vs_always: Estimate


def judge_gate(
    expression: str, through: Bools, delta: Floats, net: Floats, groups: Ints | None, budget: float, alpha: float
) -> GateResult:
    """`through` (n,) says where the gate calls, and `net` (n,) is `delta` less the cost."""
    units = np.arange(len(net)) if groups is None else groups
    if min(len(np.unique(units[side])) for side in (through, ~through)) < _LEAST_ROWS:
        raise InputError(
            f"The gate {expression!r} calls on {through.sum():,} of {len(net):,} rows. Each side needs at "
            f"least {_LEAST_ROWS} {'rows' if groups is None else 'groups'}: check its columns and values."
        )
    span, kept = float(np.ptp(delta)), min(budget / float(through.mean()), 1.0)
    inside, outside = (
        net_value(delta[side], net[side], None if groups is None else groups[side], alpha, span)
        for side in (through, ~through)
    )
    calls = through * kept
    share = float(calls.mean())
    return GateResult(
        expression,
        kept,
        share,
        1 - share,
        inside,
        outside,
        gain=weighted_interval(calls - share, net - net.mean(), groups, alpha),
        vs_never=net_value(delta * calls, net * calls, groups, alpha, span * kept),
        vs_always=net_value(delta * (calls - 1), net * (calls - 1), groups, alpha, span),
    )
