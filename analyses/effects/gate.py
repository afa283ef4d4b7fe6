"""The design-time gate: a slice named in advance, judged on pooled means."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools
from ...core.errors import InputError
from ...core.plans import costly_where, fixed_mix, single
from ...core.records import Estimate, Record
from ...core.scores import BASE, COSTLY, ScoreTable
from .comparisons import Comparisons

_LEAST_ROWS = 5


@dataclass(frozen=True, repr=False)
class GateResult(Record):
    """What a gate is worth, net of any cost. `inside` and `outside` are per row of that side, the rest per example.

    Nothing is fitted, so all rows are used. The intervals hold only if the gate was written before anyone
    looked at these rewards.

    Attributes:
        kept: the share of the gate's rows that the budget pays for. Below 1, they are picked at random.
        share: the share of all examples that are then called on.
        gain: over spending as many calls at random.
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
    table: ScoreTable, expression: str, inside: Bools, budget: float, alpha: float, share_seen: float | None = None
) -> GateResult:
    """Return the worth of calling on the rows `inside` (n,) the gate, as far as the `budget` share of calls goes."""
    _check_sides(table, expression, inside)
    kept = min(budget / float(inside.mean()), 1.0)
    chance = np.where(inside, kept, 0.0)
    share = float(chance.mean())

    gate = costly_where(chance)
    never = single(table, BASE)
    always = single(table, COSTLY)
    compare = Comparisons(table, share_seen)
    return GateResult(
        expression=expression,
        kept=kept,
        share=share,
        calls_saved=1 - share,
        inside=compare.of_fixed(always, never, alpha, rows=inside),
        outside=compare.of_fixed(always, never, alpha, rows=~inside),
        gain=compare.over_random(gate, fixed_mix(table, [1 - share, share]), alpha),
        vs_never=compare.of_fixed(gate, never, alpha),
        vs_always=compare.of_fixed(gate, always, alpha),
    )


def _check_sides(table: ScoreTable, expression: str, inside: Bools) -> None:
    groups = table.group_codes()
    units = np.arange(len(table)) if groups is None else groups
    if min(len(np.unique(units[side])) for side in (inside, ~inside)) < _LEAST_ROWS:
        raise InputError(
            f"The gate {expression!r} calls on {inside.sum():,} of {len(table):,} rows. Each side needs at "
            f"least {_LEAST_ROWS} {'rows' if groups is None else 'groups'}: check its columns and values."
        )
