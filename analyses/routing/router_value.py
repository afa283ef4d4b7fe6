"""What a policy is worth as a router: against random calls, never calling, always calling and a gate."""

from dataclasses import dataclass

from ...core.arrays import Floats
from ...core.plans import costly_where, single
from ...core.records import Estimate, Record
from ...core.scores import BASE, COSTLY
from ..effects.comparisons import Comparisons
from .sequential_folds import FoldPolicies


@dataclass(frozen=True, repr=False)
class RouterValue(Record):
    """A policy run as a router: it calls where the predicted net effect is positive, up to the cap.

    Values are per example and net of cost. The intervals hold for all policies tried at once (Bonferroni),
    so they stay valid for the one that looked best.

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


def router_value(name: str, fit: FoldPolicies, cap: float, alpha: float, gate_chance: Floats | None) -> RouterValue:
    """Return the worth of the fold policies on their held-out rows. `gate_chance` (n,) is where a gate calls."""
    table = fit.table()
    compare = Comparisons(table)
    router, at_random = fit.plans(cap, only_helpful=True)
    vs_gate = None
    if gate_chance is not None:
        vs_gate = compare.of_learned(router, costly_where(gate_chance[fit.rows]), alpha)
    return RouterValue(
        policy=name,
        share=float(router.calls[:, COSTLY].mean()),
        gain=compare.over_random(router, at_random, alpha),
        vs_never=compare.of_learned(router, single(table, BASE), alpha),
        vs_always=compare.of_learned(router, single(table, COSTLY), alpha),
        vs_gate=vs_gate,
    )
