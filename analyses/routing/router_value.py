"""What a policy is worth as a router: against random calls, never calling, always calling and a gate."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.plans import costly_where, single
from ...core.records import Estimate, Record
from ...core.scores import BASE, COSTLY, ScoreTable
from ..effects.comparisons import Comparisons
from .sequential_folds import FoldPolicies


@dataclass(frozen=True, repr=False)
class RouterValue(Record):
    """A policy run as a router: it calls where the predicted net effect is positive, up to the cap.

    Values are per example and net of cost. The intervals hold for all policies tried at once (Bonferroni),
    so they stay valid for the one that looked best. `gain` comes from held-out rows. The other values add to it
    what as many random calls are worth on all rows, so they add up with the values of always calling and of a gate.

    Attributes:
        share: the share of examples it called on.
        gain: over spending as many calls at random.
        vs_gate: over the gate, if there is one.
    """

    policy: str
    share: float
    gain: Estimate
    vs_never: Estimate
    vs_always: Estimate
    vs_gate: Estimate | None


def router_value(
    name: str, fit: FoldPolicies, table: ScoreTable, *, cap: float, alpha: float, gate_chance: Floats | None = None
) -> RouterValue:
    """Return the worth of policies that were fitted on `table`. `gate_chance` (n,) is where a gate calls."""
    held_out, at_random = fit.plans(cap, only_helpful=True)
    share = float(held_out.calls[:, COSTLY].mean())
    departures = held_out.calls[:, COSTLY] - at_random.calls[:, COSTLY]
    # These weights are no chances, since they may be negative. Their value is that of random calls plus the gain.
    weights = np.full(len(table), share)
    weights[fit.rows] += (departures - departures.mean()) * len(table) / len(fit.rows)
    router = costly_where(weights)

    compare = Comparisons(table, fit.share_seen)
    return RouterValue(
        policy=name,
        share=share,
        gain=Comparisons(fit.table(), fit.share_seen).over_random(held_out, at_random, alpha),
        vs_never=compare.of_learned(router, single(table, BASE), alpha),
        vs_always=compare.of_learned(router, single(table, COSTLY), alpha),
        vs_gate=None if gate_chance is None else compare.of_learned(router, costly_where(gate_chance), alpha),
    )
