"""What each way of using the call is worth, and fitting the router that is chosen."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.records import Estimate, Record
from ...core.rewards import RewardTable
from ...serving.cutoff import Cutoff, cutoff
from ..features.encoders import TextColumn, encode, fit_columns
from ..inference.folds import make_folds
from ..policies.base import Model, Stored
from ..policies.candidates import Candidate
from .sequential_folds import FoldPolicies

#: Above this many rows a text encoding fits new rows about as well as its own.
_SMALL_CORPUS = 5000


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


def router_value(name: str, fit: FoldPolicies, cap: float, alpha: float, gate: Floats | None) -> RouterValue:
    """`gate` (n,) is the gate's chance of calling on each row."""
    calls = fit.calls(cap, only_helpful=True)[0]
    return RouterValue(
        name,
        float(calls.mean()),
        fit.gain(cap, alpha, only_helpful=True),
        fit.value(calls, alpha),
        fit.value(calls - 1, alpha),
        None if gate is None else fit.value(calls - gate[fit.rows], alpha),
    )


def _share_for_new_text(candidate: Candidate, table: RewardTable, net: Floats, cap: float, seed: int) -> float:
    """The share of the audited rows to call on, so that `cap` of new rows are.

    Text that the SVD has not seen projects with less spread, and fewer such rows pass a cutoff. Refitting the
    encoding on five folds measures by how much.
    """
    folds, shares = make_folds(len(net), table.group_codes(), count=5, seed=seed), np.linspace(0, 1, 201)
    reached = np.zeros(len(shares))
    for fold in range(folds.count):
        held = folds.labels == fold
        try:
            matrix = encode(fit_columns(table.features[~held], table.text), table.features)
        except InputError:  # a column that is all but empty cannot be encoded from a part of the rows
            return cap
        scores = candidate.policy.fit(matrix[~held], net[~held]).score(matrix)
        reached += [cutoff(scores[~held], share).calls(scores[held]).sum() / len(net) for share in shares]
    return float(np.interp(cap, reached, shares))


def final_fit(
    candidate: Candidate, fit: FoldPolicies, table: RewardTable, net: Floats, cap: float, seed: int
) -> tuple[Model, Cutoff]:
    """The model to deploy, and its cutoff.

    A user's learner may score the rows it trained on quite unlike new ones, which would break the budget. So
    it is deployed as its last fold policy, with the cutoff taken from rows that it has not seen.
    """
    model, scores = fit.steps[-1].model, fit.steps[-1].unseen_scores
    if isinstance(model, Stored):
        model = candidate.policy.fit(candidate.view.matrix, net)
        scores = model.score(candidate.view.matrix)
        text = any(isinstance(column, TextColumn) for column in candidate.view.columns)
        if text and cap < 1 and len(net) <= _SMALL_CORPUS:
            cap = _share_for_new_text(candidate, table, net, cap, seed)
    return model, cutoff(scores, cap, only_helpful=True)
