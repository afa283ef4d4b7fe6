"""What each way of using the call is worth, and fitting the router that is chosen."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Bools, Floats
from ..core.records import Estimate, Record
from .budget import Cutoff, cutoff
from .candidates import Candidate
from .policies.base import Model, Stored
from .sequential import FoldPolicies


@dataclass(frozen=True, repr=False)
class RouterValue(Record):
    """A policy run as a router: it calls where the predicted net effect is positive, up to the cap.

    Values are per example and net of cost. The intervals hold for all policies tried at once (Bonferroni),
    so they stay valid for the one that looked best.

    Attributes:
        share: the share of examples it called on.
        gain: over spending as many calls at random.
        vs_gate: over the gate, if there is one. Without a cost, both get the same number of calls.
    """

    policy: str
    share: float
    gain: Estimate
    vs_never: Estimate
    vs_always: Estimate
    vs_gate: Estimate | None


def router_value(
    name: str, fit: FoldPolicies, cap: float, alpha: float, gate: Bools | None, *, priced: bool
) -> RouterValue:
    calls, vs_gate = fit.calls(cap, only_helpful=True)[0], None
    if gate is not None:
        rival = calls if priced else fit.calls(float(gate.mean()))[0]
        vs_gate = fit.value(rival - gate[fit.rows], alpha)
    return RouterValue(
        name,
        float(calls.mean()),
        fit.gain(cap, alpha, only_helpful=True),
        fit.value(calls, alpha),
        fit.value(calls - 1, alpha),
        vs_gate,
    )


def final_fit(candidate: Candidate, fit: FoldPolicies, net: Floats, cap: float) -> tuple[Model, Cutoff]:
    """The model to deploy, and its cutoff.

    A user's learner may score the rows it trained on quite unlike new ones, which would break the budget. So
    it is deployed as its last fold policy, with the cutoff taken from rows that it has not seen.
    """
    model, scores = fit.steps[-1].model, fit.steps[-1].unseen_scores
    if isinstance(model, Stored):
        model = candidate.policy.fit(candidate.view.matrix, net)
        scores = np.asarray(model.score(candidate.view.matrix))
    return model, cutoff(scores, cap, only_helpful=True)
